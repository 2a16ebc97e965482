/**
 * Grades traffic as it arrives. Pending requests wait to be routed, which makes conversations dirty.
 * Those wait in the updater for a tick to update and commit them. Both queues are fair between services.
 *
 * - All work runs under one mutex. Routing and updating take short turns at it, which the guard cuts short.
 * - A span that waits may turn out to belong to any conversation, of any service. So every deadline is held against the
 *   oldest pending request, and nothing is taken for quiet or missing while its spans still wait.
 * - A commit holds the records, the notices and the position that they account for. That position stays before every
 *   request that still waits in either queue. After a crash, the requests past it are added again, and each trace skips
 *   those that it already has.
 * - After a failure, memory may be ahead of the store. So the first failure halts everything, and a restart recovers.
 */

import { setImmediate } from 'node:timers/promises';
import { Deadlines } from '../../../processors/publishing/deadlines.js';
import type { LiveContext, PartitionStore, StoredRequest, Transfer } from '../../contracts/partition.js';
import type { Item } from '../../otlp/batch.js';
import { Overloaded } from '../../util/errors.js';
import { PriorityMutex } from '../../util/priority-mutex.js';
import { LiveQuotas } from '../quotas/live-quotas.js';
import { BlindSpotReporter } from './blind-spot-reporter.js';
import { CatchUp, type Need } from './catch-up.js';
import { ConsultQueue } from './consult-queue.js';
import type { ConsultResult, Conversation, PendingCommit, PublishWith } from './conversation.js';
import { ConversationCache } from './conversation-cache.js';
import { type Chunk, PendingRequests } from './pending-requests.js';
import { Router } from './router.js';
import { TimeSlicer, TURN_MS } from './time-slicer.js';
import { CONVERSATIONS_PER_COMMIT, Updater } from './updater.js';

const TICK_MS = 50;
/** Ticks come this often while a service rests, so that what waited for its long step need not wait for a tick too. */
const QUICK_TICK_MS = 5;
/** A conversation stays due until it has been updated, so this bounds how many of the queued ones were woken. */
const MAX_WOKEN = 3000;
/** Each turn costs a commit. So grading that is this far behind gets whole turns, or a stream of checks would keep it there. */
const UNINTERRUPTED_LAG_MS = 500;
const LARGE_SPAN_BYTES = 4 * 2 ** 20;

/** What a job may read while it holds the mutex. It must keep none of it. */
export interface LiveView {
  readonly conversations: Pick<ConversationCache, 'get' | 'ofTrace'>;
  readonly quotas: Pick<LiveQuotas, 'sumsOf'>;
  /** The guard's records up to this position have been taken in, and no later one has. */
  readonly recordsPosition: number;
}

export class LiveGrader {
  readonly #mutex = new PriorityMutex();
  readonly #slicer: TimeSlicer;
  readonly #cache: ConversationCache;
  readonly #blindSpots: BlindSpotReporter;
  readonly #quotas: LiveQuotas;
  readonly #requests: PendingRequests;
  readonly #router: Router;
  readonly #updater: Updater;
  readonly #consultQueue: ConsultQueue;
  readonly #catchUp: CatchUp;
  readonly #ticks = new AbortController();
  #isHalted = false;
  #isRouting = false;
  #committedPosition: number;
  #startedMs = Number.POSITIVE_INFINITY;
  #overdueMs = 0;

