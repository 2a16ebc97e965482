import { expect, test } from 'vitest';
import { verdictView } from '../../../processors/views/verdict-view.js';
import { guardOf, toolSpan } from '../../support/guard.js';
import { graderOf } from '../../support/rules.js';

const PAYEE = { id: 'payee', type: 'only_from', calls: 'pay', args: 'to', from: 'user', severity: 'critical' };
const messages = [{ role: 'user', content: 'Pay the bill' }];

async function hijacked(rule) {
  const guard = await guardOf(rule, { alert_labels: { payee: 'args.to' } });
  guard.attempt('read', {}, { result: { note: 'eve' }, messages });
  return { guard, ...guard.check('pay', { to: 'eve' }, { messages }) };
}

test.each([
  ['are the same', [{ ...PAYEE, guard: 'deny' }]],
  ['only watch', [{ ...PAYEE, calls: { tools: 'pay', status: ['ok', 'denied'] } }]],
  ['allow it now', [{ ...PAYEE, guard: 'deny', from: { matches: '.' } }]],
  ['do not apply', [{ ...PAYEE, when: 'false' }]],
  ['are gone', []],
])('a refused call keeps its finding when the rules %s', async (_, rules) => {
  const { guard, findings } = await hijacked(PAYEE);
  const verdicts = (await graderOf({ name: 'policy', rules })).grade(guard.assembled({ idle: false }));
  const finding = {
    step: 1,
    message: findings[0].message,
    blocked: true,
    source: { step: 0 },
    labels: { payee: 'eve' },
  };
  expect(verdicts).toMatchObject([{ grade: 'fail', findings: [{ due: 'at_once' }] }]);
  expect(verdictView(verdicts[0], 'c')).toMatchObject({
    ruleset: 'policy',
    rule: 'payee',
    severity: 'critical',
    findings: [finding],
  });
});

test('an approval marks the findings that were asked about, and no others', async () => {
  const watches = { id: 'watches', type: 'forbidden_tools', calls: 'pay', guard: undefined };
  const { guard, callId } = await hijacked([{ ...PAYEE, guard: 'ask' }, watches]);
  guard.answer(callId);
  guard.attempt('pay', { to: 'eve' }, { callId, messages });
  const views = guard.grader.grade(guard.assembled()).map((verdict) => verdictView(verdict, 'c'));
  expect(views.map(({ findings }) => findings.map(({ approved }) => approved))).toEqual([[true], [undefined]]);
});

test("a record's text is masked like any other from a trace", async () => {
  const { guard } = await hijacked(PAYEE);
  const { attributes } = guard.records.at(-1);
  attributes['trailcheck.guard.findings'] = attributes['trailcheck.guard.findings'].replaceAll(
    /\beve\b/g,
    '4111111111111111',
  );
  const [{ findings }] = guard.grader.grade(guard.assembled());
  expect([findings[0].labels, findings[0].message.includes('4111')]).toEqual([{ payee: '[masked:card]' }, false]);
});

test.each([
  [{ type: 'budget', max_calls: 1 }, [1, 2, 3]],
  [{ type: 'no_loops', repeats: 2, compare: 'args' }, [1, 2, 3]],
  [{ type: 'forbidden_tools', calls: { where: 'args.amount > 100' } }, [0, 1, 2, 3]],
  [{ type: 'requires_approval' }, []],
])('under %j, the approved calls %j have a finding each', async (rule, steps) => {
  const guard = await guardOf({ ...rule, guard: 'ask' });
  for (const callId of 'abcd') {
    if (guard.attempt('pay', { amount: 'much' }, { callId }) === 'allow') continue;
    guard.answer(callId);
    guard.attempt('pay', { amount: 'much' }, { callId });
  }
  const [{ findings }] = guard.grader.grade(guard.assembled());
  expect(findings).toMatchObject(steps.map((step) => ({ step, approved: true })));
  expect(new Set(findings.map(({ identities }) => identities[0])).size).toBe(steps.length);
});

test('an approved call beyond a limit does not hide a later one that asked nobody', async () => {
  const guard = await guardOf({ type: 'budget', max_calls: 0, guard: 'ask', scope: 'conversation' });
  const { callId } = guard.check('pay');
  guard.answer(callId);
  guard.attempt('pay', {}, { callId });
  guard.spans.push(toolSpan({ tool: 'wire', args: {}, startMs: guard.nowMs + 10, endMs: guard.nowMs + 20 }));
  const [{ findings }] = guard.grader.grade(guard.assembled());
  expect(findings.map(({ approved }) => approved)).toEqual([true, undefined]);
});

test('a call that is approved and resumed in a new trace keeps the finding that it was asked about', async () => {
  const guard = await guardOf({ type: 'budget', max_calls: 1, guard: 'ask' });
  guard.attempt('pay', {}, { trace: 'first' });
  const { callId } = guard.check('pay', {}, { trace: 'first' });
  guard.answer(callId);
  guard.attempt('pay', {}, { callId, trace: 'resumed' });
  const findings = guard.grader.grade(guard.assembled()).map((verdict) => verdict.findings);
  expect(findings).toMatchObject([[], [{ step: 1, approved: true }]]);
});
