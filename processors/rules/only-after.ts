import { z } from 'zod';
import { durationMs } from '../util/units.js';
import { defineRule } from './define.js';
import { missingBefore, undecided } from './observations.js';
import { adviceOn, gapsIgnoredBy, isPerCall } from './order/advice.js';
import { coveredWithin } from './order/command-order.js';
import { coverageOf, type Uncovered } from './order/coverage.js';
import { same, upTo } from './order/join-key.js';
import { callsThatRan, judgeEach, okCalls, type Selector } from './selector.js';

const resetWithin = ({ after }: { readonly after: Selector }): Uncovered => ({
  text: `an earlier command of the same step calls for a new ${after.description}`,
});

export const onlyAfter = defineRule({
  type: 'only_after',
  kind: 'invariant',
  scope: 'conversation',
  options: z
    .strictObject({
      calls: callsThatRan.prefault({}),
      after: okCalls,
      same,
      up_to: upTo,
      once: z.boolean().default(false).describe('One earlier step covers one call'),
      within: durationMs.optional().describe('How long an earlier step counts, from its end'),
      reset_by: okCalls.optional(),
      only_if_reset: z.boolean().default(false).describe('A call needs `after` only once there has been a reset'),
    })
    .refine(({ reset_by, only_if_reset }) => !only_if_reset || reset_by !== undefined, {
      path: ['only_if_reset'],
      error: 'needs `reset_by`, or no call could fail',
    }),
  prepare: (options) => ({ ...options, renews: false }),
  guarding: (options) => ({
    calls: options.calls,
    lookBack: Number.POSITIVE_INFINITY,
    despite: gapsIgnoredBy(options),
    advice: (step, evidence) => `${step.tool} needs ${adviceOn(options, step, evidence)}`,
  }),
  check(evidence, options) {
    const calls = isPerCall(options) ? options.calls.selectJudged(evidence) : options.calls.select(evidence);
    if (calls.length === 0) return { applies: false };
    const { covers, explain } = coverageOf(calls, options, evidence);
    return judgeEach(calls, (step) => {
      const byEarlierSteps = covers(step);
      const truth = coveredWithin(step, byEarlierSteps, options, evidence);
      if (truth === true) return null;
      if (truth) return undecided(step, truth);
      const { text, path } = byEarlierSteps === false ? explain(step) : resetWithin(options);
      return missingBefore(step, `${step.tool} was called, but ${text}`, { path, anyPath: true });
    });
  },
});
