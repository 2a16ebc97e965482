/**
 * JetStream applies the limits to the streams. Each node then drops from its index what they no longer hold, and the leader
 * counts what went: closed runs, the first spans of open traces, and what an exporter had yet to send.
 *
 * JetStream does not report what it drops, so some counts are worked out from sequence numbers and are not exact. They count
 * messages, of which a request makes one for each partition. What an exporter loses while no node runs is not counted.
 */

import type { BackendOptions } from '../../contracts/backend.js';
import { sleep } from '../../util/async.js';
import { expireBefore, type StorageLimits } from '../storage/expiry.js';
import type { SharedOutbox } from './shared-outbox.js';
import type { TermContext } from './term.js';

const EVERY_MS = 2000;

interface Node {
  readonly queues: SharedOutbox['queues'];
  isLeader(): boolean;
  /** Resolves once no conversation that began before `position` is in memory. */
  evictBefore(position: number): Promise<unknown>;
}

export class Retention {
  /** Only the leader gives the size of the streams, so that the nodes' metrics add up. */
  streamBytes = 0;
  #start: number | undefined;

  constructor(
    private readonly context: Pick<TermContext, 'streams' | 'catalog' | 'replica'>,
    private readonly limits: StorageLimits,
    private readonly options: Pick<BackendOptions, 'log' | 'onExpired' | 'onCut'>,
    private readonly node: Node,
  ) {}

  async run(stop: AbortSignal): Promise<void> {
    do {
      await this.#follow().catch((error: unknown) =>
        this.options.log.debug({ err: error }, 'cannot tidy the store just now'),
      );
    } while (await sleep(EVERY_MS, stop));
  }

  async #follow(): Promise<void> {
    const { streams, catalog, replica } = this.context;
    const isLeader = this.node.isLeader();
    const [spans, state] = await Promise.all([
      streams.spans.followLimits(isLeader),
      streams.state.followLimits(isLeader),
    ]);
    const reason = spans.isFull ? 'max_size' : 'retention';
    this.streamBytes = isLeader ? spans.bytes + state.bytes : 0;
    const cut = catalog.countOpenBetween(this.#start ?? spans.first, spans.first);
    if (isLeader && cut > 0) this.options.onCut(cut, reason);
    this.#start = spans.first;

    const byName = new Map([
      [streams.spans.name, spans],
      [streams.state.name, state],
    ]);
    await Promise.all(this.node.queues.map((queue) => queue.measure(isLeader, byName)));
    replica.forgetMentionsBefore(state.first);
    if (!catalog.hasClosedBefore(spans.first)) return;
    await this.node.evictBefore(spans.first);
    const gone = await expireBefore(catalog, spans.first, this.limits);
    replica.placement.recheck(replica.watermark.committedMs);
    catalog.database.compact();
    if (isLeader) this.options.onExpired(gone, reason);
  }
}
