/** A rule's `except` lists what it should not report. `grading/excepting.ts` applies it. */

import { z } from 'zod';
import { type RunCondition, runCondition, type StepCondition, stepCondition } from './cel/condition.js';
import { timestamp } from './cel/time.js';

export interface Exception {
  readonly where: StepCondition | undefined;
  readonly when: RunCondition | undefined;
  readonly reason: string;
  readonly untilMs: number | undefined;
}

const NO_TIME = 'expected a date such as 2027-03-31, or a time such as 2027-03-31T17:00:00+02:00';

/** YAML 1.2 reads a bare date as text, and YAML 1.1 as a `Date`. */
export const timeMs = z
  .preprocess((value) => (value instanceof Date ? value.toISOString() : value), z.string({ error: NO_TIME }))
  .transform((text, context) => {
    try {
      return timestamp(text).getTime();
    } catch {
      context.addIssue(NO_TIME);
      return z.NEVER;
    }
  });

const exception = z
  .strictObject({
    where: stepCondition.optional(),
    when: runCondition().optional(),
    reason: z.string().trim().min(1, 'say why, for whoever reads this next').describe('Why this is allowed'),
    until: timeMs.optional().describe('It covers only what began before this. A date means 00:00 UTC on that day'),
  })
  .refine(({ where, when }) => where ?? when, {
    error: 'an exception needs `where`, on the step, or `when`, on the run',
    when: ({ issues }) => issues.length === 0,
  })
  .transform(({ where, when, reason, until }): Exception => ({ where, when, reason, untilMs: until }));

export const exceptionsSchema = z.array(exception).default([]).describe('The steps that this rule does not report');
