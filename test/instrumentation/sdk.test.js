import { cpSync, existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DEFAULT_ASSEMBLY } from '../../processors/model/settings.js';
import { readTrajectories } from '../../src/ingest/importers/read.js';
import { scratch } from '../support/scratch.js';
import { attributeOf } from '../support/spans.js';
import { startApp, startReceiver } from './app.js';

// With this delay, nothing is sent unless an exit or a flush sends it.
const PATIENT = { OTEL_BSP_SCHEDULE_DELAY: '600000' };

/** A CommonJS app that makes one call and then does `ending`. */
async function app(ending, { env, options, answer } = {}) {
  const receiver = await startReceiver(answer);
  const source = `
    const { run, tool } = require('trailcheck/instrumentation');
    const telemetry = require('trailcheck/sdk').start(${JSON.stringify({ service: 'shop', exitTimeoutMs: 30_000, ...options })});
    tool('lookup', () => 1)();
    ${ending}`;
  const { said, exited } = startApp(['-e', source], { ...PATIENT, ...receiver.env, ...env });
  return { ...(await exited), ...said, ...receiver, names: () => receiver.spans().map(({ name }) => name) };
}

const raise = (signal) => `setInterval(() => {}, 1000); process.kill(process.pid, '${signal}');`;

describe('start', () => {
  it.each([
    ['running out of work', 'process.exitCode = 3', { code: 3 }],
    ['process.exit', 'process.exit(4)', { code: 4 }],
    ['a rejection that nobody handles', "tool('t', async () => { throw new Error('crash') })()", { code: 1 }],
    ['SIGTERM', raise('SIGTERM'), { signal: 'SIGTERM' }],
    [
      'a handler of SIGINT that exits only if it is the last',
      `process.on('SIGINT', () => setTimeout(() => process.listenerCount('SIGINT') === 1 && process.exit(5), 20));
       ${raise('SIGINT')}`,
      { code: 5 },
    ],
  ])('flushes when the app ends by %s, and ends the same way', async (_way, ending, exit) => {
    const result = await app(ending);
    expect(result).toMatchObject(exit);
    expect(result.names()).toContain('execute_tool lookup');
  });

  it('sends traces alone, says nothing of the host, and ends a stream that was left unread', async () => {
    const result = await app("tool('stream', async function* () {})()", { options: { version: '2' } });
    expect(result).toMatchObject({ code: 0, stderr: '', requests: [{ url: '/v1/traces' }] });
    expect(result.names()).toEqual(['execute_tool lookup', 'execute_tool stream']);
    const keys = result.resources()[0].resource.attributes.map(({ key }) => key);
    expect(keys.filter((key) => !key.startsWith('telemetry.sdk.')).sort()).toEqual(['service.name', 'service.version']);
  });

  it('honours the variables, and keeps the trace state of a remote parent', async () => {
    const env = { OTEL_SERVICE_NAME: 'renamed', OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20abc' };
    const result = await app(
      `const { context, propagation } = require('@opentelemetry/api');
       const headers = { traceparent: '00-${'a'.repeat(32)}-${'b'.repeat(16)}-01', tracestate: 'ot=th:8' };
       context.with(propagation.extract(context.active(), headers), () => run({ agent: 'a' }, () => {}));
       telemetry.flush().then((delivered) => console.log(String(delivered)))`,
      { env },
    );
    expect([result.stdout, result.requests[0].headers.authorization]).toEqual(['true\n', 'Bearer abc']);
    expect(attributeOf(result.resources()[0].resource, 'service.name')).toBe('renamed');
    expect(result.spans()[1]).toMatchObject({ parentSpanId: 'b'.repeat(16), traceState: 'ot=th:8', flags: 0x301 });
  });

  it('sends nothing when the exporter is turned off', async () => {
    expect(await app('', { env: { OTEL_TRACES_EXPORTER: 'none' } })).toMatchObject({ code: 0, requests: [] });
  });

  it('says when a receiver refuses the spans', async () => {
    const answer = (response) => response.writeHead(401).end();
    const result = await app('telemetry.flush().then((delivered) => console.log(String(delivered)))', { answer });
    expect(result).toMatchObject({ code: 0, stdout: 'false\n', stderr: expect.stringContaining('Unauthorized') });
  });

  it("warns when the app's own copy of the API is too new to record through it", async () => {
    const [folder, { resolve }] = [scratch(), createRequire(import.meta.url)];
    const api = 'node_modules/@opentelemetry/api';
    cpSync(dirname(resolve('@opentelemetry/api')), join(folder.path, api), { recursive: true });
    folder.write(`${api}/version.js`, "exports.VERSION = '1.99.0';");
    const main = folder.write(
      'app.cjs',
      `require(${JSON.stringify(resolve('trailcheck/sdk'))}).start({ service: 's' })`,
    );
    const { said, exited } = startApp([main]);
    expect([(await exited).code, said.stderr]).toEqual([0, expect.stringContaining('TRAILCHECK_NEWER_API')]);
  });

  it('does not wait for a receiver that never answers', async () => {
    const env = { OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
    const result = await app('', { env, options: { exitTimeoutMs: 50 }, answer: () => {} });
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('no answer in 50 ms') });
  });
});

