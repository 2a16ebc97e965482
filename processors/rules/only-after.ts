import { z } from 'zod';
import { durationMs } from '../util/units.js';
import { defineRule } from './define.js';
import { missingBefore, undecided } from './observations.js';
import { coverageOf } from './order/coverage.js';
import { same, upTo } from './order/join-key.js';
import { callsThatRan, judgeEach, okCalls } from './selector.js';

export const onlyAfter = defineRule({
  type: 'only_after',
  kind: 'invariant',
  scope: 'conversation',
  options: z.strictObject({
    calls: callsThatRan.prefault({}),
    after: okCalls,
    same,
    up_to: upTo,
    once: z.boolean().default(false).describe('One earlier step covers one call'),
    within: durationMs.optional().describe('How long an earlier step counts, from its end'),
    reset_by: okCalls.optional(),
  }),
  prepare: (options) => ({ ...options, renews: false }),
  check(evidence, options) {
    const calls = options.calls.select(evidence);
    if (calls.length === 0) return { applies: false };
    const { covers, explain } = coverageOf(calls, options, evidence);
    return judgeEach(calls, (step) => {
      const truth = covers(step);
      if (truth === true) return null;
      if (truth) return undecided(step, truth);
      const { text, path } = explain(step);
      return missingBefore(step, `${step.tool} was called, but ${text}`, { path, anyPath: true });
    });
  },
});
