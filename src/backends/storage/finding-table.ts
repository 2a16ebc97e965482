/**
 * One row for each finding that has been published, kept in step with the verdicts by the commit that changes them.
 *
 * - A finding that leaves its verdict keeps its row, as retracted. Rows go when their run expires or is erased.
 * - Reviews are laid over the rows and change no verdict. A finding that is raised again under another id, as after a
 *   rebuild, takes over the reviews of the retracted rows that share an alias with it.
 *
 * Call the methods that write inside a transaction.
 */

import { isDeepStrictEqual } from 'node:util';
import type { Judgement } from '../../../processors/publishing/rule-change.js';
import { mapDefined } from '../../../processors/util/lists.js';
import type { FindingRecord, FindingStatus, Review, ReviewResult, StoredFinding } from '../../contracts/findings.js';
import { UserError } from '../../util/errors.js';
import type { Database } from './database.js';
import { FindingIndex, type IndexedFinding } from './finding-index.js';
import { byKey, digestOf, findingRecord, findingsIn, type SavedRecords, withoutVerdict } from './finding-records.js';
import { dismisses, type NumberedReview, ReviewTable } from './review-table.js';

interface Row extends IndexedFinding {
  /** That of the published finding which the record was made from, for as long as it is in its verdict. */
  readonly digest: string | null;
}

/** For one finding. */
const MAX_REVIEWS = 100;
const SELECT_ROWS = 'SELECT record, group_id, digest FROM findings';
const KEY_IN_LIST = 'key IN (SELECT value FROM json_each(?))';
type StoredRow = [record: string, groupId: number, digest: string | null];

const parsed = ([text, groupId, digest]: StoredRow): Row => ({ record: JSON.parse(text), groupId, digest });

function statusOf({ holds, view }: FindingRecord, reviews: readonly Review[]): FindingStatus {
  const status = reviews.at(-1)?.status ?? (holds && view.approved ? 'accepted' : 'open');
  return status === 'open' && !holds ? 'retracted' : status;
}

export class FindingTable {
  readonly reviews: ReviewTable;
  readonly #index: FindingIndex;

  constructor(private readonly database: Database) {
    this.reviews = new ReviewTable(database);
    this.#index = new FindingIndex(database);
  }

  record(id: string): FindingRecord | undefined {
    return this.#row(id)?.record;
  }

  /** `id` may also be one that a reviewed finding had before. */
  get(id: string): StoredFinding | undefined {
    const record = this.record(id) ?? this.record(this.reviews.findingsKnownAs([id])[0] ?? '');
    const reviews = record ? this.reviews.of(record.view.id) : [];
    return record && { ...record, status: statusOf(record, reviews), reviews };
  }

  /** Gives the findings with these ids, each once. Throws `UserError` if one of them takes no more reviews. */
  toReview(ids: readonly string[]): ReviewResult {
    const asked = [...new Set(ids)].map((id) => ({ id, finding: this.get(id) }));
    const unknownIds = asked.filter(({ finding }) => !finding).map(({ id }) => id);
    if (unknownIds.length > 0) return { unknownIds };
    const findings = [
      ...new Map(mapDefined(asked, ({ finding }) => finding).map((each) => [each.view.id, each])).values(),
    ];
    const full = findings.find(({ reviews }) => reviews.length >= MAX_REVIEWS);
    if (full) throw new UserError(`finding ${full.view.id} has ${MAX_REVIEWS} reviews, and takes no more`);
    return { findings };
  }

  /** Gives the reviewed findings of a conversation, even those whose review was undone. */
  reviewedIn(key: string): Set<string> {
    const sql = 'SELECT finding_id FROM findings JOIN reviews ON finding_id = id WHERE key = ?';
    return new Set(this.database.all<[string]>(sql, key).flat());
  }

  /** Gives the status of each finding of a conversation whose review stands, by id. */
  judgementsIn(key: string): Map<string, Judgement> {
    const sql = `
      SELECT findings.id, status FROM findings CROSS JOIN finding_groups ON group_id = finding_groups.id
      WHERE key = ? AND status NOT IN ('open', 'retracted')`;
    return new Map(this.database.all<[string, Judgement]>(sql, key));
  }

