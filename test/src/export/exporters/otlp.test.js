import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { isOwnTelemetry } from '../../../../processors/trajectory/trace-facts.js';
import { evaluationLogs, findingSpans, verdictSpans } from '../../../../src/export/exporters/otlp/own-telemetry.js';
import { decodeRequest } from '../../../../src/otlp/decode.js';
import { requestToJson } from '../../../../src/otlp/encode.js';
import { eventually } from '../../../support/service.js';
import { attributeOf } from '../../../support/spans.js';
import { alert, destination, evaluation, PARENT, received, run, TRACE_ID, verdict } from './rig.js';

const spansOf = (body) => JSON.parse(requestToJson('traces', body)).resourceSpans[0].scopeSpans[0].spans;
const valuesOf = (owner) => Object.fromEntries(owner.attributes.map(({ key }) => [key, attributeOf(owner, key)]));
const at = (requests, signal) => requests.filter(({ path }) => path === `/v1/${signal}`);

async function forward(items, options, answer) {
  const to = await destination(answer);
  const running = run({ type: 'otlp', endpoint: to.url, ...options });
  running.outbox.push('received', ...items);
  await running.drained();
  return { to, ...running };
}

describe('forwarding', () => {
  const mixed = [received('a'), received('b', 'logs'), received('c'), received('d', 'metrics')];

  test('merges the requests of one signal, and changes no byte', async () => {
    const { to } = await forward(mixed);
    expect(to.accepted.map(({ path, body }) => [path, body])).toEqual([
      ['/v1/traces', Buffer.concat([mixed[0].body, mixed[2].body])],
      ['/v1/logs', mixed[1].body],
      ['/v1/metrics', mixed[3].body],
    ]);
  });

  test('sends only the signals named, and no empty request', async () => {
    const { to } = await forward([mixed[0], { signal: 'logs', body: Buffer.alloc(0) }], { signals: ['logs'] });
    expect(to.requests).toEqual([]);
  });

  test('with forward: false, sends only its own', async () => {
    const { to, outbox, drained } = await forward(mixed, { forward: false });
    outbox.push('alerts', alert('a'), alert('a', { status: 'retracted' }));
    await drained();
    expect(to.requests.flatMap(({ body }) => spansOf(body)).map(({ name }) => name)).toEqual(['trailcheck.finding']);
  });

  test('as gzipped JSON, with detected values masked in every signal', async () => {
    const items = ['traces', 'logs', 'metrics'].map((signal) => received('ssn 219-09-9999', signal));
    const { to } = await forward(items, { encoding: 'json', compression: 'gzip', redact: true });
    expect(to.accepted).toHaveLength(3);
    for (const { headers, body } of to.accepted) {
      expect(headers).toMatchObject({ 'content-type': 'application/json', 'content-encoding': 'gzip' });
      expect(JSON.stringify(JSON.parse(gunzipSync(body)))).toContain('ssn [masked:ssn]');
    }
  });

  test.each([
    ['/', '/v1/logs'],
    ['/otlp?tenant=1', '/otlp/v1/logs?tenant=1'],
    ['/api/v1/traces/', '/api/v1/logs'],
  ])('an endpoint that ends in %s takes logs at %s', async (ending, path) => {
    const to = await destination();
    const { outbox, drained } = run({ type: 'otlp', endpoint: to.url + ending });
    outbox.push('received', received('a', 'logs'));
    await drained();
    expect(to.requests[0].path).toBe(path);
  });

  test('a backend without logs or metrics still gets each trace once', async () => {
    const { to, metric, log } = await forward(mixed, {}, ({ path }) => (path === '/v1/traces' ? 200 : 404));
    expect(at(to.requests, 'traces')).toHaveLength(1);
    expect(await metric('dropped_total', 'reason="unsupported"')).toBe(2);
    expect(log()).toContain('take this signal out of `signals`');
  });

  test('while logs are retried, the traces beside them are not', async () => {
    let refusals = 2;
    const { to } = await forward(mixed, {}, ({ path }) => (path === '/v1/logs' && refusals-- > 0 ? 503 : 200));
    expect(['traces', 'logs', 'metrics'].map((signal) => at(to.requests, signal).length)).toEqual([1, 3, 1]);
  });

  test.each([
    [429, 2],
    [502, 2],
    [504, 2],
    [401, 1],
    [500, 1],
  ])('a %i makes for %i attempts', async (status, attempts) => {
    const replies = [status, 200];
    const { to, metric } = await forward([received('a')], {}, () => replies.shift() ?? 200);
    expect([to.requests.length, await metric('dropped_total')]).toEqual([attempts, 2 - attempts]);
  });

  test('a merged request that is too large is sent in parts', async () => {
    const items = [...'abcde'].map((name) => received(name));
    const { to, metric } = await forward(items, {}, ({ body }) => (body.length > 2 * items[0].body.length ? 413 : 200));
    expect(Buffer.concat(to.accepted.map(({ body }) => body))).toEqual(Buffer.concat(items.map(({ body }) => body)));
    expect(await metric('dropped_total')).toBe(0);
  });

  test('a request that cannot be masked is dropped alone, and never sent as it is', async () => {
    const broken = { signal: 'traces', body: Buffer.from([0x0a, 0x7f, 0x01]) };
    const { to, metric } = await forward([received('a'), broken], { redact: true });
    expect(to.requests.map(({ body }) => body)).toEqual([received('a').body]);
    expect(await metric('dropped_total', 'reason="unencodable"')).toBe(1);
  });

  test.each([
    ['application/json', '{"partialSuccess":{"rejectedSpans":"3","errorMessage":"too old"}}', 3],
    ['application/json', '{"partial_success":{"rejected_log_records":2,"error_message":"too old"}}', 2],
    ['application/x-protobuf', Buffer.from('\x0a\x0b\x08\x03\x12\x07too old'), 3],
    ['application/json', '{"partialSuccess":{}}', 0],
    ['text/html', '<p>Thanks</p>', 0],
  ])('a 200 in %s is final, and what it rejects is counted (%#)', async (type, body, rejected) => {
    const reply = { status: 200, headers: { 'content-type': type }, body };
    const { to, metric, log } = await forward([received('a')], {}, () => reply);
    expect([to.requests.length, await metric('dropped_total', 'reason="partial"')]).toEqual([1, rejected]);
    expect(log().includes('too old')).toBe(rejected > 0);
  });
});

