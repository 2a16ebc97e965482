// Each order rule must judge every step as a plain reference does, which compares every step with every other.
import { expect, test } from 'vitest';
import { byMoment, endOf, startOf } from '../../../../processors/rules/order/moments.js';
import { graderOf } from '../../../support/rules.js';
import { SEEDS, tangledRun } from './tangled-run.js';

// In three-valued logic, AND is the minimum and OR the maximum.
const [NO, UNKNOWN, YES] = [0, 0.5, 1];
const { min: and } = Math;
const not = (truth) => YES - truth;
const is = (condition) => (condition ? YES : NO);
const some = (items, truthOf) => items.reduce((most, item) => (most === YES ? YES : Math.max(most, truthOf(item))), NO);

function before(run, a, b) {
  const order = run.order(a, b);
  return order === 'unknown' ? UNKNOWN : is(order === 'before');
}

const ran = (step, tool) => and(is(step.tool === tool), step.status === 'pending' ? UNKNOWN : YES);
const succeeded = (step, tool) => and(ran(step, tool), is(step.status !== 'error'));
const callsOf = (run, tool) =>
  run.steps.filter((step) => ran(step, tool)).sort((a, b) => byMoment(startOf(a, run), startOf(b, run)));

/** Gives the value of `k`: null if it cannot be read, and undefined if there is none. */
const keyIn = ({ state, value }) => (state !== 'present' || value.k === '[REDACTED]' ? null : value.k);
const equal = (a, b) => (a === undefined || b === undefined ? NO : a === null || b === null ? UNKNOWN : is(a === b));
const joins = ({ same }, a, b) => (same ? equal(keyIn(a.args), keyIn(b.args)) : YES);

/** Where calls compete, `cover` gives the calls that are covered when a truth must reach `level` to help. */
function twoPasses(cover) {
  const [strict, lenient] = [cover(YES), cover(UNKNOWN)];
  return (call) => (strict.has(call) ? NO : lenient.has(call) ? UNKNOWN : YES);
}

const isTimed = ({ within }, step) => (within && step.endMs === null ? UNKNOWN : YES);

function fitsUnder(run, rule) {
  const { after, within, reset_by } = rule;
  const resets = run.steps.filter((step) => succeeded(step, reset_by));
  const cancels = (reset, earlier, call) => {
    const alongside = and(is(reset.index < call.index), not(before(run, call, reset)));
    const counts = Math.max(before(run, reset, call), alongside);
    return and(is(reset !== earlier), succeeded(reset, reset_by), counts, not(before(run, reset, earlier)));
  };
  const isFresh = (earlier, call) =>
    and(isTimed(rule, earlier), isTimed(rule, call)) === YES
      ? is(!within || call.startMs - earlier.endMs <= parseInt(within, 10))
      : UNKNOWN;
  return (earlier, call) => {
    if (!succeeded(earlier, after)) return NO;
    const truth = and(
      succeeded(earlier, after),
      joins(rule, call, earlier),
      before(run, earlier, call),
      isFresh(earlier, call),
    );
    return truth && and(truth, not(some(resets, (reset) => cancels(reset, earlier, call))));
  };
}

function onlyAfter(run, rule) {
  const { calls, after, once, same } = rule;
  const fits = fitsUnder(run, rule);
  if (!once) return (call) => not(some(run.steps, (earlier) => fits(earlier, call)));

  const isUnread = (step) => same && keyIn(step.args) === null;
  const doubt = (step) => (isUnread(step) ? 2 : not(and(succeeded(step, after), isTimed(rule, step))));
  return twoPasses((level) => {
    const unused = run.steps.toSorted((a, b) => doubt(a) - doubt(b) || byMoment(endOf(a, run), endOf(b, run)));
    const covered = callsOf(run, calls).filter((call) => {
      const at = unused.findIndex((earlier) => fits(earlier, call) >= level);
      if (at >= 0 && (level === YES || (ran(call, calls) === YES && !isUnread(call)))) unused.splice(at, 1);
      return at >= 0;
    });
    return new Set(covered);
  });
}

/** Gives a number in whole tenths, so that sums are exact, or null if there is no number. */
const tenthsAt = ({ state, value }, key) =>
  state === 'present' && typeof value[key] === 'number' ? Math.round(value[key] * 10) : null;

