/**
 * The loop that moves the items of a queue to a destination. Every exporter uses it.
 *
 * - A batch is marked done only when each of its items is delivered, dropped with a counted reason, or parked.
 * - While the process lives, a request that succeeded is not made again, whatever becomes of the rest of its batch.
 * - A stop starts no batch and no retry, but lets the current batch make the rest of its requests.
 */

import { setImmediate } from 'node:timers/promises';
import type { Queue } from '../../contracts/outbox.js';
import { sleep } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import { backoffMs } from '../../util/retry.js';
import type { DeliveryReporter } from './delivery-reporter.js';
import type { Failed, FeedSender, Periodic, Route, SendResult, SideQueue } from './exporter.js';

const SUSPECT_FAILURES_BEFORE_PARKING = 3;
/** The maximum is low, because a retry is cheap and a long wait after an outage only makes alerts late. */
const BACKOFF = { firstMs: 200, maxMs: 4000 };
const MAX_RETRY_AFTER_MS = 300_000;

/** The wait after `failures` in a row. `Retry-After` can only lengthen it. */
export const retryDelayMs = (failures: number, retryAfterMs = 0): number =>
  Math.max(backoffMs(failures, BACKOFF), Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));

interface PendingRequest<T> {
  readonly route: Route<T>;
  readonly items: readonly T[];
}

async function attempt(send: () => Promise<SendResult>): Promise<SendResult> {
  try {
    return await send();
  } catch (error) {
    return { type: 'refused', reason: 'unencodable', cause: messageOf(error), splittable: true };
  }
}

export class Delivery<T> {
  #failures = 0;
  #suspectFailures = 0;

  constructor(
    private readonly queue: Queue<T>,
    private readonly sender: FeedSender<T>,
    private readonly reporter: DeliveryReporter,
    private readonly stop: AbortSignal,
    private readonly sideQueue?: SideQueue<T>,
  ) {}

  /** Resolves after the stop, and never rejects. */
  async run(): Promise<void> {
    while (!this.stop.aborted) {
      try {
        const batch = await this.queue.peek(this.sender.limit, this.stop);
        if (!batch) return;
        if (await this.#deliver(batch.items)) await this.#markDone(() => batch.done());
      } catch (error) {
        await this.#onStoreError(error);
      }
    }
  }

  /** Returns false if the items must be read again for a retry, since by then the queue may have lost some. */
  async #deliver(items: readonly T[]): Promise<boolean> {
    const requests: PendingRequest<T>[] = this.sender.routes
      .map((route) => ({ route, items: items.filter((item) => route.accepts(item)) }))
      .filter((request) => request.items.length > 0);
    const head = requests[0]?.items[0];
    // Yield, since a long run of items that no route accepts involves no I/O and would starve the receivers.
    if (head === undefined) return setImmediate(true);
    if (await this.sideQueue?.mustPark(head)) {
      const isParked = (await this.sideQueue?.park(head)) === true;
      if (isParked) this.#failures = 0;
      else await sleep(retryDelayMs(++this.#failures), this.stop);
      return isParked;
    }
    let anyFinished = false;
    for (let request = requests[0]; request; request = requests[0]) {
      const { route, items } = request;
      const result = await attempt(() => route.send(items));
      if (result.type === 'failed') {
        const parked = await this.#onFailure(result, head);
        if (parked || !anyFinished || this.stop.aborted) return parked;
      } else if (result.type === 'refused' && result.splittable && items.length > 1) {
        const half = Math.ceil(items.length / 2);
        requests.splice(0, 1, { route, items: items.slice(0, half) }, { route, items: items.slice(half) });
      } else {
        this.reporter.finished(result, items.length);
        this.#failures = 0;
        this.#suspectFailures = 0;
        requests.shift();
        anyFinished = true;
      }
    }
    return true;
  }

  /** Waits out the backoff, and returns whether `head` was parked. */
  async #onFailure(failure: Failed, head: T): Promise<boolean> {
    this.reporter.failed(failure);
    this.#suspectFailures = failure.suspect ? this.#suspectFailures + 1 : 0;
    const isBlocking = this.#suspectFailures >= SUSPECT_FAILURES_BEFORE_PARKING && this.queue.backlog().items > 1;
    const parked = isBlocking && (await this.sideQueue?.park(head)) === true;
    await sleep(retryDelayMs(++this.#failures, failure.retryAfterMs), this.stop);
    return parked;
  }

  /** Only the mark is retried, so that a full disk does not cause a second delivery. */
  async #markDone(done: () => Promise<void>): Promise<void> {
    do {
      try {
        return await done();
      } catch (error) {
        await this.#onStoreError(error);
      }
    } while (!this.stop.aborted);
  }

  async #onStoreError(error: unknown): Promise<void> {
    this.reporter.storeFailed(error);
    await sleep(retryDelayMs(++this.#failures), this.stop);
  }
}

export async function runPeriodic(periodic: Periodic, reporter: DeliveryReporter, stop: AbortSignal): Promise<void> {
  const send = async (): Promise<number> => {
    const result = await attempt(() => periodic.send());
    if (result.type === 'delivered') reporter.finished(result, 0);
    else reporter.failed(result);
    return result.type === 'failed' ? (result.retryAfterMs ?? 0) : 0;
  };
  let retryAfterMs = periodic.alsoAt === 'start' ? await send() : 0;
  while (true) {
    await sleep(Math.max(periodic.everyMs, retryDelayMs(0, retryAfterMs)), stop);
    if (stop.aborted) break;
    retryAfterMs = await send();
  }
  if (periodic.alsoAt === 'stop') await send();
}
