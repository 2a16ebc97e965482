/** Decides which rule's alerts go out next, and when, to a destination that people read and that limits its rate. */

import { SEVERITIES } from '../../../../processors/model/verdict.js';
import type { Alert } from '../../../../processors/publishing/notices.js';

export interface Pace {
  /** The least time from the end of one request to the start of the next. */
  readonly gapMs: number;
  /** A burst is over once its rule has been quiet for this long. */
  readonly quietMs: number;
  /** A burst that goes on gets a message this often. After as long with no message, a rule's next alert is a first again. */
  readonly foldMs: number;
}

/** A burst of this many alerts is sent without waiting for its end. */
export const MAX_FOLDED = 1000;

/** What is known of the alerts of one rule that are waiting. */
interface Burst {
  readonly firstMs: number;
  lastMs: number;
  alerts: number;
  /** The place of their severity in `SEVERITIES`, or -1 if none of them fires. */
  urgency: number;
  /** When they were last taken, if they have not been delivered since. */
  takenMs: number | undefined;
}

/** The times are passed in, from a monotonic clock. */
export class BurstSchedule {
  readonly #bursts = new Map<string, Burst>();
  /** When each rule was last reported as firing. */
  readonly #firedMs = new Map<string, number>();
  #nextRequestMs = Number.NEGATIVE_INFINITY;

  constructor(private readonly pace: Pace) {}

  add(rule: string, { status, verdict }: Alert, nowMs: number): void {
    const burst = this.#bursts.get(rule) ?? { firstMs: nowMs, lastMs: 0, alerts: 0, urgency: -1, takenMs: undefined };
    this.#bursts.set(rule, burst);
    burst.lastMs = nowMs;
    burst.alerts++;
    if (status === 'firing') burst.urgency = Math.max(burst.urgency, SEVERITIES.indexOf(verdict.severity));
  }

  /** Gives the rule to send now, or else how long to wait. A rule is offered again until it is `done`. */
  take(nowMs: number): { readonly rule: string } | { readonly waitMs: number } {
    const waiting = [...this.#bursts].map(([rule, burst]) => {
      const silentMs = burst.firstMs - (this.#firedMs.get(rule) ?? Number.NEGATIVE_INFINITY);
      const isFirst = burst.urgency >= 0 && silentMs >= this.pace.foldMs;
      const endMs = Math.min(burst.lastMs + this.pace.quietMs, burst.firstMs + this.pace.foldMs);
      const dueMs = Math.max(this.#nextRequestMs, isFirst || burst.alerts >= MAX_FOLDED ? nowMs : endMs);
      return { rule, burst, dueMs, rank: isFirst ? burst.urgency : -1 };
    });
    // A message that failed goes to the back, in case it is what the destination fails on. First alerts go to the front.
    const triedMs = ({ takenMs }: Burst): number => takenMs ?? Number.MIN_SAFE_INTEGER;
    const [next] = waiting
      .filter(({ dueMs }) => dueMs <= nowMs)
      .sort((a, b) => triedMs(a.burst) - triedMs(b.burst) || b.rank - a.rank || a.burst.firstMs - b.burst.firstMs);
    if (!next) return { waitMs: Math.min(...waiting.map(({ dueMs }) => dueMs - nowMs)) };
    next.burst.takenMs = nowMs;
    return { rule: next.rule };
  }

  requestEnded(nowMs: number): void {
    this.#nextRequestMs = nowMs + this.pace.gapMs;
  }

  /** Forgets all that was added for the rule. `sent` is what its message held. */
  done(rule: string, sent: readonly Alert[], nowMs: number): void {
    this.#bursts.delete(rule);
    if (sent.some(({ status }) => status === 'firing')) this.#firedMs.set(rule, nowMs);
  }
}
