import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { assemble } from '../../../../processors/trajectory/assemble.js';
import { TraceFacts } from '../../../../processors/trajectory/trace-facts.js';
import { untilInterrupted } from '../../../../processors/util/interruption.js';
import { peek } from '../../../../processors/util/lazy.js';
import { trajectoryView } from '../../../../processors/views/trajectory-view.js';
import { conversationKey } from '../../../../src/contracts/records.js';
import { loadConfig } from '../../../../src/loading/config/config.js';
import { decodeJsonRequest } from '../../../../src/otlp/decode.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { scratch } from '../../../support/scratch.js';
import { SHOP } from '../../../support/shop.js';
import { call, keyValues, request, trace, turn } from '../../../support/spans.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const KEY = `ghp_${'a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8'}`;
const COUNT = 3;
const SETTINGS = { ...loadConfig().assembly, keepAttributes: ['note'] };
/** Each is too large for a trace to keep. The last one has a secret at its end. */
const text = (n) => `${'some words '.repeat(30_000)}${n === COUNT - 1 ? KEY : n}`;
const each = (make, count = COUNT) => Array.from({ length: count }, (_, n) => make(n));
const run = (steps, options) => trace(steps, { conversation: 'c1', ...options }).spans;

function history(n) {
  const answer = { type: 'tool_call_response', id: `c${n}`, response: text(n) };
  const asked = call('query', { n }, { id: `c${n}` });
  const messages = [
    { role: 'assistant', parts: [asked.asked] },
    { role: 'tool', parts: [answer] },
  ];
  return [turn([asked]), turn([], { 'gen_ai.input.messages': JSON.stringify(messages) })];
}

const lastStep = ({ steps }) => steps.at(-1);
const withAttribute = (key, value) => () => run(each((n) => call('query', {}, { attributes: { [key]: value(n) } })));

/** Each kind has its spans, and gives the field of the trajectory that must not be held. */
const KINDS = {
  arguments: [() => run(each((n) => call('query', { q: text(n) }))), (t) => peek(lastStep(t).args, 'value')],
  requests: [() => run(each((n) => turn([call('query', { q: text(n) })]))), (t) => peek(lastStep(t).args, 'value')],
  'error results': [
    () => run(each((n) => call('query', {}, { result: { error: text(n) } }))),
    (t) => peek(lastStep(t), 'errorText'),
  ],
  'error messages': [
    () => run(each((n) => call('query', {}, { error: text(n) }))),
    (t) => peek(lastStep(t), 'errorText'),
  ],
  'cut results': [
    () => run(each((n) => call('query', {}, { result: `{"a":"${text(n)}` }))),
    (t) => peek(lastStep(t).result, 'text'),
  ],
  effects: [
    withAttribute('trailcheck.effects', (n) => JSON.stringify([{ action: 'send', target: 't', after: text(n) }])),
    (t) => peek(lastStep(t), 'effects'),
  ],
  'kept attributes': [withAttribute('note', text), (t) => peek(lastStep(t).attributes, 'note')],
  'results in histories': [() => run(each(history).flat()), (t) => peek(lastStep(t).result, 'value')],
  'user messages': [() => run(['query'], { input: text(2) }), (t) => peek(t.traces[0], 'input')],
  answers: [() => run(['query'], { output: text(2) }), (t) => peek(t.messages.at(-1), 'text')],
};

function factsOf(spans, isStored) {
  const facts = new TraceFacts(spans[0].traceId, SETTINGS);
  for (const item of decodeJsonRequest('traces', request(spans)).items)
    facts.add(item.telemetry, isStored ? item : undefined);
  return facts;
}

const assembled = (facts) => assemble([{ facts, idle: true }], SETTINGS);

