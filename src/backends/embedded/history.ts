/**
 * When the index is lost, the journal is graded again from its start. Most of it is history: it has alerted once, and
 * must not page anyone, count in the metrics or call a judge a second time. So up to the checkpoint it is graded here,
 * in silence and by the journal's own times. The rest is recovered as after any crash.
 */

import type { LiveContext, PartitionStore } from '../../contracts/partition.js';
import type { Changes } from '../../contracts/records.js';
import { LiveGrader } from '../../pipeline/live/live-grader.js';

const silenced = (changes: Changes): Changes => ({
  ...changes,
  traces: changes.traces.map((trace) => ({ ...trace, unconsulted: false })),
  conversations: changes.conversations.map((row) => ({ ...row, unconsulted: false })),
  alerts: [],
  evaluations: [],
});

export class History {
  readonly live: LiveGrader;
  #nowMs = 0;
  #watermarkMs = 0;

  constructor(
    store: PartitionStore,
    context: LiveContext,
    private readonly untilMs: number,
    onFailure: (error: unknown) => void,
  ) {
    const { clock, counters } = context;
    const ignore = (): void => {};
    this.live = new LiveGrader(
      {
        ...store,
        partition: { ...store.partition, watermarkMs: () => this.#watermarkMs },
        commit: (changes) => store.commit(silenced(changes)),
      },
      {
        ...context,
        clock: { nowMs: () => this.#nowMs, monotonicMs: () => clock.monotonicMs(), sleep: async () => false },
        counters: {
          published: ignore,
          duplicate: ignore,
          late: ignore,
          blindSpot: ignore,
          setAside: () => counters.setAside(),
        },
        refusedMs: () => 0,
      },
      onFailure,
    );
    // It starts at time 0, so no wait begins again. Its clock never sleeps, so it has no ticks.
    this.live.start();
  }

  /** Gives false if a request of this time is no longer history. Otherwise the clock moves on to it. */
  advanceTo(receivedMs: number): boolean {
    this.#nowMs = Math.min(receivedMs, this.untilMs);
    return receivedMs < this.untilMs;
  }

  /** Nothing closes until now, since a silence in the journal may be a time when the service was down. */
  async finish(): Promise<void> {
    this.#nowMs = this.untilMs;
    this.#watermarkMs = this.untilMs - 1;
    await this.live.publishDue();
  }
}
