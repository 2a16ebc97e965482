import { z } from 'zod';
import { formatPath, type Path, valueAt } from '../json/path.js';
import type { Step, Turn } from '../model/trajectory.js';
import { durationMs } from '../util/units.js';
import { defineRule, type Evidence } from './define.js';
import { fingerprint } from './fingerprint.js';
import {
  both,
  capturedValue,
  isUnknown,
  type Observation,
  readableAt,
  seen,
  type Unknown,
  undecided,
  unreadablePart,
} from './observations.js';
import { argumentPath, oneOrMore } from './options.js';
import { describeJoin } from './order/join-key.js';
import { anyCalls, mayHaveRun, type Selected, unknownIfRan } from './selector.js';
import { inDollars, inTokens, type Meter, spendingOf } from './spending/spending.js';

const LIMITS = ['max_calls', 'max_errors', 'max_tokens', 'max_cost', 'max_duration'] as const;
const count = z.int().min(0).optional();

function failures(selected: readonly Selected[], evidence: Evidence): Selected[] {
  return selected.flatMap(({ step, matched }) => {
    const mayHaveFailed = mayHaveRun(step)
      ? unknownIfRan(step)
      : evidence.mayHaveFailed(step) && unreadablePart(step, 'result');
    const failed = both(matched, step.status === 'error' || mayHaveFailed);
    return failed ? [{ step, matched: failed }] : [];
  });
}

/** A call that lacks a path of `per` is in no group. A call with unreadable arguments may be in any group. */
function overCount(
  limit: 'max_calls' | 'max_errors',
  max: number,
  calls: readonly Selected[],
  per: readonly Path[],
  evidence: Evidence,
): Observation[] {
  const selected = calls.filter(({ step }) => !evidence.isExcepted(step));
  if (selected.length <= max) return [];
  // An error known only from a chat history may yet turn out to belong to another call.
  const isFromHistory = ({ step }: Selected): boolean => step.status === 'error' && step.spanId === null;
  const due = limit === 'max_errors' && selected.some(isFromHistory) ? 'settled' : 'at_once';
  const { asked, reportsEach } = evidence;
  // A grade reports the first call beyond the limit, but the guard must refuse every one.
  const isWanted = (step: Step, count: number): boolean => (asked ? step === asked : reportsEach || count === max + 1);
  const observations: Observation[] = [];
  const groups = new Map<string, { sure: number; possible: number }>();
  let [ungrouped, largest, isReported] = [0, 0, false];
  let unknown: Unknown | undefined;
  for (const { step, matched } of selected) {
    const { args } = step;
    if (matched !== true) unknown ??= matched;
    const unread = per.map((path) => readableAt(step, 'args', path)).find(isUnknown);
    if (unread) {
      ungrouped++;
      unknown ??= unread;
    } else {
      const values = per.map((path) => valueAt(capturedValue(args), path));
      if (values.includes(undefined)) continue;
      const key = [limit, ...values.map((value) => fingerprint(value ?? null))].join('\n');
      const group = groups.get(key) ?? { sure: 0, possible: 0 };
      groups.set(key, group);
      largest = Math.max(largest, ++group.possible);
      if (matched === true) group.sure++;
      if (matched === true && group.sure > max && isWanted(step, group.sure)) {
        const join = per.map((own) => ({ own, part: 'args' as const, other: own }));
        const shared = describeJoin(join, step, 'own', evidence);
        const what = `${limit === 'max_errors' ? 'failed call' : 'call'} number ${group.sure}${shared}`;
        observations.push(seen(step, `${step.tool} is ${what}, and ${limit} is ${max}`, { key, anyStep: true, due }));
        isReported = true;
      }
    }
    if (unknown && !isReported && (asked ?? step) === step && largest + ungrouped > max) {
      const message = `${unknown.message}, so ${limit} (${max}) may be exceeded`;
      observations.push(undecided(step, { ...unknown, message }, { key: limit, anyStep: true }));
      isReported = true;
    }
  }
  const violations = observations.filter(({ basis }) => basis === 'seen');
  return violations.length > 0 ? violations : observations;
}

/** Leaves out the model calls that asked for excepted steps and for no others. */
function countedTurns({ turns, steps, isExcepted }: Evidence): readonly Turn[] {
  const excepted = new Set(steps.filter(isExcepted).map(({ turn }) => turn));
  if (excepted.size === 0) return turns;
  for (const step of steps) if (!isExcepted(step)) excepted.delete(step.turn);
  return turns.filter(({ index }) => !excepted.has(index));
}