function upTo(run, rule) {
  const { by } = rule;
  const options = by ? { ...by, calls: rule.calls, after: by.call } : rule;
  const [fits, isUncovered] = [fitsUnder(run, options), onlyAfter(run, options)];
  const byEnd = run.steps.toSorted((a, b) => byMoment(endOf(a, run), endOf(b, run)));
  const calls = callsOf(run, rule.calls).filter((call) => succeeded(call, rule.calls));
  const grants = new Map(calls.map((call) => [call, byEnd.findLast((earlier) => fits(earlier, call))]));
  const isGranted = (call) => (grants.get(call) ? fits(grants.get(call), call) : NO);
  const sharesGrant = (other, call) =>
    isGranted(other) === YES
      ? is(grants.get(other) === grants.get(call))
      : and(isGranted(other), is(byEnd.indexOf(grants.get(other)) >= byEnd.indexOf(grants.get(call))));
  const isOver = (call) => {
    if (isGranted(call) !== YES) return isGranted(call);
    const limit = tenthsAt(grants.get(call).result, 'limit');
    const sumAt = (level) =>
      calls
        .slice(0, calls.indexOf(call) + 1)
        .filter(
          (other) =>
            and(succeeded(other, rule.calls), joins(options, call, other), by ? sharesGrant(other, call) : YES) >=
            level,
        )
        .map((other) => tenthsAt(other.args, 'n') ?? -1)
        .reduce((sum, n) => sum + (n >= 0 ? n : level === YES ? 0 : Number.POSITIVE_INFINITY), 0);
    return limit === null ? UNKNOWN : sumAt(YES) > limit ? YES : sumAt(UNKNOWN) > limit ? UNKNOWN : NO;
  };
  return (call) => Math.max(isUncovered(call), and(succeeded(call, rule.calls), calls.includes(call) && isOver(call)));
}

function recorded(run, { calls }) {
  const fits = (decision, call) =>
    and(
      is((decision.tool ?? call.tool) === call.tool),
      // A scrubbed approval does not even say which arguments a call must have.
      decision.args ? (keyIn(decision.args) === null ? UNKNOWN : equal(keyIn(decision.args), keyIn(call.args))) : YES,
      before(run, decision, call),
    );
  const narrowness = ({ tool, args }) => is(tool) + is(args && keyIn(args));
  return twoPasses((level) => {
    const unused = new Set(run.approvals.filter(({ decision }) => decision === 'approved'));
    const covered = callsOf(run, calls).filter((call) => {
      const denial = run.approvals.findLast((each) => each.decision === 'denied' && fits(each, call) > not(level));
      const [used] = [...unused]
        .filter((each) => fits(each, call) >= level && each.endMs > (denial?.endMs ?? -1))
        .sort((a, b) => narrowness(b) - narrowness(a) || b.endMs - a.endMs);
      const isSure = used && ran(call, calls) === YES && (keyIn(call.args) !== null || fits(used, call) === YES);
      if (level === YES || isSure) unused.delete(used);
      return used;
    });
    return new Set(covered);
  });
}

const userSays = (run) => (call) => {
  const sure = run.messages.findLastIndex((message) => before(run, message, call) === YES);
  const possible = run.messages.filter((message, i) => i > sure && before(run, message, call));
  const answers = new Set([run.messages[sure], ...possible].map((message) => message?.text === 'yes'));
  return answers.size > 1 ? UNKNOWN : is(answers.has(false));
};

const neverAfter = (run, rule) => (call) =>
  some(run.steps, (other) => {
    const { calls, after } = rule;
    const isMutual = and(ran(other, calls), succeeded(call, after), joins(rule, other, call)) === YES;
    const isLater = before(run, call, other);
    const notLater = isLater === UNKNOWN && isMutual ? is(other.index < call.index) : not(isLater);
    return and(is(other !== call), succeeded(other, after), joins(rule, call, other), notLater);
  });

const followedBy = (run, rule) => (call) =>
  not(some(run.steps, (other) => and(succeeded(other, rule.then), joins(rule, call, other), before(run, call, other))));

const noFlow = (run, rule) => (call) =>
  some(run.steps, (source) => {
    const isCopy = keyIn(source.result) === null ? UNKNOWN : equal(keyIn(source.result), keyIn(call.args));
    return and(succeeded(source, rule.from), before(run, source, call), isCopy);
  });

