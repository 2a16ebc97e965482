/** Words what a quota found. */

import type { Json } from '../../json/value.js';
import type { Step } from '../../model/trajectory.js';
import type { Standing } from '../../quotas/total.js';
import { formatDuration } from '../../util/units.js';
import type { StepExpression } from '../cel/expression.js';
import type { Evidence } from '../define.js';
import { cite, type Observation, seen, undecided } from '../observations.js';
import { sensitiveInputOf } from '../sensitive-input.js';
import type { QuotaOptions } from './options.js';

export function quoteValue(
  expression: StepExpression,
  value: Json | undefined,
  step: Step,
  evidence: Evidence,
): string {
  const input = sensitiveInputOf(expression, step, evidence);
  return input ? evidence.quote(input.value, input.chain) : evidence.quote(value, expression.keys[0]);
}

/** A rule's description takes the place of its expressions, except those that only name a value, as `args.vendor` does. */
const PLAIN_PATH = /^[\w.]+$/;

/** Gives words such as `the sum of args.amount for args.vendor "V1" in 24h`. */
function describeSum(step: Step, evidence: Evidence, { per, sum, window }: QuotaOptions, namesSum = false): string {
  const values = per.map((expression) => {
    const result = expression.valueOn(step, evidence);
    const value = quoteValue(expression, 'value' in result ? result.value : undefined, step, evidence);
    return expression.meaning === null || PLAIN_PATH.test(expression.source) ? `${expression.source} ${value}` : value;
  });
  return [
    sum
      ? sum.meaning === null || (namesSum && PLAIN_PATH.test(sum.source))
        ? `the sum of ${sum.source}`
        : 'the sum'
      : 'the count of calls',
    values.length > 0 && `for ${values.join(' and ')}`,
    window !== undefined && `in ${formatDuration(window)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function observationOf(
  step: Step,
  standing: Standing,
  evidence: Evidence,
  quota: QuotaOptions,
): Observation | null {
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

/** The sum so far is left out, since other conversations have added to it. */
export const adviceOf = (step: Step, evidence: Evidence, quota: QuotaOptions): string =>
  `${describeSum(step, evidence, quota, true)} may be at most ${quota.max}, earlier calls included` +
  (quota.sum ? ', and each call must add a number that is not negative' : '');

/** Says what a pass does not cover, if its sums may lack something. */
export function caveatOf(standings: Iterable<Standing>): string | undefined {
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
