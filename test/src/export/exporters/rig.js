import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { BUILT_IN_MASKER } from '../../../../processors/detectors/masker.js';
import { exportersSchema } from '../../../../src/export/exporters/config.js';
import { startExporters } from '../../../../src/export/exporters/start.js';
import { createMetrics } from '../../../../src/export/metrics/metrics.js';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { listen } from '../../../support/loopback.js';
import { eventually } from '../../../support/service.js';
import { request } from '../../../support/spans.js';
import { memoryOutbox } from './memory-outbox.js';

/** `answer(request, response)` gives a status or `{status, headers, body}`, or nothing to leave the request hanging. */
export async function destination(answer = () => 200, tls = undefined) {
  const self = { answer, requests: [], accepted: [], connections: 0 };
  const handle = async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const seen = { path: incoming.url, headers: incoming.headers, body, atMs: performance.now() };
    self.requests.push(seen);
    const reply = await self.answer(seen, response);
    if (reply === undefined) return;
    const { status = reply, headers, body: text } = reply;
    if (status === 200) self.accepted.push(seen);
    response.writeHead(status, headers).end(text);
  };
  const { server, url } = await listen(handle, tls);
  server.on('connection', () => self.connections++);
  return Object.assign(self, { url });
}

/** The sum of the series of `name` that have all of `labels`. */
export const sumOf = (text, name, ...labels) =>
  text
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) && labels.every((label) => line.includes(label)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);

export function run(configs, { outbox = memoryOutbox(), baseDir = '.' } = {}) {
  const metrics = createMetrics();
  const logged = [];
  const { stop } = startExporters(exportersSchema.parse([configs].flat()), {
    outbox,
    metrics,
    log: pino({}, { write: (line) => logged.push(line) }),
    masker: () => BUILT_IN_MASKER,
    pageUrl: 'http://trailcheck.test/ops/',
    baseDir,
  });
  onTestFinished(() => stop(0));
  const metric = async (name, ...labels) =>
    sumOf(await metrics.prometheusText(), `trailcheck_exporter_${name}`, ...labels);
  const drained = () =>
    eventually(async () => {
      // Parked alerts are counted once the state has been read.
      await setImmediate();
      if ((await metric('queue_items')) > 0) throw new Error('items are still waiting');
    });
  return { outbox, stop, metric, drained, log: () => logged.join('') };
}

export const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
export const PARENT = { traceId: TRACE_ID, spanId: 'b7ad6b7169203331', endNs: '1767323045678000001' };
export const SUBJECT = { trajectoryId: 'c1', service: 'shop', agent: 'support', version: '1.2' };

export const verdict = (changes) => ({
  id: 'v1',
  ruleset: 'refunds',
  ruleset_hash: 'h',
  mode: 'active',
  rule: 'approval',
  kind: 'invariant',
  severity: 'critical',
  scope: 'trace',
  trace_id: TRACE_ID,
  grade: 'fail',
  score: 0,
  reason: null,
  explanation: '1 finding',
  revision: 1,
  findings: [],
  ...changes,
});

export function alert(
  id,
  { status = 'firing', message = `about ${id}`, subject, findingLabels, atMs = Date.now(), ...changes } = {},
) {
  const finding = { id, message, step: 0, trace_id: TRACE_ID, span_id: PARENT.spanId, path: null };
  if (findingLabels) finding.labels = findingLabels;
  return { status, atMs, subject: { ...SUBJECT, ...subject }, finding, verdict: verdict(changes), parent: PARENT };
}

export const evaluation = (outcomes, changes) => ({
  atMs: 1_767_323_056_000,
  subject: SUBJECT,
  parent: PARENT,
  outcomes,
  revised: outcomes.map((_, at) => at),
  closed: true,
  ...changes,
});

export function received(name, signal = 'traces') {
  const json = {
    traces: request([{ traceId: TRACE_ID, spanId: PARENT.spanId, name }]),
    logs: { resourceLogs: [{ scopeLogs: [{ logRecords: [{ body: { stringValue: name } }] }] }] },
    metrics: { resourceMetrics: [{ scopeMetrics: [{ metrics: [{ name }] }] }] },
  };
  return { signal, body: encodeRequest(signal, json[signal]) };
}
