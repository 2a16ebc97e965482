import type { Batch } from '../../otlp/batch.js';
import type { Clock } from '../../util/clock.js';

/**
 * Recognises the requests that senders queued while the service was down. They do not come in order: a Collector has
 * one queue for spans and another for log records, and when it restarts it moves its oldest batches to the back. So
 * until the last has come, a missing span may only be late, however long ago its neighbours arrived.
 *
 * Only a time within the outage counts. Recorded traces, and senders whose clocks are wrong, are old for other reasons.
 */
export class Outage {
  /** The outage ends with the first request, since senders may take a while to find that the service is back. */
  #endMs: number | undefined;
  #lastQueuedMs = 0;
  #isDrained: boolean;

  /** `startMs` is when the service was last known to run, or 0 if it never has. */
  constructor(
    private readonly startMs: number,
    private readonly idleMs: number,
    private readonly clock: Clock,
  ) {
    this.#isDrained = startMs === 0;
  }

  /** Goes by the request's first item, to decode no more. After `idleMs` with no queued request, it stops looking. */
  wasQueued({ items: [first] }: Pick<Batch, 'items'>): boolean {
    if (this.#isDrained || !first) return false;
    const nowMs = this.clock.monotonicMs();
    if (this.#endMs === undefined) {
      this.#endMs = this.clock.nowMs();
      this.#lastQueuedMs = nowMs;
    }
    const { telemetry } = first;
    const madeMs = telemetry.type === 'span' ? telemetry.endMs : telemetry.timeMs;
    const isQueued = madeMs >= this.startMs && madeMs < this.#endMs;
    if (isQueued) this.#lastQueuedMs = nowMs;
    this.#isDrained = nowMs - this.#lastQueuedMs > this.idleMs;
    return isQueued;
  }
}
