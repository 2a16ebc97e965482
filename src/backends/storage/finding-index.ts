/**
 * What lets `FindingSearch` find and count findings in a time that does not grow with their number.
 *
 * - Findings that no filter but label and time can tell apart form a *group*. There are few groups, so a query first
 *   picks those that match.
 * - `finding_index` lists each group's findings by time: once under `ANY_LABEL`, and again under each of their labels.
 *   A page merges the newest of each group.
 * - `finding_counts` counts those entries in periods of three lengths. A total adds up the longest periods that fit in
 *   its range, and counts single entries only in the few seconds that are left at each end.
 */

import { hash } from 'node:crypto';
import type { FindingRecord, FindingStatus } from '../../contracts/findings.js';
import type { Database } from './database.js';

/** About 5 hours, 4 minutes and 4 seconds. Each divides the one before it. They are in users' stores. */
export const PERIODS_MS = [2 ** 24, 2 ** 18, 2 ** 12];
export const ANY_LABEL = 0;

export const GROUP_COLUMNS = [
  'ruleset',
  'rule',
  'mode',
  'severity',
  'status',
  'tool',
  'service',
  'agent',
  'version',
] as const;
const IS_GROUP = GROUP_COLUMNS.map((column) => `${column} = ?`).join(' AND ');
const IS_COUNTER = 'label = ? AND group_id = ? AND period_ms = ? AND start_ms = ?';

/** A label is stored as 52 bits of its hash, since a finding repeats each of its labels in several rows. */
export const labelNumber = (label: string): number => Number.parseInt(hash('sha256', label).slice(0, 13), 16);

/** A blocked finding is listed as if it had this label. A real one has a colon. */
export const BLOCKED_LABEL = 'blocked';

const labelsOf = ({ view, blocked }: FindingRecord): number[] => [
  ANY_LABEL,
  ...(blocked ? [labelNumber(BLOCKED_LABEL)] : []),
  ...Object.entries(view.labels ?? {}).map(([key, value]) => labelNumber(`${key}:${value}`)),
];

export interface IndexedFinding {
  readonly record: FindingRecord;
  readonly groupId: number;
}

/** Call its methods inside a transaction. */
export class FindingIndex {
  constructor(private readonly database: Database) {}

  groupOf({ ruleset, rule, mode, severity, call, subject }: FindingRecord, status: FindingStatus): number {
    const names = [call?.tool, subject.service, subject.agent, subject.version].map((name) => name ?? '');
    const values = [ruleset, rule, mode, severity, status, ...names];
    const insert = `INSERT INTO finding_groups (${GROUP_COLUMNS}) VALUES (${values.map(() => '?')}) RETURNING id`;
    const [id = 0] =
      this.database.get<[number]>(`SELECT id FROM finding_groups WHERE ${IS_GROUP}`, ...values) ??
      this.database.all<[number]>(insert, ...values).flat();
    return id;
  }

  /** A finding that is new has no `before`, and one that goes has no `after`. */
  replace(before: IndexedFinding | undefined, after: IndexedFinding | undefined): void {
    const place = ({ record, groupId }: IndexedFinding): string => `${groupId} ${record.atMs} ${labelsOf(record)}`;
    if (before && after && place(before) === place(after)) return;
    if (before) this.#change(before, -1);
    if (after) this.#change(after, 1);
    if (!before) return;
    // A group has names from traces, which must not outlast their findings.
    const isEmpty = `NOT EXISTS (SELECT 1 FROM finding_index WHERE label = ${ANY_LABEL} AND group_id = ?1)`;
    this.database.run(`DELETE FROM finding_groups WHERE id = ?1 AND ${isEmpty}`, before.groupId);
  }

  #change({ record, groupId }: IndexedFinding, by: 1 | -1): void {
    const { database } = this;
    const { atMs, view } = record;
    const entry =
      by > 0
        ? 'INSERT INTO finding_index VALUES (?, ?, ?, ?)'
        : 'DELETE FROM finding_index WHERE label = ? AND group_id = ? AND at_ms = ? AND id = ?';
    const count =
      'INSERT INTO finding_counts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET findings = findings + excluded.findings';
    for (const label of labelsOf(record)) {
      database.run(entry, label, groupId, atMs, view.id);
      for (const periodMs of PERIODS_MS) {
        const counter = [label, groupId, periodMs, Math.floor(atMs / periodMs) * periodMs];
        database.run(count, ...counter, by);
        if (by < 0) database.run(`DELETE FROM finding_counts WHERE ${IS_COUNTER} AND findings = 0`, ...counter);
      }
    }
  }
}
