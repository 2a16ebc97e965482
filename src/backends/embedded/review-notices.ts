/** What reviews do to alerts. Call these inside the transaction that queues the alerts which they give. */

import type { Alert } from '../../../processors/publishing/notices.js';
import { alertAbout } from '../../../processors/publishing/publication.js';
import type { PublishedVerdict } from '../../../processors/publishing/state.js';
import { getOrCreate, mapDefined } from '../../../processors/util/lists.js';
import type { FindingRecord } from '../../contracts/findings.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { dismisses } from '../storage/review-table.js';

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

/** Gives the notices that are due for these findings. One that never alerted, or was retracted, has no alert to end. */
export function reviewNotices(ids: readonly string[], catalog: Catalog): Alert[] {
  const owners = new Map<string, readonly PublishedVerdict[]>();
  const verdictsAround = ({ scope, key, view }: FindingRecord): readonly PublishedVerdict[] =>
    scope === 'trace'
      ? getOrCreate(
          owners,
          `trace ${view.trace_id}`,
          () => catalog.trace(view.trace_id, SOLE_PARTITION)?.verdicts ?? [],
        )
      : getOrCreate(owners, key, () => catalog.conversation(key)?.record.verdicts ?? []);

  const alerts = mapDefined(ids, (id): Alert | undefined => {
    const record = catalog.findings.record(id);
    for (const published of record?.holds && record.alerted ? verdictsAround(record) : []) {
      const finding = published.findings.find(({ view }) => view.id === id);
      if (record && finding)
        return alertAbout(published, finding, { status: 'retracted', atMs: 0, subject: record.subject });
    }
    return undefined;
  });
  return afterReviews(alerts, catalog).filter(({ review }) => review !== undefined);
}
