/**
 * The time before which every span that the cluster accepted is in the index, in the one row of its trace.
 *
 * A span for any conversation may be waiting in any partition, also one whose owner has died. So this node notes now and
 * then where the spans stream ends, and a note counts once the log shows every partition committed that far. A stray holds
 * the watermark where it was until it has arrived, however many hops that takes. Only this node's clock is read.
 */

import type { Stray } from './placement.js';

export class Watermark {
  ms = 0;
  /** What it would be but for the strays. */
  committedMs = 0;
  /** In the order of `last`. Everything that was accepted before `atMs` has a sequence number of `last` at most. */
  readonly #ends: { readonly atMs: number; readonly last: number }[] = [];

  /** `atMs` is from before the stream was asked. */
  noteEnd(atMs: number, last: number): void {
    const at = this.#ends.findLastIndex((end) => end.last <= last);
    const before = this.#ends[at];
    if (before?.last === last) this.#ends[at] = { atMs: Math.max(atMs, before.atMs), last };
    else this.#ends.splice(at + 1, 0, { atMs, last });
  }

  /** Every partition has committed up to `position`, which has left these strays. */
  advance(position: number, strays: readonly Pick<Stray, 'sinceMs'>[]): void {
    while (this.#ends[0] && this.#ends[0].last <= position) {
      this.committedMs = Math.max(this.committedMs, this.#ends.shift()?.atMs ?? 0);
    }
    this.ms = strays.reduce((ms, stray) => Math.min(ms, stray.sinceMs), this.committedMs);
  }
}
