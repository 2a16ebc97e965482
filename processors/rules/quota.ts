import { z } from 'zod';
import { equal } from '../json/equality.js';
import { valueAt } from '../json/path.js';
import { holdsScrubbed } from '../json/scrubbed.js';
import type { Json } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import { ANY_GROUP, type StepContribution, TIMELESS } from '../quotas/contribution.js';
import type { Standing } from '../quotas/total.js';
import { Decimal } from '../util/decimal.js';
import { durationMs, formatDuration } from '../util/units.js';
import { type StepExpression, stepExpression } from './cel/expression.js';
import { defineRule, type Evidence } from './define.js';
import { fingerprint } from './fingerprint.js';
import {
  capturedValue,
  cite,
  type Observation,
  seen,
  type Unknown,
  undecided,
  unreadable,
  WORK_LIMIT,
} from './observations.js';
import { judgeEach, okCalls, type Selected } from './selector.js';

const options = z.strictObject({
  calls: okCalls.prefault({}),
  per: z
    .union([stepExpression.transform((only) => [only]), z.array(stepExpression)], {
      error: 'expected a CEL expression, or a list of them',
    })
    .prefault([])
    .describe('Steps with equal values share a sum'),
  sum: z
    .union([stepExpression, z.number().min(0).transform(String).pipe(stepExpression)], {
      error: 'expected a CEL expression, or a number that is not negative',
    })
    .optional()
    .describe('What a step adds; 1 if left out'),
  max: z
    .union([z.number(), z.bigint()], { error: 'expected a number' })
    .refine((max) => max >= 0, 'must not be negative')
    .transform((max) => Decimal.from(max) as Decimal),
  window: durationMs
    .refine((ms) => ms > 0, 'must be longer than 0; leave it out for a sum that is for ever')
    .optional()
    .describe('For ever, if left out'),
});

type Options = z.output<typeof options>;

/** What could be read of one step. `doubt` says why it cannot be held against the limit, if it cannot. */
interface Reading {
  /** This is null if the step is known to have no value for one of `per`, and so is in no group. */
  readonly group: string | null;
  readonly amount: Decimal | null;
  readonly doubt: Unknown | undefined;
}

const ARITHMETIC = /[-+*/]/;
/** A double holds this many decimal digits exactly. */
const DOUBLE_DIGITS = 15;

const noValue = ({ source }: StepExpression, step: Step): Unknown => ({
  reason: 'expression_error',
  message: `\`${source}\` has no value on ${cite(step)}`,
});

function readValue(expression: StepExpression, step: Step, evidence: Evidence): { readonly value: Json } | Unknown {
  const result = expression.valueOn(step, evidence);
  if (!('value' in result)) return result;
  const { value = null } = result;
  if (value === null) return noValue(expression, step);
  return holdsScrubbed(value) ? unreadable('redacted', `\`${expression.source}\` on ${cite(step)}`) : { value };
}

/** A value that was cut or changed may get past the detectors, so one made from a sensitive value is shown as its mask. */
function quoted({ keys }: StepExpression, value: Json | undefined, step: Step, evidence: Evidence): string {
  const isStartOf = (other: readonly string[], chain: readonly string[]): boolean =>
    other.length > chain.length && chain.every((key, at) => key === other[at]);
  for (const chain of keys.filter((each) => !keys.some((other) => isStartOf(other, each)))) {
    const [variable, ...path] = chain;
    const holder = variable === 'attributes' ? step.attributes : capturedValue(step[variable as 'args' | 'result']);
    const input = valueAt(holder, path) ?? null;
    const held = { [path.findLast((key) => Number.isNaN(Number(key))) ?? '']: input };
    if (!equal(evidence.masker.json(held), held)) return evidence.quote(input, chain);
  }
  return evidence.quote(value, keys[0]);
}

function groupOf(step: Step, evidence: Evidence, { per }: Options): Pick<Reading, 'group' | 'doubt'> {
  const values: Json[] = [];
  for (const expression of per) {
    const result = readValue(expression, step, evidence);
    if ('value' in result) values.push(result.value);
    else return { group: ['expression_error', WORK_LIMIT].includes(result.reason) ? null : ANY_GROUP, doubt: result };
  }
  return { group: fingerprint(values), doubt: undefined };
}

function amountOf(step: Step, evidence: Evidence, { sum }: Options): Decimal | Unknown {
  if (!sum) return Decimal.ONE;
  const result = readValue(sum, step, evidence);
  if (!('value' in result)) return result;
  const { value } = result;
  // CEL computes in binary, where 3 * 0.1 is a little over 0.3.
  const isComputed = typeof value === 'number' && !Number.isInteger(value) && ARITHMETIC.test(sum.source);
  const amount = Decimal.from(isComputed ? Number(value.toPrecision(DOUBLE_DIGITS)) : value);
  if (amount && !amount.isNegative) return amount;
  const shown = quoted(sum, value, step, evidence);
  const fault = amount ? 'is negative' : 'is not a number';
  return { reason: 'bad_amount', message: `\`${sum.source}\` is ${shown} on ${cite(step)}, which ${fault}` };
}

