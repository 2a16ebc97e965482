/** One node of a cluster: it accepts any span, grades its share of the partitions, and can answer for all of them. */

import { randomInt } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { LiveArchive } from '../../contracts/archive.js';
import type { Backend, BackendOptions, Health } from '../../contracts/backend.js';
import type { ClusterConfig } from '../../loading/config/cluster.js';
import type { Config } from '../../loading/config/config.js';
import type { Batch, Encoding, Signal } from '../../otlp/batch.js';
import { decodeRequest } from '../../otlp/decode.js';
import { regroup } from '../../otlp/encode.js';
import { MAX_LIVE_ITEMS } from '../../otlp/errors.js';
import { sleep } from '../../util/async.js';
import { messageOf, Overloaded, UserError } from '../../util/errors.js';
import { retry } from '../../util/retry.js';
import { Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { StoredCrashLog } from '../storage/crash-log.js';
import { Database } from '../storage/database.js';
import { expireBefore } from '../storage/expiry.js';
import { backfillFindings } from '../storage/finding-backfill.js';
import { clusterOf, joinCluster } from '../storage/key-values.js';
import { Rechecker } from '../storage/rechecker.js';
import { StoredArchive } from '../storage/stored-archive.js';
import { Watchers } from '../storage/watchers.js';
import { Broker } from './broker.js';
import { Gossip } from './gossip.js';
import type { ErasureReply, PartitionContext } from './owned-partition.js';
import { Ownership } from './ownership.js';
import { Replica } from './replica.js';
import { SharedOutbox } from './shared-outbox.js';
import { StoredSpans } from './stored-spans.js';
import { ensureStreams, partitionOf, type Streams } from './streams.js';

type NodeConfig = Config & { readonly cluster: ClusterConfig };

const MAINTENANCE_MS = 2000;
/** The stream drops its oldest spans whether or not they have been graded, so grading may not fall behind for ever. */
const MAX_LAG_MS = 120_000;
const PAUSE_MS = 2000;
const CONCURRENT_PUBLISHES = 256;
const ERASURE_TIMEOUT_MS = 120_000;
const START_TIMEOUT_MS = 30_000;

export class ClusterNode implements Backend {
  readonly outbox: SharedOutbox;
  readonly archive: LiveArchive;
  readonly #context: PartitionContext;
  readonly #ownership: Ownership;
  readonly #rechecker: Rechecker;
  readonly #stopping = new AbortController();
  readonly #closing = new AbortController();
  readonly #openedMs: number;
  #working: Promise<unknown> | undefined;
  #replicating: Promise<void> | undefined;
  readonly #crashLog: StoredCrashLog;
  #storageBytes = 0;
  #refusedMs = 0;
  #heartbeatMs: number | undefined;

  private constructor(
    private readonly config: NodeConfig,
    private readonly broker: Broker,
    streams: Streams,
    catalog: Catalog,
    private readonly options: BackendOptions,
  ) {
    const { partitions, leaseMs } = config.cluster;
    this.#openedMs = options.clock.nowMs();
    setMaxListeners(0, this.#stopping.signal, this.#closing.signal);
    const watchers = new Watchers();
    const gossip = new Gossip(broker, partitions, leaseMs);
    const requests = new StoredSpans(streams.spans);
    const replica = new Replica(streams.state, catalog, watchers);
    const node = this;
    const settings = {
      ...options.settings,
      get maxMemoryBytes() {
        return options.settings.maxMemoryBytes / Math.max(1, node.#ownership.owned.size);
      },
    };
    this.#crashLog = new StoredCrashLog(catalog.database, config.storage, this.#openedMs);
    const grading = {
      ...options,
      settings,
      crashLog: this.#crashLog,
      wallMs: () => options.clock.nowMs(),
      refusedMs: () => gossip.refusedMs,
    };
    this.#context = { streams, replica, requests, catalog, gossip, partitions, grading };
    this.#ownership = new Ownership(this.#context, leaseMs, () => this.#lastUnreachableMs());
    // A node sees to its own partitions, and only on a reload: while nodes restart in turn, their rules differ.
    this.#rechecker = new Rechecker(catalog, options, async (keys, publishWith) => {
      for (const { id, live } of this.#ownership.owned.values()) {
        const own = keys.filter((key) => partitionOf(key, partitions) === id);
        if (own.length > 0 || keys.length === 0) await live?.amend(own, publishWith);
      }
    });
    this.outbox = new SharedOutbox(streams, this.#ownership, { leaseMs, retentionMs: config.storage.retentionMs });
    this.archive = Object.assign(
      new StoredArchive(catalog, requests, options.settings, () => options.grader().attributes),
      {
        watch: watchers.add.bind(watchers),
        erase: (id: string) => this.#erase(id),
      },
    );
  }

  static async open(config: NodeConfig, options: BackendOptions): Promise<ClusterNode> {
    const catalog = new Catalog(Database.open(config.storage.path));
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
      return new ClusterNode(config, broker, streams, catalog, options);
    } catch (error) {
      await broker?.connection.close();
      catalog.database.close();
      throw error;
    }
  }

  async accept(signal: Signal, encoding: Encoding, bytes: Buffer): Promise<Batch> {
    const { streams, partitions } = this.#context;
    if (this.#lagMs > MAX_LAG_MS) throw new Overloaded('backlog', 'grading is behind; try again shortly');
    const batch = decodeRequest(signal, encoding, bytes, undefined, MAX_LIVE_ITEMS);
    const shares = [...regroup(batch, (item) => item.traceId)];
    try {
      for (let at = 0; at < shares.length; at += CONCURRENT_PUBLISHES) {
        const publishes = shares.slice(at, at + CONCURRENT_PUBLISHES).map(([traceId, body]) => {
          const partition = traceId ? partitionOf(traceId, partitions) : randomInt(partitions);
          return streams.spans.publish(streams.spans.subject(partition, 'new'), { signal }, body);
        });
        await Promise.all(publishes);
      }
    } catch (error) {
      throw new Overloaded(
        'unavailable',
        `JetStream did not take the request, and may be choosing a leader (${messageOf(error)})`,
      );
    }
    return batch;
  }

  async start(): Promise<void> {
    const { replica, catalog, requests } = this.#context;
    const timeout = AbortSignal.timeout(START_TIMEOUT_MS);
    for (const queue of this.outbox.queues) {
      await retry(() => queue.ensure(), timeout).catch((error: unknown) => {
        throw new UserError(`cluster: cannot set up the exporters' queues: ${messageOf(error)}`);
      });
    }
    let isBroken = false;
    this.#replicating = replica.run(this.#closing.signal).catch((error: unknown) => {
      isBroken = true;
      if (!this.#closing.signal.aborted) this.options.onFailure(error);
    });
    while (!isBroken && !(await replica.catchUp(this.#stopping.signal))) await sleep(100, this.#stopping.signal);
    const { signal } = this.#stopping;
    const backfill = backfillFindings(catalog, requests, this.options, signal);
    this.#working = Promise.all([
      this.#ownership.run(signal),
      this.#maintainUntilStopped(),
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
    const owned = [...this.#ownership.owned.values()];
    const open = owned.map(({ id }) => this.#context.catalog.countOpen(id));
    return {
      openTraces: open.reduce((sum, each) => sum + each.traces, 0),
      openConversations: open.reduce((sum, each) => sum + each.conversations, 0),
      lagMs: Math.max(this.#lagMs, ...owned.map(({ live }) => live?.lagMs ?? 0)),
      memoryBytes: owned.reduce((sum, { live }) => sum + (live?.memoryBytes ?? 0), 0),
      storageBytes: this.#storageBytes + this.#context.catalog.database.sizeBytes(),
      partitions: owned.filter(({ live }) => live).length,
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
    if (this.broker.isConnected) await Promise.race([this.broker.connection.flush(), sleep(2000)]);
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

  get #lagMs(): number {
    return Math.max(0, this.options.clock.nowMs() - Math.max(this.#context.gossip.allFiledMs, this.#openedMs));
  }

  /** JetStream applies retention to the streams. Each node drops from its catalog what they no longer hold. */
  async #maintainUntilStopped(): Promise<void> {
    const { streams, catalog, replica } = this.#context;
    while (await sleep(MAINTENANCE_MS, this.#stopping.signal)) {
      try {
        const isLead = this.#ownership.lead !== undefined;
        const [spans, state] = await Promise.all([streams.spans.stats(), streams.state.stats()]);
        this.#storageBytes = isLead ? spans.bytes + state.bytes : 0;
        await Promise.all(this.outbox.queues.map((queue) => queue.measure(isLead)));
        replica.forgetMentionsBefore(state.first);
        if (!catalog.hasClosedBefore(spans.first)) continue;
        await Promise.all(
          [...this.#ownership.owned.values()].map(({ live }) => live?.exclusively(spans.first, async () => {})),
        );
        const gone = await expireBefore(catalog, spans.first, this.config.storage);
        catalog.database.compact();
        const isFull = spans.bytes > this.config.storage.maxBytes / 2;
        if (isLead) this.options.onExpired(gone, isFull ? 'max_size' : 'retention');
      } catch (error) {
        this.options.log.debug({ err: error }, 'cannot tidy the store just now');
      }
    }
  }

  /** The conversation's owner erases it, since it alone may write for that partition. */
  async #erase(id: string): Promise<boolean> {
    const { catalog, replica } = this.#context;
    const key = catalog.keyToErase(id);
    const partition = key === undefined ? undefined : catalog.partitionOf(key);
    if (key === undefined || partition === undefined) return false;
    const reply: ErasureReply = await this.broker.connection
      .request(this.broker.subject('erase', partition), key, { timeout: ERASURE_TIMEOUT_MS })
      .then(
        (message) => message.json<ErasureReply>(),
        (error: unknown) => ({ error: messageOf(error) }),
      );
    if ('error' in reply) throw new Overloaded('unavailable', `the erasure did not finish; ask again: ${reply.error}`);
    if (reply.sequence !== null) await replica.waitFor(reply.sequence, this.#closing.signal);
    return reply.sequence !== null;
  }
}
