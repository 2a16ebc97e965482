/** The index's copy of the review log. `FindingTable` alone adds and removes reviews, since they decide a finding's status. */

import type { Review } from '../../contracts/findings.js';
import type { Database } from './database.js';

/** Whether a review ends its finding's alert. */
export const dismisses = <T extends Review>(
  review: T | undefined,
): review is T & { status: 'false_alarm' | 'accepted' } =>
  review?.status === 'false_alarm' || review?.status === 'accepted';

export interface NumberedReview {
  /** It rises with each review, and is never used twice. */
  readonly sequence: number;
  readonly review: Review;
}

export class ReviewTable {
  constructor(private readonly database: Database) {}

  get count(): number {
    return this.database.get<[number]>('SELECT count(*) FROM reviews')?.[0] ?? 0;
  }

  get lastSequence(): number {
    return this.database.get<[number | null]>('SELECT max(sequence) FROM reviews')?.[0] ?? 0;
  }

  /** Oldest first. */
  of(findingId: string): Review[] {
    const sql = 'SELECT json_group_array(json(record) ORDER BY sequence) FROM reviews WHERE finding_id = ?';
    return this.#listOf(sql, findingId);
  }

  /** Gives up to `limit` of the reviews that follow `sequence`, in order. */
  after(sequence: number, limit: number): (NumberedReview & { readonly findingId: string })[] {
    const sql = 'SELECT sequence, finding_id, record FROM reviews WHERE sequence > ? ORDER BY sequence LIMIT ?';
    const rows = this.database.all<[number, string, string]>(sql, sequence, limit);
    return rows.map(([sequence, findingId, text]) => ({ sequence, findingId, review: JSON.parse(text) }));
  }

  /** Gives the ids of the reviewed findings that have one of these aliases. */
  findingsKnownAs(aliases: readonly string[]): string[] {
    const sql =
      'SELECT json_group_array(DISTINCT finding_id) FROM review_aliases WHERE alias IN (SELECT value FROM json_each(?))';
    return this.#listOf(sql, JSON.stringify(aliases));
  }

  /** Gives up to `limit` findings after `afterId` whose review has yet to end their alert. */
  withNoticeDue(afterId: string, limit: number): string[] {
    const sql = 'SELECT DISTINCT finding_id FROM reviews WHERE notice_due AND finding_id > ? ORDER BY 1 LIMIT ?';
    return this.database.all<[string]>(sql, afterId, limit).flat();
  }

  isNoticeDue(findingIds: readonly string[]): boolean {
    const sql = 'SELECT 1 FROM reviews WHERE notice_due AND finding_id IN (SELECT value FROM json_each(?))';
    return this.database.get(sql, JSON.stringify(findingIds)) !== undefined;
  }

  /** Gives whether a notice was due for the finding. From now on none is. */
  takeNoticeDue(findingId: string): boolean {
    const sql = 'UPDATE reviews SET notice_due = 0 WHERE finding_id = ? AND notice_due RETURNING 1';
    return this.database.all(sql, findingId).length > 0;
  }

  add(findingId: string, { sequence, review }: NumberedReview, isNoticeDue: boolean): void {
    const values = [sequence, findingId, Number(isNoticeDue), JSON.stringify(review)];
    this.database.run('INSERT INTO reviews VALUES (?, ?, ?, ?)', ...values);
  }

  addAliases(findingId: string, aliases: readonly string[]): void {
    const sql = 'INSERT OR IGNORE INTO review_aliases SELECT ?, value FROM json_each(?)';
    this.database.run(sql, findingId, JSON.stringify(aliases));
  }

  move(fromId: string, toId: string): void {
    this.database.run('UPDATE reviews SET finding_id = ? WHERE finding_id = ?', toId, fromId);
  }

  remove(findingId: string): void {
    this.database.run('DELETE FROM reviews WHERE finding_id = ?', findingId);
    this.database.run('DELETE FROM review_aliases WHERE finding_id = ?', findingId);
  }

  /** Each new finding asks for three such lists, and one row of JSON costs far less than a query for many rows. */
  #listOf<T>(sql: string, value: string): T[] {
    return JSON.parse(this.database.get<[string]>(sql, value)?.[0] ?? '[]');
  }
}
