/**
 * Spaces out the uploads of large requests.
 *
 * To receive, store and forward one blocks the thread several times. If a few arrive together, so do those stretches,
 * and the small requests and alerts of other services wait for all of them. So an upload that turns out to be large is
 * left unread until its turn. The rest of it stays with the sender meanwhile, and takes no memory here.
 *
 * A turn is only a time to begin, so a slow sender holds up no other.
 */

import type { Clock } from '../../util/clock.js';
import { Mutex } from '../../util/mutex.js';

const LARGE_BYTES = 4 * 2 ** 20;
/** This is about as much as can be graded. */
const BYTES_PER_MS = (32 * 2 ** 20) / 1000;
/** This is well within the senders' timeouts. */
const MAX_WAIT_MS = 2000;
/** An upload that had to wait is taken to have arrived this long after its wait began. */
const ARRIVED_AFTER_MS = MAX_WAIT_MS + 1000;

export class UploadPacer {
  readonly #turns = new Mutex();
  /** When the next turn may begin, in monotonic time. */
  #nextTurnMs = 0;
  /** When each of the latest waits began, oldest first. */
  readonly #waitedSinceMs: number[] = [];

  constructor(private readonly clock: Clock) {}

  /** Spans that are kept waiting here must not be taken for missing, so no deadline past this time counts as over. */
  watermarkMs(nowMs: number): number {
    while ((this.#waitedSinceMs[0] ?? nowMs) <= nowMs - ARRIVED_AFTER_MS) this.#waitedSinceMs.shift();
    return this.#waitedSinceMs[0] ?? nowMs;
  }

  /** Call as an upload grows from `beforeBytes` to `sizeBytes`. If this gives a promise, the rest must wait for it. */
  pace(beforeBytes: number, sizeBytes: number): Promise<void> | undefined {
    if (sizeBytes <= LARGE_BYTES) return undefined;
    if (beforeBytes <= LARGE_BYTES) return this.#waitForTurn(sizeBytes);
    this.#charge(sizeBytes - beforeBytes);
    return undefined;
  }

  #waitForTurn(sizeBytes: number): Promise<void> {
    const { clock } = this;
    const askedMs = clock.monotonicMs();
    if (this.#nextTurnMs > askedMs) this.#waitedSinceMs.push(clock.nowMs());
    const leftMs = (): number => Math.min(this.#nextTurnMs, askedMs + MAX_WAIT_MS) - clock.monotonicMs();
    return this.#turns.run(async () => {
      // The uploads before it put its turn off as they grow.
      while (leftMs() > 0) await clock.sleep(leftMs());
      this.#charge(sizeBytes);
    });
  }

  #charge(bytes: number): void {
    const nowMs = this.clock.monotonicMs();
    this.#nextTurnMs = Math.min(Math.max(this.#nextTurnMs, nowMs) + bytes / BYTES_PER_MS, nowMs + MAX_WAIT_MS);
  }
}
