/** Commits changes to the index together with the notices that they send, and then tells the exporters and watchers. */

import type { Logger } from 'pino';
import type { Alert } from '../../../processors/publishing/notices.js';
import type { Changes } from '../../contracts/records.js';
import { sleep } from '../../util/async.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { withRemedy } from '../storage/database.js';
import { afterReviews } from '../storage/review-notices.js';
import type { Watchers } from '../storage/watchers.js';
import { refusal } from './refusal.js';
import type { StoredOutbox } from './stored-outbox.js';

const RETRY_MS = 500;

interface Store {
  readonly catalog: Catalog;
  readonly outbox: StoredOutbox;
  readonly watchers: Watchers;
  readonly log: Logger;
  /** Once this is aborted, a commit that fails is not tried again. */
  readonly stopping: AbortSignal;
  /** Called inside the transaction of each commit. */
  saveProgress(): void;
  /** Called after each attempt that fails. */
  onFailedAttempt(): void;
  makeRoom(): Promise<void>;
}

export class IndexWriter {
  /** Why the index cannot be written, for as long as it cannot. */
  error: unknown;

  constructor(private readonly store: Store) {}

  /** Throws `Overloaded` while commits are failing. */
  checkWritable(): void {
    if (this.error) throw refusal(this.error);
  }

  /** Retries for as long as the disk is full. Grading waits meanwhile, and so publishes nothing that it cannot store. */
  async commit(changes: Changes): Promise<void> {
    const { store } = this;
    for (;;) {
      try {
        return this.#apply(changes);
      } catch (error) {
        store.onFailedAttempt();
        if (store.stopping.aborted) throw error;
        if (!this.error) store.log.error(`cannot write to the store, and refusing requests: ${withRemedy(error)}`);
        this.error = error;
      }
      await store.makeRoom().catch(() => {});
      await sleep(RETRY_MS);
    }
  }

  /** A review changes no verdict, so it does not wait for the grader. */
  commitReviews(change: () => Alert[]): void {
    const { catalog, outbox, watchers } = this.store;
    let alerts: Alert[] = [];
    let announce = (): void => {};
    catalog.database.transaction(() => {
      alerts = change();
      announce = outbox.write({ alerts, evaluations: [] });
    });
    announce();
    watchers.notifyOfReviews(alerts);
  }

  #apply(changes: Changes): void {
    const { catalog, outbox, watchers, log, saveProgress } = this.store;
    let announce = (): void => {};
    let { alerts } = changes;
    catalog.apply(SOLE_PARTITION, changes, () => {
      alerts = afterReviews(alerts, catalog);
      announce = outbox.write({ alerts, evaluations: changes.evaluations });
      saveProgress();
    });
    if (this.error) log.info('the store can be written again');
    this.error = undefined;
    announce();
    watchers.notify({ ...changes, alerts });
  }
}
