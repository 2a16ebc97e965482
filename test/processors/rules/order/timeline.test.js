import { expect, test } from 'vitest';
import { BITS, extentOf, precedences, union } from '../../../../processors/rules/order/extent.js';
import { PLACE } from '../../../../processors/trajectory/order.js';
import { graderOf, runOf } from '../../../support/rules.js';
import { SEEDS, tangledRun } from './tangled-run.js';

test('two extents allow every order that their steps have', () => {
  const missed = SEEDS.filter((seed) => {
    const run = tangledRun(seed);
    // Some are numbered as approvals are.
    for (const { index, [PLACE]: place } of run.steps) if (place.runId && index % 3 === 0) place.stepIndex -= 0.5;
    const size = 1 + (seed % 4);
    const groups = run.steps.map((_, i) => run.steps.slice(i, i + size)).filter((_, i) => i % size === 0);
    const extents = groups.map((group) => group.map(extentOf).reduce(union));
    return groups.some((first, i) =>
      groups.some((second, j) => {
        const allowed = precedences(extents[i], extents[j], { trajectory: run });
        return first.some((a) => second.some((b) => a !== b && !(allowed & BITS[run.order(a, b)])));
      }),
    );
  });
  expect(missed).toEqual([]);
});

const WIDTH = 1000;
const many = (make) => Array.from({ length: WIDTH }, (_, i) => make(i)).flat();
const wide = (...tools) => ({ parallel: many(() => tools) });
const SHAPES = {
  'one turn': [wide('b', 'a', 'reset')],
  'a turn of each': [wide('a'), wide('reset'), wide('b')],
  'the other way round': [wide('b'), wide('reset'), wide('a')],
  'resets beside the calls': [wide('a'), { parallel: [...many(() => 'b'), ...many(() => 'reset')] }],
  'one after another': many(() => ['a', 'reset', 'b']),
};

const needsA = { type: 'only_after', calls: 'b', after: 'a' };
const RULES = [
  { ...needsA, once: true, reset_by: 'reset' },
  { ...needsA, within: '1ms' },
  { type: 'never_after', calls: 'b', after: 'a' },
  { type: 'followed_by', calls: 'b', then: 'a' },
].map((rule, i) => ({ id: `rule-${i}`, ...rule }));

test.each(Object.keys(SHAPES))('the comparisons grow with the steps, and no search gives up: %s', async (shape) => {
  const run = runOf(SHAPES[shape]);
  let comparisons = 0;
  const counting = { ...run, order: (a, b) => ++comparisons && run.order(a, b) };
  const verdicts = (await graderOf({ rules: RULES })).grade(counting);
  expect(verdicts.map(({ reason }) => reason)).toEqual(RULES.map(() => null));
  expect(comparisons / run.steps.length / RULES.length).toBeLessThan(30);
});

test('a search that gives up leaves its step undecided', async () => {
  // The places of these steps promise an order that `order` never confirms, so every search visits every branch.
  const run = runOf([wide('a', 'a'), wide('b', 'b')]);
  const grader = await graderOf({ rules: [{ id: 'rule', type: 'never_after', calls: 'b', after: 'a' }] });
  expect(grader.grade({ ...run, order: () => 'before' })).toMatchObject([
    { grade: 'inconclusive', reason: 'search_limit' },
  ]);
  const closed = await graderOf({ rules: [{ id: 'rule', ...needsA, on_inconclusive: 'fail' }] });
  const [{ findings }] = closed.grade({ ...run, order: () => 'not_before' });
  expect(findings).toHaveLength(2 * WIDTH);
  expect(findings.at(-1).message).toMatch(/^failing closed.*too tangled/);
});
