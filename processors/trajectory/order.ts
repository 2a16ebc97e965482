/** Decides whether one thing in a trajectory could have depended on another. */

import type { Occurrence, Precedence } from '../model/trajectory.js';
import { ROUNDING_MS } from './trace-summary.js';

export type Edge = 'first' | 'last';

export interface Place {
  readonly service: string | null;
  readonly startMs: number;
  readonly endMs: number;
  /** The call has no span, so it ran at some unknown time from `startMs` to `endMs`. */
  readonly isVague?: boolean;
  /** Marks the message that opens its trace, and the answer that closes it. */
  readonly edge?: Edge | undefined;
  readonly turn?: number | undefined;
  /** Turns are comparable only within a thread. */
  readonly thread?: number | undefined;
  /** This is the first turn that could see the call's result. */
  readonly seenByTurn?: number | undefined;
  readonly runId?: string | undefined;
  readonly stepIndex?: number | undefined;
  /** The call ran inside this one. */
  readonly within?: Place | undefined;
}

/** The place is an own property so that copies keep it, and a symbol so that JSON omits it. */
export const PLACE = Symbol('place');

export type Placed<T extends Occurrence> = T & { readonly [PLACE]: Place };

const resultSeenBy = (a: Place, b: Place): boolean =>
  a.thread === b.thread && a.seenByTurn !== undefined && b.turn !== undefined && a.seenByTurn <= b.turn;

/** An approval's index lies between those of two steps of its run. Anything else has none. */
export const approvalIndexOf = ({ runId, stepIndex }: Place): number | undefined =>
  runId === undefined || Number.isInteger(stepIndex) ? undefined : stepIndex;

/** The numbers outrank the clock, since a framework may open a call's span before its hook asks for the approval. */
function isApprovedFirst(a: Place, b: Place): boolean {
  const index = approvalIndexOf(a);
  return index !== undefined && a.runId === b.runId && index < (b.stepIndex ?? index);
}

function byClock(a: Place, b: Place, clockSkewMs: number): Precedence {
  const skewMs = a.service === b.service ? 0 : clockSkewMs;
  const earliestEndMs = a.isVague ? a.startMs : a.endMs;
  const latestStartMs = b.isVague ? b.endMs : b.startMs;
  if (skewMs > 0) {
    if (b.startMs - a.endMs >= skewMs) return 'before';
    return earliestEndMs - latestStartMs >= skewMs ? 'not_before' : 'unknown';
  }
  if (a.startMs > latestStartMs || earliestEndMs > latestStartMs + ROUNDING_MS) return 'not_before';
  if (a.startMs < b.startMs && a.endMs <= b.startMs + ROUNDING_MS) return 'before';
  if (a.runId !== b.runId || a.stepIndex === undefined || b.stepIndex === undefined) return 'unknown';
  return a.stepIndex < b.stepIndex ? 'before' : 'not_before';
}

export function orderWith(clockSkewMs: number): (a: Occurrence, b: Occurrence) => Precedence {
  return (first, second) => {
    const a = (first as Placed<Occurrence>)[PLACE];
    const b = (second as Placed<Occurrence>)[PLACE];
    if (a === b || a.within === b || b.within === a) return 'not_before';
    if (a.turn !== undefined && a.turn === b.turn) return 'not_before';
    if (resultSeenBy(a, b) || isApprovedFirst(a, b)) return 'before';
    if (resultSeenBy(b, a) || isApprovedFirst(b, a)) return 'not_before';
    if (a.edge !== b.edge && first.traceId === second.traceId) {
      return a.edge === 'first' || b.edge === 'last' ? 'before' : 'not_before';
    }
    return byClock(a, b, clockSkewMs);
  };
}
