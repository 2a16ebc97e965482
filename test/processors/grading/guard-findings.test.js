import { expect, test } from 'vitest';
import { verdictView } from '../../../processors/views/verdict-view.js';
import { guardOf } from '../../support/guard.js';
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
