import type { Alert, Evaluation } from '../../../processors/publishing/notices.js';
import {
  type ExporterState,
  type Feeds,
  type Outbox,
  PARKED_PREFIX,
  type Queue,
  type QueueLimit,
} from '../../contracts/outbox.js';
import type { Changes } from '../../contracts/records.js';
import type { Database } from '../storage/database.js';
import { KeyValues } from '../storage/key-values.js';
import { ALERT_CODEC, evaluationCodec } from '../storage/packing.js';
import { StockVerdicts } from '../storage/stock-verdicts.js';
import { FeedQueue, type StoreLimit } from './feed-queue.js';
import { type Feed, type JournalFeed, NoticeFeed } from './feeds.js';
import type { Offset } from './record.js';

/** Starts the owner of an exporter's state in `KeyValues`. */
const STATE_OWNER = 'notebook ';
const UNLIMITED: StoreLimit = { bytes: Number.POSITIVE_INFINITY, sinceMs: 0 };

const NOTICE_FEEDS = ['alerts', 'evaluations'] as const;

/** The exporters' queues. All the readers of a feed share its one copy of each item. */
export class StoredOutbox implements Outbox {
  readonly #alerts: NoticeFeed<Alert>;
  readonly #evaluations: NoticeFeed<Evaluation>;
  readonly #feeds: { readonly [Name in keyof Feeds]: Feed<Feeds[Name]> };
  readonly #queues: Record<keyof Feeds, FeedQueue<unknown>[]> = { received: [], alerts: [], evaluations: [] };
  readonly #offsets: KeyValues<Offset>;
  /** What `#offsets` holds. It is read at opening, where damage to the index is reported with its remedy. */
  readonly #savedOffsets: Map<string, Offset>;
  readonly #forwarders = new Map<string, FeedQueue<unknown>>();
  readonly #stateOwners = new Set<string>();
  readonly #unsaved = new Map<string, Offset>();
  readonly #onErase: (readonly [owner: string, forget: (keys: ReadonlySet<string>) => void])[] = [];

  /** `rescued` is given while the index is being rebuilt. It has the forwarders' offsets that outlived the old one. */
  constructor(
    private readonly database: Database,
    received: JournalFeed,
    private readonly rescued?: Readonly<Record<string, Offset>>,
  ) {
    this.#alerts = new NoticeFeed(database, 'alerts', ALERT_CODEC);
    this.#evaluations = new NoticeFeed(database, 'evaluations', evaluationCodec(new StockVerdicts(database)));
    this.#feeds = { received, alerts: this.#alerts, evaluations: this.#evaluations };
    this.#offsets = new KeyValues(database, 'places');
    this.#savedOffsets = this.#offsets.entries();
  }

  /** A reader that is new starts at the end of its feed. In a rebuild none can be known to be new. */
  queue<Name extends keyof Feeds>(
    exporter: string,
    name: Name,
    limit: QueueLimit,
    onDrop: (items: number) => void,
  ): Queue<Feeds[Name]> {
    const key = `${name} ${exporter}`;
    const feed = this.#feeds[name];
    const save = (offset: Offset): void => {
      this.#unsaved.set(key, offset);
      // Forwarding moves on with every request, and repeating a few after a crash does no harm.
      if (name !== 'received') this.saveOffsets();
    };
    const saved = this.#savedOffsets.get(key) ?? (this.rescued ? (this.rescued[key] ?? feed.start) : feed.end);
    // A journal that has lost its end gives those positions to new requests.
    const { position, sequence } = saved.position < feed.end.position ? saved : feed.end;
    const queue = new FeedQueue(feed, { position, sequence }, { limit, onDrop, save });
    save(queue.offset);
    this.saveOffsets();
    this.#queues[name].push(queue);
    if (name === 'received') this.#forwarders.set(key, queue);
    return queue;
  }

