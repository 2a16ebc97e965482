import { NOT_CAPTURED } from '../model/facts.js';
import type { Step, Trajectory } from '../model/trajectory.js';
import { spread } from '../util/lazy.js';

/**
 * Gives the run with the calls that one rule refused as if they had succeeded, and with no trace of the guard. A rule
 * test needs that, since most rules have nothing against a call that did not run.
 */
export function unblocked(trajectory: Trajectory, ruleset: string, rule: string): Trajectory {
  const wasRefused = ({ guard }: Step): boolean =>
    guard?.state === 'blocked' && guard.findings.some((each) => each.ruleset === ruleset && each.rule === rule);
  const ran = { status: 'ok', result: NOT_CAPTURED, paused: false, decision: null } as const;
  const steps = trajectory.steps.map((step) => spread(step, { ...(wasRefused(step) && ran), guard: undefined }));
  const traces = trajectory.traces.map((trace) =>
    spread(trace, { steps: trace.steps.map(({ index }) => steps[index] as Step) }),
  );
  return { ...trajectory, steps, traces, guard: undefined };
}