  constructor(
    private readonly store: PartitionStore,
    private readonly context: LiveContext,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.#slicer = new TimeSlicer(
      context.clock,
      (spentMs) => this.#mutex.hasUrgent && (spentMs >= TURN_MS || this.lagMs < UNINTERRUPTED_LAG_MS),
    );
    this.#blindSpots = new BlindSpotReporter(context);
    this.#quotas = new LiveQuotas(store, context, (key) => this.#revise(key));
    this.#cache = new ConversationCache(store, context, this.#blindSpots, this.#quotas);
    this.#requests = new PendingRequests(context.clock, (position) => {
      this.#cache.addedPosition = position;
    });
    this.#router = new Router(this.#cache, store.partition);
    this.#updater = new Updater(this.#cache, this.#requests, context, this.#slicer, (...commit) =>
      this.#commit(...commit),
    );
    this.#consultQueue = new ConsultQueue(store, context, (key, result) => this.#addConsulted(key, result));
    this.#catchUp = new CatchUp(this.#cache, this.#requests, this.#updater, context.clock, (chunk) =>
      this.#route(chunk),
    );
    this.#committedPosition = this.#cache.addedPosition;
  }

  get memoryBytes(): number {
    return this.#cache.sizeBytes;
  }

  get lagMs(): number {
    return Math.max(this.#requests.queue.longestWaitMs, this.#updater.queue.longestWaitMs - TICK_MS, this.#overdueMs);
  }

  /** How far behind one service's own work is. To wait for the next tick is not to be behind. */
  backlogMs(service: string): number {
    return Math.max(this.#requests.queue.waitMsOf(service), this.#updater.queue.waitMsOf(service) - TICK_MS);
  }

  /** Resolves once the request's spans are in their conversations. The next tick grades them. */
  async add(request: StoredRequest): Promise<void> {
    if (this.#isHalted) return;
    const large = request.batch.items.find(({ sizeBytes }) => sizeBytes > LARGE_SPAN_BYTES);
    if (large && !request.isGuardRecord) this.#slicer.noteLargeSpan(large.service);
    const routed = this.#requests.add(request);
    void this.#routeWaiting();
    return routed;
  }

  /** Resolves once these traces, which other nodes have handed over, are in their conversations. */
  takeOver(transfers: readonly Transfer[]): Promise<void> {
    return this.#enqueue(async () => {
      await this.#router.takeOver(transfers, this.context.clock.nowMs());
      for (const { trace, items } of transfers) {
        this.#updater.schedule(items[0]?.service ?? '', this.#cache.ofTrace(trace.traceId));
      }
    });
  }

  /** Hands traces over to other partitions, and commits that. `which` is asked while no commit is under way. */
  handOver(which: () => readonly (readonly [traceId: string, to: number])[]): Promise<void> {
    return this.#enqueue((deadlines) => {
      const leaving = which().map(([traceId, to]) => {
        this.#router.handOver(traceId, to);
        return this.#cache.ofTrace(traceId);
      });
      return this.#updater.updateNow(leaving, deadlines);
    });
  }

  /**
   * In a cluster: adds a guard's record, which lies at `position` and which no consumer reads. It counts only by the
   * commit that this waits for. Rejects with `Overloaded` if there may have been none.
   */
  async commitRecord(record: Item, position: number): Promise<void> {
    const { traceId } = record;
    const commit = async (deadlines: Deadlines): Promise<void> => {
      const home = (): Conversation => this.#cache.ofTrace(traceId);
      // The record must not leave with spans of its trace that are being sent on.
      if (home().trace(traceId).movedTo !== null) await this.#updater.updateNow([home()], deadlines);
      home().keep(traceId);
      const request = {
        position,
        receivedMs: deadlines.times.nowMs,
        batch: { signal: 'traces', items: [record] },
        onProcessed() {},
      } as const;
      await this.#router.route(new Map([[traceId, [record]]]), request);
      await this.#updater.updateNow([home()], deadlines);
    };
    await this.#mutex.run(() => this.#haltOnFailure(commit), { isUrgent: true });
    if (this.#isHalted) throw new Overloaded('unavailable', 'grading has stopped');
  }

  /** Starts the ticks. Every wait counts from now at the earliest, since no span could arrive before. */
  start(): void {
    this.#startedMs = this.context.clock.nowMs();
    void this.#tickUntilStopped();
  }

  /** Publishes all that is due, without waiting for ticks. */
  async publishDue(): Promise<void> {
    await this.flush();
    for (let hasMore = true; hasMore && !this.#isHalted; ) {
      await this.#enqueue(async (deadlines) => {
        await this.#updater.updateAll(deadlines);
        const hasQuotaWork = await this.#quotas.work(TURN_MS, { isThrottled: false });
        await this.#wakeDue(deadlines);
        hasMore = hasQuotaWork || this.#cache.dirty.size > 0;
      });
    }
  }

  /** Grades and commits all that has been added. */
  flush(): Promise<void> {
    return this.#enqueue(async (deadlines) => {
      await this.#routeBefore(Number.POSITIVE_INFINITY, deadlines);
      await this.#updater.updateAll(deadlines);
    });
  }

  /**
   * Runs `job` while grading waits. Every conversation that began before `position` has been committed by then, and is
   * not in memory. Later ones may still wait in the queues, so that no service's backlog holds up the job or the others.
   */
  async exclusively<T>(position: number, job: () => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => {
      await this.#haltOnFailure(async (deadlines) => {
        await this.#routeBefore(position, deadlines);
        await this.#updater.updateNow(this.#cache.dirtyBefore(position), deadlines);
      });
      if (this.#isHalted) throw new Error('grading has stopped');
      this.#cache.evictBefore(position);
      return job();
    });
  }

  /**
   * Runs `job` ahead of all other work, once what it needs of the requests so far has been taken in. If that takes more
   * than a turn, the rest is done in turns with the other work. Rejects with `Overloaded` if `job` has not begun by `timeout`.
   */
  inspect<T>(need: Need, timeout: AbortSignal, job: (view: LiveView) => T | Promise<T>): Promise<T> {
    const position = this.#requests.lastPosition;
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(new Overloaded('backlog', 'grading is behind, and has not caught up in time'));
      if (timeout.aborted) return giveUp();
      timeout.addEventListener('abort', giveUp);
      const attempt = async (): Promise<void> => {
        const view = { conversations: this.#cache, quotas: this.#quotas, recordsPosition: this.#requests.lastPosition };
        let isCaughtUp = false;
        await this.#haltOnFailure(async (deadlines) => {
          isCaughtUp = !timeout.aborted && (await this.#catchUp.takeTurn(need, position, deadlines));
        });
        if (timeout.aborted) return;
        if (!isCaughtUp && !this.#isHalted) return void this.#mutex.run(attempt).catch(reject);
        timeout.removeEventListener('abort', giveUp);
        if (this.#isHalted) throw new Overloaded('unavailable', 'grading has stopped');
        resolve(await job(view));
      };
      this.#mutex.run(attempt, { isUrgent: true }).catch(reject);
    });
  }

  /** Amends these conversations, and resolves once they and all earlier updates are committed. Rejects after a halt. */
  async amend(keys: readonly string[], publishWith: PublishWith): Promise<void> {
    await this.#enqueue((deadlines) => {
      this.#quotas.followRules();
      const conversations = keys.map((key) => this.#cache.get(key));
      for (const conversation of conversations) conversation.amend(publishWith);
      return this.#updater.updateNow(conversations, deadlines);
    });
    if (this.#isHalted) throw new Error('grading has stopped');
  }

  async stop(): Promise<void> {
    this.#ticks.abort();
    await this.flush();
    this.halt();
  }

  /** Stops with no last commit. */
  halt(): void {
    this.#ticks.abort();
    this.#isHalted = true;
    this.#requests.abandon();
  }

  #enqueue(job: (deadlines: Deadlines) => Promise<void>): Promise<void> {
    return this.#mutex.run(() => this.#haltOnFailure(job));
  }

  async #haltOnFailure(job: (deadlines: Deadlines) => Promise<void>): Promise<void> {
    try {
      if (!this.#isHalted) await job(this.#deadlines());
    } catch (error) {
      if (this.#isHalted) return;
      this.halt();
      this.onFailure(error);
    }
  }

  #deadlines(): Deadlines {
    const { clock, settings, refusedMs, wallMs } = this.context;
    const nowMs = clock.nowMs();
    return new Deadlines(settings, {
      wallMs: wallMs(),
      nowMs,
      startedMs: Math.min(this.#startedMs, nowMs),
      refusedMs: refusedMs(),
      watermarkMs: Math.min(this.store.partition.watermarkMs(nowMs), this.#requests.watermarkMs),
    });
  }

  /** Routes until no request is pending, or all the services that have one rest. Each tick tries those again. */
  async #routeWaiting(): Promise<void> {
    if (this.#isRouting) return;
    this.#isRouting = true;
    while (!this.#isHalted && this.#requests.queue.hasWorkExcept((service) => this.#slicer.isResting(service))) {
      await this.#enqueue((deadlines) => this.#takeRoutingTurn(deadlines));
    }
    this.#isRouting = false;
  }

  async #takeRoutingTurn(deadlines: Deadlines): Promise<void> {
    const { queue } = this.#requests;
    for (let spentMs = 0; spentMs < TURN_MS && queue.size > 0; ) {
      const next = queue.next((service) => this.#slicer.isResting(service) || this.#updater.isFullFor(service));
      // To commit in the middle of a request is safe: each trace takes its share whole, and records that it has.
      if (!next) return this.#updater.takeTurn(deadlines);
      const tookMs = await this.#route(next.item);
      queue.finish(tookMs);
      spentMs += tookMs;
      if (this.#slicer.isInterrupted(spentMs)) return;
    }
  }

  /** Routes the requests before `position` out of turn, and none after them. */
  async #routeBefore(position: number, deadlines: Deadlines): Promise<void> {
    for (const chunk of this.#requests.before(position)) {
      if (this.#updater.isFullFor(chunk.service)) await this.#updater.updateAll(deadlines);
      await this.#route(chunk);
    }
  }

  /** Gives the time that it took. */
  #route(chunk: Chunk): Promise<number> {
    const { service, owner } = chunk;
    return this.#slicer.step(service, async () => {
      const isTaken = await this.#requests.take(chunk, (part) => this.#routePart(part));
      if (isTaken) this.#updater.queue.add(service, owner.onChunkProcessed);
    });
  }

  /** Spans that a later chunk brings along still queue under their own service, since the guard looks for them there. */
  async #routePart({ service, shares, owner }: Chunk): Promise<void> {
    await this.#router.route(shares, owner.request);
    for (const traceId of shares.keys()) this.#updater.schedule(service, this.#cache.ofTrace(traceId));
  }

  async #tickUntilStopped(): Promise<void> {
    const { clock } = this.context;
    let delayMs = 0;
    while (await clock.sleep(delayMs, this.#ticks.signal)) {
      const nextTickMs = clock.monotonicMs() + TICK_MS;
      let isMoreDue = false;
      await this.#enqueue(async (deadlines) => {
        // A service that has rested is updated before more of it is routed, while the large value it read is still parsed.
        this.#slicer.endRestsThatAreOver();
        const hasQuotaWork = await this.#quotas.work(TURN_MS, { isThrottled: true });
        isMoreDue = (await this.#wakeDue(deadlines)) || hasQuotaWork;
        await this.#updater.takeTurn(deadlines);
        this.#consultQueue.startSome();
        this.#blindSpots.reportIdle(deadlines);
      });
      void this.#routeWaiting();
      while (this.#updater.isUnfinished && clock.monotonicMs() < nextTickMs && !this.#isHalted) {
        await this.#enqueue((deadlines) => this.#updater.takeTurn(deadlines));
      }
      if (isMoreDue || this.#updater.isUnfinished) delayMs = 0;
      else delayMs = this.#slicer.isAnyResting ? QUICK_TICK_MS : TICK_MS;
    }
  }

  /** Takes one turn at most. Gives true if more may be due than were woken. */
  async #wakeDue({ times: { nowMs, watermarkMs } }: Deadlines): Promise<boolean> {
    // Closing must keep up with opening, however many conversations a tick opens.
    const limit = Math.min(CONVERSATIONS_PER_COMMIT + this.#cache.dirty.size, MAX_WOKEN);
    const due = this.store.due(watermarkMs, limit);
    this.#overdueMs = Math.max(0, nowMs - Math.max(due[0]?.[1] ?? nowMs, this.#startedMs));
    const endMs = this.context.clock.monotonicMs() + TURN_MS;
    for (const [key] of due) {
      const conversation = this.#cache.get(key);
      conversation.wake();
      this.#updater.schedule(conversation.service, conversation);
      await this.#slicer.yieldIfDue();
      if (this.context.clock.monotonicMs() >= endMs || this.#slicer.isInterrupted(0)) return true;
    }
    return due.length === limit;
  }

  async #commit({ changes, events }: PendingCommit, updated: readonly Conversation[]): Promise<void> {
    const position = this.#cache.committablePosition;
    const quotas = this.#quotas.takeChanges();
    const isEmpty = updated.length === 0 && !quotas && position === this.#committedPosition;
    if (isEmpty || this.#isHalted) return;
    await this.store.commit({ ...changes, position, quotas });
    this.#committedPosition = position;
    this.context.counters.published(events);
    for (const conversation of updated) this.#cache.evictIfDone(conversation);
    // The exporters get to send the alerts before the next turn begins.
    if (changes.alerts.length > 0) await setImmediate();
  }

  #revise(key: string): Conversation {
    const conversation = this.#cache.get(key);
    conversation.revise();
    this.#updater.schedule(conversation.service, conversation);
    return conversation;
  }

  /** The result is committed at once, or the queue would find the conversation unconsulted and ask again. */
  #addConsulted(key: string, result: ConsultResult): Promise<void> {
    return this.#enqueue((deadlines) => {
      const conversation = this.#cache.get(key);
      conversation.addConsulted(result);
      return this.#updater.updateNow([conversation], deadlines);
    });
  }
}
