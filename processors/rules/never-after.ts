import { z } from 'zod';
import { defineRule } from './define.js';
import { assuming, cite, seen } from './observations.js';
import { counterparts, type Relation } from './order/counterparts.js';
import { extentOf, NOT_BEFORE, precedences, UNKNOWN } from './order/extent.js';
import { describeJoin, firstDifference, same } from './order/join-key.js';
import { unknownOrder } from './order/moments.js';
import { callsThatRan, judgeEach, okCalls } from './selector.js';

export const neverAfter = defineRule({
  type: 'never_after',
  kind: 'invariant',
  scope: 'conversation',
  options: z.strictObject({ calls: callsThatRan.prefault({}), after: okCalls, same }),
  guarding: ({ calls, after, same: join }) => ({
    calls,
    lookBack: Number.POSITIVE_INFINITY,
    advice: (step, evidence) =>
      `${step.tool} may not be called${describeJoin(join, step, 'own', evidence)} once a matching ${after.terms} has been made`,
  }),
  check(evidence, { calls, after, same: join }) {
    const notLater: Relation = {
      holds(other, step) {
        const precedence = evidence.order(step, other);
        if (precedence !== 'unknown') return precedence === 'not_before';
        // If two calls forbid each other, one is at fault in either order, so the one listed later is reported.
        const isMutual =
          calls.test(other, evidence) === true &&
          after.test(step, evidence) === true &&
          !firstDifference(join, other, step);
        return isMutual ? other.index < step.index : unknownOrder(cite(other), step);
      },
      mayHold(others, step, _evidence, orUnknown) {
        const possible = precedences(extentOf(step), others, evidence);
        if (possible & NOT_BEFORE) return true;
        if (!(possible & UNKNOWN)) return false;
        return orUnknown || (others.index.min < step.index && after.test(step, evidence) === true);
      },
    };
    const find = counterparts(() => after.select(evidence), join, notLater, evidence);
    return judgeEach(calls.selectJudged(evidence), (step) => {
      const found = find(step);
      if (!found) return null;
      const relation = evidence.order(found.step, step) === 'before' ? 'after' : 'alongside';
      const call = `${step.tool} was called${describeJoin(join, step, 'own', evidence)}`;
      return assuming(found.matched, seen(step, `${call} ${relation} ${cite(found.step)}, which rules it out`));
    });
  },
});
