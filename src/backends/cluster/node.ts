/** One node of a cluster: it accepts any span, grades its share of the partitions, and can answer for all of them. */

import { setMaxListeners } from 'node:events';
import { rmSync } from 'node:fs';
import { stableId } from '../../../processors/views/verdict-view.js';
import type { LiveArchive } from '../../contracts/archive.js';
import type { Backend, BackendOptions, Health } from '../../contracts/backend.js';
import type { Review } from '../../contracts/findings.js';
import type { ClusterConfig } from '../../loading/config/cluster.js';
import type { Config } from '../../loading/config/config.js';
import type { Batch, Encoding, Signal } from '../../otlp/batch.js';
import { decodeRequest } from '../../otlp/decode.js';
import { MAX_LIVE_ITEMS } from '../../otlp/errors.js';
import { linkedController, sleep, waitAtMost } from '../../util/async.js';
import { messageOf, Overloaded, UserError } from '../../util/errors.js';
import { retry } from '../../util/retry.js';
import { Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { StoredCrashLog } from '../storage/crash-log.js';
import { Database, indexFile } from '../storage/database.js';
import { backfillFindings } from '../storage/finding-backfill.js';
import { clusterOf, joinCluster } from '../storage/key-values.js';
import { Outage } from '../storage/outage.js';
import { Rechecker } from '../storage/rechecker.js';
import { StoredArchive } from '../storage/stored-archive.js';
import { Watchers } from '../storage/watchers.js';
import { Broker } from './broker.js';
import { Eraser } from './eraser.js';
import { Gossip, HEARTBEAT_MS } from './gossip.js';
import { ClusterGuard } from './guard.js';
import { Ownership } from './ownership.js';
import { copyQuotas } from './quota-copy.js';
import { Replica, sequenceIn } from './replica.js';
import { Retention } from './retention.js';
import { ClusterReviews } from './reviews.js';
import { shard } from './sharding.js';
import { SharedOutbox } from './shared-outbox.js';
import { StoredSpans } from './stored-spans.js';
import type { StreamStats } from './stream.js';
import { ensureStreams, type Streams } from './streams.js';
import type { Term, TermContext } from './term.js';

type NodeConfig = Config & { readonly cluster: ClusterConfig };

/** The stream drops its oldest spans whether or not they have been graded, so grading may not fall behind for ever. */
const MAX_LAG_MS = 120_000;
const PAUSE_MS = 2000;
const START_TIMEOUT_MS = 30_000;
const FLUSH_TIMEOUT_MS = 2000;

export class ClusterNode implements Backend {
  readonly outbox: SharedOutbox;
  readonly archive: LiveArchive;
  readonly guard: ClusterGuard;
  readonly #context: TermContext;
  readonly #retention: Retention;
  readonly #ownership: Ownership;
  readonly #rechecker: Rechecker;
  readonly #stopping = new AbortController();
  readonly #closing = new AbortController();
  readonly #openedMs: number;
  #working: Promise<unknown> | undefined;
  #replicating: Promise<void> | undefined;
  readonly #crashLog: StoredCrashLog;
  #outage: Outage | undefined;
  #lastTerm: Term | undefined;
  #spansStats: StreamStats | undefined;
  #refusedMs = 0;
  #heartbeatMs: number | undefined;

  private constructor(
    config: NodeConfig,
    private readonly broker: Broker,
    streams: Streams,
    catalog: Catalog,
    private readonly options: BackendOptions,
  ) {
    const { partitions, leaseMs } = config.cluster;
    this.#openedMs = options.clock.nowMs();
    setMaxListeners(0, this.#stopping.signal, this.#closing.signal);
    const watchers = new Watchers();
    const rulesHash = (): string => stableId(...new Set(options.grader().rules.map((rule) => rule.rulesetHash)));
    const gossip = new Gossip(broker, partitions, leaseMs, rulesHash);
    const requests = new StoredSpans(streams.spans);
    const replica = new Replica(streams.state, catalog, partitions, watchers, () => requests.clearCache());
    const eraser = new Eraser({ streams, catalog, replica, partitions }, options.clock);
    this.#crashLog = new StoredCrashLog(catalog.database, config.storage, this.#openedMs);
    const grading = {
      ...options,
      crashLog: this.#crashLog,
      wallMs: () => options.clock.nowMs(),
      refusedMs: () => gossip.refusedMs,
      judgementsIn: (key: string) => catalog.findings.judgementsIn(key),
    };
    this.#context = {
      streams,
      replica,
      requests,
      catalog,
      partitions,
      grading,
      retentionMs: config.storage.retentionMs,
      spansStats: () => this.#spansStats,
      onLost(lost, { isFull }) {
        options.onLost?.(lost, isFull ? 'max_size' : 'retention');
        options.log.error(
          { requests: lost },
          'the stream dropped requests before they were graded; open runs have a gap',
        );
      },
      onStart: (term) => {
        this.#lastTerm = term;
        eraser.serve(term);
        this.guard.serve(term);
        void reviews.serve(term);
        this.#rechecker.beginAgain();
        options.log.info({ partitions: term.assignment.partitions }, 'grading these partitions');
      },
    };
    const reviews = new ClusterReviews(this.#context);
    this.guard = new ClusterGuard(this.#context);
    this.#ownership = new Ownership(this.#context, gossip, leaseMs, () => this.#lastUnreachableMs());
    this.#rechecker = new Rechecker(catalog, options, async (keys, publishWith) => {
      // While nodes reload or restart in turn, one with the old rules must not retract what the new ones raised.
      while (!gossip.agreesOnRules) if (!(await sleep(HEARTBEAT_MS, this.#stopping.signal))) return;
      const term = this.#term;
      const own = keys.filter((key) => term?.assignment.owns(key));
      // If the term ends meanwhile, the next one begins again.
      if (own.length > 0 || keys.length === 0) await term?.live.amend(own, publishWith).catch(() => {});
    });
    this.outbox = new SharedOutbox(streams, this.#ownership, { leaseMs, retentionMs: config.storage.retentionMs });
    this.#retention = new Retention(this.#context, config.storage, options, {
      queues: this.outbox.queues,
      isLeader: () => this.#ownership.leaderLease !== undefined,
      evictBefore: async (position) => this.#term?.live.exclusively(position, async () => {}),
    });
    this.archive = Object.assign(
      new StoredArchive(catalog, requests, options.settings, () => options.grader().attributes),
      {
        watch: watchers.add.bind(watchers),
        erase: (id: string) => eraser.erase(id),
        review: (ids: readonly string[], review: Omit<Review, 'at'>) => reviews.add(ids, review),
      },
    );
  }

  static async open(config: NodeConfig, options: BackendOptions): Promise<ClusterNode> {
    const openIndex = (): Catalog => new Catalog(Database.open(config.storage.path));
    let catalog = openIndex();
    let broker: Broker | undefined;
    try {
      broker = await Broker.connect(config.cluster, config.baseDir, options.log);
      const streams = await ensureStreams(broker, config.cluster, config.storage);
      const isNew = clusterOf(catalog.database) === undefined && catalog.position(SOLE_PARTITION) < 0;
      if (isNew) joinCluster(catalog.database, streams.identity);
      if (clusterOf(catalog.database) !== streams.identity) {
        throw new UserError(
          `${config.storage.path}: the store is not this cluster's; set storage.path to a new folder`,
        );
      }
      const ask = (): Promise<[StreamStats, StreamStats]> =>
        Promise.all([streams.state.followLimits(false), streams.spans.stats()]);
      const [{ first }, { lastMs }] = await retry(ask, AbortSignal.timeout(START_TIMEOUT_MS));
      const read = sequenceIn(catalog);
      if (read > 0 && first > read + 1) {
        options.log.warn('the log has dropped entries that this index has not read, so the index is built anew');
        catalog.database.close();
        for (const end of ['-wal', '-shm', '']) rmSync(indexFile(config.storage.path) + end, { force: true });
        catalog = openIndex();
        joinCluster(catalog.database, streams.identity);
      }
      const node = new ClusterNode(config, broker, streams, catalog, options);
      node.#outage = new Outage(lastMs, options.settings.idleMs, options.clock);
      return node;
    } catch (error) {
      await broker?.connection.close();
      catalog.database.close();
      throw error;
    }
  }

  async accept(signal: Signal, encoding: Encoding, bytes: Buffer): Promise<Batch> {
    const { streams, partitions, replica } = this.#context;
    if (this.#lagMs(replica.watermark.committedMs) > MAX_LAG_MS)
      throw new Overloaded('backlog', 'grading is behind; try again shortly');
    const batch = decodeRequest(signal, encoding, bytes, undefined, MAX_LIVE_ITEMS);
    const shares = shard(batch, partitions, replica.placement, this.options.settings);
    try {
      const { spans } = streams;
      await Promise.all(
        shares.map(([partition, body]) => spans.publish(spans.subject(partition, 'new'), { signal }, body)),
      );
    } catch (error) {
      throw new Overloaded(
        'unavailable',
        `JetStream did not take the request, and may be choosing a leader (${messageOf(error)})`,
      );
    }
    // The sender queued this during an outage and may have more, so the waits for missing spans begin again.
    if (this.#outage?.wasQueued(batch)) this.noteRefusal();
    return batch;
  }

  async start(stop: AbortSignal): Promise<void> {
    const { replica, catalog, requests } = this.#context;
    const timeout = linkedController(stop, AbortSignal.timeout(START_TIMEOUT_MS)).signal;
    for (const queue of this.outbox.queues) {
      await retry(() => queue.ensure(), timeout).catch((error: unknown) => {
        if (!stop.aborted) throw new UserError(`cluster: cannot set up the exporters' queues: ${messageOf(error)}`);
      });
    }
    await copyQuotas(this.#context, timeout, this.#closing.signal);
    if (stop.aborted) return;
    let isBroken = false;
    this.#replicating = replica.run(this.#closing.signal).catch((error: unknown) => {
      isBroken = true;
      if (!this.#closing.signal.aborted) this.options.onFailure(error);
    });
    while (!isBroken && !stop.aborted && !(await replica.catchUp(stop))) await sleep(100, stop);
    if (isBroken || stop.aborted) return;
    const { signal } = this.#stopping;
    const backfill = backfillFindings(catalog, requests, this.options, signal);
    this.#working = Promise.all([
      this.#ownership.run(signal),
      this.#watchSpans(signal),
      this.#retention.run(signal),
      backfill.then(() => this.#rechecker.run(signal)),
    ]);
  }

  isReady(): boolean {
    return this.broker.isConnected;
  }

  isBroken(): boolean {
    return false;
  }

  noteRefusal(): void {
    this.#refusedMs = this.options.clock.nowMs();
  }

  noteReload(): void {
    this.#rechecker.wake();
  }

  health(): Health {
    const { catalog, replica } = this.#context;
    const { live, assignment } = this.#term ?? {};
    const open = assignment?.partitions.map((id) => catalog.countOpen(id)) ?? [];
    return {
      openTraces: open.reduce((sum, each) => sum + each.traces, 0),
      openConversations: open.reduce((sum, each) => sum + each.conversations, 0),
      lagMs: Math.max(this.#lagMs(replica.watermark.ms), live?.lagMs ?? 0),
      memoryBytes: live?.memoryBytes ?? 0,
      storageBytes: this.#retention.streamBytes + catalog.database.sizeBytes(),
      partitions: open.length,
    };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#working;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#replicating;
    // The last acknowledgements must get out, or their items are delivered again.
    if (this.broker.isConnected) await waitAtMost(FLUSH_TIMEOUT_MS, this.broker.connection.flush());
    await this.broker.connection.close();
    this.#crashLog.close();
    this.#context.catalog.database.close();
  }

  /** Each heartbeat asks this. A long gap between two is a pause, in which senders waited as they do after a refusal. */
  #lastUnreachableMs(): number {
    const nowMs = this.options.clock.nowMs();
    if (nowMs - (this.#heartbeatMs ?? nowMs) > PAUSE_MS) this.noteRefusal();
    this.#heartbeatMs = nowMs;
    return this.#refusedMs;
  }

  get #term(): Term | undefined {
    return this.#lastTerm?.signal.aborted ? undefined : this.#lastTerm;
  }

  #lagMs(watermarkMs: number): number {
    return Math.max(0, this.options.clock.nowMs() - Math.max(watermarkMs, this.#openedMs));
  }

  async #watchSpans(stop: AbortSignal): Promise<void> {
    const { streams, replica } = this.#context;
    do {
      const askedMs = this.options.clock.nowMs();
      const stats = await streams.spans.stats().catch(() => undefined);
      if (!stats) {
        // Requests are then waiting too, and their senders may give up before they are refused.
        this.noteRefusal();
        continue;
      }
      this.#spansStats = stats;
      replica.noteEnd(askedMs, stats.last);
    } while (await sleep(HEARTBEAT_MS, stop));
  }
}
