/**
 * Erases a conversation from every file of the store. The index goes last, since it leads to the rest: an erasure that
 * is cut short can then be asked for again.
 */

import type { AssemblySettings } from '../../../processors/model/settings.js';
import { conversationKey } from '../../contracts/records.js';
import { sleep } from '../../util/async.js';
import type { Catalog } from '../storage/catalog.js';
import type { Watchers } from '../storage/watchers.js';
import type { DamageLog } from './damage-log.js';
import { erasePieces } from './erase.js';
import type { Journal } from './journal.js';
import { refusal } from './refusal.js';
import type { Reviews } from './reviews.js';
import type { StoredOutbox } from './stored-outbox.js';
import { StrayCopies } from './stray-copies.js';

const COMPACT_RETRY_MS = 500;

interface Store {
  readonly journal: Journal;
  readonly catalog: Catalog;
  readonly outbox: StoredOutbox;
  readonly reviews: Reviews;
  readonly damageLog: DamageLog;
  readonly watchers: Watchers;
  /** Runs `job` while grading waits, with nothing in memory that began before `position`. */
  exclusively<T>(position: number, job: () => Promise<T>): Promise<T>;
}

export class Eraser {
  constructor(
    private readonly store: Store,
    private readonly settings: AssemblySettings,
  ) {}

  /** `id` is a conversation id or a trace id. Gives false if no file has anything by that id. */
  async erase(id: string): Promise<boolean> {
    const isFound = await this.store.exclusively(Number.POSITIVE_INFINITY, () => this.#eraseNow(id));
    // Until then, SQLite's write-ahead log has earlier versions of the rows.
    while (isFound && !this.store.catalog.database.compact()) await sleep(COMPACT_RETRY_MS);
    return isFound;
  }

  async #eraseNow(id: string): Promise<boolean> {
    const { journal, catalog, outbox, reviews, damageLog, watchers } = this.store;
    const key = catalog.keyToErase(id);
    const traces = key === undefined ? [] : catalog.everyTraceOf(key);
    const traceIds = traces.map(({ traceId }) => traceId);
    // The index may not know the conversation at all, if only damaged requests or stray copies name it.
    const strays = new StrayCopies(journal, catalog, this.settings);
    const pieces = [
      ...traces.flatMap((trace) => trace.pieces),
      ...strays.piecesOf(key ?? conversationKey(id), traceIds),
    ];
    await erasePieces(journal, pieces);
    const ids = [Buffer.from(id), ...traceIds.map((traceId) => Buffer.from(traceId, 'hex'))];
    const wasInDamage = await damageLog.erase(journal, pieces, ids);
    const isFound = key !== undefined || wasInDamage || pieces.length > 0;
    if (isFound) damageLog.deleteWholeFiles();
    if (key === undefined) return isFound;
    const removeFromIndex = (): void =>
      catalog.database.transaction(() => {
        catalog.remove(key);
        outbox.erase(traceIds);
      });
    await reviews.erase(key, removeFromIndex).catch((error: unknown) => Promise.reject(refusal(error)));
    watchers.notify({ alerts: [], conversations: [], removed: [key] });
    return true;
  }
}
