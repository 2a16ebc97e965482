/** Queries over what `FindingIndex` writes. That file says how it is laid out. */

import type { FindingCursor, FindingFilter, FindingStatus, FindingTally } from '../../contracts/findings.js';
import { UserError } from '../../util/errors.js';
import type { Database, SqlValue } from './database.js';
import { ANY_LABEL, BLOCKED_LABEL, GROUP_COLUMNS, labelNumber, PERIODS_MS } from './finding-index.js';

const FAR_FUTURE_MS = 2 ** 52;
/** A combination of labels has no count of its own, so the findings of the rarest are gone through one by one. */
const MAX_TO_GO_THROUGH = 20_000;

const MATCHES_GROUP = GROUP_COLUMNS.map((column) => `${column} = coalesce(?, ${column})`).join(' AND ');
const IN_LIST = 'IN (SELECT value FROM json_each(?))';
const HAS_LABELS = `NOT EXISTS (SELECT 1 FROM json_each(?) AS wanted WHERE NOT EXISTS (
  SELECT 1 FROM finding_index WHERE (label, group_id, at_ms, id) = (wanted.value, found.group_id, found.at_ms, found.id)))`;

/** `key` is that of a conversation. */
export type FindingQuery = Omit<FindingFilter, 'trajectory'> & { readonly key?: string | undefined };

type Group = Omit<FindingTally, 'findings' | 'latestMs'>;
type GroupRow = [id: number, ruleset: string, rule: string, Group['severity'], FindingStatus, ...names: string[]];
/** Numbers of findings, by the id of their group. */
type Counts = Map<number, number>;

/** A table whose rows have `group_id`, `at_ms` and `id`, with a WHERE clause, and the values that it takes. */
interface Source {
  readonly sql: string;
  readonly values: readonly SqlValue[];
}

const labelled = (label: number): Source => ({ sql: 'finding_index AS found WHERE label = ?', values: [label] });

const named = ({
  ids,
  key = null,
}: {
  readonly ids?: readonly string[] | undefined;
  readonly key?: string | null | undefined;
}): Source =>
  ids
    ? { sql: `findings AS found WHERE id ${IN_LIST} AND key = coalesce(?, key)`, values: [JSON.stringify(ids), key] }
    : { sql: 'findings AS found WHERE key = ?', values: [key] };

const withLabels = (source: Source, labels: readonly number[]): Source =>
  labels.length === 0
    ? source
    : { sql: `${source.sql} AND ${HAS_LABELS}`, values: [...source.values, JSON.stringify(labels)] };

const sum = (counts: Counts): number => [...counts.values()].reduce((a, b) => a + b, 0);

/** Splits a range into stretches of whole periods, and at each end a remainder whose period is null. */
function inPeriods(
  sinceMs: number,
  untilMs: number,
  level = 0,
): [periodMs: number | null, sinceMs: number, untilMs: number][] {
  const periodMs = PERIODS_MS[level];
  if (sinceMs >= untilMs) return [];
  if (periodMs === undefined) return [[null, sinceMs, untilMs]];
  const [fromMs, toMs] = [Math.ceil(sinceMs / periodMs) * periodMs, Math.floor(untilMs / periodMs) * periodMs];
  if (fromMs >= toMs) return inPeriods(sinceMs, untilMs, level + 1);
  return [...inPeriods(sinceMs, fromMs, level + 1), [periodMs, fromMs, toMs], ...inPeriods(toMs, untilMs, level + 1)];
}

/** One filter, applied to the index as it is now. Throws `UserError` if its labels are too common to combine. */
export class FindingSearch {
  readonly #groups: ReadonlyMap<number, Group>;
  readonly #sinceMs: number;
  readonly #untilMs: number;
  readonly #source: Source;
  readonly #counts: Counts;

