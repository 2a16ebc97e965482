/**
 * Holds the alerts that a destination kept failing on while others waited. A receiver that fails on one alert looks
 * just like one that is down, so the alert is not dropped: it is parked here, and retried beside the main queue.
 *
 * The alerts of one finding leave in the order they came, and findings are served round-robin.
 */

import type { Alert } from '../../../processors/publishing/notices.js';
import type { Backlog, ExporterState, Queue } from '../../contracts/outbox.js';
import type { SideQueue } from './exporter.js';
import { ParkedAlerts } from './parked-alerts.js';

export const MAX_PARKED = 1000;
const GIVE_UP_AFTER_MS = 86_400_000;

export class AlertRetryQueue implements SideQueue<Alert> {
  /** They are grouped by finding, and the finding that is served next comes first. */
  readonly #parked: ParkedAlerts;

  constructor(
    state: ExporterState,
    private readonly onGiveUp: () => void,
  ) {
    this.#parked = new ParkedAlerts(state, ({ finding }) => finding.id);
  }

  async mustPark(alert: Alert): Promise<boolean> {
    await this.#parked.load();
    return this.#parked.groups.has(alert.finding.id);
  }

  async park(alert: Alert): Promise<boolean> {
    await this.#parked.load();
    if (this.#parked.size >= MAX_PARKED) return false;
    await this.#parked.add(alert);
    return true;
  }

  async peek(_limit: unknown, stop: AbortSignal): ReturnType<Queue<Alert>['peek']> {
    await this.#parked.load();
    const { groups } = this.#parked;
    while (!stop.aborted) {
      const [list] = groups.values();
      const first = list?.[0];
      if (!first) {
        await this.#parked.waitForChange(Number.POSITIVE_INFINITY, stop);
        continue;
      }
      const { id } = first.alert.finding;
      const done = (): Promise<void> => this.#parked.remove(id, [first]);
      if (Date.now() - first.sinceMs > GIVE_UP_AFTER_MS) {
        await done();
        this.onGiveUp();
      } else {
        groups.delete(id);
        groups.set(id, list);
        return { items: [first.alert], done };
      }
    }
    return undefined;
  }

  backlog(): Backlog {
    return this.#parked.backlog();
  }
}