/** `spent` words an amount, as in "used 900 tokens". */
function overSpending(
  limit: 'max_tokens' | 'max_cost',
  max: number,
  meter: Meter,
  spent: (amount: number) => string,
  evidence: Evidence,
): Observation[] {
  const details = { key: limit, anyStep: true };
  const { amount, unknown, crossing } = spendingOf(evidence, meter, max, countedTurns(evidence));
  if (amount <= max) {
    const message = `${unknown?.message}, so ${limit} may be exceeded`;
    return unknown ? [undecided(null, { ...unknown, message }, details)] : [];
  }
  const step =
    crossing &&
    evidence.steps.find((each) => each.turn !== null && each.turn >= crossing.index && !evidence.isExcepted(each));
  // An agent span's own total may include earlier runs, and its model spans will correct it.
  const due = crossing ? 'at_once' : 'settled';
  return [seen(step ?? null, `the run ${spent(amount)}, and ${limit} is ${max}`, { ...details, due })];
}

const usedTokens = (amount: number): string => `used ${amount} tokens`;
/** The amount is not rounded to cents, or it could look equal to the limit. */
const costDollars = (amount: number): string => `cost $${amount}`;

/** Gives how long a run that began at `startMs` may last before it has spent `maxMs` outside the `excepted` steps. */
function allowanceMs(startMs: number, maxMs: number, excepted: readonly Step[]): number {
  let [extraMs, pausedUntilMs] = [0, startMs];
  for (const step of excepted.toSorted((a, b) => (a.startMs ?? 0) - (b.startMs ?? 0))) {
    if (step.startMs === null || step.endMs === null || step.endMs <= pausedUntilMs) continue;
    const fromMs = Math.max(step.startMs, pausedUntilMs);
    if (fromMs - startMs > maxMs + extraMs) break;
    extraMs += step.endMs - fromMs;
    pausedUntilMs = step.endMs;
  }
  return maxMs + extraMs;
}

function overDuration(maxMs: number, { startMs, endMs, steps, isExcepted }: Evidence): Observation[] {
  const details = { key: 'max_duration', anyStep: true };
  if (startMs === null || endMs === null) {
    const message = 'the run has no times to hold against max_duration';
    return [undecided(null, { reason: 'unknown_time', message }, details)];
  }
  const allowedMs = allowanceMs(startMs, maxMs, steps.filter(isExcepted));
  const isOver = (ms: number | null): boolean =>
    ms !== null && Math.round((ms - startMs) * 1000) > Math.round(allowedMs * 1000);
  if (!isOver(endMs)) return [];
  const message = `the run took ${Math.ceil(endMs - startMs) / 1000}s, and max_duration is ${maxMs / 1000}s`;
  return [seen(steps.find((step) => isOver(step.endMs) && !isExcepted(step)) ?? null, message, details)];
}

export const budget = defineRule({
  type: 'budget',
  kind: 'invariant',
  options: z
    .strictObject({
      calls: anyCalls.prefault({}),
      max_calls: count,
      max_errors: count,
      per: oneOrMore(argumentPath).optional().describe('Argument paths to count calls and errors by'),
      max_tokens: count.describe('Input and output together'),
      max_cost: z.number().min(0).optional().describe('Of the model calls, in US dollars'),
      max_duration: durationMs.optional(),
    })
    .refine((options) => LIMITS.some((limit) => options[limit] !== undefined), {
      error: `a budget needs one of ${LIMITS.join(', ')}`,
      when: ({ issues }) => issues.length === 0,
    })
    .refine(({ per, max_calls, max_errors }) => !per || (max_calls ?? max_errors) !== undefined, {
      error: 'it divides max_calls and max_errors, and neither is set',
      path: ['per'],
      when: ({ issues }) => issues.length === 0,
    }),
  guarding(options) {
    const { calls, max_calls, per } = options;
    const other = LIMITS.find((limit) => limit !== 'max_calls' && options[limit] !== undefined);
    if (other) return `only \`max_calls\` is known before a call; give \`${other}\` a rule of its own`;
    const shared = per ? ` with the same ${per.map(formatPath).join(' and ')}` : '';
    const advice = `the limit is ${max_calls} for any ${calls.terms}${shared}, so go on without more of them`;
    return { calls, lookBack: Number.POSITIVE_INFINITY, advice: () => advice };
  },
  check(evidence, { calls, max_calls, max_errors, per = [], max_tokens, max_cost, max_duration }) {
    const selected = calls.select(evidence);
    return [
      ...(max_calls === undefined ? [] : overCount('max_calls', max_calls, selected, per, evidence)),
      ...(max_errors === undefined
        ? []
        : overCount('max_errors', max_errors, failures(selected, evidence), per, evidence)),
      ...(max_tokens === undefined ? [] : overSpending('max_tokens', max_tokens, inTokens, usedTokens, evidence)),
      ...(max_cost === undefined
        ? []
        : overSpending('max_cost', max_cost, inDollars(evidence.prices), costDollars, evidence)),
      ...(max_duration === undefined ? [] : overDuration(max_duration, evidence)),
    ];
  },
});
