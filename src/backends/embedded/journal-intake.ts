/** Takes a request in: appends it to the journal, and once that is synced hands it to the grader. */

import type { Intake } from '../../contracts/backend.js';
import type { StoredRequest } from '../../contracts/partition.js';
import type { Batch, Encoding, Signal } from '../../otlp/batch.js';
import { decodeRequest } from '../../otlp/decode.js';
import { MAX_LIVE_ITEMS } from '../../otlp/errors.js';
import type { Clock } from '../../util/clock.js';
import { Overloaded } from '../../util/errors.js';
import { Backlog } from './backlog.js';
import type { DiskReserve } from './disk-reserve.js';
import type { IndexWriter } from './index-writer.js';
import type { Journal } from './journal.js';
import { JournaledBody } from './journaled-body.js';
import { refusal } from './refusal.js';

interface Store {
  readonly journal: Journal;
  readonly index: IndexWriter;
  readonly disk: DiskReserve;
  readonly clock: Clock;
  /** How far behind the grader is with one service's work. */
  backlogMs(service: string): number;
  /** Called in the order of the requests' positions. */
  onStored(request: StoredRequest, accepted: number): void;
}

interface AppendOptions extends Partial<Pick<StoredRequest, 'isGuardRecord' | 'onProcessed'>> {
  onStored?(position: number): void;
}

export class JournalIntake implements Intake {
  readonly #backlog: Backlog;

  constructor(private readonly store: Store) {
    this.#backlog = new Backlog(store.backlogMs);
  }

  async accept(signal: Signal, encoding: Encoding, bytes: Buffer): Promise<Batch> {
    this.store.index.checkWritable();
    this.#backlog.checkTotal();
    const source = new JournaledBody(this.store.journal.segments);
    const batch = decodeRequest(signal, encoding, bytes, source.keep, MAX_LIVE_ITEMS);
    if (batch.body.length === 0) return batch;
    const admission = this.#backlog.admit(batch);
    await this.#append(batch, source, { onProcessed: admission.release });
    await admission.pace();
    return batch;
  }

  /** No backlog refuses a guard's record, since the guard takes in all earlier ones before it writes another. */
  async acceptRecord(body: Buffer, onStored: (position: number) => void): Promise<void> {
    const source = new JournaledBody(this.store.journal.segments);
    await this.#append(decodeRequest('traces', 'protobuf', body, source.keep), source, {
      isGuardRecord: true,
      onStored,
    });
  }

  async #append(batch: Batch, source: JournaledBody, options: AppendOptions): Promise<void> {
    const { journal, disk, clock } = this.store;
    const onProcessed = (): void => {
      options.onProcessed?.();
      source.dropFromMemory();
    };
    if (!disk.claim(batch.body.length)) {
      onProcessed();
      throw new Overloaded('disk_full', "the store's disk is full");
    }
    try {
      const { position, receivedMs } = await journal.append(batch.signal, batch.body, clock.nowMs());
      source.position = position;
      options.onStored?.(position);
      // The grader is not given the body, so that only `source` keeps it in memory.
      const { signal, items, accepted } = batch;
      const isGuardRecord = options.isGuardRecord === true;
      this.store.onStored({ position, receivedMs, batch: { signal, items }, onProcessed, isGuardRecord }, accepted);
    } catch (error) {
      onProcessed();
      throw refusal(error);
    }
  }
}
