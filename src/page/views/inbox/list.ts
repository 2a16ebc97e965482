/**
 * The findings that the inbox shows for one set of filters.
 *
 * Rows are added, removed and ordered only when the user asks. A live update changes a row's status and the counts,
 * and says how many findings wait to be shown. So nothing moves under the pointer, and a key reviews what the user saw.
 */

import { batch, type Signal, signal } from '@preact/signals';
import { SEVERITIES } from '../../../../processors/model/verdict.js';
import { ruleKey } from '../../../../processors/statistics/rule-grades.js';
import type { FindingsSummary, ListedFinding } from '../../../read/api/finding-schemas.js';
import { type ApiError, apiErrorOf } from '../../state/api.js';
import type { ListQuery } from '../../state/router.js';
import { type Finding, fetchByIds, fetchPage, fetchSummary } from './findings.js';

const GROUPS_AT_A_TIME = 10;
const ROWS_AT_A_TIME = 50;
/** Where several rules share the page, each starts with only a few rows. */
const ROWS_AT_FIRST = 5;
/** New findings are counted up to this many. */
export const MAX_NEWS = 20;

type RuleSummary = FindingsSummary['rules'][number];

export interface Row extends Finding {
  /** It was erased, or has passed the store's retention, since it was listed. */
  readonly isGone?: boolean;
}

export interface Group {
  /** The rule as it was when the list was loaded. */
  readonly rule: RuleSummary;
  readonly rows: Signal<readonly Signal<Row>[]>;
  /** The cursor of the findings that are not shown yet. */
  readonly next: Signal<string | null>;
}

/** The sort is stable, so within a severity the rule with the latest finding stays first. */
const gravestFirst = (rules: readonly RuleSummary[]): RuleSummary[] =>
  rules.toSorted((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));

export class FindingList {
  /** This is undefined until the first load. */
  readonly groups = signal<readonly Group[] | undefined>(undefined);
  /** The rules whose groups are not shown yet. */
  readonly furtherRules = signal<readonly RuleSummary[]>([]);
  /** The counts as they are now. */
  readonly summary = signal<FindingsSummary | undefined>(undefined);
  readonly news = signal(0);
  readonly error = signal<ApiError | undefined>(undefined);
  readonly isLoading = signal(false);

  readonly #rows = signal<ReadonlyMap<string, Signal<Row>>>(new Map());
  #queue = Promise.resolve();

  /** The finding `linkedId` is shown if it matches, however many come before it. */
  constructor(
    readonly query: ListQuery,
    readonly linkedId?: string,
  ) {}

  rowOf(id: string): Row | undefined {
    return this.#rows.value.get(id)?.value;
  }

  queryOf({ ruleset, rule }: RuleSummary): ListQuery {
    return { ...this.query, ruleset, rule };
  }

  /** Replaces the list with what matches now. */
  reload(): Promise<void> {
    return this.#whenAsked(() => this.#load());
  }

