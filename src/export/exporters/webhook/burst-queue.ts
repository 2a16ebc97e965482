/**
 * Every alert for Slack is parked here, and leaves together with the others of its rule. The main queue is strictly in
 * order, so this is what lets one rule's first alert pass another rule's thousands.
 */

import type { Alert } from '../../../../processors/publishing/notices.js';
import { ruleKey } from '../../../../processors/publishing/state.js';
import type { Backlog, ExporterState, Queue } from '../../../contracts/outbox.js';
import { linkedController, pacer, waitAtMost } from '../../../util/async.js';
import type { SideQueue } from '../exporter.js';
import { ParkedAlerts } from '../parked-alerts.js';
import { BurstSchedule, type Pace } from './burst-schedule.js';

/** Past this many, which takes an outage or a flood, alerts stay in the main queue until a message has gone out. */
export const MAX_WAITING = 10_000;
const IDLE_MS = 60_000;

const ruleOf = ({ verdict }: Alert): string => ruleKey(verdict.ruleset, verdict.rule);

export class BurstQueue implements SideQueue<Alert> {
  readonly #parked: ParkedAlerts;
  readonly #schedule: BurstSchedule;
  readonly #pause = pacer();
  /** The serial number of the latest alert that the schedule knows of, for each rule. */
  readonly #scheduled = new Map<string, number>();
  #isRequestOut = false;

  constructor(
    state: ExporterState,
    pace: Pace,
    private readonly stop: AbortSignal,
  ) {
    this.#parked = new ParkedAlerts(state, ruleOf);
    this.#schedule = new BurstSchedule(pace);
  }

  async mustPark(): Promise<boolean> {
    return true;
  }

  async park(alert: Alert): Promise<boolean> {
    await this.#parked.load();
    await this.#pause();
    while (this.#parked.size >= MAX_WAITING && !this.stop.aborted) await this.#parked.changed.wait(this.stop);
    if (this.stop.aborted) return false;
    // The verdict's other findings are most of an alert's size, and no message shows them.
    await this.#parked.add({ ...alert, verdict: { ...alert.verdict, findings: [] } });
    return true;
  }

  /** Gives all the waiting alerts of one rule, once it is their turn. */
  async peek(_limit: unknown, stop: AbortSignal): ReturnType<Queue<Alert>['peek']> {
    await this.#parked.load();
    if (this.#isRequestOut) this.#schedule.requestEnded(performance.now());
    this.#isRequestOut = false;
    while (!stop.aborted) {
      this.#scheduleArrivals();
      const next = this.#schedule.take(performance.now());
      if ('waitMs' in next) {
        const waiting = linkedController(stop);
        await waitAtMost(Math.min(next.waitMs, IDLE_MS), this.#parked.changed.wait(waiting.signal));
        waiting.abort();
        continue;
      }
      const taken = [...(this.#parked.groups.get(next.rule) ?? [])];
      const items = taken.map(({ alert }) => alert);
      const done = async (): Promise<void> => {
        await this.#parked.remove(next.rule, taken, pacer());
        this.#schedule.done(next.rule, items, performance.now());
      };
      this.#isRequestOut = items.length > 0;
      if (this.#isRequestOut) return { items, done };
      // An erasure took them all.
      await done();
    }
    return undefined;
  }

  backlog(): Backlog {
    return this.#parked.backlog();
  }

  #scheduleArrivals(): void {
    for (const [rule, group] of this.#parked.groups) {
      const known = this.#scheduled.get(rule) ?? -1;
      for (const { alert, serial } of group.slice(group.findLastIndex(({ serial }) => serial <= known) + 1)) {
        this.#schedule.add(rule, alert, performance.now());
        this.#scheduled.set(rule, serial);
      }
    }
  }
}
