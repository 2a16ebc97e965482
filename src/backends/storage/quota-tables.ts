import { END_OF_TIME_US, endOf, type Position, type Share } from '../../../processors/quotas/contribution.js';
import { NOTHING, plus, type Total, totalOf } from '../../../processors/quotas/total.js';
import { Decimal } from '../../../processors/util/decimal.js';
import type {
  QuotaChanges,
  QuotaRecord,
  QuotaStore,
  StoredContribution,
  Stretch,
  SweepCause,
  SweepRecord,
} from '../../contracts/quotas.js';
import { conversationKey } from '../../contracts/records.js';
import type { Database, SqlValue } from './database.js';

const POSITION = 'at_us, trace_id, ordinal';
const IN_STRETCH = `(${POSITION}) > (?, ?, ?) AND (${POSITION}) <= (?, ?, ?)`;
const IN_GROUP = `FROM contributions WHERE quota_id = ? AND group_hash = ? AND ${IN_STRETCH}`;
const BY_TIME = 'FROM contributions INDEXED BY contributions_by_time WHERE quota_id = ? AND expired = ?';
const OF_TRACES = 'trace_id IN (SELECT value FROM json_each(?))';

export type ContributionRow = [
  quotaId: number,
  group: string,
  atUs: number,
  traceId: string,
  ordinal: number,
  key: string,
  amount: string | null,
  isSure: number,
  standing: string | null,
  judgedBy: string | null,
  isExpired: number,
];

/** A window that is for ever has infinite bounds, and no stored time is negative. */
const valuesOf = ({ atUs, traceId, ordinal }: Position): [atUs: number, traceId: string, ordinal: number] => [
  Math.max(-1, Math.min(atUs, END_OF_TIME_US)),
  traceId,
  ordinal,
];

const primaryKeyOf = (each: StoredContribution): SqlValue[] => [each.quotaId, each.group, ...valuesOf(each)];

export const rowOf = (each: StoredContribution): ContributionRow => [
  each.quotaId,
  each.group,
  ...valuesOf(each),
  each.key,
  each.amount && String(each.amount),
  Number(each.isSure),
  each.standing && JSON.stringify(each.standing),
  each.judgedBy,
  Number(each.isExpired),
];

const shareOf = (amount: string | null, isSure: number): Share => ({
  amount: amount === null ? null : Decimal.parse(amount),
  isSure: isSure === 1,
});

export function contributionOf(row: ContributionRow): StoredContribution {
  const [quotaId, group, atUs, traceId, ordinal, key, amount, isSure, standing, judgedBy, isExpired] = row;
  const fields = { quotaId, group, atUs, traceId, ordinal, key, judgedBy, isExpired: isExpired === 1 };
  return Object.assign(fields, shareOf(amount, isSure), { standing: standing === null ? null : JSON.parse(standing) });
}

/** The quotas of a store, with their contributions and the sweeps that are still to be done. */
export class QuotaTables implements QuotaStore {
  erasures = 0;

  constructor(private readonly database: Database) {}

  quotas(): QuotaRecord[] {
    return this.database.all<[string]>('SELECT record FROM quotas').map(([text]) => JSON.parse(text));
  }

  /** Some quota has yet to count the stored conversations, so its sums may be too low. */
  get isBackfilling(): boolean {
    return this.quotas().some(({ isLoaded, backfillAfter }) => isLoaded && backfillAfter !== null);
  }

  sweeps(): SweepRecord[] {
    const rows = this.database.all<[number, string, SweepCause, number, number]>('SELECT * FROM quota_sweeps');
    return rows.map(([quotaId, group, cause, fromUs, toUs]) => ({ quotaId, group, cause, fromUs, toUs }));
  }

  /** Gives the sweeps, and removes them. */
  takeSweeps(): SweepRecord[] {
    const sweeps = this.sweeps();
    this.database.run('DELETE FROM quota_sweeps');
    return sweeps;
  }

  ofTraces(traceIds: readonly string[]): StoredContribution[] {
    return this.#select(`FROM contributions WHERE ${OF_TRACES}`, JSON.stringify(traceIds));
  }

  /** SQLite cannot add decimals exactly, but it can count the rows of each amount. */
  total({ quotaId, group, after, upTo }: Stretch): { readonly total: Total; readonly count: number } {
    const sql = `SELECT amount, sure, count(*) ${IN_GROUP} GROUP BY 1, 2`;
    const bounds = [...valuesOf(after), ...valuesOf(upTo)];
    let [total, count] = [NOTHING, 0];
    for (const [amount, isSure, rows] of this.database.all<[string | null, number, number]>(
      sql,
      quotaId,
      group,
      ...bounds,
    )) {
      total = plus(total, totalOf(shareOf(amount, isSure), rows));
      count += rows;
    }
    return { total, count };
  }

  list({ quotaId, group, after, upTo }: Stretch, limit: number): StoredContribution[] {
    const sql = `${IN_GROUP} ORDER BY ${POSITION} LIMIT ?`;
    return this.#select(sql, quotaId, group, ...valuesOf(after), ...valuesOf(upTo), limit);
  }

  listUnexpired({ quotaId, after, upTo }: Omit<Stretch, 'group'>, limit: number): StoredContribution[] {
    return this.#selectByTime(quotaId, false, after, upTo, limit);
  }

  listExpired(quotaId: number, upToUs: number, limit: number): StoredContribution[] {
    return this.#selectByTime(quotaId, true, endOf(-1), endOf(upToUs), limit);
  }

