/**
 * Reviews across a cluster.
 *
 * - Any node takes one, and appends it to the log whole. No claim fences it, and every index lays it over its findings at
 *   the same point of the log.
 * - The notice that ends an alert is then due in every index. The finding's owner commits it like any alert, and that
 *   commit takes it off. So it is sent once and after the alert, whichever node owns the finding by then.
 */

import { randomUUID } from 'node:crypto';
import { mapDefined } from '../../../processors/util/lists.js';
import type { Review, ReviewResult } from '../../contracts/findings.js';
import { noChanges } from '../../contracts/records.js';
import { sleep } from '../../util/async.js';
import { messageOf, Overloaded } from '../../util/errors.js';
import { retry } from '../../util/retry.js';
import { untilBackfilled } from '../storage/finding-list.js';
import { noticesFor } from '../storage/review-notices.js';
import { packReview, withoutReviewed } from './log.js';
import { partitionOf } from './partitions.js';
import type { Term, TermContext } from './term.js';

const TIMEOUT_MS = 10_000;
const NOTICE_WAIT_MS = 2000;
const NOTICES_PER_COMMIT = 250;
const RETRY_MS = 250;

export class ClusterReviews {
  constructor(
    private readonly context: Pick<TermContext, 'catalog' | 'replica' | 'streams' | 'partitions' | 'grading'>,
  ) {}

  async add(ids: readonly string[], judgement: Omit<Review, 'at'>): Promise<ReviewResult> {
    const { catalog, replica, streams, grading } = this.context;
    const { findings } = catalog;
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    await untilBackfilled(catalog.database);
    // The caller may have seen these findings on a node that had read further.
    if (!(await replica.catchUp(timeout))) throw new Overloaded('unavailable', 'NATS does not answer; ask again');
    const asked = findings.toReview(ids);
    if ('unknownIds' in asked) return asked;

    const review = { ...judgement, at: new Date(grading.clock.nowMs()).toISOString() };
    const reviewed = asked.findings.map(({ view, key }) => ({ id: view.id, traceId: view.trace_id, key }));
    const { state } = streams;
    try {
      const { label, body } = packReview({ review, findings: reviewed });
      const part = await state.publish(state.subject('log'), label, body);
      const once = { msgID: randomUUID() };
      const mark = (): Promise<number> =>
        state.publish(state.subject('log'), { type: 'reviewed', part }, undefined, once);
      await replica.waitFor(await retry(mark, timeout), timeout);
      // An erasure that ended just before has not seen this entry.
      const gone = new Set(reviewed.filter(({ id }) => !findings.get(id)).map(({ traceId }) => traceId));
      if (gone.size > 0) await state.rewrite(part, (envelope) => withoutReviewed(envelope, gone));
    } catch (error) {
      throw new Overloaded('unavailable', `JetStream did not confirm the review; ask again (${messageOf(error)})`);
    }
    // A review that undoes this one at once must not overtake its notice. While there is no owner, the notice stays due.
    const isNoticeSent = (): boolean => !findings.reviews.isNoticeDue(reviewed.map(({ id }) => id));
    await replica.waitUntil(isNoticeSent, AbortSignal.timeout(NOTICE_WAIT_MS)).catch(() => {});
    return { findings: mapDefined(reviewed, ({ id }) => findings.get(id)) };
  }

  /** Commits the notices that are due for a term's findings, until it is over. */
  async serve(term: Term): Promise<void> {
    const { replica } = this.context;
    while (!term.signal.aborted) {
      const seen = replica.reviewedAt;
      // A commit fails only if the term is about to end.
      const isUnfinished = await this.#commitNotices(term).catch(() => true);
      if (isUnfinished) await sleep(RETRY_MS, term.signal);
      else await replica.waitUntil(() => replica.reviewedAt !== seen, term.signal).catch(() => {});
    }
  }

  /** Gives true if any was due. One may be for another node, or for a trace that is on its way here. */
  async #commitNotices({ assignment, log }: Term): Promise<boolean> {
    const { catalog, partitions } = this.context;
    const { findings } = catalog;
    let isAnyDue = false;
    let ids = findings.reviews.withNoticeDue('', NOTICES_PER_COMMIT);
    for (; ids.length > 0; ids = findings.reviews.withNoticeDue(ids.at(-1) ?? '', NOTICES_PER_COMMIT)) {
      const current = mapDefined(ids, (id) => findings.record(id)).filter(({ holds }) => holds);
      isAnyDue ||= current.length > 0;
      const own = current.filter(({ key }) => assignment.owns(key)).map(({ view }) => view.id);
      const alerts = noticesFor(own, catalog, (key) => partitionOf(key, partitions));
      if (alerts.length > 0) await log.commit({ ...noChanges(), alerts, position: -1 });
    }
    return isAnyDue;
  }
}
