import type { Trace, Trajectory } from '../model/trajectory.js';
import type { StepContext } from '../rules/cel/context.js';
import { approvalFinder } from '../rules/order/recorded-approvals.js';

/** Most rule sets never ask for an approval, so the search for them is set up on first use. */
export function stepContextOf(
  trajectory: Trajectory,
  tool: StepContext['tool'] = () => ({}),
): StepContext & { traceOf(traceId: string): Trace | undefined } {
  const traces = new Map(trajectory.traces.map((trace) => [trace.traceId, trace]));
  let findApproval: StepContext['approvalOf'] | undefined;
  return {
    trajectory,
    tool,
    traceOf: (id) => traces.get(id),
    hasEnded: (id) => traces.get(id)?.ended ?? true,
    approvalOf(step) {
      findApproval ??= approvalFinder(trajectory);
      return findApproval(step);
    },
  };
}
