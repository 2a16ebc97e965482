/**
 * Updates the dirty conversations, fairly between services, and commits what changes.
 *
 * A pending commit holds the conversations' own records, not copies. So each method that updates also commits before it
 * returns, and no span may be routed meanwhile.
 */

import type { Deadlines } from '../../../processors/publishing/deadlines.js';
import type { LiveContext } from '../../contracts/partition.js';
import { noChanges } from '../../contracts/records.js';
import type { Conversation, PendingCommit } from './conversation.js';
import type { ConversationCache } from './conversation-cache.js';
import { FairQueue, type Queued } from './fair-queue.js';
import type { PendingRequests } from './pending-requests.js';
import { MAX_CHARGED_MS, type TimeSlicer, TURN_MS } from './time-slicer.js';

/** A commit cannot be interrupted, and this many take about 10 ms. */
export const CONVERSATIONS_PER_COMMIT = 128;
/** Dirty conversations cannot leave memory, so the queue is kept to about this length. */
const MAX_QUEUED = 10_000;
/** Each turn costs a commit, so one goes on for up to this long while no other service waits to be routed. */
const MAX_TURN_MS = 100;
/** After an update, a conversation waits this many times as long as the update took. A long run's cost stays linear. */
const THROTTLE_FACTOR = 4;
/** Its share of the commit counts too, up to this many times its update. More than that is the store's slowness. */
const MAX_COMMIT_FACTOR = 3;

/** A conversation to update, or a function to call once those ahead of it are committed or throttled. */
type Work = Conversation | (() => void);

export class Updater {
  readonly queue: FairQueue<Work>;
  /** The last turn left work that could be done at once. */
  isUnfinished = false;
  /** The service that each dirty conversation last queued under. One that two services share queues under both. */
  readonly #queuedUnder = new Map<Conversation, string>();
  /** In monotonic time. */
  readonly #throttledUntilMs = new WeakMap<Conversation, number>();
  #pending: PendingCommit = { changes: noChanges(), events: [] };
  #updated: Conversation[] = [];
  /** How long the update of each of those took. */
  #tookMs: number[] = [];

  constructor(
    private readonly cache: ConversationCache,
    private readonly requests: PendingRequests,
    private readonly context: Pick<LiveContext, 'clock'>,
    private readonly slicer: TimeSlicer,
    private readonly store: (pending: PendingCommit, updated: readonly Conversation[]) => Promise<void>,
  ) {
    this.queue = new FairQueue(context.clock);
  }

  /** A service may queue as much as is still free. One alone can take half, and however many do, some room is left. */
  isFullFor(service: string): boolean {
    return this.queue.sizeOf(service) >= MAX_QUEUED - this.queue.size;
  }

  /** Call for each conversation that has changed. Those that it has passed a trace to or from are updated with it. */
  schedule(service: string, conversation: Conversation): void {
    if (!this.cache.dirty.has(conversation) || this.#queuedUnder.get(conversation) === service) return;
    this.#queuedUnder.set(conversation, service);
    this.queue.add(service, conversation);
  }

  /** The conversations that are queued under `service`, and still dirty. */
  *queuedUnder(service: string): Generator<Conversation> {
    for (const item of this.queue.itemsOf(service))
      if (typeof item !== 'function' && this.cache.dirty.has(item)) yield item;
  }

  isThrottled(conversation: Conversation): boolean {
    if (!this.cache.dirty.has(conversation)) return false;
    const nowMs = this.context.clock.monotonicMs();
    return conversation.group().some((member) => (this.#throttledUntilMs.get(member) ?? 0) > nowMs);
  }

  async takeTurn(deadlines: Deadlines, isBlocked = (service: string) => this.slicer.isResting(service)): Promise<void> {
    const throttled: Queued<Work>[] = [];
    const callbacks: (() => void)[] = [];
    let spentMs = 0;
    let lastService: string | undefined;
    while (spentMs < MAX_TURN_MS && this.#updated.length < CONVERSATIONS_PER_COMMIT) {
      const next = this.queue.next(isBlocked);
      // One service's alerts do not wait for another's update, which may be a long one.
      if (!next || (next.service !== lastService && this.#pending.changes.alerts.length > 0)) break;
      const { service, item } = next;
      const tookMs = await this.slicer.step(service, async () => {
        if (typeof item === 'function') callbacks.push(item);
        else if (this.isThrottled(item)) throttled.push(next);
        else await this.#update(item, deadlines);
      });
      this.queue.finish(tookMs);
      spentMs += tookMs;
      lastService = service;
      if (this.slicer.isInterrupted(spentMs)) break;
      if (spentMs >= TURN_MS && this.requests.queue.hasWorkExcept((other) => other === service)) break;
    }
    this.isUnfinished = this.queue.hasWorkExcept(isBlocked);
    for (const { service, item } of throttled) this.queue.add(service, item);
    await this.#commit();
    for (const callback of callbacks) callback();
  }

  /** Updates those of these conversations that are dirty, out of turn and even if they are throttled. */
  async updateNow(conversations: Iterable<Conversation>, deadlines: Deadlines): Promise<void> {
    for (const conversation of conversations) {
      await this.#update(conversation, deadlines);
      await this.slicer.yieldIfDue();
      if (this.#updated.length >= CONVERSATIONS_PER_COMMIT) await this.#commit();
    }
    await this.#commit();
  }

  /** Leaves no conversation dirty, and the queue empty. */
  async updateAll(deadlines: Deadlines): Promise<void> {
    await this.updateNow(this.cache.dirty.keys(), deadlines);
    while (this.queue.size > 0) await this.takeTurn(deadlines, () => false);
  }

  async #update(conversation: Conversation, deadlines: Deadlines): Promise<void> {
    const { clock } = this.context;
    if (!this.cache.dirty.has(conversation)) return;
    for (const member of conversation.group()) {
      const beganMs = clock.monotonicMs();
      await this.cache.update(member, deadlines, this.#pending);
      this.#tookMs.push(clock.monotonicMs() - beganMs);
      this.#queuedUnder.delete(member);
      this.#updated.push(member);
    }
  }

  /** A run with thousands of findings takes longer to store than to grade. The commit is shared out by the updates' times. */
  #throttleUpdated(commitBeganMs: number): void {
    const nowMs = this.context.clock.monotonicMs();
    const totalMs = this.#tookMs.reduce((sum, ms) => sum + ms, 0);
    const stretch = 1 + Math.min((nowMs - commitBeganMs) / totalMs || 0, MAX_COMMIT_FACTOR);
    for (const [at, conversation] of this.#updated.entries()) {
      const costMs = Math.min(stretch * (this.#tookMs[at] ?? 0), MAX_CHARGED_MS);
      this.#throttledUntilMs.set(conversation, nowMs + THROTTLE_FACTOR * costMs);
    }
  }

  async #commit(): Promise<void> {
    const beganMs = this.context.clock.monotonicMs();
    await this.store(this.#pending, this.#updated);
    this.#throttleUpdated(beganMs);
    [this.#pending, this.#updated, this.#tookMs] = [{ changes: noChanges(), events: [] }, [], []];
    this.cache.shrink();
    await this.slicer.yieldIfDue();
  }
}
