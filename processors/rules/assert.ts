import { z } from 'zod';
import { runCondition } from './cel/condition.js';
import { defineRule } from './define.js';
import { ANY_GAP, missingByEnd, seen, undecided } from './observations.js';

export const assert = defineRule({
  type: 'assert',
  kind: 'outcome',
  options: z.strictObject({ that: runCondition() }),
  check(evidence, { that }) {
    // The condition has already allowed for gaps, so true and false are final.
    const truth = that.holds(evidence);
    if (truth === true) return { despite: ANY_GAP };
    if (truth !== false) return [undecided(null, truth)];
    const message = `${that.quoted} is false`;
    const staysFalse = that.holds(evidence, {}, ['no_end']) === false;
    return [staysFalse ? seen(null, message, { due: 'closed' }) : missingByEnd(null, message, { clearedBy: [] })];
  },
});
