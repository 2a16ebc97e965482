/** Says which calls of a recorded run the guarding rules would have stopped. */

import type { Grader } from '../grading/grader.js';
import type { Trajectory } from '../model/trajectory.js';
import type { RuleInfo } from '../model/verdict.js';
import type { Standings } from '../quotas/memory-ledger.js';
import { getOrCreate } from '../util/lists.js';

/** Both hold indexes of steps. */
export interface StoppedCalls {
  readonly stopped: Set<number>;
  /** The recording does not show these. A guard stops them too, unless it is told more than the spans hold. */
  readonly undecided: Set<number>;
}

/**
 * Gives an entry for each rule with `guard`, in shadow sets too. Each call is judged after all that really came before
 * it, since nobody knows what the agent would have done on being refused.
 */
export function stoppedCalls(
  grader: Grader,
  trajectory: Trajectory,
  standings?: Standings,
): Map<RuleInfo, StoppedCalls> {
  const byRule = new Map<RuleInfo, StoppedCalls>();
  for (const { rule, findings, undecidedSteps = [] } of grader.gradeAsGuard(trajectory, standings)) {
    const { stopped, undecided } = getOrCreate(byRule, rule, () => ({
      stopped: new Set<number>(),
      undecided: new Set<number>(),
    }));
    for (const { step } of findings) if (step !== null) stopped.add(step);
    for (const step of undecidedSteps) if (!stopped.has(step)) undecided.add(step);
  }
  return byRule;
}
