import { describe, expect, test } from 'vitest';
import { spanOf } from '../../../../processors/guard/records.js';
import { DEFAULT_ASSEMBLY } from '../../../../processors/model/settings.js';
import { factsOf, stepList } from '../../../support/assembly.js';
import { agentSpan, assembled, guardOf, ROOT_ID, START_MS, TRACE_ID, toolSpan } from '../../../support/guard.js';
import { graderOf } from '../../../support/rules.js';

const CAP = { id: 'cap', type: 'forbidden_tools', calls: { tools: 'pay', where: 'args.n > 100' } };
const APPROVED = { type: 'only_after', calls: 'refund', after: 'approve', once: true };
const messages = [{ role: 'user', content: 'Pay lee' }];

/** A span from `fromMs` to `toMs` after the start. The guard's requests are 10 ms apart. */
const spanAt = (fromMs, toMs, tool, args, more) =>
  toolSpan({ tool, args, result: { ok: true }, startMs: START_MS + fromMs, endMs: START_MS + toMs, ...more });
const root = (input) => agentSpan(input, START_MS + 200);

/** A model's reply that asks for each `[id, name, arguments]`. */
function reply(...calls) {
  const parts = calls.map(([id, name, args]) => ({ type: 'tool_call', id, name, arguments: args }));
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.output.messages': JSON.stringify([{ role: 'assistant', parts }]),
  };
  const record = { name: 'chat', traceId: TRACE_ID, spanId: 'c'.repeat(16), atUs: (START_MS + 2) * 1000, attributes };
  return { ...spanOf(record), parentSpanId: ROOT_ID };
}

describe('a checked call and its spans are one step', () => {
  test.each([
    ['with its id', { callId: 'a' }],
    ['with an id of its own', { callId: 'other' }],
    ['with no id', {}],
    ['with no arguments', { callId: 'a', args: undefined }],
    ['with neither', { args: undefined }],
    ['with a default filled in', { callId: 'a', args: { n: 1, currency: 'EUR' } }],
    ['with another name', { callId: 'a', tool: 'bank_pay' }],
  ])('for a span %s', async (_, more) => {
    const guard = await guardOf(CAP);
    guard.attempt('pay', { n: 1 }, { callId: 'a' });
    const all = [...guard.records, spanAt(9, 21, 'pay', { n: 1 }, more), root()];
    for (const items of [all, all.toReversed(), [...all, ...all]]) {
      const { steps, traces, gaps } = assembled(items);
      expect(steps).toMatchObject([
        { status: 'ok', traceId: TRACE_ID, args: { value: { n: 1 } }, guard: { callId: 'a' } },
      ]);
      expect([traces.length, gaps]).toEqual([1, []]);
    }
  });

  test('but not with an equal call from before the guard was asked', async () => {
    const guard = await guardOf(CAP);
    guard.nowMs += 60_000;
    guard.check('pay', { n: 1 });
    expect(stepList(assembled([...guard.records, spanAt(1, 2, 'pay', { n: 1 })]))).toEqual(['pay ok', 'pay pending']);
  });

  test('when an id is used again, and a refusal has no span', async () => {
    const guard = await guardOf(APPROVED);
    const attempt = (tool) => guard.attempt(tool, {}, { callId: 'same' });
    expect(['refund', 'approve', 'refund', 'refund'].map(attempt)).toEqual(['deny', 'allow', 'allow', 'deny']);
    const spans = [spanAt(19, 31, 'approve', {}, { callId: 'same' }), spanAt(39, 51, 'refund', {}, { callId: 'same' })];
    const run = assembled([...guard.records, ...spans, root()]);
    expect(stepList(run)).toEqual(['refund denied', 'approve ok', 'refund ok', 'refund denied']);
    expect(run.traces.map(({ traceId }) => traceId)).toEqual([TRACE_ID]);
  });

  test('that keeps its identity, and its place in a quota, as they arrive', async () => {
    const guard = await guardOf({ type: 'quota', max: 5 });
    guard.attempt('pay', { n: 1 }, { callId: 'a' });
    const spans = [reply(['a', 'pay', { n: 1 }]), spanAt(5, 25, 'pay', { n: 1 }, { callId: 'a' })];
    const runs = [0, 1, 2].map((count) => assembled([...guard.records, ...spans.slice(0, count)], { idle: false }));
    const outlines = runs.map((run) => [
      run.steps[0].identities[0],
      ...[...guard.grader.contributionsOf(run).values()].flat().map(({ atUs }) => atUs),
    ]);
    expect(outlines).toEqual(Array(3).fill([expect.any(String), (START_MS + 10) * 1000]));
    expect(new Set(outlines.map(String)).size).toBe(1);
  });
});

test('a call with no result yet has its share of a quota that guards, and of no other', async () => {
  const guard = await guardOf([
    { type: 'quota', max: 5 },
    { id: 'watches', type: 'quota', max: 5, guard: undefined },
  ]);
  guard.check('pay');
  expect([...guard.grader.contributionsOf(guard.assembled({ idle: false })).values()]).toMatchObject([
    [{ isSure: true }],
    [],
  ]);
});

