/**
 * Where each trace is graded. Its spans may be sent to any partition, so for a while it can have several rows in the index:
 *
 * - A *fragment* is graded in the partition of its key. It is what one process would have, were the other spans late.
 * - A *transfer* is between partitions. One commit turns a fragment into it, and another joins it to what its receiver
 *   has, so it counts exactly once. It lists where its spans lie, and they are not copied. In place of a partition its row
 *   has the negated sequence number of its seal.
 *
 * Of a trace's fragments one is the main one, and every other row is a *stray*. A stray fragment is handed over to the
 * main one, and a transfer is taken over, so each trace ends in one row. Every node sees the same strays in its own index,
 * so it needs no message to learn of them, and a new owner carries on where the last one stopped.
 */

import { compareText, groupBy } from '../../../processors/util/lists.js';
import { isConversationKey } from '../../contracts/records.js';
import type { Database } from '../storage/database.js';
import { MAX_PARTITIONS } from './partitions.js';

export interface TraceRow {
  readonly traceId: string;
  /** A partition, or for a transfer a negative number. */
  readonly place: number;
  /** The partition that it is in or, for a stray, that it must go to. */
  readonly to: number;
}

export interface Stray extends TraceRow {
  /** The watermark when its spans were first committed. They may have been accepted at any time after that. */
  readonly sinceMs: number;
}

export const isTransfer = ({ place }: TraceRow): boolean => place < 0;

type StoredRow = [traceId: string, place: number, key: string, movedTo: number | null];

/** The main fragment comes first: one that knows its conversation, if any does. Transfers come last. */
const mainFirst = ([, a, aKey]: StoredRow, [, b, bKey]: StoredRow): number =>
  Number(a < 0) - Number(b < 0) ||
  Number(isConversationKey(bKey)) - Number(isConversationKey(aKey)) ||
  compareText(aKey, bKey) ||
  a - b;

export class Placement {
  /** By trace id. */
  readonly #strays = new Map<string, Stray[]>();

  constructor(private readonly database: Database) {}

  get strays(): Stray[] {
    return [...this.#strays.values()].flat();
  }

  /** Gives the rows of those of these traces that have any, with the main fragment first. */
  rowsOf(traceIds: readonly string[]): Map<string, TraceRow[]> {
    const sql = `
      SELECT json_group_array(json_array(trace_id, partition_id, traces.key, iif(partition_id < 0, record ->> 'movedTo', NULL)))
      FROM json_each(?) CROSS JOIN traces ON trace_id = value AND partition_id < ${MAX_PARTITIONS}`;
    const stored: StoredRow[] = JSON.parse(this.database.get<[string]>(sql, JSON.stringify(traceIds))?.[0] ?? '[]');
    const rows = new Map<string, TraceRow[]>();
    for (const [traceId, own] of groupBy(stored, ([traceId]) => traceId)) {
      const [, main] = own.sort(mainFirst)[0] as StoredRow;
      rows.set(
        traceId,
        own.map(([, place, , movedTo]) => ({ traceId, place, to: movedTo ?? main })),
      );
    }
    return rows;
  }

  /** Finds the strays anew, in the whole index. */
  scan(): void {
    this.#strays.clear();
    const sql = `
      SELECT trace_id FROM traces WHERE partition_id < ${MAX_PARTITIONS}
      GROUP BY trace_id HAVING count(*) > 1 OR min(partition_id) < 0`;
    this.update(this.database.all<[string]>(sql).flat(), 0);
  }

  /** Call after the rows of these traces have changed, and before the watermark moves on. */
  update(traceIds: readonly string[], watermarkMs: number): void {
    if (traceIds.length === 0) return;
    const rows = this.rowsOf(traceIds);
    for (const traceId of traceIds) {
      const strays = rows.get(traceId)?.filter(({ place, to }) => place !== to) ?? [];
      const before = this.#strays.get(traceId) ?? [];
      // Spans that are sent on have waited since they first strayed.
      const gone = before.filter(({ place }) => !strays.some((stray) => stray.place === place));
      const newSinceMs = Math.min(watermarkMs, ...gone.map(({ sinceMs }) => sinceMs));
      const sinceMsOf = (row: TraceRow): number =>
        before.find(({ place }) => place === row.place)?.sinceMs ?? newSinceMs;
      if (strays.length === 0) this.#strays.delete(traceId);
      else
        this.#strays.set(
          traceId,
          strays.map((row) => ({ ...row, sinceMs: sinceMsOf(row) })),
        );
    }
  }

  /** Call after rows have expired or been erased. */
  recheck(watermarkMs: number): void {
    this.update([...this.#strays.keys()], watermarkMs);
  }
}
