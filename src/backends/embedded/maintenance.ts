/** The embedded store's regular chores: expiry, trimming the exporters' queues and the review log, and the checkpoint. */

import type { BackendOptions } from '../../contracts/backend.js';
import { sleep, waitAtMost } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import type { Catalog } from '../storage/catalog.js';
import type { StorageLimits } from '../storage/expiry.js';
import type { DamageLog } from './damage-log.js';
import type { DiskReserve } from './disk-reserve.js';
import type { Journal } from './journal.js';
import { Retention, segmentAgeMs } from './retention.js';
import type { Reviews } from './reviews.js';
import type { StoredOutbox } from './stored-outbox.js';
import type { WriteBehind } from './write-behind.js';

const INTERVAL_MS = 250;
const ROUNDS_PER_CHECKPOINT = 4;
/** A write may be stuck on a full disk. Whoever waits for it then goes on with what the catalog has. */
export const MAX_FLUSH_WAIT_MS = 500;
/** The share of `max_size` that one feed's undelivered notices may take. */
const NOTICE_SHARE = 1 / 8;
/** A record that holds no span, and that nothing points to. */
const PROBE = Buffer.alloc(4096);

interface Store {
  readonly limits: StorageLimits;
  readonly journal: Journal;
  readonly catalog: Catalog;
  readonly outbox: StoredOutbox;
  readonly reviews: Reviews;
  readonly writeBehind: WriteBehind;
  readonly disk: DiskReserve;
  readonly damageLog: DamageLog;
  /** Runs `job` while grading waits, with nothing in memory that began before `position`. */
  exclusively<T>(position: number, job: () => Promise<T>): Promise<T>;
  saveCheckpoint(): void;
}

export class Maintenance {
  readonly #retention: Retention;

  constructor(
    private readonly store: Store,
    private readonly options: BackendOptions,
  ) {
    this.#retention = new Retention(store.journal, store.catalog, store.reviews.file, store.limits, options.onCut);
  }

  get sizeBytes(): number {
    return this.#retention.sizeBytes;
  }

  async run(stop: AbortSignal): Promise<void> {
    let lastProblem = '';
    for (let round = 1; await sleep(INTERVAL_MS, stop); round++) {
      try {
        await this.#tidy(this.options.clock.nowMs());
        if (round % ROUNDS_PER_CHECKPOINT === 0) this.store.saveCheckpoint();
        lastProblem = '';
      } catch (error) {
        if (messageOf(error) !== lastProblem) this.options.log.error({ err: error }, 'cannot tidy the store');
        lastProblem = messageOf(error);
      }
    }
  }

  /** For a commit that is stuck, which `run` would wait for. Deleting a segment needs no room, and a checkpoint little. */
  async makeRoom(): Promise<void> {
    const cutoff = this.#retention.cutoff(this.options.clock.nowMs());
    if (cutoff) await this.#retention.dropSegments(cutoff.position, cutoff.reason);
    this.store.catalog.database.checkpoint();
  }

  async #tidy(nowMs: number): Promise<void> {
    const { limits, journal, catalog, outbox, reviews, writeBehind, disk, damageLog } = this.store;
    const retention = this.#retention;
    disk.measure();
    // Compacting the index may free enough room without dropping any trajectory.
    if (retention.sizeBytes > limits.maxBytes) catalog.database.compact();
    // A segment cannot be dropped while a run in it is held.
    await waitAtMost(MAX_FLUSH_WAIT_MS, retention.isDue(nowMs) ? writeBehind.flush() : writeBehind.flushOverdue());
    const cutoff = retention.cutoff(nowMs);
    if (cutoff) {
      const gone = await this.store.exclusively(cutoff.position, () => retention.drop(cutoff.position, cutoff.reason));
      this.options.onExpired(gone, cutoff.reason);
      reviews.noteRemovals();
    }
    outbox.trim({ bytes: limits.maxBytes * NOTICE_SHARE, sinceMs: nowMs - limits.retentionMs });
    damageLog.expire(journal.segments.start, nowMs - limits.retentionMs);
    await journal.rollIfBegunBefore(nowMs - segmentAgeMs(limits));
    // A load balancer sends nothing to a service that is not ready, so no request would show that writes work again.
    if (journal.writeError) await journal.append('carried', PROBE);
    await reviews.tidy();
  }
}
