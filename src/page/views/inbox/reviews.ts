/** Sends reviews, one after another, and remembers how to undo them. It outlasts a change of filters. */

import { signal } from '@preact/signals';
import { groupBy } from '../../../../processors/util/lists.js';
import { plural } from '../../../../processors/util/text.js';
import type { ReviewStatus } from '../../../contracts/findings.js';
import type { ListedFinding } from '../../../read/api/finding-schemas.js';
import { integer } from '../../parts/format.js';
import { apiErrorOf } from '../../state/api.js';
import { changes } from '../../state/live.js';
import { persisted } from '../../state/persisted.js';
import { batchesOf, MAX_PAGE, postReview } from './findings.js';
import type { FindingList } from './list.js';

/** What a review did to one finding. */
interface Change {
  readonly id: string;
  readonly before: ReviewStatus;
  /** The length of its history, with this review. */
  readonly reviews: number;
  /** The reviewer's name as the service stored it, which may be masked. */
  readonly by: string | undefined;
}

export interface Done {
  readonly status: ReviewStatus;
  readonly changes: readonly Change[];
}

/** The name that reviews are signed with. The service takes it on trust. */
export const reviewer = persisted('reviewer');
/** What to tell the user of the last review, or of the last undo. */
export const outcome = signal<Done | string | null>(null);
/** A failure is kept apart, so that the success of the next review in the queue does not hide it. */
export const failure = signal<string | null>(null);
/** The findings that have a review on its way. */
export const pending = signal<ReadonlySet<string>>(new Set());

interface Undoable {
  readonly ids: readonly string[];
  /** This is filled in once the service has answered. */
  changes: readonly Change[];
}

/** A review is listed as soon as it is asked for, so that an undo right after it means that review and no other. */
let undoable: Undoable[] = [];
let queue = Promise.resolve();

/** Call when the user leaves the inbox, so that a key on a later visit cannot undo what they have long forgotten. */
export function forgetReviews(): void {
  undoable = [];
  outcome.value = null;
  failure.value = null;
}

function enqueue(list: FindingList, work: () => Promise<void>): Promise<void> {
  // A large group takes many requests, and closing the tab would drop those not yet sent.
  const askFirst = (event: Event): void => event.preventDefault();
  addEventListener('beforeunload', askFirst);
  failure.value = null;
  queue = queue.then(work).then(() => {
    removeEventListener('beforeunload', askFirst);
    // The counts follow the user's own reviews at once, even while updates are paused.
    if (pending.value.size === 0) void list.follow();
    changes.value++;
  });
  return queue;
}

/** Sends the ids in batches, and stops at the first that fails. Gives what was changed. */
async function send(list: FindingList, ids: readonly string[], status: ReviewStatus, note: string): Promise<Change[]> {
  const changed: Change[] = [];
  const changeOf = ({ id, reviews }: ListedFinding): Change => ({
    id,
    before: reviews.at(-2)?.status ?? 'open',
    reviews: reviews.length,
    by: reviews.at(-1)?.by,
  });
  try {
    for (const batch of batchesOf(ids, MAX_PAGE)) {
      if (ids.length > MAX_PAGE) outcome.value = `Saved ${integer(changed.length)} of ${plural(ids.length, 'review')}…`;
      const findings = await postReview({ ids: batch, status, by: reviewer.value ?? '', note: note || null });
      list.update(findings);
      changed.push(...findings.map(changeOf));
    }
  } catch (cause) {
    failure.value = `${plural(ids.length - changed.length, 'review')} could not be saved: ${apiErrorOf(cause).message}.`;
  }
  return changed;
}

/** Resolves to whether all of it was saved. */
export async function review(
  list: FindingList,
  ids: readonly string[],
  status: ReviewStatus,
  note: string,
): Promise<boolean> {
  const entry: Undoable = { ids, changes: [] };
  undoable.push(entry);
  pending.value = new Set([...pending.value, ...ids]);
  await enqueue(list, async () => {
    entry.changes = await send(list, ids, status, note);
    const stillPending = new Set(pending.value);
    for (const id of ids) stillPending.delete(id);
    pending.value = stillPending;
    if (entry.changes.length > 0) outcome.value = { status, changes: entry.changes };
    else undoable = undoable.filter((each) => each !== entry);
  });
  return entry.changes.length === ids.length;
}

async function sendUndo(list: FindingList, last: Undoable): Promise<void> {
  if (last.changes.length === 0) return;
  // A colleague's later review of a row is not ours to undo.
  const isOurs = ({ id, reviews, by }: Change): boolean =>
    (list.rowOf(id)?.reviews.slice(reviews) ?? []).every((later) => later.by === by);
  const ours = last.changes.filter(isOurs);
  const undone = new Set<string>();
  for (const [status, changed] of groupBy(ours, ({ before }) => before)) {
    const ids = changed.map(({ id }) => id);
    for (const { id } of await send(list, ids, status, '')) undone.add(id);
  }

  const left = ours.filter(({ id }) => !undone.has(id));
  const theirs = last.changes.length - ours.length;
  const kept = theirs > 0 ? ` Someone else has since reviewed ${plural(theirs, 'finding')}, and that stands.` : '';
  if (left.length > 0) undoable.push({ ids: last.ids, changes: left });
  else outcome.value = `Undid ${plural(undone.size, 'review')}.${kept}`;
}

/** Gives each finding of the last review the status that it had before. Returns their ids at once. */
export function undo(list: FindingList): readonly string[] {
  const last = undoable.pop();
  if (last) void enqueue(list, () => sendUndo(list, last));
  return last?.ids ?? [];
}
