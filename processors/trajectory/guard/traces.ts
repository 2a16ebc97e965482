/** Assembly uses these for a *guard-only* trace, which holds nothing but the guard's records. */

import { isRun } from '../../model/facts.js';
import type { Message, Step } from '../../model/trajectory.js';
import { findLastIndexSorted } from '../../util/lists.js';
import type { TraceDraft } from '../drafts.js';
import { PLACE, type Placed } from '../order.js';

const hasSpans = ({ nodes }: TraceDraft): boolean => nodes.some(({ span }) => !span.guard);

const showsAgent = ({ turns, executions, nodes }: TraceDraft): boolean =>
  turns.length + executions.length > 0 || nodes.some(({ span }) => isRun(span));

/** Returns a search for the agent's latest trace to have begun by some time, unless it was over by then. */
export function runningTraceFinder(
  traces: readonly TraceDraft[],
  clockSkewMs: number,
): (atMs: number) => TraceDraft | undefined {
  const own = traces.filter(showsAgent);
  const endsMs = own.map(({ ended, nodes }) =>
    ended ? nodes.reduce((latest, { span }) => Math.max(latest, span.endMs), 0) : Number.POSITIVE_INFINITY,
  );
  const lastBegunBy = (ms: number): number => findLastIndexSorted(own, ({ facts }) => (facts.startMs ?? 0) <= ms);
  return (atMs) => {
    const candidates = [lastBegunBy(atMs), lastBegunBy(atMs + clockSkewMs)];
    return own[candidates.find((at) => atMs - clockSkewMs <= (endsMs[at] ?? Number.NEGATIVE_INFINITY)) ?? -1];
  };
}

/** Leaves out each guard-only trace whose calls have all been matched to the agent's own traces. */
export function withoutEmptied(traces: readonly TraceDraft[], steps: readonly Step[]): readonly TraceDraft[] {
  if (!traces.some(hasSpans)) return traces;
  const withSteps = new Set(steps.map(({ traceId }) => traceId));
  const hasApproval = ({ nodes }: TraceDraft): boolean => nodes.some(({ span }) => span.role === 'approval');
  return traces.filter((trace) => withSteps.has(trace.facts.traceId) || hasSpans(trace) || hasApproval(trace));
}

/** The guard is never told the agent's answer. So a guard-only trace that has ended gets one that was not captured. */
export function uncapturedAnswer(trace: TraceDraft): Placed<Message>[] {
  const { ended, nodes, facts } = trace;
  const last = nodes.at(-1)?.span;
  if (!ended || !last || hasSpans(trace) || nodes.every(({ span }) => span.role === 'approval')) return [];
  const times = { startMs: last.endMs, endMs: last.endMs };
  const place = { service: last.origin.service, ...times, edge: 'last' } as const;
  return [{ role: 'assistant', text: null, traceId: facts.traceId, ...times, [PLACE]: place }];
}