describe('start with a file', () => {
  const NOWHERE = { OTEL_EXPORTER_OTLP_ENDPOINT: '' };
  const linesOf = (file) => readFileSync(file, 'utf8').trimEnd().split('\n');

  it('appends what `grade` reads, from several processes at once, however each ends', async () => {
    const file = join(scratch().path, 'new folder', 'spans.jsonl');
    const calls = `const read = tool('read', () => 'x'.repeat(50000));
      run({ agent: 'a' }, () => { for (let n = 0; n < 40; n++) read({ n }); });`;
    const endings = ["tool('stream', async function* () {})()", 'process.exit(4)', raise('SIGKILL')];
    const ends = await Promise.all(endings.map((ending) => app(calls + ending, { env: NOWHERE, options: { file } })));
    expect(ends.map(({ stderr }) => stderr)).toEqual(['', '', '']);
    const counts = [];
    for await (const { steps } of readTrajectories([file], DEFAULT_ASSEMBLY, { onProblem: expect.unreachable }))
      counts.push(steps.length);
    expect(counts.sort()).toEqual([1, 1, 1, 1, 40, 40, 40]);
  });

  it('also sends the spans when a variable says where', async () => {
    const file = scratch().write('spans.jsonl', 'kept\n');
    expect((await app('', { options: { file } })).names()).toEqual(['execute_tool lookup']);
    expect(linesOf(file)).toEqual(['kept', expect.stringContaining('execute_tool lookup')]);
  });

  it('fails at once if the file cannot be opened, and says when a write fails', async () => {
    const write = (file) =>
      app('telemetry.flush().then((whole) => console.log(String(whole)))', { env: NOWHERE, options: { file } });
    expect(await write(scratch().path)).toMatchObject({ code: 1, stderr: expect.stringContaining('EISDIR') });
    if (!existsSync('/dev/full')) return;
    expect(await write('/dev/full')).toMatchObject({ stdout: 'false\n', stderr: expect.stringContaining('ENOSPC') });
  });
});

it('trailcheck/instrumentation loads no package but the OpenTelemetry API', async () => {
  const hook = `export function resolve(name, context, next) {
    if (!/^(\\.|node:|trailcheck)/.test(name) && name !== '@opentelemetry/api') throw new Error(name);
    return next(name, context);
  }`;
  const source = `
    require('node:module').register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    const outcome = (name) => import(name).then(() => 'loaded', () => 'refused');
    Promise.all([outcome('trailcheck/instrumentation'), outcome('trailcheck/sdk')]).then((all) => console.log(all.join()));`;
  const { said, exited } = startApp(['-e', source]);
  await exited;
  expect(said.stdout).toBe('loaded,refused\n');
});
