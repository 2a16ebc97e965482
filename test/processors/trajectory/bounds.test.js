import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DIALECTS } from '../../../processors/dialects/index.js';
import { DEFAULT_ASSEMBLY } from '../../../processors/model/settings.js';
import { assemble } from '../../../processors/trajectory/assemble.js';
import { assembled, factsOf, stepList } from '../../support/assembly.js';
import { call, turn } from '../../support/spans.js';

function attributesOf(object) {
  const map = new Map(Object.entries(object).filter(([, value]) => value !== undefined));
  const defer = (key) => (map.has(key) ? { sizeBytes: 100, read: () => map.get(key) } : undefined);
  return { get: (key) => map.get(key), has: (key) => map.has(key), keys: () => map.keys(), defer };
}

const resource = attributesOf({});
const id = (n) => (n === null ? null : n.toString(16).padStart(16, '0'));
/** Makes span `n`, which starts at 10n ms. It is made directly, because OTLP would take most of the time. */
const makeSpan = (n, parent, { name = 'span', attributes = {} } = {}, more = {}) => ({
  type: 'span',
  traceId: 'a'.repeat(32),
  spanId: id(n),
  parentSpanId: id(parent),
  name,
  kind: 1,
  scopeName: '',
  startMs: n * 10,
  endMs: n * 10 + 5,
  endNs: BigInt(n) * 10_000_000n + 5_000_000n,
  status: 'unset',
  statusMessage: '',
  flags: 0,
  traceState: '',
  events: [],
  droppedAttributes: 0,
  attributes: attributesOf(attributes),
  resource,
  ...more,
});
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i + 1));

it('binds 50,000 identical calls that have no ids', { timeout: 180_000 }, () => {
  const [step, asking] = [call('poll'), turn([call('poll')])];
  const { steps, gaps } = assembled(times(100_000, (n) => makeSpan(n, 0, n % 2 ? asking : step)));
  expect([steps.length, gaps]).toEqual([50_000, ['no_end']]);
  expect(steps.every(({ status, turn, index }) => status === 'ok' && turn === index)).toBe(true);
});

it('follows a chain of 50,000 spans', { timeout: 180_000 }, () => {
  const write = { attributes: { 'db.operation.name': 'DELETE', 'db.collection.name': 'orders' } };
  const chain = [
    makeSpan(1, null, call('a')),
    ...times(50_000, (n) => makeSpan(n + 1, n)),
    makeSpan(50_002, 50_001, write),
  ];
  expect(assembled(chain.reverse()).steps[0].effects).toEqual([{ action: 'delete', target: 'db:orders' }]);
});

it('reads spans whose parents form a cycle', () => {
  const agent = { attributes: { 'gen_ai.operation.name': 'invoke_agent', 'session.id': 'c1' } };
  const trajectory = assembled([makeSpan(1, 2, agent), makeSpan(2, 1, call('a')), makeSpan(3, 3, call('b'))]);
  expect([trajectory.id, stepList(trajectory)]).toEqual(['c1', ['a ok', 'b ok']]);
});

it('gives no span a negative length, whatever its times', () => {
  const absurd = [
    [0, 0],
    [0, 5],
    [9, 1e-6],
    [2 ** 64 / 1e6, 2 ** 64 / 1e6],
  ];
  const { steps } = assembled(
    absurd.map(([startMs, endMs], i) => makeSpan(i + 1, null, call('a'), { startMs, endMs })),
  );
  expect(steps.map(({ startMs, endMs }) => endMs - startMs)).toEqual([0, 0, 0, 0]);
});

it('past max_steps keeps the newest steps and drops the rest', () => {
  const settings = { ...DEFAULT_ASSEMBLY, maxSteps: 3 };
  const [facts] = factsOf(
    times(100, (n) => makeSpan(n, 0, call(`t${n}`))),
    settings,
  );
  const fullBytes = facts.sizeBytes;
  const again = () => assemble([{ facts, idle: false }], settings);
  expect(stepList(again())).toEqual(['t98 ok', 't99 ok', 't100 ok']);
  expect(facts.sizeBytes).toBeLessThan(fullBytes / 10);
  expect(again().gaps).toContain('overflow');
  facts.add(makeSpan(101, 0, call('drop')));
  expect(stepList(again())).toEqual(['t99 ok', 't100 ok', 'drop ok']);
});

it('bounds a trace that is never assembled, even if all its spans have one time', () => {
  const flood = times(25_000, (n) => makeSpan(n, 0, {}, { startMs: 1, endMs: 1 }));
  const [facts] = factsOf(flood, { ...DEFAULT_ASSEMBLY, maxSteps: 3 });
  expect(facts.overflowed).toBe(true);
  expect(facts.spans().length).toBeLessThanOrEqual(10_000);
});

it('assembles the same from any mixture of dialects and values, in either order', () => {
  const words = [
    'tool',
    'TOOL',
    'LLM',
    'llm',
    'AGENT',
    'CHAIN',
    'chat',
    'execute_tool',
    'invoke_agent',
    'agent_run',
    'tools/call',
    'user',
    'assistant',
    'tool_call',
    'text',
  ];
  const fields = [
    'role',
    'type',
    'content',
    'parts',
    'messages',
    'tool_calls',
    'name',
    'id',
    'args',
    'kwargs',
    'output',
    'error',
    'resume',
    '__proto__',
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...words, null, true, 1, 2n ** 60n, '{', ''),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom(...fields), tie('value'), { maxKeys: 4 }),
    ),
  }));
  const content = [
    'input.value',
    'output.value',
    'gen_ai.input.messages',
    'gen_ai.prompt',
    'traceloop.entity.input',
    'traceloop.entity.output',
    'metadata',
  ];
  const keys = fc.constantFrom(...DIALECTS.flatMap(({ markers }) => markers), ...content);
  const kinds = fc.dictionary(
    fc.constantFrom('gen_ai.operation.name', 'openinference.span.kind', 'traceloop.span.kind'),
    fc.constantFrom(...words),
  );
  const spans = fc.array(fc.tuple(fc.option(fc.nat(6)), kinds, fc.dictionary(keys, value, { maxKeys: 12 })), {
    minLength: 1,
    maxLength: 6,
  });
  fc.assert(
    fc.property(spans, (list) => {
      const telemetry = list.map(([parent, kind, rest], i) =>
        makeSpan(i + 1, parent, { attributes: { ...rest, ...kind } }),
      );
      const [forward, backward] = [assembled([...telemetry, ...telemetry]), assembled(telemetry.toReversed())];
      expect([stepList(forward), forward.messages, forward.gaps]).toEqual([
        stepList(backward),
        backward.messages,
        backward.gaps,
      ]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
