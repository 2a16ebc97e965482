/**
 * Takes reviews, and keeps the review log and the index's copy of it alike.
 *
 * - A review is synced to the log, and then committed to the index with the notice that it sends. If that commit fails,
 *   the log is cut back, and the review is refused.
 * - The index knows the last entry that it has taken. A start gives it those that follow: all of them, if it is new.
 * - Whenever the log has anything but the index's reviews, it is written again from the index. That one step mends
 *   damage, and carries out retention and erasure.
 */

import type { Logger } from 'pino';
import type { Alert } from '../../../processors/publishing/notices.js';
import { mapDefined } from '../../../processors/util/lists.js';
import { plural } from '../../../processors/util/text.js';
import type { Review, ReviewResult } from '../../contracts/findings.js';
import { pacer, sleep } from '../../util/async.js';
import type { Clock } from '../../util/clock.js';
import { UserError } from '../../util/errors.js';
import { Mutex } from '../../util/mutex.js';
import type { Catalog } from '../storage/catalog.js';
import { isCorruption, withRemedy } from '../storage/database.js';
import { untilBackfilled } from '../storage/finding-list.js';
import { KeyValues } from '../storage/key-values.js';
import { reviewNotices } from '../storage/review-notices.js';
import type { DamageLog } from './damage-log.js';
import { refusal } from './refusal.js';
import { type ReviewEntry, ReviewLog, readReviewLog, reviewLogFile } from './review-log.js';

const ENTRIES_PER_BATCH = 250;
const RETRY_MS = 500;

interface Store {
  readonly path: string;
  readonly catalog: Catalog;
  readonly damageLog: DamageLog;
  /** The notices of the reviews before this time are known to have been delivered. */
  readonly deliveredMs: number;
  /** Runs `change` in a transaction, queues the alerts that it gives, and tells the watchers. */
  commit(change: () => Alert[]): void;
}

export class Reviews {
  readonly file: ReviewLog;
  readonly #mutex = new Mutex();
  /** Under the name `sequence`, this has that of the last entry which the index has taken. */
  readonly #taken: KeyValues<number>;
  #sequence = 0;
  #isResumed = false;
  /** How many entries the log has. It is null while the log is due to be written again. */
  #entries: number | null = 0;

  constructor(
    private readonly store: Store,
    private readonly context: { readonly clock: Clock; readonly log: Logger },
  ) {
    this.file = new ReviewLog(store.path);
    this.#taken = new KeyValues(store.catalog.database, 'reviews');
  }

  /**
   * Gives the index the reviews that it lacks, and waits for room if the disk is full. Call before grading begins, so that
   * no dismissed finding alerts again.
   */
  async restore(stop: AbortSignal): Promise<void> {
    await this.file.removeDraft();
    for (let attempt = 0; !stop.aborted; attempt++) {
      try {
        return await this.#takeNewEntries();
      } catch (error) {
        const message = `${this.store.path}: cannot restore the reviews: ${withRemedy(error)}`;
        if (isCorruption(error) || refusal(error).reason !== 'disk_full') throw new UserError(message);
        if (attempt === 0) this.context.log.error(message);
      }
      await sleep(RETRY_MS, stop);
    }
  }