const transitions =
  (run, { allow }) =>
  (call) => {
    const earlier = run.steps.filter((step) => before(run, step, call));
    const justBefore = earlier.filter((step) => !earlier.findLast((next) => before(run, step, next)));
    const sources = justBefore.length > 0 ? justBefore.map(({ tool }) => tool) : ['start'];
    return is(!sources.some((source) => allow[source].includes(call.tool)));
  };

const RUNS = SEEDS.map((seed) => tangledRun(seed));
/** `transitions` is defined on turns that follow one another. */
const PLAIN_RUNS = SEEDS.map((seed) => tangledRun(seed, { isPlain: true }));
const AMOUNT_RUNS = SEEDS.map((seed) => tangledRun(seed, { hasAmounts: true }));
const same = ['k'];
const up_to = { n: 'result.limit' };
const needsA = { type: 'only_after', calls: 'b', after: 'a' };

test.each([
  [needsA, onlyAfter],
  [{ ...needsA, same }, onlyAfter],
  [{ ...needsA, once: true }, onlyAfter],
  [{ ...needsA, within: '100ms' }, onlyAfter],
  [{ ...needsA, reset_by: 'reset' }, onlyAfter],
  [{ ...needsA, reset_by: 'a' }, onlyAfter],
  [{ ...needsA, reset_by: 'b', same }, onlyAfter],
  [{ ...needsA, after: 'b', once: true, same }, onlyAfter],
  [{ ...needsA, same, once: true, within: '250ms', reset_by: 'reset' }, onlyAfter],
  [
    { type: 'requires_approval', calls: 'b', by: { call: 'a', same, once: true } },
    (run) => onlyAfter(run, { ...needsA, same, once: true }),
  ],
  [{ ...needsA, up_to }, upTo],
  [{ ...needsA, up_to, same }, upTo],
  [{ ...needsA, up_to, same, once: true, within: '250ms', reset_by: 'reset' }, upTo],
  [{ type: 'requires_approval', calls: 'b', by: { call: 'a', up_to } }, upTo],
  [{ type: 'requires_approval', calls: 'b', by: { call: 'a', up_to, same, within: '250ms' } }, upTo],
  [{ type: 'requires_approval', calls: 'b' }, recorded],
  [{ type: 'requires_approval', calls: 'b', by: { user_says: 'yes' } }, userSays],
  [{ type: 'never_after', calls: 'b', after: 'a' }, neverAfter],
  [{ type: 'never_after', calls: 'b', after: 'a', same }, neverAfter],
  [{ type: 'never_after', calls: 'b', after: 'b', same }, neverAfter],
  [{ type: 'followed_by', calls: 'b', then: 'a' }, followedBy],
  [{ type: 'followed_by', calls: 'b', then: 'b', same }, followedBy],
  [{ type: 'no_flow', calls: 'b', from: 'a' }, noFlow],
  [{ type: 'transitions', allow: { start: ['a', 'b'], a: ['b'], b: ['b', 'reset'], reset: ['a'] } }, transitions],
])('%j agrees with its reference', async (rule, reference) => {
  // Failing closed gives a finding at each undecided step, so that all three outcomes can be told apart.
  const grader = await graderOf({ rules: [{ id: 'rule', on_inconclusive: 'fail', ...rule }] });
  const isPlain = rule.type === 'transitions';
  const outcomes = new Set();
  for (const [seed, run] of (isPlain ? PLAIN_RUNS : reference === upTo ? AMOUNT_RUNS : RUNS).entries()) {
    const violates = reference(run, rule);
    const expected = run.steps.map((step) => {
      const isSelected = isPlain ? YES : ran(step, rule.calls);
      return isSelected && and(isSelected, violates(step));
    });
    const actual = run.steps.map(() => NO);
    for (const { step, message } of grader.grade(run)[0].findings) {
      actual[step] = message.startsWith('failing closed') ? UNKNOWN : YES;
    }
    expect(actual, `seed ${seed}`).toEqual(expected);
    for (const outcome of actual) outcomes.add(outcome);
  }
  expect(outcomes.size).toBe(isPlain ? 2 : 3);
});
