/**
 * Counts each step once, for the metric of tool calls.
 *
 * A step is counted when its trace closes, and the trace keeps a hash of one of the step's identities. A step never
 * loses an identity, so it is known again after a repeat, a late span, a restart or a move to another trace. A counter
 * cannot take anything back, so the first status stands. That is why a pending step waits until its conversation is
 * over: it may yet run in a later trace.
 */

import type { Masker } from '../detectors/masker.js';
import { hashOf } from '../json/equality.js';
import type { StepStatus, Trace } from '../model/trajectory.js';
import { flatMap, getOrCreate } from '../util/lists.js';
import type { Subject } from './notices.js';

/** The names are masked. */
export interface CountedCall {
  readonly service: string | null;
  readonly agent: string | null;
  readonly tool: string;
  readonly status: StepStatus;
  readonly hashes: readonly number[];
}

/** A trace that is still running is graded again before it closes, so its steps are not needed yet. */
export function callsToCount(trace: Trace, subject: Subject, masker: Masker): CountedCall[] {
  if (trace.running) return [];
  const masked = new Map<string, string>();
  const shown = (name: string): string => getOrCreate(masked, name, () => masker.text(name));
  return trace.steps.map(({ service, agent, tool, status, identities }) => ({
    service: service === null ? subject.service : shown(service),
    agent: agent === null ? subject.agent : shown(agent),
    tool: shown(tool),
    status,
    hashes: identities.map(hashOf),
  }));
}

interface CountingTrace {
  readonly traceId: string;
  readonly closed: boolean;
  countedSteps?: readonly number[] | undefined;
}

export interface NewCalls {
  /** These are the calls to count now, by the id of their trace. */
  readonly byTrace: ReadonlyMap<string, readonly CountedCall[]>;
  /** A pending step waits for the end of the conversation. */
  readonly awaitsEnd: boolean;
}

/** Finds the steps of closed traces that no trace has counted, and records them in their traces as counted. */
export function takeNewCalls(
  traces: readonly CountingTrace[],
  callsOf: (traceId: string) => readonly CountedCall[],
  conversationOver: boolean,
): NewCalls {
  const counted = new Set(flatMap(traces, ({ countedSteps = [] }) => countedSteps));
  const byTrace = new Map<string, readonly CountedCall[]>();
  let awaitsEnd = false;
  for (const trace of traces) {
    if (!trace.closed) continue;
    const uncounted = callsOf(trace.traceId).filter(({ hashes }) => !hashes.some((hash) => counted.has(hash)));
    const due = conversationOver ? uncounted : uncounted.filter(({ status }) => status !== 'pending');
    awaitsEnd ||= due.length < uncounted.length;
    if (due.length === 0) continue;
    trace.countedSteps = (trace.countedSteps ?? []).concat(due.map(({ hashes }) => hashes[0] ?? 0));
    byTrace.set(trace.traceId, due);
  }
  return { byTrace, awaitsEnd };
}