  /** If no run in the commit has or had a finding, this is one query for all of them. */
  update(saved: SavedRecords): void {
    if (saved.conversations.length + saved.traces.length + saved.removed.length === 0) return;
    const digests = this.#digestsIn([...saved.conversations.map(({ key }) => key), ...saved.removed]);
    const published = findingsIn(saved);
    if (digests.size + published.size === 0) return;

    const commit = byKey(saved);
    const absent = [...digests.keys()].filter((id) => !published.has(id));
    for (const row of mapDefined(absent, (id) => this.#row(id))) {
      const record = withoutVerdict(row.record, commit, () => this.reviews.of(row.record.view.id).length > 0);
      if (!record) this.#delete(row);
      else if (!isDeepStrictEqual(record, row.record)) this.#write(row, record, null);
    }
    for (const [id, placed] of published) {
      const digest = digestOf(placed);
      if (digest === digests.get(id)) continue;
      const before = this.#row(id);
      const record = findingRecord(placed, commit.conversations.get(placed.key), before?.record);
      this.#write(before, this.#withAdopted(record, published), digest);
    }
  }

  /** `finding` is how the review log has it. If the table does not, it gets a row as retracted, until it is raised again. */
  addReview(finding: FindingRecord, numbered: NumberedReview, mayOweNotice: boolean): void {
    const { id } = finding.view;
    const row = this.#row(id);
    const endsAlert = dismisses(numbered.review) && !dismisses(this.reviews.of(id).at(-1));
    if (!dismisses(numbered.review)) this.reviews.takeNoticeDue(id);
    this.reviews.add(id, numbered, mayOweNotice && endsAlert);
    this.#write(row, row?.record ?? { ...finding, holds: false }, row?.digest ?? null);
  }

  removeConversations(keys: readonly string[]): void {
    for (const row of this.#rowsOf(keys)) this.#delete(row);
  }

  /** `keys` are those of their conversations. A finding that is still in its conversation's verdict stays. */
  removeTraces(traceIds: ReadonlySet<string>, keys: readonly string[]): void {
    for (const row of this.#rowsOf(keys)) {
      const { view, scope, holds } = row.record;
      if (traceIds.has(view.trace_id) && (scope === 'trace' || !holds)) this.#delete(row);
    }
  }

  /**
   * The log has a finding as it was when it was reviewed. Since then its trace may have changed conversation, or expired.
   * Call this once the index has caught up with the journal, so that an expiry or an erasure finds each of them.
   */
  rehomeReviewed(): void {
    const sql = `
      SELECT id, home FROM (
        SELECT id, key, coalesce(
          (SELECT key FROM traces WHERE trace_id = findings.record ->> '$.view.trace_id'),
          (SELECT key FROM conversations WHERE key = findings.key AND findings.record ->> 'holds')
        ) AS home
        FROM findings WHERE id IN (SELECT finding_id FROM reviews)
      ) WHERE home IS NOT key`;
    const strays = this.database.all<[string, string | null]>(sql);
    if (strays.length === 0) return;
    this.database.transaction(() => {
      for (const [id, key] of strays) {
        const row = this.#row(id) as Row;
        if (key === null) this.#delete(row);
        else this.#write(row, { ...row.record, key }, null);
      }
    });
  }

  #row(id: string): Row | undefined {
    const row = this.database.get<StoredRow>(`${SELECT_ROWS} WHERE id = ?`, id);
    return row && parsed(row);
  }

  #rowsOf(keys: readonly string[]): Row[] {
    return this.database.all<StoredRow>(`${SELECT_ROWS} WHERE ${KEY_IN_LIST}`, JSON.stringify(keys)).map(parsed);
  }

  /** Gives them by id. One row of JSON costs far less than a row for each. */
  #digestsIn(keys: readonly string[]): Map<string, string | null> {
    const sql = `SELECT json_group_array(json_array(id, digest)) FROM findings WHERE ${KEY_IN_LIST}`;
    return new Map(JSON.parse(this.database.get<[string]>(sql, JSON.stringify(keys))?.[0] ?? '[]'));
  }

  /** A finding that still holds keeps its reviews. When one step turns out to be two, the new finding has none. */
  #withAdopted(record: FindingRecord, published: ReadonlyMap<string, unknown>): FindingRecord {
    const others = this.reviews.findingsKnownAs(record.aliases).filter((id) => !published.has(id));
    const formers = mapDefined(others, (id) => this.#row(id)).filter((row) => !row.record.holds);
    for (const former of formers) {
      this.reviews.move(former.record.view.id, record.view.id);
      this.#delete(former);
    }
    return { ...record, aliases: [...new Set([...formers.map((row) => row.record.view.id), ...record.aliases])] };
  }

  #write(before: Row | undefined, record: FindingRecord, digest: string | null): void {
    const { id } = record.view;
    const reviews = this.reviews.of(id);
    const groupId = this.#index.groupOf(record, statusOf(record, reviews));
    const values = [id, record.key, groupId, record.atMs, digest, JSON.stringify(record)];
    this.database.run('INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?)', ...values);
    this.#index.replace(before, { record, groupId });
    if (reviews.length > 0) this.reviews.addAliases(id, record.aliases);
  }

  #delete(row: Row): void {
    this.database.run('DELETE FROM findings WHERE id = ?', row.record.view.id);
    this.#index.replace(row, undefined);
    this.reviews.remove(row.record.view.id);
  }
}
