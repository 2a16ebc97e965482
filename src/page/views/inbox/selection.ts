/** What a review would apply to: the selected findings, or else the one under the cursor. Only the user changes it. */

import { computed, signal } from '@preact/signals';
import { apiErrorOf } from '../../state/api.js';
import { fetchIds } from './findings.js';
import type { FindingList, Group } from './list.js';
import { failure } from './reviews.js';

export class Selection {
  /** The id of the row that last had the focus. */
  readonly cursor = signal<string | null>(null);
  readonly ids = signal<ReadonlySet<string>>(new Set());
  /** While a whole group is being fetched, this is how many of its findings have come. */
  readonly fetched = signal<number | null>(null);

  readonly targets = computed((): readonly string[] => {
    if (this.fetched.value !== null) return [];
    if (this.ids.value.size > 0) return [...this.ids.value];
    return this.cursor.value === null ? [] : [this.cursor.value];
  });

  /** The ids of each group that was selected whole, including those that have no row. */
  readonly #wholeGroups = new Map<Group, readonly string[]>();
  #fetching: symbol | undefined;

  constructor(readonly list: FindingList) {}

  /** Clearing the selection also stops the fetch of a group. */
  clear(): void {
    this.#fetching = undefined;
    this.#wholeGroups.clear();
    this.fetched.value = null;
    this.ids.value = new Set();
  }

  toggle(id: string): void {
    this.#set([id], !this.ids.value.has(id));
  }

  /** Says how much of the group is selected. */
  extentOf(group: Group): 'none' | 'some' | 'all' {
    const ids = this.#knownIdsOf(group);
    const count = ids.filter((id) => this.ids.value.has(id)).length;
    if (count === 0) return 'none';
    const isWhole = this.#wholeGroups.has(group) || !group.next.value;
    return isWhole && count === ids.length ? 'all' : 'some';
  }

  /**
   * Selects all of a rule's findings that match the filters, with or without a row, or else unselects them. Those that
   * are newer than the list stay out, since the user has had no chance to see them.
   */
  async toggleGroup(group: Group): Promise<void> {
    if (this.#fetching) return;
    if (this.extentOf(group) === 'all') {
      this.#set(this.#knownIdsOf(group), false);
      this.#wholeGroups.delete(group);
      return;
    }
    if (group.next.value) await this.#fetchWhole(group);
    else this.#set(this.#knownIdsOf(group), true);
  }

  async #fetchWhole(group: Group): Promise<void> {
    const fetching = Symbol();
    const until = new Date(Date.parse(group.rule.latest_at) + 1).toISOString();
    const ids: string[] = [];
    this.#fetching = fetching;
    this.fetched.value = 0;
    try {
      for await (const page of fetchIds({ ...this.list.queryOf(group.rule), until })) {
        if (this.#fetching !== fetching) return;
        this.fetched.value = ids.push(...page);
      }
      this.#wholeGroups.set(group, ids);
      this.#set(this.#knownIdsOf(group), true);
    } catch (cause) {
      failure.value = `The group could not be selected: ${apiErrorOf(cause).message}.`;
    }
    if (this.#fetching !== fetching) return;
    this.#fetching = undefined;
    this.fetched.value = null;
  }

  /** A row that no longer matches the filters, such as one that was just reviewed, is not part of its group. */
  #knownIdsOf(group: Group): string[] {
    const { status } = this.list.query;
    const rows = group.rows.value.map((row) => row.value);
    const matching = rows.filter((row) => !row.isGone && (!status || row.status === status));
    return [...new Set([...matching.map(({ id }) => id), ...(this.#wholeGroups.get(group) ?? [])])];
  }

  #set(ids: readonly string[], isSelected: boolean): void {
    const selected = new Set(this.ids.value);
    for (const id of ids) selected[isSelected ? 'add' : 'delete'](id);
    this.ids.value = selected;
  }
}
