/**
 * Every alert for Slack is parked here, and leaves together with the others of its rule. The main queue is strictly in
 * order, so this is what lets one rule's first alert pass another rule's thousands.
 *
 * While the store cannot be written, nothing can be parked. Alerts then leave the main queue one by one, at the same pace.
 */

import type { Alert } from '../../../../processors/publishing/notices.js';
import { ruleKey } from '../../../../processors/publishing/state.js';
import type { Backlog, ExporterState, Queue } from '../../../contracts/outbox.js';
import { pacer, sleep } from '../../../util/async.js';
import type { SideQueue } from '../exporter.js';
import { ParkedAlerts } from '../parked-alerts.js';
import { BurstSchedule, type Pace } from './burst-schedule.js';

/** Past this many, which takes an outage or a flood, alerts stay in the main queue until a message has gone out. */
export const MAX_WAITING = 10_000;

const ruleOf = ({ verdict }: Alert): string => ruleKey(verdict.ruleset, verdict.rule);

export class BurstQueue implements SideQueue<Alert> {
  readonly #parked: ParkedAlerts;
  readonly #schedule: BurstSchedule;
  readonly #pause = pacer();
  /** The serial number of the latest alert that the schedule knows of, for each rule. */
  readonly #scheduled = new Map<string, number>();
  #isRequestOut = false;
  /** `unparkable` follows a failure to park, and `bypassing` lasts while the main queue sends one alert by itself. */
  #intake: 'parking' | 'unparkable' | 'bypassing' = 'parking';

  constructor(
    state: ExporterState,
    private readonly pace: Pace,
    private readonly stop: AbortSignal,
  ) {
    this.#parked = new ParkedAlerts(state, ruleOf);
    this.#schedule = new BurstSchedule(pace);
  }

  async mustPark(): Promise<boolean> {
    if (this.#intake === 'bypassing') this.#schedule.requestEnded(performance.now());
    // Those that are parked go first, so that no retraction overtakes its alert.
    this.#intake = this.#intake === 'unparkable' && this.#parked.size === 0 ? 'bypassing' : 'parking';
    if (this.#intake === 'parking') return true;
    await sleep(this.pace.gapMs, this.stop);
    return false;
  }

  async park(alert: Alert): Promise<boolean> {
    await this.#parked.load();
    if (this.#parked.size >= MAX_WAITING) {
      // The alert may be erased while it waits for room, so it is read again afterwards.
      await this.#parked.waitForChange(Number.POSITIVE_INFINITY, this.stop);
      return false;
    }
    try {
      // The verdict's other findings are most of an alert's size, and no message shows them.
      await this.#parked.add({ ...alert, verdict: { ...alert.verdict, findings: [] } });
    } catch (error) {
      this.#intake = 'unparkable';
      throw error;
    }
    await this.#pause();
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
        await this.#parked.waitForChange(next.waitMs, stop);
        continue;
      }
      const taken = [...(this.#parked.groups.get(next.rule) ?? [])];
      const items = taken.map(({ alert }) => alert);
      const done = async (): Promise<void> => {
        await this.#parked.remove(next.rule, taken);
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
