/**
 * A write-behind cache in front of the catalog. Most runs publish nothing until they close, and would be written twice:
 * open, and then closed. In heavy traffic the first write is held here instead, and the second replaces it.
 *
 * - Only a new conversation of one trace is held, and only until it publishes anything, so no notice is ever delayed.
 * - One that contributes to a quota is not held, since the verdicts of others rest on it.
 * - The position that is written stays behind every held run. After a crash, the journal plays those runs again.
 * - The live grader cannot tell, since its reads see what is held. Whoever reads the catalog itself calls `flush` first.
 *
 * A cluster has no such cache, since any node may be asked about any run.
 */

import { setImmediate } from 'node:timers/promises';
import { groupBy, mapDefined } from '../../../processors/util/lists.js';
import type { LiveContext, PartitionStore } from '../../contracts/partition.js';
import {
  type Changes,
  type ConversationRow,
  noChanges,
  type StoredConversation,
  type TraceRecord,
} from '../../contracts/records.js';
import { Mutex } from '../../util/mutex.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';

const HEAVY_ITEMS_PER_SECOND = 500;
/** Traffic counts as heavy for this long after a second in which it was. */
const HEAVY_FOR_MS = 2000;
/** This bounds what a crash replays, and how stale the store looks to another process, whatever `settle` is. */
const MAX_HOLD_MS = 15_000;
/** One run is held for each this many bytes of `max_memory`, at most. */
const MEMORY_PER_RUN_BYTES = 12_000;
/** In heavy traffic deadlines are checked this often, so that many closes share a commit and a request to each exporter. */
const DUE_INTERVAL_MS = 250;
const RUNS_PER_FLUSH = 128;

interface HeldRun {
  readonly row: ConversationRow;
  readonly trace: TraceRecord;
  /** The last position that may be written while it is held. */
  readonly position: number;
  readonly sinceMs: number;
}

/** The grader goes on changing its records, so we keep and give out copies. It changes no list in place but `pieces`. */
const copyOf = (run: HeldRun): HeldRun => ({
  ...run,
  row: { ...run.row, record: { ...run.row.record } },
  trace: { ...run.trace, pieces: [...run.trace.pieces] },
});

const hasPublishedNothing = ({ record }: ConversationRow, trace: TraceRecord): boolean =>
  !trace.closed && record.verdicts.length + trace.verdicts.length === 0;

function withoutContributors({ conversations, quotas }: Changes): readonly ConversationRow[] {
  const keys = quotas && new Set(quotas.saved.map(({ key }) => key));
  return keys ? conversations.filter(({ record }) => !keys.has(record.key)) : conversations;
}

export class WriteBehind implements PartitionStore {
  readonly partition: PartitionStore['partition'];
  readonly requests: PartitionStore['requests'];
  readonly quotas: PartitionStore['quotas'];
  readonly #byKey = new Map<string, HeldRun>();
  readonly #byTrace = new Map<string, HeldRun>();
  readonly #mutex = new Mutex();
  /** The position of the grader's last commit. The catalog's is behind it while runs are held. */
  #position: number;
  #writtenPosition: number;
  #second = { sinceMs: 0, items: 0 };
  #heavyUntilMs = 0;
  #dueCheckedMs = 0;

  /** Nothing is held while `isWatched`, since a watcher must hear of each change as it happens. */
  constructor(
    private readonly store: PartitionStore,
    private readonly catalog: Catalog,
    private readonly context: Pick<LiveContext, 'clock' | 'settings'>,
    private readonly isWatched: () => boolean,
  ) {
    this.partition = store.partition;
    this.requests = store.requests;
    this.quotas = store.quotas;
    this.#position = store.position();
    this.#writtenPosition = this.#position;
  }

  /** How many conversations the catalog does not have yet. Each has one open trace. */
  get heldRuns(): number {
    return this.#byKey.size;
  }

