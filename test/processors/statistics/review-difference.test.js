import { expect, test } from 'vitest';
import { ReviewTally } from '../../../processors/statistics/review-difference.js';
import { verdictView } from '../../../processors/views/verdict-view.js';
import { prettyReviews } from '../../../src/read/reports/pretty-reviews.js';
import { PLAIN } from '../../../src/read/reports/terminal.js';
import { graderOf, runOf } from '../../support/rules.js';

const RUN = runOf([{ tool: 'pay', args: { a: 'ann@acme.com', b: 'bob@other.org' } }, 'drop']);
const noPay = { id: 'r', type: 'forbidden_tools', calls: 'pay' };
const mails = { id: 'r', type: 'no_pii', kinds: ['email'] };
const needs = (...calls) => ({ id: 'r', type: 'must_call', calls });

/** Confirms the first finding of `rule`, and replays `rules` in its place. */
async function replayed(rule, rules) {
  const published = (await graderOf({ name: 'old', rules: [rule] }))
    .grade(RUN)
    .map((each) => verdictView(each, RUN.id));
  const [view] = published[0].findings;
  const reviewed = { view, ruleset: 'old', rule: 'r', trajectoryId: RUN.id, status: 'confirmed', aliases: [view.id] };
  const tally = new ReviewTally(new Set(rules.map(({ id }) => id)));
  tally.add([reviewed], { published, candidate: (await graderOf({ name: 'new', rules })).grade(RUN) });
  return tally.result;
}

test.each([
  ['kept', 'an unchanged rule', mails, [mails]],
  ['kept', 'a rule of another type, at the same step', mails, [noPay]],
  ['kept', 'a renamed rule', noPay, [{ ...noPay, id: 'renamed' }]],
  [
    'kept',
    'a count that is now crossed elsewhere',
    { id: 'r', type: 'budget', max_calls: 0 },
    [{ id: 'r', type: 'budget', max_calls: 1 }],
  ],
  ['kept', 'a rewritten rule, with no step', needs('a'), [{ id: 'r', type: 'assert', that: false }]],
  ['dropped', 'a rule that still fails at another step', noPay, [{ ...noPay, calls: 'drop' }]],
  ['dropped', 'a rule that keeps only the other finding of that step', mails, [{ ...mails, allow: '@acme' }]],
  ['dropped', 'a rule that keeps only the other finding with no step', needs('a', 'b'), [needs('b')]],
  [
    'dropped',
    'its rule, though a new rule fails there',
    noPay,
    [
      { ...noPay, calls: 'x' },
      { ...mails, id: 'new' },
    ],
  ],
  ['dropped', 'a set without its rule', noPay, [{ id: 'other', type: 'no_loops' }]],
  ['undecided', 'an inconclusive rule', noPay, [{ ...noPay, calls: { where: 'args.a > 1' } }]],
  [
    'undecided',
    'a rule that was not run',
    noPay,
    [{ id: 'r', type: 'judge', model: 'm', endpoint: 'http://judge.invalid', rubric: 'Pays.' }],
  ],
])('a finding is %s by %s', async (fate, _, rule, rules) => {
  const { confirmed, lost } = await replayed(rule, rules);
  expect(confirmed).toEqual({ kept: 0, dropped: 0, undecided: 0, [fate]: 1 });
  expect(lost.map(({ change }) => change)).toEqual(fate === 'kept' ? [] : [fate]);
});

const fates = (kept = 0, dropped = 0, undecided = 0) => ({ kept, dropped, undecided });
const said = (some) =>
  prettyReviews({ confirmed: fates(), false_alarm: fates(), accepted: fates(), lost: [], ...some }, PLAIN);

test('is said in one sentence, or not at all', () => {
  expect(said({})).toBe('');
  expect(said({ false_alarm: fates(1, 14), confirmed: fates(9) })).toContain(
    'drops 14 of 15 false alarms, and keeps all 9 confirmed.',
  );
  const lost = [
    { id: 'f1', rule: 'cap', trajectory_id: 'c\x1b1', step: 0, message: 'too\x1b much', change: 'undecided' },
  ];
  expect(said({ confirmed: fates(2, 0, 1), accepted: fates(1), lost })).toBe(`
Of the reviewed findings, it keeps 2 of 3 confirmed, keeps the 1 accepted, and cannot decide 1.
  confirmed, and undecided: f1  cap · c\\u001b1 · step 0
    too\\u001b much
`);
});