  /** Call once the index has caught up with the journal, and then regularly. What fails is tried again by the next call. */
  async tidy(): Promise<void> {
    if (!this.#isResumed) await this.#resume();
    if (this.#entries === null) await this.#mutex.run(() => this.#writeAgainWithout(new Set()));
  }

  /** Call when reviews may have left the index with their findings. The next `tidy` takes them from the log. */
  noteRemovals(): void {
    if (this.#entries !== this.store.catalog.findings.reviews.count) this.#entries = null;
  }

  async add(ids: readonly string[], judgement: Omit<Review, 'at'>): Promise<ReviewResult> {
    const { findings, database } = this.store.catalog;
    await untilBackfilled(database);
    return this.#mutex.run(async () => {
      const asked = findings.toReview(ids);
      if ('unknownIds' in asked) return asked;

      const review = { ...judgement, at: new Date(this.context.clock.nowMs()).toISOString() };
      const entries = asked.findings.map(({ status: _, reviews: __, ...finding }) => ({
        sequence: ++this.#sequence,
        review,
        finding,
      }));
      await this.#append(entries);
      return { findings: mapDefined(asked.findings, ({ view }) => findings.get(view.id)) };
    });
  }

  /** Takes the reviews of a conversation from the log, and then has `removeFromIndex` take them from there. */
  erase(key: string, removeFromIndex: () => void): Promise<void> {
    return this.#mutex.run(async () => {
      await this.#writeAgainWithout(this.store.catalog.findings.reviewedIn(key));
      try {
        removeFromIndex();
      } finally {
        // If the index still has them, they go back into the log.
        this.noteRemovals();
      }
    });
  }

  /** Sends the notices that a crash kept back. */
  async #resume(): Promise<void> {
    const { catalog, commit } = this.store;
    const { reviews } = catalog.findings;
    const pace = pacer();
    catalog.findings.rehomeReviewed();
    this.noteRemovals();
    let ids = reviews.withNoticeDue('', ENTRIES_PER_BATCH);
    for (; ids.length > 0; ids = reviews.withNoticeDue(ids.at(-1) ?? '', ENTRIES_PER_BATCH)) {
      commit(() => reviewNotices(ids, catalog));
      await pace();
    }
    this.#isResumed = true;
  }

  async #append(entries: readonly ReviewEntry[]): Promise<void> {
    const { catalog, commit } = this.store;
    const { findings } = catalog;
    const addToIndex = (): Alert[] => {
      // While the log was being synced, a finding may have expired, or been raised again under another id.
      const ids = mapDefined(entries, (entry) => {
        const finding = findings.get(entry.finding.view.id);
        if (finding) findings.addReview(finding, entry, true);
        else this.#entries = null;
        return finding?.view.id;
      });
      this.#taken.set('sequence', this.#sequence);
      const notices = reviewNotices(ids, catalog);
      for (const id of ids) findings.reviews.takeNoticeDue(id);
      return notices;
    };
    try {
      await this.file.append(entries, () => commit(addToIndex));
      if (this.#entries !== null) this.#entries += entries.length;
    } catch (error) {
      this.#entries = null;
      throw refusal(error);
    }
  }

  async #takeNewEntries(): Promise<void> {
    const { findings, database } = this.store.catalog;
    const pace = pacer();
    const batch: ReviewEntry[] = [];
    const take = (): void =>
      database.transaction(() => {
        for (const entry of batch.splice(0))
          findings.addReview(entry.finding, entry, Date.parse(entry.review.at) >= this.store.deliveredMs);
        this.#taken.set('sequence', this.#sequence);
      });
    const lines = { sound: 0, damaged: 0, torn: 0 };
    this.#sequence = this.#taken.get('sequence') ?? 0;
    for (const line of readReviewLog(this.store.path)) {
      lines[typeof line === 'string' ? line : 'sound']++;
      if (typeof line !== 'string' && line.sequence > this.#sequence) {
        this.#sequence = line.sequence;
        if (batch.push(line) === ENTRIES_PER_BATCH) take();
      }
      await pace();
    }
    if (batch.length > 0) take();
    this.#entries = lines.damaged + lines.torn > 0 ? null : lines.sound;
    this.#report(lines.damaged + lines.torn, Math.max(0, findings.reviews.count - lines.sound));
  }

  #report(badLines: number, onlyInIndex: number): void {
    if (badLines + onlyInIndex === 0) return;
    const { path, damageLog } = this.store;
    const figures = { damaged_entries: badLines, restored_from_index: onlyInIndex };
    const copy = badLines > 0 ? damageLog.keepReviewLog(reviewLogFile(path)) : undefined;
    if (badLines <= onlyInIndex) {
      this.context.log.warn(
        { ...figures, copy },
        `the review log had lost ${plural(onlyInIndex, 'review')}, which the index still has`,
      );
    } else {
      this.context.log.error(
        { ...figures, copy },
        `lost at least ${plural(badLines - onlyInIndex, 'entry', 'entries')} of the review log to damage, or to a write that was cut short`,
      );
    }
  }

  /** Does nothing if the log has just the reviews that it should. */
  async #writeAgainWithout(findingIds: ReadonlySet<string>): Promise<void> {
    const { findings } = this.store.catalog;
    if (findingIds.size === 0 && this.#entries === findings.reviews.count) return;
    let written = 0;
    function* batches(): Generator<ReviewEntry[]> {
      let rows = findings.reviews.after(0, ENTRIES_PER_BATCH);
      for (; rows.length > 0; rows = findings.reviews.after(rows.at(-1)?.sequence ?? 0, ENTRIES_PER_BATCH)) {
        const entries = mapDefined(rows, ({ sequence, review, findingId }) => {
          const finding = findingIds.has(findingId) ? undefined : findings.record(findingId);
          return finding && { sequence, review, finding };
        });
        written += entries.length;
        yield entries;
      }
    }
    this.#entries = null;
    await this.file.replace(batches());
    this.#entries = written;
    // Some may have expired meanwhile.
    if (findingIds.size === 0) this.noteRemovals();
  }
}
