/**
 * Does out of turn the waiting work that the guard must see the result of.
 *
 * A span that waits may belong to any conversation, and there is no telling without routing it. So the guard waits for
 * all of its own records, of the traces that it knows, and of the caller's service. It waits for another service only
 * while that one is keeping up, so that a neighbour's backlog never stands before a check.
 */

import type { Deadlines } from '../../../processors/publishing/deadlines.js';
import type { Clock } from '../../util/clock.js';
import type { Conversation } from './conversation.js';
import type { ConversationCache } from './conversation-cache.js';
import { type Chunk, GUARD_LANE, type PendingRequests } from './pending-requests.js';
import { TURN_MS } from './time-slicer.js';
import type { Updater } from './updater.js';

/** A service whose spans have waited longer than this to be routed is behind. */
const ROUTING_BEHIND_MS = 100;
/** Updates also wait for a tick. */
const UPDATING_BEHIND_MS = 200;

export interface Need {
  /** The key of the conversation that is asked about. */
  readonly key: string;
  /** A trace that belongs in it, though its spans may not have said so yet. */
  readonly traceId?: string | undefined;
  readonly service?: string | undefined;
  /** How much must have been taken in: the guard's own records, also the spans, or also what they add to the quotas. */
  readonly depth: 'records' | 'spans' | 'sums';
}

export class CatchUp {
  constructor(
    private readonly cache: ConversationCache,
    private readonly requests: PendingRequests,
    private readonly updater: Updater,
    private readonly clock: Clock,
    private readonly route: (chunk: Chunk) => Promise<unknown>,
  ) {}

  /**
   * Works on the requests up to `position`, and on every record that is stored by now. Gives false if some are left after
   * a turn. Call it under the live grader's mutex.
   */
  async takeTurn(need: Need, position: number, deadlines: Deadlines): Promise<boolean> {
    for (const chunk of [...this.requests.ofService(GUARD_LANE, Number.POSITIVE_INFINITY)]) await this.route(chunk);
    if (need.depth === 'records') return true;

    const endMs = this.clock.monotonicMs() + TURN_MS;
    let isCaughtUp = true;
    const hasTime = (): boolean => {
      isCaughtUp &&= this.clock.monotonicMs() < endMs;
      return isCaughtUp;
    };
    const services = new Set([need.service ?? '', this.cache.get(need.key).service]);
    for (const chunk of this.#chunks(need, services, position)) {
      if (!hasTime()) return false;
      await this.route(chunk);
    }
    if (need.depth === 'spans') return true;

    await this.updater.updateNow(this.#conversations(need, services, position, hasTime), deadlines);
    return isCaughtUp;
  }

  *#chunks({ key, traceId }: Need, services: ReadonlySet<string>, position: number): Generator<Chunk> {
    const { requests } = this;
    if (requests.queue.size === 0) return;
    for (const service of requests.queue.services) {
      for (const chunk of requests.ofService(service, position)) {
        if (!services.has(service) && requests.queue.waitMsOf(service) > ROUTING_BEHIND_MS) break;
        yield chunk;
      }
    }
    if (traceId !== undefined) yield* requests.ofTrace(traceId, position);
    for (const trace of this.cache.get(key).traces) yield* requests.ofTrace(trace.traceId, position);
  }

  *#conversations(
    { key }: Need,
    services: ReadonlySet<string>,
    position: number,
    hasTime: () => boolean,
  ): Generator<Conversation> {
    const { cache, requests, updater } = this;
    yield* updater.queuedUnder(GUARD_LANE);
    yield cache.get(key);
    for (const service of updater.queue.services) {
      const isOwn = services.has(service);
      const isBehind = (): boolean =>
        requests.queue.waitMsOf(service) > ROUTING_BEHIND_MS || updater.queue.waitMsOf(service) > UPDATING_BEHIND_MS;
      for (const conversation of updater.queuedUnder(service)) {
        if (!isOwn && isBehind()) break;
        if (!cache.mayDependOn(conversation, position) || (!isOwn && updater.isThrottled(conversation))) continue;
        if (!hasTime()) return;
        yield conversation;
      }
    }
  }
}