  showMoreRules(): Promise<void> {
    return this.#whenAsked(async () => {
      const groups = await this.#loadGroups(this.furtherRules.value.slice(0, GROUPS_AT_A_TIME), ROWS_AT_FIRST);
      this.#show([...(this.groups.value ?? []), ...groups], this.furtherRules.value.slice(GROUPS_AT_A_TIME));
    });
  }

  showMoreRows(group: Group): Promise<void> {
    return this.#whenAsked(async () => {
      if (!group.next.value) return;
      const { findings, next } = await fetchPage(this.queryOf(group.rule), ROWS_AT_A_TIME, group.next.value);
      const added = findings.filter(({ id }) => !this.#rows.value.has(id)).map((finding) => signal<Row>(finding));
      batch(() => {
        group.rows.value = [...group.rows.value, ...added];
        group.next.value = next;
        this.#show(this.groups.value ?? [], this.furtherRules.value);
      });
    });
  }

  /** Follows a change to what is stored. An empty list has no row to move, so it is loaded again. */
  follow(): Promise<void> {
    return this.#inTurn(() => (this.#rows.value.size === 0 ? this.#load() : this.#refresh()));
  }

  /** Takes only what cannot change a row's height. A reply with a shorter history was overtaken by a later one. */
  update(findings: readonly ListedFinding[]): void {
    batch(() => {
      for (const { id, status, reviews, step } of findings) {
        const row = this.#rows.value.get(id);
        if (!row || reviews.length < row.value.reviews.length) continue;
        const last = row.value;
        if (last.isGone || last.status !== status || last.step !== step || last.reviews.length < reviews.length) {
          row.value = { ...last, status, reviews, step, isGone: false };
        }
      }
    });
  }

  /** Loads take turns, so that none works on a list which another is replacing. */
  #inTurn(load: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(load).then(
      () => {
        this.error.value = undefined;
      },
      (cause) => {
        this.error.value = apiErrorOf(cause);
      },
    );
    return this.#queue;
  }

  async #whenAsked(load: () => Promise<void>): Promise<void> {
    if (this.isLoading.value) return;
    this.isLoading.value = true;
    await this.#inTurn(load);
    this.isLoading.value = false;
  }

  #show(groups: readonly Group[], furtherRules: readonly RuleSummary[]): void {
    batch(() => {
      this.#rows.value = new Map(groups.flatMap(({ rows }) => rows.value.map((row) => [row.value.id, row])));
      this.groups.value = groups;
      this.furtherRules.value = furtherRules;
    });
  }

  async #loadGroups(rules: readonly RuleSummary[], limit: number): Promise<Group[]> {
    const groups = rules.map(async (rule): Promise<Group> => {
      const { findings, next } = await fetchPage(this.queryOf(rule), limit);
      return { rule, rows: signal(findings.map((finding) => signal<Row>(finding))), next: signal(next) };
    });
    return (await Promise.all(groups)).filter(({ rows }) => rows.value.length > 0);
  }

  async #load(): Promise<void> {
    const [summary, linked] = await Promise.all([fetchSummary(this.query), this.#fetchLinked()]);
    const isLinked = (rule: RuleSummary): boolean => linked !== undefined && ruleKey(rule) === ruleKey(linked);
    const rules = gravestFirst(summary.rules).sort((a, b) => Number(isLinked(b)) - Number(isLinked(a)));
    const limit = rules.length === 1 ? ROWS_AT_A_TIME : ROWS_AT_FIRST;
    const groups = await this.#loadGroups(rules.slice(0, GROUPS_AT_A_TIME), limit);
    const rows = groups.find(({ rule }) => isLinked(rule))?.rows;
    if (linked && rows?.value.every((row) => row.value.id !== linked.id)) rows.value = [signal(linked), ...rows.value];
    batch(() => {
      this.#show(groups, rules.slice(GROUPS_AT_A_TIME));
      this.summary.value = summary;
      this.news.value = 0;
    });
  }

  async #fetchLinked(): Promise<Finding | undefined> {
    return this.linkedId ? (await fetchPage({ ...this.query, id: this.linkedId }, 1)).findings[0] : undefined;
  }

  async #refresh(): Promise<void> {
    const [summary, newest, stored] = await Promise.all([
      fetchSummary(this.query),
      fetchPage(this.query, MAX_NEWS),
      fetchByIds([...this.#rows.value.keys()]),
    ]);
    const storedIds = new Set(stored.map(({ id }) => id));
    batch(() => {
      this.update(stored);
      for (const [id, row] of this.#rows.value) if (!storedIds.has(id)) row.value = { ...row.value, isGone: true };
      this.summary.value = summary;
      this.news.value = newest.findings.filter((finding) => this.#isNew(finding)).length;
    });
  }

  /** A finding is not new if it only lies beyond the rows or the rules that have been loaded. */
  #isNew(finding: Finding): boolean {
    if (this.#rows.value.has(finding.id)) return false;
    const group = this.groups.value?.find(({ rule }) => ruleKey(rule) === ruleKey(finding));
    if (group) return !group.next.value || finding.at > (group.rows.value.at(-1)?.value.at ?? '');
    return finding.at > (this.furtherRules.value.find((rule) => ruleKey(rule) === ruleKey(finding))?.latest_at ?? '');
  }
}
