/** Reads from each step which of a quota's sums it belongs to, and how much it adds. */

import { holdsScrubbed } from '../../json/scrubbed.js';
import type { Json } from '../../json/value.js';
import type { Step } from '../../model/trajectory.js';
import { ANY_GROUP, type StepContribution, TIMELESS } from '../../quotas/contribution.js';
import { Decimal } from '../../util/decimal.js';
import type { StepExpression } from '../cel/expression.js';
import type { Evidence } from '../define.js';
import { fingerprint } from '../fingerprint.js';
import { cite, type Unknown, unreadable } from '../observations.js';
import type { Selected } from '../selector.js';
import { quoteValue } from './messages.js';
import type { QuotaOptions } from './options.js';

/** What could be read of one step. `doubt` says why it cannot be held against the limit, if it cannot. */
interface CountedStep {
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

/** A model writes one id now as 7 and now as "7", and most tools take both. That must not give it two sums. */
const numberAsText = (value: Json): Json =>
  typeof value === 'number' || typeof value === 'bigint' ? String(Decimal.from(value) ?? value) : value;

function groupOf(step: Step, evidence: Evidence, { per }: QuotaOptions): Pick<CountedStep, 'group' | 'doubt'> {
  const values: Json[] = [];
  for (const expression of per) {
    const result = readValue(expression, step, evidence);
    if (!('value' in result)) return { group: result.reason === 'expression_error' ? null : ANY_GROUP, doubt: result };
    values.push(numberAsText(result.value));
  }
  return { group: fingerprint(values), doubt: undefined };
}

function amountOf(step: Step, evidence: Evidence, { sum }: QuotaOptions): Decimal | Unknown {
  if (!sum) return Decimal.ONE;
  const result = readValue(sum, step, evidence);
  if (!('value' in result)) return result;
  const { value } = result;
  // CEL computes in binary, where 3 * 0.1 is a little over 0.3.
  const isComputed = typeof value === 'number' && !Number.isInteger(value) && ARITHMETIC.test(sum.source);
  const amount = Decimal.from(isComputed ? Number(value.toPrecision(DOUBLE_DIGITS)) : value);
  if (amount && !amount.isNegative) return amount;
  const shown = quoteValue(sum, value, step, evidence);
  const fault = amount ? 'is negative' : 'is not a number';
  return { reason: 'bad_amount', message: `\`${sum.source}\` is ${shown} on ${cite(step)}, which ${fault}` };
}

const untimed = (step: Step): Unknown => ({
  reason: 'unknown_time',
  message: `${cite(step)} has no time, so it has no place in the sum`,
});

export function readStep({ step, matched }: Selected, evidence: Evidence, quota: QuotaOptions): CountedStep {
  const { group, doubt } = groupOf(step, evidence, quota);
  const amount = step.startMs === null ? untimed(step) : amountOf(step, evidence, quota);
  if (amount instanceof Decimal) return { group, amount, doubt };
  // A call that was only asked for has no time, and the better reason is that it may not have run.
  return { group, amount: null, doubt: matched === true ? (doubt ?? amount) : matched };
}

/**
 * A step with no span of its own is placed at the end of the span that mentions it. A checked call stays where the guard
 * counted it.
 */
function timeOf({ guard, startMs, anchor }: Step): number {
  const atMs = guard?.checkMs ?? startMs;
  return atMs === null ? (anchor ? Number(anchor.endNs / 1000n) : TIMELESS) : Math.round(atMs * 1000);
}

export function contributionsOf(evidence: Evidence, quota: QuotaOptions): StepContribution[] {
  const contributions: StepContribution[] = [];
  const ordinals = new Map<string, number>();
  for (const selected of quota.calls.select(evidence)) {
    if (evidence.isExcepted(selected.step)) continue;
    const { group, amount } = readStep(selected, evidence, quota);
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