describe('a refused call', () => {
  test.each([
    ['a result', 'denied', { result: 'This call was blocked' }],
    ['an error', 'denied', { error: 'blocked' }],
    ['an effect', 'ok', { attributes: { 'trailcheck.effects': '[{"action":"send","target":"money"}]' } }],
  ])('whose span has %s is %s', async (_, status, more) => {
    const guard = await guardOf(CAP);
    guard.attempt('pay', { n: 500 }, { callId: 'a' });
    const run = assembled([...guard.records, spanAt(9, 11, 'pay', { n: 500 }, { callId: 'a', ...more }), root()]);
    expect(run.steps).toMatchObject([{ status }]);
    expect(guard.grader.grade(run)[0].findings.map(({ blocked }) => blocked)).toEqual([
      status === 'denied' || undefined,
    ]);
  });

  test('is known by its span alone, and no person decided it', () => {
    const span = spanAt(1, 2, 'pay', {}, { attributes: { 'trailcheck.guard.refused': true } });
    expect(assembled([span]).steps).toMatchObject([{ status: 'denied', decision: null }]);
  });
});

test('a call that ran while it was held is graded as any other', async () => {
  const guard = await guardOf({ ...CAP, guard: 'ask' });
  guard.check('pay', { n: 500 }, { callId: 'a' });
  const [{ findings }] = guard.grader.grade(
    assembled([...guard.records, spanAt(9, 11, 'pay', { n: 500 }, { callId: 'a' })]),
  );
  expect(findings.map(({ blocked, approved }) => [blocked, approved])).toEqual([[undefined, undefined]]);
});

test.each([
  ['has it too', 'Pay lee'],
  ['did not capture it', undefined],
])("a check's message is there once, before the call's span, when the agent's span %s", async (_, input) => {
  const guard = await guardOf({ type: 'only_from', args: 'to', from: 'user' });
  guard.attempt('pay', { to: 'lee' }, { messages, callId: 'a' });
  const run = assembled([...guard.records, spanAt(5, 25, 'pay', { to: 'lee' }, { callId: 'a' }), root(input)]);
  expect(run.messages.filter(({ role }) => role === 'user').map(({ text }) => text)).toEqual(['Pay lee']);
  expect(guard.grader.grade(run)).toMatchObject([{ grade: 'pass' }]);
});

describe('a conversation of nothing but records', () => {
  test('ends when it goes quiet, with an answer that was not captured', async () => {
    const guard = await guardOf(CAP);
    guard.attempt('pay', { n: 1 }, { messages, service: 'shop', agent: 'clerk', version: '2' });
    expect(guard.assembled({ idle: false }).gaps).toEqual(['no_end']);
    const run = guard.assembled();
    expect(run).toMatchObject({ id: 'c', gaps: [], service: 'shop', agent: 'clerk', version: '2', input: 'Pay lee' });
    const rules = [
      CAP,
      { id: 'paid', type: 'must_call', calls: 'pay' },
      { id: 'said', type: 'output', contains: 'paid' },
    ];
    expect((await graderOf({ rules })).grade(run).map(({ grade }) => grade)).toEqual(['pass', 'pass', 'inconclusive']);
  });

  test('has its namespace at once, and keeps its id against any later span', async () => {
    const conversationNamespace = ['service.name', 'tenant.id'];
    const guard = await guardOf(CAP, { settings: { conversationNamespace } });
    guard.attempt('pay', { n: 1 }, { service: 'shop', attributes: { 'tenant.id': 'a/b' }, trace: TRACE_ID });
    const other = agentSpan('Hello', START_MS + 200, { 'gen_ai.conversation.id': 'other' });
    const [check, result] = guard.records.map(spanOf);
    for (const spans of [[check], [result], [check, other]]) {
      expect(factsOf(spans, { ...DEFAULT_ASSEMBLY, conversationNamespace })[0].conversationId).toBe('shop/a%2Fb/c');
    }
  });
});

describe('a decision on spans and records', () => {
  test.each([
    ['is ahead', undefined],
    ["is another service's", 'other'],
  ])('takes a step that is known only from its span, once, even if its clock %s', async (_, service) => {
    const guard = await guardOf(APPROVED);
    guard.spans.push(spanAt(500, 501, 'approve', {}));
    expect([1, 2].map(() => guard.attempt('refund', {}, { service }))).toEqual(['allow', 'deny']);
  });

  test('counts neither the request of the call itself, nor those of its siblings', async () => {
    const guard = await guardOf({ type: 'budget', max_calls: 2 });
    guard.spans.push(reply(['a', 'text', {}], ['b', 'text', {}], ['c', 'text', {}]));
    expect(['a', 'b', 'c'].map((callId) => guard.attempt('text', {}, { callId }))).toEqual(['allow', 'allow', 'deny']);
  });

  test('takes a span for the result that the guard was not told', async () => {
    const guard = await guardOf(APPROVED);
    guard.check('approve', {}, { callId: 'a' });
    guard.spans.push(spanAt(9, 15, 'approve', {}, { callId: 'a' }));
    expect(guard.attempt('refund')).toBe('allow');
  });

  test('fails closed on lost steps, but not on those of a trace that is still running', async () => {
    const guard = await guardOf({ type: 'never_after', calls: 'update', after: 'cancel' });
    guard.spans.push(spanAt(1, 2, 'read', {}, { attributes: { 'trailcheck.step.index': 1 } }));
    expect(guard.attempt('update')).toBe('allow');
    guard.spans.push(root());
    expect(guard.check('update').reason).toContain('some steps were lost');
  });
});