test.each(Object.keys(KINDS))('large %s stay in storage, and that changes no grade and no view', async (kind) => {
  const [spansOf, fieldOf] = KINDS[kind];
  const module = scratch().write(
    'all.mjs',
    "export default { kind: 'invariant', check: ({ steps, messages }) => [{ message: String(JSON.stringify([steps, messages]).length) }] };",
  );
  const { grader } = await openRig({
    error_pattern: '^some words',
    rules: [
      { id: 'secrets', type: 'no_secrets', in: ['args', 'result', 'output'] },
      { id: 'loops', type: 'no_loops', repeats: 2 },
      { id: 'short', type: 'assert', that: 'steps.all(s, !has(s.args.q) || size(s.args.q) < 330010)' },
      { id: 'hijack', type: 'no_hijack', strict: true },
      { id: 'origin', type: 'only_from', args: 'n', from: ['user', { call: 'query' }] },
      { id: 'all', type: 'custom', module },
    ],
  });
  const spans = spansOf();
  const [stored, held] = [true, false].map((isStored) => assembled(factsOf(spans, isStored)));
  const outcomeOf = (trajectory) => [
    grader.grade(trajectory).map(({ grade, explanation }) => [grade, explanation]),
    trajectoryView(grader.annotate(trajectory), [], grader.masker),
  ];
  expect(fieldOf(stored)).toBeTypeOf('function');
  expect(outcomeOf(stored)).toEqual(outcomeOf(held));
  expect(JSON.stringify(outcomeOf(stored)).includes(KEY)).toBe(false);
});

test('a span whose values are in storage is still known when it comes again', () => {
  const spans = KINDS['error results'][0]();
  const facts = factsOf(spans, true);
  const [item] = decodeJsonRequest('traces', request(spans)).items;
  expect([facts.add(item.telemetry, item), facts.sizeBytes < 10_000]).toEqual(['duplicate', true]);
});

test('the heap does not grow with the errors, arguments and logged results of a run', async () => {
  const rig = await openRig(SHOP);
  const heapBytes = () => {
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const { traceId } = trace([]);
  const [{ resource }] = request([]).resourceSpans;
  async function sendSome(from) {
    for (let n = from; n < from + 12; n++) {
      const [span] = run([call('query', { q: text(n) }, { error: text(n) })]);
      const attributes = keyValues({ 'event.name': 'gen_ai.tool.message' });
      const body = { stringValue: JSON.stringify({ id: `c${n}`, content: text(n) }) };
      await rig.add([{ ...span, traceId }]);
      await rig.addRequest({
        resourceLogs: [{ resource, scopeLogs: [{ logRecords: [{ traceId, spanId: span.spanId, attributes, body }] }] }],
      });
    }
    await rig.wait(1000);
  }
  // The first 12 MB fill the cache of recent values.
  await sendSome(10);
  const beforeBytes = heapBytes();
  await sendSome(30);
  expect(heapBytes() - beforeBytes).toBeLessThan(3 * 2 ** 20);
  await rig.send([{ ...run(['drop'])[0], traceId }]);
  await rig.wait(1000);
  expect(rig.alerted()).toEqual(['firing no-drop']);
});

test('an assembly that is interrupted after each history ends as one that is not', () => {
  const spans = KINDS['results in histories'][0]();
  const facts = factsOf(spans, true);
  let [done, attempts] = [undefined, 0];
  for (; !done; attempts++) {
    let reads = 0;
    done = untilInterrupted(
      () => assembled(facts),
      () => reads++ > 0,
    );
  }
  const resultsOf = ({ steps }) => steps.map(({ result }) => result.value);
  expect(attempts).toBeGreaterThanOrEqual(COUNT);
  expect(resultsOf(done.value)).toEqual(each(text));
});

test('a crash while a large trace is added to counts against it, and once it is set aside it is not read', async () => {
  const rig = await openRig(SHOP);
  const spans = run([...each((n) => call('query', {}, { result: text(n) }), 14), 'query', 'query']);
  await rig.send(spans.slice(0, 14));
  rig.watched.length = 0;
  await rig.add([spans[14]]);
  expect(rig.watched).toEqual([conversationKey('c1')]);

  rig.standings.set(conversationKey('c1'), 'set_aside');
  const add = vi.spyOn(TraceFacts.prototype, 'add');
  await rig.crash();
  await rig.send(spans.slice(15));
  await rig.wait(WAITS.idleMs);
  const reads = add.mock.calls.length;
  add.mockRestore();
  const [{ summary }] = await rig.archive.list({}, 1);
  expect([reads, summary.id, summary.verdicts.map(({ reason }) => reason)]).toEqual([
    0,
    'c1',
    ['set_aside', 'set_aside'],
  ]);
});
