/**
 * A quota's window may be longer than the log lasts. So a new index first copies the contributions of any running node,
 * and then reads the log over them. The pages may be of different moments, even of different nodes: whatever changes a row
 * after its page was read is in the log.
 */

import type { QuotaRecord } from '../../contracts/quotas.js';
import { linkedController } from '../../util/async.js';
import { retry } from '../../util/retry.js';
import type { ContributionRow } from '../storage/quota-tables.js';
import { OwnerRequests } from './owner-requests.js';
import { sequenceIn } from './replica.js';
import type { TermContext } from './term.js';

const ROWS_PER_PAGE = 500;
/** Nodes that start together have this long to find one whose index is whole. */
const WAIT_MS = 5000;
/** Every node answers for this partition, whether or not it owns it. */
const ANY_NODE = 0;

interface Page {
  readonly quotas: readonly QuotaRecord[];
  readonly rows: readonly ContributionRow[];
  readonly unknownBeforeMs: number;
}

/** Call before the index reads the log. Afterwards the node gives its own copy to others, until `closing`. */
export async function copyQuotas(
  { streams, catalog, replica, grading }: TermContext,
  stop: AbortSignal,
  closing: AbortSignal,
): Promise<void> {
  const { state } = streams;
  const { quotas } = catalog;
  const peers = new OwnerRequests<ContributionRow | null, Page>(state.broker, 'quotas', WAIT_MS);
  const hasQuotas = grading.grader().quotas.length > 0;

  async function ask(after: ContributionRow | null): Promise<Page> {
    if (!hasQuotas) return peers.ask(ANY_NODE, after);
    const waiting = linkedController(stop, AbortSignal.timeout(WAIT_MS));
    return retry(() => peers.ask(ANY_NODE, after), waiting.signal).finally(() => waiting.abort());
  }

  if (sequenceIn(catalog) === 0 && (await retry(() => state.stats(), stop)).first > 1) {
    quotas.clear();
    let unknownBeforeMs = 0;
    try {
      let after: ContributionRow | undefined;
      do {
        const page = await ask(after ?? null);
        quotas.addExpired(page.quotas, page.rows);
        unknownBeforeMs = Math.max(unknownBeforeMs, page.unknownBeforeMs);
        after = page.rows[ROWS_PER_PAGE - 1];
      } while (after);
    } catch {
      unknownBeforeMs = state.sinceMs;
      if (hasQuotas)
        grading.log.warn("no other node gave its quotas' sums, so those from before the log's start are unknown");
    }
    replica.quotas.noteCopy(unknownBeforeMs);
  }
  peers.serve(
    [ANY_NODE],
    async (after) => ({
      quotas: quotas.quotas(),
      rows: quotas.rowsAfter(after, ROWS_PER_PAGE),
      unknownBeforeMs: replica.quotas.unknownBeforeMs,
    }),
    closing,
  );
}