  countTraffic(items: number): void {
    const nowMs = this.context.clock.nowMs();
    if (nowMs - this.#second.sinceMs > 1000) this.#second = { sinceMs: nowMs, items: 0 };
    this.#second.items += items;
    if (this.#second.items >= HEAVY_ITEMS_PER_SECOND) this.#heavyUntilMs = nowMs + HEAVY_FOR_MS;
  }

  position(): number {
    return this.#position;
  }

  traces(traceIds: readonly string[]): TraceRecord[] {
    const held = mapDefined(traceIds, (id) => this.#byTrace.get(id)).map((run) => copyOf(run).trace);
    return [...held, ...this.store.traces(traceIds.filter((id) => !this.#byTrace.has(id)))];
  }

  conversations(keys: readonly string[]): StoredConversation[] {
    const held = mapDefined(keys, (key) => this.#byKey.get(key)).map(copyOf);
    const stored = this.store.conversations(keys.filter((key) => !this.#byKey.has(key)));
    return [...held.map(({ row, trace }) => ({ record: row.record, traces: [trace] })), ...stored];
  }

  hasExpired(key: string): boolean {
    return this.store.hasExpired(key);
  }

  due(nowMs: number, limit: number): [key: string, wakeMs: number][] {
    if (this.#isActive() && Math.abs(nowMs - this.#dueCheckedMs) < DUE_INTERVAL_MS) return [];
    const due = this.store.due(nowMs, limit);
    for (const [key, { row }] of this.#byKey) {
      const { wakeMs } = row.record;
      if (wakeMs !== null && wakeMs <= nowMs) due.push([key, wakeMs]);
    }
    if (due.length < limit) this.#dueCheckedMs = nowMs;
    return due.sort(([, a], [, b]) => a - b).slice(0, limit);
  }

  unconsulted(limit: number): string[] {
    return this.store.unconsulted(limit);
  }

  commit(changes: Changes): Promise<void> {
    return this.#mutex.run(() => {
      // The commit has a new row for each held conversation that it touches, but only those traces that changed.
      const keys = [...changes.conversations.map(({ record }) => record.key), ...changes.removed];
      const replaced = mapDefined(keys, (key) => this.#byKey.get(key));
      const changedIds = new Set(changes.traces.map(({ traceId }) => traceId));
      const unchanged = replaced.map(({ trace }) => trace).filter(({ traceId }) => !changedIds.has(traceId));
      const traces = [...unchanged, ...changes.traces];

      const held = this.#isActive() ? this.#runsToHold(withoutContributors(changes), traces) : [];
      const heldKeys = new Set(held.map(({ trace }) => trace.key));
      const written = {
        ...changes,
        traces: traces.filter(({ key }) => !heldKeys.has(key)),
        conversations: changes.conversations.filter(({ record }) => !heldKeys.has(record.key)),
      };
      return this.#write(written, new Set(replaced), held.map(copyOf));
    });
  }

  /** Writes all that is held. */
  flush(): Promise<void> {
    return this.#flushHeldSince(Number.POSITIVE_INFINITY);
  }

  /** Writes the runs that have been held too long, and all of them once traffic is light. Call it regularly. */
  flushOverdue(): Promise<void> {
    return this.#isActive() ? this.#flushHeldSince(this.context.clock.nowMs() - MAX_HOLD_MS) : this.flush();
  }

  #isActive(): boolean {
    return this.context.clock.nowMs() < this.#heavyUntilMs && !this.isWatched();
  }

  #runsToHold(rows: readonly ConversationRow[], traces: readonly TraceRecord[]): HeldRun[] {
    const { clock, settings } = this.context;
    const tracesByKey = groupBy(traces, ({ key }) => key);
    const quiet = mapDefined(rows, (row): HeldRun | undefined => {
      const [trace, second] = tracesByKey.get(row.record.key) ?? [];
      if (!trace || second || !hasPublishedNothing(row, trace)) return undefined;
      const { position = this.#position, sinceMs = clock.nowMs() } = this.#byTrace.get(trace.traceId) ?? {};
      return { row, trace, position, sinceMs };
    });
    const [keys, traceIds] = [quiet.map(({ trace }) => trace.key), quiet.map(({ trace }) => trace.traceId)];
    const storedKeys = this.catalog.conversationsAmong(keys);
    const storedIds = this.catalog.tracesAmong(traceIds, SOLE_PARTITION);
    const room = Math.floor(settings.maxMemoryBytes / MEMORY_PER_RUN_BYTES) - this.heldRuns;
    const fresh = quiet.filter(({ trace }) => !storedKeys.has(trace.key) && !storedIds.has(trace.traceId));
    return fresh.slice(0, Math.max(0, room));
  }

  async #flushHeldSince(latestMs: number): Promise<void> {
    const flushSome = async (): Promise<boolean> => {
      const runs = [...this.#byKey.values()].filter(({ sinceMs }) => sinceMs <= latestMs).slice(0, RUNS_PER_FLUSH);
      const [traces, conversations] = [runs.map(({ trace }) => trace), runs.map(({ row }) => row)];
      await this.#write({ ...noChanges(), position: this.#position, traces, conversations }, new Set(runs), []);
      return runs.length === RUNS_PER_FLUSH;
    };
    while (this.heldRuns > 0 && (await this.#mutex.run(flushSome))) await setImmediate();
  }

  /** What is held changes only once the write has succeeded, so a failed one cannot let the position pass a lost row. */
  async #write(changes: Changes, released: ReadonlySet<HeldRun>, added: readonly HeldRun[]): Promise<void> {
    let { position } = changes;
    for (const run of [...this.#byKey.values(), ...added]) {
      if (!released.has(run)) position = Math.min(position, run.position);
    }
    const { traces, conversations, removed, alerts, evaluations } = changes;
    const isEmpty = [traces, conversations, removed, alerts, evaluations].every((list) => list.length === 0);
    if (!isEmpty || changes.quotas || position !== this.#writtenPosition)
      await this.store.commit({ ...changes, position });
    [this.#position, this.#writtenPosition] = [changes.position, position];
    for (const { trace } of released) {
      this.#byKey.delete(trace.key);
      this.#byTrace.delete(trace.traceId);
    }
    for (const run of added) {
      this.#byKey.set(run.trace.key, run);
      this.#byTrace.set(run.trace.traceId, run);
    }
  }
}
