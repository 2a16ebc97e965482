/**
 * Alerts that have left an exporter's queue and are still to be delivered, in groups. An alert is stored in the
 * exporter's state before it leaves the queue, and deleted once it is delivered, so a crash can only repeat it.
 */

import type { Alert } from '../../../processors/publishing/notices.js';
import { append } from '../../../processors/util/lists.js';
import { type Backlog, type ExporterState, PARKED_PREFIX } from '../../contracts/outbox.js';
import { Notifier } from '../../util/async.js';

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
  readonly changed = new Notifier();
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
    this.changed.notify();
  }

  /** `pause` is awaited between deletions, of which there may be thousands. */
  async remove(group: string, alerts: readonly Parked[], pause?: () => Promise<void>): Promise<void> {
    for (const { key } of alerts) {
      await this.state.delete(key);
      await pause?.();
    }
    this.#forget(group, new Set(alerts.map(({ key }) => key)));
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
    this.changed.notify();
  }
}
