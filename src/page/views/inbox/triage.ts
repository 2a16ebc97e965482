/** What the user can do in the inbox. The keys and the buttons call the same methods. */

import { computed, signal } from '@preact/signals';
import { ruleKey } from '../../../../processors/statistics/rule-grades.js';
import { JUDGEMENTS, type ReviewStatus } from '../../../contracts/findings.js';
import type { FindingList, Group, Row } from './list.js';
import { outcome, review, reviewer, undo } from './reviews.js';
import { Selection } from './selection.js';

export const rowId = (findingId: string): string => `finding-${findingId}`;

function focus(element: HTMLElement | null | undefined, scroll = true): void {
  element?.focus({ preventScroll: true });
  if (scroll) element?.scrollIntoView({ block: 'nearest' });
}

/** The link is what takes the focus in a row. */
export const focusRow = (id: string | null | undefined, { scroll = true } = {}): void =>
  focus(document.getElementById(rowId(id ?? ''))?.querySelector<HTMLElement>('[data-row]'), scroll);

/** Preact renders a change of signals in a later task than the one that makes it. */
const rendered = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

export class Triage {
  readonly selection: Selection;
  readonly note = signal('');
  /** The review that waits for the user to give a name. */
  readonly unsigned = signal<ReviewStatus | null>(null);
  /** The false alarms that an exception is being written for. */
  readonly excepting = signal<readonly Row[] | undefined>(undefined);

  readonly mayReview = computed(() => this.list.summary.value?.review === 'allowed');

  constructor(readonly list: FindingList) {
    this.selection = new Selection(list);
  }

  /** Reviews the targets, and moves on at once, so that the next key need not wait for the service. */
  async review(status: ReviewStatus): Promise<void> {
    const ids = this.selection.targets.value.filter((id) => !this.list.rowOf(id)?.isGone);
    if (ids.length === 0 || !this.mayReview.value || (status === 'open' && !this.hasReviewed(ids))) return;
    if (!reviewer.value?.trim()) {
      this.unsigned.value = status;
      document.getElementById('reviewer')?.focus();
      return;
    }
    const note = this.note.value.trim();
    this.note.value = '';
    this.unsigned.value = null;
    this.selection.clear();
    if (status === 'open') this.focusCursor();
    else this.#moveBeyond(new Set(ids));
    if (!(await review(this.list, ids, status, note))) this.note.value ||= note;
  }

  undo(): void {
    if (this.mayReview.value) focusRow(undo(this.list).find((id) => this.list.rowOf(id)));
  }

  /** Keeps the cursor on its finding, if that is still listed. */
  async reload(): Promise<void> {
    this.selection.clear();
    const cursor = this.selection.cursor.value;
    this.selection.cursor.value = null;
    await this.list.reload();
    await rendered();
    this.selection.clear();
    this.selection.cursor.value = cursor !== null && this.list.rowOf(cursor) ? cursor : null;
    if (this.selection.cursor.value === null) scrollTo(0, 0);
    else this.focusCursor();
  }

  async showMoreRows(group: Group): Promise<void> {
    const shown = group.rows.value.length;
    await this.list.showMoreRows(group);
    await rendered();
    focusRow((group.rows.value[shown] ?? group.rows.value.at(-1))?.value.id);
  }

  async showMoreRules(): Promise<void> {
    const shown = this.list.groups.value?.length ?? 0;
    await this.list.showMoreRules();
    await rendered();
    focusRow(this.list.groups.value?.[shown]?.rows.value[0]?.value.id);
  }

  focusCursor(): void {
    focusRow(this.selection.cursor.value);
  }

  groupAtCursor(): Group | undefined {
    const id = this.selection.cursor.value;
    return this.list.groups.value?.find(({ rows }) => rows.value.some((row) => row.value.id === id));
  }

  hasReviewed(ids: readonly string[]): boolean {
    return ids.some((id) => JUDGEMENTS.some((status) => status === this.list.rowOf(id)?.status));
  }

  /** Gives the rows of these findings, if one exception could cover them: they are false alarms of one rule. */
  falseAlarmsAmong(ids: readonly string[]): Row[] | undefined {
    const rows = ids.flatMap((id) => this.list.rowOf(id) ?? []);
    const isOneRule = new Set(rows.map(ruleKey)).size === 1;
    return isOneRule && rows.every(({ status }) => status === 'false_alarm') ? rows : undefined;
  }

  /** The false alarms of the last review, while its outcome is on the screen. */
  justReviewed(): Row[] | undefined {
    const done = outcome.value;
    return typeof done === 'string' || !done ? undefined : this.falseAlarmsAmong(done.changes.map(({ id }) => id));
  }

  writeException(rows: readonly Row[] | undefined): void {
    this.excepting.value = rows;
  }

  /** Goes to the first row, or button for more, that comes after the reviewed rows. */
  #moveBeyond(reviewed: ReadonlySet<string>): void {
    const stops = [...document.querySelectorAll<HTMLElement>('.inbox [data-row]')];
    const last = stops.findLastIndex(({ dataset }) => reviewed.has(dataset.finding ?? ''));
    const { status } = this.list.query;
    const isWaiting = ({ dataset }: HTMLElement): boolean =>
      !dataset.finding || !status || this.list.rowOf(dataset.finding)?.status === status;
    focus(stops.slice(last + 1).find(isWaiting) ?? stops[last]);
  }
}