  conversationKeys(after: string, limit: number, partitions?: readonly number[]): string[] {
    const isOwn = partitions ? `+partition_id IN (${partitions})` : 'true';
    const sql = `SELECT key FROM conversations WHERE key > ? AND ${isOwn} ORDER BY key LIMIT ?`;
    return this.database.all<[string]>(sql, after, limit).flat();
  }

  /** Gives the traces that have a share under this key, also those that have expired. */
  traceIdsOf(key: string): string[] {
    return this.database.all<[string]>('SELECT DISTINCT trace_id FROM contributions WHERE key = ?', key).flat();
  }

  /** Gives a page of all contributions, for another index to copy. */
  rowsAfter(after: ContributionRow | null, limit: number): ContributionRow[] {
    const order = `quota_id, group_hash, ${POSITION}`;
    const sql = `SELECT * FROM contributions WHERE (${order}) > (?, ?, ?, ?, ?) ORDER BY ${order} LIMIT ?`;
    return this.database.all(sql, ...(after?.slice(0, 5) ?? [-1, '', 0, '', 0]), limit);
  }

  /** Adds what another index has. The contributions count as expired, until a commit saves them. */
  addExpired(quotas: readonly QuotaRecord[], rows: readonly ContributionRow[]): void {
    const saved = rows.map((row) => ({ ...contributionOf(row), standing: null, judgedBy: null, isExpired: true }));
    const changes = { quotas, saved, droppedQuotaIds: [], removed: [], sweeps: [], finishedSweeps: [] };
    this.database.transaction(() => this.apply(changes));
  }

  clear(): void {
    this.database.exec('DELETE FROM contributions; DELETE FROM quotas');
  }

  /** The key of the conversation with this id, or with a trace of this id. It is found here after it has expired. */
  keyOf(id: string): string | undefined {
    const sql = 'SELECT key FROM contributions WHERE key = ? OR trace_id = ? LIMIT 1';
    return this.database.get<[string]>(sql, conversationKey(id), id.toLowerCase())?.[0];
  }

  /** Call inside a transaction. */
  apply({ quotas, droppedQuotaIds, saved, removed, sweeps, finishedSweeps }: QuotaChanges): void {
    const { database } = this;
    for (const each of quotas)
      database.run('INSERT OR REPLACE INTO quotas VALUES (?, ?)', each.id, JSON.stringify(each));
    for (const each of removed) {
      const sql = `DELETE FROM contributions WHERE (quota_id, group_hash, ${POSITION}) = (?, ?, ?, ?, ?)`;
      database.run(sql, ...primaryKeyOf(each));
    }
    const update = 'key, amount, sure, standing, judged_by, expired'.replace(/\w+/g, '$& = excluded.$&');
    database.insert('contributions', saved.map(rowOf), update);
    for (const { quotaId, group, cause } of finishedSweeps) {
      database.run('DELETE FROM quota_sweeps WHERE (quota_id, group_hash, cause) = (?, ?, ?)', quotaId, group, cause);
    }
    for (const { quotaId, group, cause, fromUs, toUs } of sweeps) {
      database.run('INSERT OR REPLACE INTO quota_sweeps VALUES (?, ?, ?, ?, ?)', quotaId, group, cause, fromUs, toUs);
    }
    for (const id of droppedQuotaIds) {
      database.run('DELETE FROM quotas WHERE id = ?', id);
      database.run('DELETE FROM quota_sweeps WHERE quota_id = ?', id);
    }
  }

  /** Call inside the transaction that removes these traces for their age. */
  expire(traceIds: readonly string[]): void {
    const sql = `UPDATE contributions SET expired = 1, standing = NULL, judged_by = NULL WHERE ${OF_TRACES}`;
    this.database.run(sql, JSON.stringify(traceIds));
  }

  /** Removes a conversation's share, and has the steps after it judged again. Call inside a transaction, while its traces are stored. */
  erase(key: string): void {
    const own = 'FROM contributions WHERE key = ?1 OR trace_id IN (SELECT trace_id FROM traces WHERE key = ?1)';
    if (!this.database.get(`SELECT 1 ${own}`, key)) return;
    const sweep = `
      INSERT INTO quota_sweeps SELECT quota_id, group_hash, 'erasure', min(at_us), max(at_us) ${own} GROUP BY 1, 2
      ON CONFLICT DO UPDATE SET from_us = min(from_us, excluded.from_us), to_us = max(to_us, excluded.to_us)`;
    this.database.run(sweep, key);
    this.database.run(`DELETE ${own}`, key);
    this.erasures++;
  }

  /**
   * Copies the sums of an index that is being replaced, since the journal has only their latest part. They count as
   * expired, until their spans are found there.
   */
  takeOver(oldIndexFile: string): void {
    const { database } = this;
    database.run('ATTACH ? AS old', oldIndexFile);
    try {
      database.transaction(() =>
        database.exec(`
          INSERT INTO main.quotas SELECT * FROM old.quotas;
          INSERT INTO main.contributions
          SELECT quota_id, group_hash, ${POSITION}, key, amount, sure, NULL, NULL, 1 FROM old.contributions`),
      );
    } finally {
      database.exec('DETACH old');
    }
  }

  #selectByTime(
    quotaId: number,
    isExpired: boolean,
    after: Position,
    upTo: Position,
    limit: number,
  ): StoredContribution[] {
    const sql = `${BY_TIME} AND ${IN_STRETCH} ORDER BY ${POSITION} LIMIT ?`;
    return this.#select(sql, quotaId, Number(isExpired), ...valuesOf(after), ...valuesOf(upTo), limit);
  }

  #select(from: string, ...values: SqlValue[]): StoredContribution[] {
    return this.database.all<ContributionRow>(`SELECT * ${from}`, ...values).map(contributionOf);
  }
}