describe('our own telemetry', () => {
  const passed = verdict({ id: 'v2', rule: 'pii', grade: 'pass', score: 1, explanation: 'nothing found' });
  const broken = verdict({ id: 'v3', rule: 'state', grade: 'error', score: null, reason: 'timeout' });
  const placed = {
    traceId: TRACE_ID,
    parentSpanId: PARENT.spanId,
    startTimeUnixNano: PARENT.endNs,
    endTimeUnixNano: PARENT.endNs,
  };

  test('a finding span is an error under the offending span, with one event', () => {
    const [span] = spansOf(findingSpans([alert('f1', { message: 'never approved' })], '/page'));
    expect(span).toMatchObject({
      ...placed,
      name: 'trailcheck.finding',
      status: { code: 2, message: 'never approved' },
    });
    expect(valuesOf(span)).toMatchObject({
      'trailcheck.finding.id': 'f1',
      'trailcheck.finding.message': 'never approved',
      'trailcheck.url': `/page/runs/${TRACE_ID}?finding=f1#step-0`,
    });
    expect(span.events.map(({ name }) => name)).toEqual(['gen_ai.evaluation.result']);
    expect(valuesOf(span.events[0])).toMatchObject({
      'gen_ai.evaluation.name': 'approval',
      'gen_ai.evaluation.score.label': 'fail',
      'gen_ai.evaluation.score.value': 0,
      'gen_ai.evaluation.explanation': 'never approved',
    });
  });

  test('a verdict span has the worst grade, and an event for each verdict', () => {
    const [span] = spansOf(verdictSpans([evaluation([passed, broken])]));
    expect(span).toMatchObject({ ...placed, name: 'trailcheck.verdict' });
    expect(attributeOf(span, 'trailcheck.grade')).toBe('error');
    const [first, second] = span.events.map(valuesOf);
    expect(first).toMatchObject({ 'gen_ai.evaluation.name': 'pii', 'gen_ai.evaluation.score.value': 1 });
    expect(second).toMatchObject({ 'gen_ai.evaluation.score.label': 'error', 'error.type': 'timeout' });
    expect(second).not.toHaveProperty(['gen_ai.evaluation.score.value']);
  });

  test('a pass keeps its own explanation, however like a cached one it is', () => {
    const changes = [
      {},
      { explanation: 'other' },
      { score: 0.5 },
      { ruleset: 'x' },
      { rule: 'x' },
      { severity: 'info' },
      { kind: 'outcome' },
      { grade: 'not_applicable' },
    ];
    const [span] = spansOf(verdictSpans([evaluation(changes.map((change) => ({ ...passed, ...change })))]));
    expect(new Set(span.events.map((event) => JSON.stringify(event))).size).toBe(changes.length);
  });

  test('a span id is the same on a redelivery, and new for a revision', () => {
    const verdicts = [1, 1, 2].map((revision, atMs) => evaluation([verdict({ revision })], { atMs }));
    const findings = [1, 1, 2].map((revision, atMs) => alert('f1', { revision, atMs }));
    for (const body of [verdictSpans(verdicts), findingSpans(findings, '')]) {
      const [first, again, revised] = spansOf(body).map(({ spanId }) => spanId);
      expect([again === first, revised === first]).toEqual([true, false]);
    }
  });

  test('only new revisions get a log record, and only a closed trace a verdict span', async () => {
    const to = await destination();
    const { outbox, drained } = run({ type: 'otlp', endpoint: to.url, encoding: 'json' });
    outbox.push('evaluations', evaluation([passed, verdict({ revision: 2 })], { revised: [1], closed: false }));
    await drained();
    expect(to.requests.map(({ path }) => path)).toEqual(['/v1/logs']);
    const records = JSON.parse(to.requests[0].body).resourceLogs[0].scopeLogs[0].logRecords;
    expect(records).toMatchObject([
      { eventName: 'gen_ai.evaluation.result', traceId: TRACE_ID, spanId: PARENT.spanId, severityText: 'ERROR' },
    ]);
    expect(valuesOf(records[0])).toMatchObject({
      'event.name': 'gen_ai.evaluation.result',
      'gen_ai.evaluation.name': 'approval',
      'trailcheck.verdict.revision': '2',
    });
  });

  test('is recognised if it is sent back to trailcheck', () => {
    const items = [
      decodeRequest('traces', 'protobuf', findingSpans([alert('f1')], '')),
      decodeRequest('traces', 'protobuf', verdictSpans([evaluation([passed])])),
      decodeRequest('logs', 'protobuf', evaluationLogs([evaluation([passed])])),
    ].flatMap((batch) => batch.items);
    expect(items.map(({ telemetry }) => isOwnTelemetry(telemetry))).toEqual([true, true, true]);
  });

  test('metrics leave on a timer, and once more at the stop', async () => {
    const [often, seldom] = [await destination(), await destination()];
    run({ type: 'otlp', endpoint: often.url, metrics_interval: '10ms' });
    await eventually(() => expect(at(often.requests, 'metrics').length).toBeGreaterThan(1));
    const { outbox, drained, stop } = run({ type: 'otlp', endpoint: seldom.url, encoding: 'json' });
    outbox.push('received', received('a'));
    await drained();
    await stop();
    const [last] = at(seldom.requests, 'metrics');
    const { metrics } = JSON.parse(last.body).resourceMetrics[0].scopeMetrics[0];
    const { sum } = metrics.find(({ name }) => name === 'trailcheck_exporter_sent_total');
    expect(sum).toMatchObject({ isMonotonic: true, aggregationTemporality: 2, dataPoints: [{ asDouble: 1 }] });
  });
});
