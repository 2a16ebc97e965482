/**
 * Takes this node's share of the partitions, and gives up what is beyond it.
 *
 * - At most one term runs, on exactly the leases that are held. It ends before a lease is given up or added to it.
 * - A term that fails gives up all of its leases, so that a node in trouble does not hold up the others.
 */

import { randomUUID } from 'node:crypto';
import { Notifier, sleep } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import { type Gossip, HEARTBEAT_MS } from './gossip.js';
import { Lease } from './leases.js';
import { Term, type TermContext } from './term.js';

/** A new node listens first, so as not to take everything and hand most of it back. */
const LISTEN_MS = 3 * HEARTBEAT_MS;

export class Ownership {
  readonly #node = randomUUID();
  readonly #leases = new Map<number, Lease>();
  readonly #changed = new Notifier();
  #running: { readonly end: AbortController; readonly ended: Promise<void> } | undefined;
  #leaving = false;

  constructor(
    private readonly context: TermContext,
    private readonly gossip: Gossip,
    private readonly leaseMs: number,
    private readonly refusedMs: () => number,
  ) {}

  /** The owner of partition 0 is the *leader*, which does the work that only one node may, such as sending alerts. */
  get leaderLease(): Lease | undefined {
    const lease = this.#leases.get(0);
    return lease?.isHeld() ? lease : undefined;
  }

  nextChange(stop: AbortSignal): Promise<void> {
    return this.#changed.wait(stop);
  }

  /** Runs until `stop`, and then hands everything over. */
  async run(stop: AbortSignal): Promise<void> {
    const heartbeats = setInterval(() => this.#sendHeartbeat(), HEARTBEAT_MS);
    this.#sendHeartbeat();
    for (let waitMs = LISTEN_MS; await sleep(waitMs, stop); waitMs = HEARTBEAT_MS) await this.#balance();
    this.#leaving = true;
    await this.#endTerm();
    await this.#release([...this.#leases.keys()]);
    clearInterval(heartbeats);
    this.#sendHeartbeat();
  }

  #sendHeartbeat(): void {
    const owned = [...this.#leases].flatMap(([partition, lease]) => (lease.isHeld() ? [partition] : []));
    this.gossip.send({ node: this.#node, leaving: this.#leaving, owned, refusedMs: this.refusedMs() });
  }

  async #balance(): Promise<void> {
    const { streams } = this.context;
    const share = this.gossip.shareOf(this.#node);
    const excess = [...this.#leases.keys()].sort((a, b) => a - b).slice(share);
    if (excess.length > 0) {
      await this.#endTerm();
      await this.#release(excess);
    }
    for (const partition of this.gossip.unowned()) {
      if (this.#leases.size >= share || !streams.state.broker.isConnected) break;
      const lease =
        !this.#leases.has(partition) && (await Lease.take(streams.leases, `${partition}`, this.#node, this.leaseMs));
      if (!lease) continue;
      await this.#endTerm();
      this.#leases.set(partition, lease);
      this.#changed.notify();
    }
    if (!this.#running && this.#leases.size > 0) this.#beginTerm();
  }

  #beginTerm(): void {
    const leases = new Map([...this.#leases].sort(([a], [b]) => a - b));
    const end = new AbortController();
    const ended = Term.run(leases, this.context, end.signal)
      .catch((error: unknown) => {
        const partitions = [...leases.keys()];
        this.context.grading.log.warn({ partitions }, `gave up its partitions: ${messageOf(error)}`);
        return this.#release(partitions);
      })
      .then(() => {
        this.#running = undefined;
      });
    this.#running = { end, ended };
  }

  async #endTerm(): Promise<void> {
    this.#running?.end.abort();
    await this.#running?.ended;
  }

  async #release(partitions: readonly number[]): Promise<void> {
    const releasing = partitions.map((partition) => this.#leases.get(partition)?.release());
    for (const partition of partitions) this.#leases.delete(partition);
    await Promise.all(releasing);
  }
}
