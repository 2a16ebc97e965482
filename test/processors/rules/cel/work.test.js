import { expect, test } from 'vitest';
import { stepContextOf } from '../../../../processors/grading/step-context.js';
import { stepCondition } from '../../../../processors/rules/cel/condition.js';
import { ofSteps } from '../../../support/assembly.js';
import { call } from '../../../support/spans.js';
import { times } from '../../statistics/agents.js';
import { graderOf, ownVerdict, ruleTable } from '../grading.js';

const list = times(3000, (at) => at);
const nested = [times(1000, (at) => ({ at }))];
const map = Object.fromEntries(list.map((at) => [`key${at}`, at]));
const large = call('large', { list, map, text: 'word '.repeat(10_000), nested, again: nested });
const forbidding = (where) => ({ type: 'forbidden_tools', calls: { where } });
const SQUARE = 'args.list.exists(a, args.list.exists(b, a + b < 0))';
const overworked = { reason: 'work_limit', says: 'it takes more than its budget of 2,000,000 operations' };

ruleTable([
  ['one pass', forbidding('args.list.all(a, a >= 0 && size(args.list) > 0 && args.text != "")'), [large], 'fail'],
  ...[
    SQUARE,
    'args.list.all(a, a in args.list)',
    'args.list.all(a, "key1" in args.map)',
    'args.list.exists(a, args.text.contains("x"))',
    'args.list.all(a, args.nested == args.again)',
    'args.list.map(a, args.list + args.list) == []',
    'args.list.exists(a, args.list.exists(b, args.absent))',
    `[1, 2].exists(n, n == 2 || ${SQUARE})`,
  ].map((where) => [where, forbidding(where), [large], 'error', overworked]),
  ['another operand decides', forbidding(`${SQUARE} || tool == "large"`), [large], 'fail'],
  ['another step fails', forbidding(SQUARE), [large, call('small', { list: [-1] })], 'fail', { at: [1] }],
  [
    'a `when`',
    {
      type: 'forbidden_tools',
      calls: 'large',
      when: 'steps.all(s, s.args.list.all(a, a in s.args.list + s.args.list))',
    },
    [large],
    'error',
    { reason: 'work_limit', says: '10,000,000 operations' },
  ],
  [
    'derived effects',
    { type: 'allowed_effects', allow: ['update *'] },
    [large],
    'inconclusive',
    { set: { tools: { large: { effects: { action: 'update', target: `string(${SQUARE})` } } } } },
  ],
]);

test('an evaluation that ran out leaves the next its whole budget', async () => {
  const grade = await graderOf(forbidding(SQUARE));
  expect(ownVerdict(await grade([large])).grade).toBe('error');
  expect(ownVerdict(await grade([call('small', { list: list.slice(0, 100) })])).grade).toBe('pass');
});

// These results are too large to be held together, so each is read when the expression comes to it.
const reports = times(6, (id) =>
  call('report', {}, { result: { id, text: 'word '.repeat(200_000), owner: '[REDACTED]' } }),
);
const asserting = (that) => ({ type: 'assert', that });

ruleTable([
  ['large results are read', asserting('steps.map(s, s.result.id) == [0, 1, 2, 3, 4, 5]'), reports, 'pass'],
  ['their scrubbed fields are not', asserting('steps.all(s, s.result.owner != "x")'), reports, 'inconclusive'],
  [
    'reading them again and again is work',
    asserting('steps.all(a, steps.all(b, steps.all(c, a.result.id + c.result.id >= b.result.id - c.result.id - 5)))'),
    reports,
    'error',
    { reason: 'work_limit' },
  ],
]);

test('what is remembered of a large result is not used once the rest of its step has changed', () => {
  const run = ofSteps([call('report', {}, { result: { text: 'word '.repeat(1000) } })]);
  const condition = stepCondition.parse('size(result.text) > 0 && agent == "support" && status == "ok"');
  const [[step], context] = [run.steps, stepContextOf(run)];
  const truths = [step, step, { ...step, agent: 'other' }, step].map((each) => condition.holds(each, context));
  expect([...truths, condition.holds(step, context, 'error')]).toEqual([true, true, false, true, false]);
});
