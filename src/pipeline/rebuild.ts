/** A trajectory is never stored. It is rebuilt from its stored spans, by the code that built it the first time. */

import { setImmediate } from 'node:timers/promises';
import { keepingAttributes } from '../../processors/grading/kept-attributes.js';
import type { AssemblySettings } from '../../processors/model/settings.js';
import type { Telemetry } from '../../processors/model/telemetry.js';
import type { Gap, Run, Trajectory } from '../../processors/model/trajectory.js';
import { assemble } from '../../processors/trajectory/assemble.js';
import { TraceFacts } from '../../processors/trajectory/trace-facts.js';
import { untilInterrupted } from '../../processors/util/interruption.js';
import { spread } from '../../processors/util/lazy.js';
import { extentsOf, isLost, type RequestStore, signalOf } from '../contracts/pieces.js';
import type { ConversationRecord, StoredConversation, TraceRecord } from '../contracts/records.js';
import type { ByteSource, Location, Signal } from '../otlp/batch.js';
import { rereadItem, storedItem } from '../otlp/decode.js';
import { pacer } from '../util/async.js';

/** Reading a span costs about as much as reading this many bytes more. */
const ITEM_BYTES = 2000;
const BYTES_BETWEEN_YIELDS = 2 ** 20;
const FIRST_SLICE_MS = 20;
const SLICE_GROWTH = 1.01;

/** Where stored traces are read from, and how. */
export interface TraceSource {
  readonly requests: RequestStore;
  readonly settings: AssemblySettings;
  /** The attributes that the rules name, which are kept beside those of `settings`. */
  readonly attributes: readonly string[];
}

export type Losses = Readonly<Pick<ConversationRecord, 'expired' | 'overflowed'>>;

export interface LoadedTrace {
  readonly record: TraceRecord;
  readonly facts: TraceFacts;
  /** False if any of its spans could no longer be read. */
  readonly isWhole: boolean;
}

/** Gives undefined for bytes that were erased, damaged or dropped. A failed system call may work later, so that throws. */
function readItem(signal: Signal, location: Location, source: ByteSource): Telemetry | undefined {
  try {
    return rereadItem(signal, location, source);
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    if (syscall && code !== 'ENOENT') throw error;
    return undefined;
  }
}

export async function loadTrace(
  record: TraceRecord,
  { requests, settings, attributes }: TraceSource,
  pause: () => Promise<void> = setImmediate,
): Promise<LoadedTrace> {
  const facts = new TraceFacts(record.traceId, keepingAttributes(settings, attributes));
  let isWhole = !record.pieces.some(isLost);
  let sinceYield = 0;
  for (const piece of record.pieces) {
    const source = await requests.open(piece[0], piece);
    const [resource, scope, ...items] = extentsOf(piece);
    for (const item of items) {
      const location = { resource, scope, item };
      const telemetry = source && readItem(signalOf(piece), location, source);
      isWhole &&= telemetry !== undefined;
      try {
        if (source && telemetry) facts.add(telemetry, storedItem(signalOf(piece), location, source));
      } catch {
        // This span was set aside, counted and logged when it arrived.
      }
    }
    sinceYield += items.reduce((bytes, { length }) => bytes + ITEM_BYTES + length, 0);
    if (sinceYield < BYTES_BETWEEN_YIELDS) continue;
    sinceYield = 0;
    await pause();
  }
  return { record, facts, isWhole };
}

export async function loadTraces(
  records: readonly TraceRecord[],
  source: TraceSource,
  pause?: () => Promise<void>,
): Promise<LoadedTrace[]> {
  const loaded: LoadedTrace[] = [];
  for (const record of records) {
    loaded.push(await loadTrace(record, source, pause));
    await pause?.();
  }
  return loaded;
}

const withGap = <T extends Run>(run: T, gap: Gap, applies: boolean): T =>
  applies && !run.gaps.includes(gap) ? (spread<Run>(run, { gaps: [...run.gaps, gap] }) as T) : run;

/** Gives the ids of the traces of which some spans could no longer be read. */
export const cutTraceIds = (traces: readonly LoadedTrace[]): string[] =>
  traces.filter((trace) => !trace.isWhole).map((trace) => trace.record.traceId);

/**
 * Gives the ids of the traces that assembly has left out because all their steps turned out to lie in others. The guard's
 * records of a call give way like this to its span. What was published or summed under such a trace no longer holds.
 */
export function absorbedTraceIds(traces: readonly LoadedTrace[], trajectory: Trajectory): string[] {
  if (traces.length === trajectory.traces.length) return [];
  const kept = new Set(trajectory.traces.map(({ traceId }) => traceId));
  const isAbsorbed = ({ facts, isWhole }: LoadedTrace): boolean =>
    facts.gradable && !facts.overflowed && isWhole && !kept.has(facts.traceId);
  return traces.filter(isAbsorbed).map(({ facts }) => facts.traceId);
}

/** Gives undefined when no trace shows an agent at work. */
export function trajectoryOf(
  conversation: Losses,
  traces: readonly LoadedTrace[],
  settings: AssemblySettings,
): Trajectory | undefined {
  const gradable = traces.filter((trace) => trace.facts.gradable);
  if (gradable.length === 0) return undefined;
  const cut = new Set(cutTraceIds(traces));
  const trajectory = assemble(
    gradable.map(({ record, facts }) => ({ facts, idle: record.closed })),
    settings,
    { expired: conversation.expired || cut.size > 0 },
  );
  if (cut.size === 0 && !conversation.overflowed) return trajectory;
  return {
    ...withGap(withGap(trajectory, 'missing_steps', cut.size > 0), 'overflow', conversation.overflowed),
    traces: trajectory.traces.map((trace) => withGap(trace, 'missing_steps', cut.has(trace.traceId))),
  };
}

/**
 * Assembly is synchronous, and can spend seconds on reading histories and arguments. What it learns from each is kept,
 * so it can be given up between two of them and begun again, after other work has had its turn.
 */
async function pausingBetweenReads<T>(assembly: () => T, pause: () => Promise<void>): Promise<T> {
  // Each attempt may read for a little longer, so that one is sure to finish.
  for (let sliceMs = FIRST_SLICE_MS; ; sliceMs *= SLICE_GROWTH) {
    const beganMs = performance.now();
    let endMs: number | undefined;
    const done = untilInterrupted(assembly, () => {
      const nowMs = performance.now();
      // An attempt reads for at least as long as it took to get here, so that repeated work at most doubles the cost.
      endMs ??= nowMs + Math.max(sliceMs, nowMs - beganMs);
      return nowMs > endMs;
    });
    if (done) return done.value;
    await pause();
  }
}

export async function rebuild(
  { record, traces }: StoredConversation,
  source: TraceSource,
): Promise<Trajectory | undefined> {
  const pace = pacer();
  const loaded = await loadTraces(traces, source, pace);
  return pausingBetweenReads(() => trajectoryOf(record, loaded, source.settings), pace);
}
