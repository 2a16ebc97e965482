/**
 * Alerts that have left an exporter's queue and are still to be delivered, in groups. An alert is stored in the
 * exporter's state before it leaves the queue, and deleted once it is delivered, so a crash can only repeat it.
 */

import type { Alert } from '../../../processors/publishing/notices.js';
import { append } from '../../../processors/util/lists.js';
import { type Backlog, type ExporterState, PARKED_PREFIX } from '../../contracts/outbox.js';
import { linkedController, Notifier, pacer, waitAtMost } from '../../util/async.js';

const DELETE_RETRY_MS = 1000;
const IDLE_MS = 60_000;

export interface Parked {
  readonly key: string;
  readonly bytes: number;
  readonly serial: number;
  readonly sinceMs: number;
  readonly alert: Alert;
}

const parse = (key: string, json: string): Parked => ({ ...JSON.parse(json), key, bytes: Buffer.byteLength(json) });

export class ParkedAlerts {
  /** Each group is in the order in which its alerts came, and none is empty. */
  readonly groups = new Map<string, Parked[]>();
  readonly #changed = new Notifier();
  /** The keys of the alerts that have been delivered, and are still in the state. */
  readonly #undeleted = new Set<string>();
  #size = 0;
  #loading: Promise<void> | undefined;
  #nextSerial = 0;

  constructor(
    private readonly state: ExporterState,
    private readonly groupOf: (alert: Alert) => string,
  ) {
    state.onErase?.((keys) => {
      for (const group of this.groups.keys()) this.#forget(group, keys);
    });
  }

  get size(): number {
    return this.#size;
  }

  /** Call before all else. Only the first call that succeeds reads the state. */
  load(): Promise<void> {
    this.#loading ??= this.state.entries().then(
      (entries) => {
        const saved = [...entries]
          .filter(([key]) => key.startsWith(PARKED_PREFIX))
          .map(([key, json]) => parse(key, json));
        for (const parked of saved.sort((a, b) => a.serial - b.serial)) this.#remember(parked);
      },
      (error) => {
        this.#loading = undefined;
        throw error;
      },
    );
    return this.#loading;
  }

  async add(alert: Alert): Promise<void> {
    const serial = this.#nextSerial++;
    const json = JSON.stringify({ serial, sinceMs: Date.now(), alert });
    await this.state.set(PARKED_PREFIX + serial, json);
    this.#remember(parse(PARKED_PREFIX + serial, json));
    this.#changed.notify();
  }

  async remove(group: string, alerts: readonly Parked[]): Promise<void> {
    for (const { key } of alerts) this.#undeleted.add(key);
    await this.#deleteDelivered();
    this.#forget(group, new Set(alerts.map(({ key }) => key)));
  }

  /** Waits until an alert comes or goes, or for at most `maxMs`. Meanwhile it tries again to delete what was delivered. */
  async waitForChange(maxMs: number, stop: AbortSignal): Promise<void> {
    const waiting = linkedController(stop);
    const changed = this.#changed.wait(waiting.signal);
    await this.#deleteDelivered();
    await waitAtMost(Math.min(maxMs, this.#undeleted.size > 0 ? DELETE_RETRY_MS : IDLE_MS), changed);
    // With no reason, an abort makes an error and its stack trace, which is costly for each alert of a flood.
    waiting.abort('waited');
  }

  /** What cannot be deleted, as on a full disk, is left for the next call. It must not hold up the other alerts. */
  async #deleteDelivered(): Promise<void> {
    const pause = pacer();
    for (const key of this.#undeleted) {
      try {
        await this.state.delete(key);
      } catch {
        return;
      }
      this.#undeleted.delete(key);
      await pause();
    }
  }

  backlog(): Backlog {
    const all = [...this.groups.values()].flat();
    return {
      items: all.length,
      bytes: all.reduce((sum, { bytes }) => sum + bytes, 0),
      oldestMs: all.reduce<number | null>((oldest, { sinceMs }) => Math.min(oldest ?? sinceMs, sinceMs), null),
    };
  }

  #remember(parked: Parked): void {
    append(this.groups, this.groupOf(parked.alert), parked);
    this.#size++;
    this.#nextSerial = Math.max(this.#nextSerial, parked.serial + 1);
  }

  #forget(group: string, keys: ReadonlySet<string>): void {
    const all = this.groups.get(group) ?? [];
    const kept = all.filter(({ key }) => !keys.has(key));
    this.#size -= all.length - kept.length;
    if (kept.length > 0) this.groups.set(group, kept);
    else this.groups.delete(group);
    this.#changed.notify();
  }
}
