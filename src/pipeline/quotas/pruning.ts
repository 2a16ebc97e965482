/** Finds the contributions that can no longer matter, a batch at a time. */

import { END_OF_TIME_US, endOf, type Limit } from '../../../processors/quotas/contribution.js';
import type { QuotaRecord, QuotaStore, StoredContribution } from '../../contracts/quotas.js';

const BATCH = 500;
/** A step still finds its whole window if it comes this late, or as late as the stored traffic reaches back. */
const LATENESS_MS = 86_400_000;
const ALL_TIME = { after: endOf(-1), upTo: endOf(END_OF_TIME_US) };

interface Times {
  readonly nowMs: number;
  /** The store holds all traffic from this time on. */
  readonly storedSinceMs: number;
}

/** A contribution matters while it lies in the window of a step that is stored, or of one that may still come. */
export function obsoleteRows(
  store: QuotaStore,
  quotaId: number,
  { windowUs }: Limit,
  times: Times,
): StoredContribution[] {
  if (!Number.isFinite(windowUs)) return [];
  const [oldestStored] = store.listUnexpired({ quotaId, ...ALL_TIME }, 1);
  const oldestToComeUs = Math.min(times.storedSinceMs, times.nowMs - LATENESS_MS) * 1000;
  return store.listExpired(quotaId, Math.min(oldestToComeUs, oldestStored?.atUs ?? END_OF_TIME_US) - windowUs, BATCH);
}

/** A quota that was removed may come back. Its sums are kept for as long as the stored traffic could fill the gap. */
export const isAbandoned = ({ gapSinceMs }: QuotaRecord, { storedSinceMs }: Times): boolean =>
  gapSinceMs !== null && gapSinceMs < storedSinceMs;

export const remainingRows = (store: QuotaStore, quotaId: number): StoredContribution[] => [
  ...store.listExpired(quotaId, END_OF_TIME_US, BATCH),
  ...store.listUnexpired({ quotaId, ...ALL_TIME }, BATCH),
];
