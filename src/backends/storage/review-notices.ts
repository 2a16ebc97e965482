/** What reviews do to alerts. Call those that take a notice off inside the transaction that queues it. */

import type { Alert } from '../../../processors/publishing/notices.js';
import { alertAbout } from '../../../processors/publishing/publication.js';
import type { PublishedVerdict } from '../../../processors/publishing/state.js';
import { getOrCreate, mapDefined } from '../../../processors/util/lists.js';
import type { FindingRecord } from '../../contracts/findings.js';
import { type Catalog, SOLE_PARTITION } from './catalog.js';
import { dismisses } from './review-table.js';

/**
 * Publishing treats a reviewed finding like any other. So here an alert about a finding that was dismissed is
 * dropped, or becomes the notice of that review if a crash kept it from being sent.
 */
export function afterReviews(alerts: readonly Alert[], { findings: { reviews } }: Catalog): Alert[] {
  return mapDefined(alerts, (alert): Alert | undefined => {
    const review = reviews.of(alert.finding.id).at(-1);
    if (!dismisses(review)) return alert;
    if (!reviews.takeNoticeDue(alert.finding.id)) return undefined;
    return { ...alert, status: 'retracted', atMs: Date.parse(review.at), review };
  });
}

/**
 * The same for a cluster, whose alerts are in the log before it is known what reviews come before them. They cannot be
 * changed there, so this gives true for one that must not be sent. A retraction stands for a notice that is due.
 */
export function isMuted({ finding: { id }, status, review }: Alert, { findings: { reviews } }: Catalog): boolean {
  if (!review && !dismisses(reviews.of(id).at(-1))) return false;
  return status === 'firing' || !reviews.takeNoticeDue(id);
}

/** Gives the notices that are due for these findings, and takes them off. */
export const reviewNotices = (ids: readonly string[], catalog: Catalog): Alert[] =>
  afterReviews(
    noticesFor(ids, catalog, () => SOLE_PARTITION),
    catalog,
  );

/** Gives the notices of those findings that are dismissed. One that never alerted, or was retracted, has no alert to end. */
export function noticesFor(ids: readonly string[], catalog: Catalog, partitionOf: (key: string) => number): Alert[] {
  const owners = new Map<string, readonly PublishedVerdict[]>();
  const verdictsAround = ({ scope, key, view }: FindingRecord): readonly PublishedVerdict[] =>
    scope === 'trace'
      ? getOrCreate(
          owners,
          `trace ${view.trace_id}`,
          () => catalog.trace(view.trace_id, partitionOf(key))?.verdicts ?? [],
        )
      : getOrCreate(owners, key, () => catalog.conversation(key)?.record.verdicts ?? []);

  return mapDefined(ids, (id): Alert | undefined => {
    const review = catalog.findings.reviews.of(id).at(-1);
    if (!dismisses(review)) return undefined;
    const record = catalog.findings.record(id);
    for (const published of record?.holds && record.alerted ? verdictsAround(record) : []) {
      const finding = published.findings.find(({ view }) => view.id === id);
      if (!record || !finding) continue;
      const atMs = Date.parse(review.at);
      return { ...alertAbout(published, finding, { status: 'retracted', atMs, subject: record.subject }), review };
    }
    return undefined;
  });
}