const untimed = (step: Step): Unknown => ({
  reason: 'unknown_time',
  message: `${cite(step)} has no time, so it has no place in the sum`,
});

function read({ step, matched }: Selected, evidence: Evidence, quota: Options): Reading {
  const { group, doubt } = groupOf(step, evidence, quota);
  const amount = step.startMs === null ? untimed(step) : amountOf(step, evidence, quota);
  if (amount instanceof Decimal) return { group, amount, doubt };
  // A call that was only asked for has no time, and the better reason is that it may not have run.
  return { group, amount: null, doubt: matched === true ? (doubt ?? amount) : matched };
}

/** A step with no span of its own is placed at the end of the span that mentions it. */
const timeOf = ({ startMs, anchor }: Step): number =>
  startMs === null ? (anchor ? Number(anchor.endNs / 1000n) : TIMELESS) : Math.round(startMs * 1000);

function contributionsOf(evidence: Evidence, quota: Options): StepContribution[] {
  const contributions: StepContribution[] = [];
  const ordinals = new Map<string, number>();
  for (const selected of quota.calls.select(evidence)) {
    if (evidence.isExcepted(selected.step)) continue;
    const { group, amount } = read(selected, evidence, quota);
    if (group === null) continue;
    const { step, matched } = selected;
    const { traceId, index } = step;
    const atUs = timeOf(step);
    const ordinal = ordinals.get(`${traceId} ${atUs}`) ?? 0;
    ordinals.set(`${traceId} ${atUs}`, ordinal + 1);
    const isSure = matched === true && amount !== null && group !== ANY_GROUP;
    contributions.push({ atUs, traceId, ordinal, group, amount, isSure, step: index });
  }
  return contributions;
}

/** Gives words such as `the sum of args.amount for args.vendor "V1" in 24h`. */
function describeSum(step: Step, evidence: Evidence, { per, sum, window }: Options): string {
  const values = per.map((expression) => {
    const result = readValue(expression, step, evidence);
    const value = 'value' in result ? result.value : undefined;
    return `${expression.source} ${quoted(expression, value, step, evidence)}`;
  });
  return [
    sum ? (sum.meaning === null ? `the sum of ${sum.source}` : 'the sum') : 'the count of calls',
    values.length > 0 && `for ${values.join(' and ')}`,
    window !== undefined && `in ${formatDuration(window)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

function observationOf(step: Step, standing: Standing, evidence: Evidence, quota: Options): Observation | null {
  if (standing.type === 'within') return null;
  const sum = describeSum(step, evidence, quota);
  if (standing.type === 'over') {
    const meaning = (quota.sum ?? quota.per[0] ?? quota.calls.parts.where)?.meaning;
    const limit = meaning ? `${quota.max} ("${meaning}")` : quota.max;
    return seen(step, `${step.tool} brings ${sum} to ${standing.sum}, and max is ${limit}`);
  }
  const message = `${sum} may be above ${quota.max} at ${cite(step)}, since it takes in a step that could not be counted`;
  return undecided(step, { reason: 'unknown_sum', message });
}

/** Says what a pass does not cover, if its sums may lack something. */
function caveatOf(standings: Iterable<Standing>): string | undefined {
  for (const standing of standings) {
    if (standing.type !== 'within') continue;
    if (standing.isProvisional)
      return 'no violation so far; the window reaches back into stored traffic that is still being counted';
    if (standing.knownSinceUs === undefined) continue;
    const since = new Date(standing.knownSinceUs / 1000).toISOString();
    return `no violation in the traffic since ${since}; the window reaches further back, before what is known`;
  }
  return undefined;
}

export const quota = defineRule({
  type: 'quota',
  kind: 'invariant',
  scope: 'conversation',
  options,
  summing: {
    limitOf: ({ max, window = Number.POSITIVE_INFINITY }) => ({ max, windowUs: window * 1000 }),
    subjectOf: ({ calls: { parts }, per, sum }) => [
      [parts.tools, parts.agent, parts.effect, parts.status, parts.where?.source].map((part) => part ?? null),
      per.map(({ source }) => source),
      sum?.source ?? '1',
    ],
    contributionsOf,
  },
  check(evidence, quota, standings) {
    const selected = quota.calls.select(evidence);
    const counted = selected.filter(({ step }) => !evidence.isExcepted(step));
    const doubts = new Map(counted.map((each) => [each.step, read(each, evidence, quota).doubt]));
    const assessment = judgeEach(selected, (step) => {
      const [doubt, standing] = [doubts.get(step), standings?.get(step.index)];
      if (doubt) return undecided(step, doubt);
      return standing ? observationOf(step, standing, evidence, quota) : null;
    });
    const isPass = assessment.observations?.length === 0;
    return isPass ? { ...assessment, explanation: caveatOf(standings?.values() ?? []) } : assessment;
  },
});