  stateOf(exporter: string): ExporterState {
    const values = new KeyValues<string>(this.database, STATE_OWNER + exporter);
    this.#stateOwners.add(STATE_OWNER + exporter);
    return {
      entries: async () => values.entries(),
      set: async (key, value) => values.set(key, value),
      delete: async (key) => values.delete(key),
      onErase: (forget) => void this.#onErase.push([STATE_OWNER + exporter, forget]),
    };
  }

  whileLeader(run: (stop: AbortSignal) => Promise<void>, stop: AbortSignal): Promise<void> {
    return run(stop);
  }

  /** Call inside a transaction, and call the result once that has committed. A feed that nobody reads stays empty. */
  write(changes: Pick<Changes, 'alerts' | 'evaluations'>): () => void {
    const addAlerts = this.#alerts.write(this.#queues.alerts.length > 0 ? changes.alerts : []);
    const addEvaluations = this.#evaluations.write(this.#queues.evaluations.length > 0 ? changes.evaluations : []);
    return () => {
      addAlerts();
      addEvaluations();
      if (changes.alerts.length > 0) this.wake('alerts');
      if (changes.evaluations.length > 0) this.wake('evaluations');
    };
  }

  wake(name: keyof Feeds): void {
    for (const queue of this.#queues[name]) queue.wake();
  }

  forwardedOffsets(): Record<string, Offset> {
    return Object.fromEntries([...this.#forwarders].map(([key, queue]) => [key, queue.offset]));
  }

  /** Gives a test of whether every exporter is done with the notices that have been written so far. */
  watchDelivery(): () => boolean {
    const ends = { alerts: this.#alerts.end.sequence, evaluations: this.#evaluations.end.sequence };
    let awaited: string[] | undefined;
    return () => {
      if (NOTICE_FEEDS.some((name) => this.#queues[name].some(({ offset }) => offset.sequence < ends[name])))
        return false;
      // Any alert that is parked by now may be one of them. Later ones are not awaited, or a steady stream would never end.
      const parked = this.#parkedKeys();
      awaited = awaited?.filter((key) => parked.has(key)) ?? [...parked];
      return awaited.length === 0;
    };
  }

  #parkedKeys(): Set<string> {
    const sql = `SELECT owner || ' ' || name FROM marks WHERE owner = ? AND name GLOB '${PARKED_PREFIX}*'`;
    return new Set([...this.#stateOwners].flatMap((owner) => this.database.all<[string]>(sql, owner).flat()));
  }

  /** Holds each queue to its limit, and notices to `storeLimit` too; then deletes the notices that all have read. */
  trim(storeLimit: StoreLimit): void {
    for (const queue of this.#queues.received) queue.trim(UNLIMITED);
    for (const name of NOTICE_FEEDS) {
      let slowest = this.#feeds[name].end;
      for (const queue of this.#queues[name]) {
        queue.trim(storeLimit);
        if (queue.offset.sequence < slowest.sequence) slowest = queue.offset;
      }
      this.#feeds[name].trimBefore(slowest);
    }
    this.saveOffsets();
  }

  /** Deletes the traces' notices, and every exporter's values that name one, even if it has left the config. */
  erase(traceIds: readonly string[]): void {
    this.#alerts.erase(traceIds);
    this.#evaluations.erase(traceIds);
    const erased = new Set(traceIds);
    const sql = 'SELECT owner, name, value FROM marks WHERE owner GLOB ?';
    const values = this.database
      .all<[string, string, string]>(sql, `${STATE_OWNER}*`)
      .filter(([, , value]) => value.match(/\b[0-9a-f]{32}\b/g)?.some((id) => erased.has(id)));
    for (const [owner, key] of values) new KeyValues(this.database, owner).delete(key);
    for (const [own, forget] of this.#onErase) {
      forget(new Set(values.filter(([owner]) => owner === own).map(([, key]) => key)));
    }
  }

  /** Call before closing the database. */
  saveOffsets(): void {
    try {
      for (const [key, offset] of this.#unsaved) {
        this.#offsets.set(key, offset);
        this.#savedOffsets.set(key, offset);
        this.#unsaved.delete(key);
      }
    } catch {
      // Delivery goes on while the disk is full. The next trim tries again; a crash before it repeats some items.
    }
  }
}
