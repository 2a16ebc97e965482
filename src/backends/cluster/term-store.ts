/**
 * The index as one node's live grader reads it: the rows of the node's partitions, as if they were one.
 *
 * - Each record that it gives says which row it came from, so that a commit which moves it can delete that row.
 * - A trace that is graded elsewhere comes as an empty record that is leaving, so its spans are sent on ungraded.
 * - Nothing says whose spans a stream dropped before they were read. So after such a loss, every run that was open, or
 *   that begins before it would have gone idle, has a gap.
 */

import type { Waits } from '../../../processors/publishing/deadlines.js';
import type { LiveContext, PartitionStore } from '../../contracts/partition.js';
import { isLost, lostPiece, type RequestStore } from '../../contracts/pieces.js';
import type { QuotaStore } from '../../contracts/quotas.js';
import { newTraceRecord, type StoredConversation, type TraceRecord } from '../../contracts/records.js';
import type { Catalog } from '../storage/catalog.js';
import type { LogWriter } from './log-writer.js';
import { type Assignment, partitionOf } from './partitions.js';
import { isTransfer, type TraceRow } from './placement.js';
import type { Replica } from './replica.js';
import type { StreamStats } from './stream.js';

export interface StoreContext {
  readonly catalog: Catalog;
  readonly replica: Replica;
  readonly requests: RequestStore;
  readonly partitions: number;
  readonly grading: LiveContext;
  /** Gives what the node last saw of the spans stream, which it asks with each heartbeat. */
  spansStats(): StreamStats | undefined;
}

const IN_PARTITIONS = 'partition_id IN (SELECT value FROM json_each(?))';

export function termStore(
  assignment: Assignment,
  log: Pick<LogWriter, 'commit'>,
  quotas: QuotaStore,
  context: StoreContext,
): PartitionStore {
  const { catalog, replica, requests, partitions, grading } = context;
  const owned = JSON.stringify(assignment.partitions);
  const isOwn = (partition: number): boolean => assignment.partitions.includes(partition);
  const { lostMs } = replica;
  const mayHaveLostSpans = (wait: keyof Waits, sinceMs = grading.clock.nowMs()): boolean =>
    lostMs > 0 && sinceMs < lostMs + grading.settings[wait];

  // The gap lies at the stream's end, so that it does not make its trace expire sooner.
  const withGap = (trace: TraceRecord): TraceRecord =>
    trace.pieces.some(isLost)
      ? trace
      : { ...trace, pieces: [...trace.pieces, lostPiece(context.spansStats()?.last ?? 0)] };

  function loaded(trace: TraceRecord, place: number): TraceRecord {
    trace.replaces = [place];
    return !trace.closed && mayHaveLostSpans('idleMs', trace.lastSpanMs) ? withGap(trace) : trace;
  }

  function traceFrom(traceId: string, rows: readonly TraceRow[] = []): TraceRecord[] {
    // Two fragments can be here only when a term begins. The stray one is given, so that it can be handed over.
    const own = rows.findLast(({ place }) => isOwn(place));
    if (own) return [loaded(catalog.trace(traceId, own.place) as TraceRecord, own.place)];
    const [first] = rows;
    if (!first) return mayHaveLostSpans('idleMs') ? [withGap(newTraceRecord(traceId))] : [];
    const isComingHere = isTransfer(first) && rows.some(({ to }) => isOwn(to));
    return isComingHere ? [] : [{ ...newTraceRecord(traceId), movedTo: first.to }];
  }

  function conversationOf(key: string): StoredConversation {
    const { record, traces } = catalog.conversation(key) as StoredConversation;
    const isOpen =
      record.wakeMs !== null && traces.some((trace) => mayHaveLostSpans('conversationIdleMs', trace.lastSpanMs));
    record.expired ||= isOpen || mayHaveLostSpans('conversationIdleMs');
    return { record, traces: traces.map((trace) => loaded(trace, partitionOf(key, partitions))) };
  }

  return {
    partition: {
      elsewhere: (key) => (assignment.owns(key) ? undefined : partitionOf(key, partitions)),
      // The grader that follows a loss has the gaps. Until it starts, nothing may close.
      watermarkMs: () => (replica.lostMs === lostMs ? replica.watermark.ms : 0),
    },
    requests,
    quotas,
    position: () => replica.position(assignment.partitions),
    traces(traceIds) {
      const rows = replica.placement.rowsOf([...new Set(traceIds)]);
      return traceIds.flatMap((traceId) => traceFrom(traceId, rows.get(traceId)));
    },
    conversations: (keys) => [...catalog.conversationsAmong(keys)].map(conversationOf),
    hasExpired: (key) => mayHaveLostSpans('conversationIdleMs') || catalog.tombstones.has(key),
    due(nowMs, limit) {
      const sql = `SELECT key, wake_ms FROM conversations WHERE ${IN_PARTITIONS} AND wake_ms <= ? ORDER BY wake_ms LIMIT ?`;
      return catalog.database.all(sql, owned, nowMs, limit);
    },
    unconsulted(limit) {
      const sql = `SELECT key FROM conversations INDEXED BY conversations_to_consult WHERE ${IN_PARTITIONS} AND unconsulted LIMIT ?`;
      return catalog.database.all<[string]>(sql, owned, limit).flat();
    },
    async commit(changes) {
      // A transfer counts as open, so that it never expires before it has been taken over.
      const traces = changes.traces.map((trace) => (trace.movedTo === null ? trace : { ...trace, closed: false }));
      await log.commit({ ...changes, traces });
      for (const trace of traces) trace.replaces = [partitionOf(trace.key, partitions)];
    },
  };
}
