// The processes of a benchmark, all on loopback: the built service, the proxy that it is held against, and a backend.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch } from '../test/support/cli.js';
import { bodyOf, send } from './http.js';
import { cpuDuring, until } from './measure.js';
import { EVENTS, eachField, ITEMS, NAME } from './protobuf.js';
import { RULES } from './workload.js';

const cleanups = [];

/** Stops and removes all that has been started. */
export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'trailcheck-bench-'));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A backend that counts what it is sent, and a webhook that notes when each trace first alerted. */
async function startSink() {
  const sink = { spans: 0, verdicts: 0, logs: 0, alertedMs: new Map() };
  const countSpan = (span) =>
    eachField(span, NAME, (bytes) => {
      const name = bytes.toString();
      if (name === 'trailcheck.verdict') eachField(span, EVENTS, () => sink.verdicts++);
      else if (name !== 'trailcheck.finding') sink.spans++;
    });
  const noteAlert = ({ finding: { trace_id: id } }) =>
    sink.alertedMs.has(id) || sink.alertedMs.set(id, performance.now());
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await bodyOf(request).catch(() => undefined);
    if (!body) return;
    if (request.url === '/v1/traces') eachField(body, ITEMS, countSpan);
    else if (request.url === '/v1/logs') eachField(body, ITEMS, () => sink.logs++);
    else if (request.url === '/hook') noteAlert(JSON.parse(body));
    response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  cleanups.push(() => server.close().closeAllConnections());
  return Object.assign(sink, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A target takes a load with `take`, which gives the CPU seconds that it spent until its sink had everything. */
export async function startProxy() {
  const sink = await startSink();
  const child = fork(new URL('proxy.js', import.meta.url), [join(scratchFolder(), 'journal'), sink.url]);
  cleanups.push(() => child.kill());
  const [url] = await once(child, 'message');
  return { take: (load, senders) => cpuDuring([child.pid], () => send(url, load, senders)) };
}

/** `trailcheck serve` with the workload's rules, on a new store. */
export async function startService({ signals = ['traces'], webhook = false, env, rules = RULES, storage } = {}) {
  const sink = await startSink();
  const folder = scratchFolder();
  const config = {
    rules: [typeof rules === 'string' ? rules : 'rules.json'],
    receivers: { http: { port: 0 }, grpc: { port: 0 } },
    assembly: { settle: '1s', idle: '1h' },
    storage: { path: 'store', ...storage },
    exporters: [
      { type: 'otlp', endpoint: sink.url, signals, metrics_interval: '5s' },
      ...(webhook ? [{ type: 'webhook', url: `${sink.url}/hook` }] : []),
    ],
  };
  writeFileSync(join(folder, 'rules.json'), JSON.stringify(rules));
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  let running;
  const stop = (signal) => running.child.kill(signal) && running.exited;
  async function start() {
    running = launch(['serve', '--config', join(folder, 'config.json')], { env: { ...process.env, ...env } });
    const { child, said } = running;
    const url = await until('the service to start', () => {
      assert.equal(child.exitCode, null, said.stderr);
      return /"url":"([^"]+)".*"msg":"ready"/.exec(said.stderr)?.[1];
    });
    return Object.assign(service, { url, child, said });
  }
  async function restart() {
    await stop('SIGTERM');
    await start();
  }

  const due = { spans: 0, verdicts: 0, logs: 0 };
  /** Notes what a load must bring to the sink. */
  function expect({ spans, runs, ended }) {
    due.spans += spans;
    if (ended) due.verdicts += runs.length * rules.rules.length;
    if (signals.includes('logs')) due.logs = due.verdicts;
  }
  const drained = () => until('every span and verdict', () => Object.keys(due).every((key) => sink[key] >= due[key]));
  const take = (load, senders) =>
    cpuDuring([service.child.pid], async () => {
      expect(load);
      await send(service.url, load, senders);
      await drained();
    });
  const service = { sink, expect, drained, take, restart };
  cleanups.push(() => stop('SIGKILL'));
  return start();
}

/** Speed that came from wrong grades would be worth nothing, so the last runs of a load are looked up. */
export async function checkGrades({ url, ruleCount = RULES.rules.length }, { runs }) {
  for (const { traceId, unapproved } of runs.slice(-16)) {
    const { verdicts } = await (await fetch(`${url}/api/v1/trajectories/${traceId}`)).json();
    const unpassed = verdicts.filter(({ grade }) => grade !== 'pass').map(({ rule, grade }) => `${rule} ${grade}`);
    assert.equal(verdicts.length, ruleCount);
    assert.deepEqual(unpassed, unapproved ? ['approval fail'] : []);
  }
}

/**
 * The spans per CPU-second of each contender, `{target, makeLoad, senders}`. They take turns, so that a change in the
 * machine's speed falls on all alike, and their first round only warms them up.
 */
export async function race(contenders, rounds) {
  const totals = contenders.map(() => ({ spans: 0, seconds: 0 }));
  for (let round = 0; round <= rounds; round++) {
    for (const [at, { target, makeLoad, senders }] of contenders.entries()) {
      const load = makeLoad();
      const seconds = await target.take(load, senders);
      if (target.url) await checkGrades(target, load);
      if (round > 0) totals[at] = { spans: totals[at].spans + load.spans, seconds: totals[at].seconds + seconds };
    }
  }
  return totals.map(({ spans, seconds }) => spans / seconds);
}

export const ratioOf = (rate, beside) => ({
  value: rate / beside,
  detail: `${Math.round(rate)} against ${Math.round(beside)} spans per CPU-second`,
});