  constructor(
    private readonly database: Database,
    query: FindingQuery,
  ) {
    this.#groups = this.#groupsMatching(query);
    this.#sinceMs = query.sinceMs ?? -FAR_FUTURE_MS;
    this.#untilMs = query.untilMs ?? FAR_FUTURE_MS;
    const labels = [...new Set(query.labels), ...(query.blocked ? [BLOCKED_LABEL] : [])].map(labelNumber);
    if (query.ids || query.key !== undefined) {
      this.#source = withLabels(named(query), labels);
      this.#counts = new Map(this.#countOneByOne(this.#source));
      return;
    }
    const rarest = (labels.length > 0 ? labels : [ANY_LABEL])
      .map((label) => ({ label, counts: this.#countByPeriod(label) }))
      .reduce((a, b) => (sum(b.counts) < sum(a.counts) ? b : a));
    const others = labels.filter((label) => label !== rarest.label);
    if (others.length > 0 && sum(rarest.counts) > MAX_TO_GO_THROUGH) {
      const most = MAX_TO_GO_THROUGH.toLocaleString('en-US');
      throw new UserError(
        `label: each of these has over ${most} findings; give one label, or narrow the other filters`,
      );
    }
    this.#source = withLabels(labelled(rarest.label), others);
    this.#counts = others.length > 0 ? new Map(this.#countOneByOne(this.#source)) : rarest.counts;
  }

  get total(): number {
    return sum(this.#counts);
  }

  /** Newest first. SQLite leaves each group at the first of its entries that is too old for the page. */
  ids(limit: number, after?: FindingCursor): string[] {
    const { atMs, id } = after && after.atMs < this.#untilMs ? after : { atMs: this.#untilMs, id: '' };
    const sql = `
      SELECT id FROM ${this.#source.sql} AND group_id ${IN_LIST} AND at_ms >= ? AND (at_ms, id) < (?, ?)
      ORDER BY at_ms DESC, id DESC LIMIT ?`;
    const values = [...this.#source.values, JSON.stringify([...this.#counts.keys()]), this.#sinceMs, atMs, id, limit];
    return this.database.all<[string]>(sql, ...values).flat();
  }

  tallies(): FindingTally[] {
    const sql = `SELECT max(at_ms) FROM ${this.#source.sql} AND group_id = ? AND at_ms < ?`;
    return [...this.#counts].map(([id, findings]) => {
      const [latestMs = 0] = this.database.get<[number]>(sql, ...this.#source.values, id, this.#untilMs) ?? [];
      return { ...(this.#groups.get(id) as Group), findings, latestMs };
    });
  }

  #groupsMatching(query: FindingQuery): Map<number, Group> {
    const takesShadows = (query.ids ?? query.key ?? query.ruleset) !== undefined;
    const wanted = { ...query, mode: takesShadows ? undefined : 'active' };
    const sql = `SELECT id, ruleset, rule, severity, status, tool, service, agent, version FROM finding_groups WHERE ${MATCHES_GROUP}`;
    const rows = this.database.all<GroupRow>(sql, ...GROUP_COLUMNS.map((column) => wanted[column] ?? null));
    return new Map(
      rows.map(([id, ruleset, rule, severity, status, ...names]) => {
        const [tool = null, service = null, agent = null, version = null] = names.map((name) => name || null);
        return [id, { ruleset, rule, severity, status, tool, service, agent, version }];
      }),
    );
  }

  #countOneByOne(source: Source, sinceMs = this.#sinceMs, untilMs = this.#untilMs): [groupId: number, count: number][] {
    const sql = `
      SELECT group_id, count(*) FROM ${source.sql} AND group_id ${IN_LIST} AND at_ms >= ? AND at_ms < ? GROUP BY 1`;
    return this.database.all(sql, ...source.values, JSON.stringify([...this.#groups.keys()]), sinceMs, untilMs);
  }

  #countByPeriod(label: number): Counts {
    const sql = `
      SELECT group_id, sum(findings) FROM finding_counts
      WHERE label = ? AND group_id ${IN_LIST} AND period_ms = ? AND start_ms >= ? AND start_ms < ? GROUP BY 1`;
    const groupIds = JSON.stringify([...this.#groups.keys()]);
    const counts: Counts = new Map();
    for (const [periodMs, sinceMs, untilMs] of inPeriods(this.#sinceMs, this.#untilMs)) {
      const rows =
        periodMs === null
          ? this.#countOneByOne(labelled(label), sinceMs, untilMs)
          : this.database.all<[number, number]>(sql, label, groupIds, periodMs, sinceMs, untilMs);
      for (const [id, count] of rows) counts.set(id, (counts.get(id) ?? 0) + count);
    }
    return counts;
  }
}
