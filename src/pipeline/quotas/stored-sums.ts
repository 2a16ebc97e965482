/**
 * The contributions in the store, together with the changes to them that the next commit will hold.
 *
 * No sum is stored, so none can drift from its contributions. A small group is added up whenever it is asked about. For a
 * large one, the last window that was asked about is remembered, and slid to the next: that reads only the contributions
 * that enter or leave it, however many it holds.
 */

import { LRUCache } from 'lru-cache';
import {
  beforeWindow,
  type Contribution,
  comparePositions,
  endOf,
  type Limit,
  type Position,
} from '../../../processors/quotas/contribution.js';
import { RunningTotals } from '../../../processors/quotas/running-totals.js';
import { minus, NOTHING, plus, type Total, totalOf } from '../../../processors/quotas/total.js';
import { getOrCreate } from '../../../processors/util/lists.js';
import type {
  CommittedChanges,
  QuotaChanges,
  QuotaStore,
  StoredContribution,
  Stretch,
} from '../../contracts/quotas.js';

const LARGE_WINDOW = 16;
const MAX_REMEMBERED_WINDOWS = 100_000;
const POSITIONS_PER_READ = 256;
const MAX_ROWS_PER_READ = 2048;

/** One group of one quota. */
interface Account extends Pick<Limit, 'windowUs'> {
  readonly quotaId: number;
  readonly group: string;
}

/** Grading asks about the latest steps and a sweep about earlier ones, so each slides a window of its own. */
const READERS = ['grading', 'sweeping'] as const;
export type Reader = (typeof READERS)[number];

interface Window {
  readonly after: Position;
  readonly upTo: Position;
  total: Total;
}

interface Delta {
  readonly added: StoredContribution[];
  readonly removed: StoredContribution[];
}

const accountKey = ({ quotaId, group }: Pick<Account, 'quotaId' | 'group'>): string => `${quotaId} ${group}`;

export const idOf = (each: Pick<StoredContribution, 'quotaId' | 'group' | keyof Position>): string =>
  `${accountKey(each)} ${each.atUs} ${each.traceId} ${each.ordinal}`;

export const haveSameShare = (a: Contribution, b: Contribution): boolean =>
  a.isSure === b.isSure && String(a.amount) === String(b.amount);

const isIn = (position: Position, { after, upTo }: Pick<Stretch, 'after' | 'upTo'>): boolean =>
  comparePositions(position, after) > 0 && comparePositions(position, upTo) <= 0;

export class StoredSums {
  readonly #windows = new LRUCache<string, Window>({ maxSize: MAX_REMEMBERED_WINDOWS, sizeCalculation: () => 1 });
  /** By trace id, and then by `idOf`. */
  readonly #unsaved = new Map<string, Map<string, { readonly row: StoredContribution; readonly isRemoved: boolean }>>();
  /** What the unsaved changes do to the sums, by `accountKey`. */
  readonly #deltas = new Map<string, Delta>();

  constructor(private readonly store: QuotaStore) {}

  /** Gives the contributions of these traces, by `idOf`. */
  ofTraces(traceIds: readonly string[]): Map<string, StoredContribution> {
    const rows = new Map(this.store.ofTraces(traceIds).map((row) => [idOf(row), row]));
    for (const traceId of traceIds) {
      for (const [id, { row, isRemoved }] of this.#unsaved.get(traceId) ?? []) {
        if (isRemoved) rows.delete(id);
        else rows.set(id, row);
      }
    }
    return rows;
  }

  /** `old` is the contribution that `row` replaces, if there is one. */
  save(row: StoredContribution, old: StoredContribution | undefined): void {
    this.#stage(row, false);
    if (old && haveSameShare(old, row)) return;
    if (old) this.#count(old, 'removed');
    this.#count(row, 'added');
  }

  remove(row: StoredContribution): void {
    this.#stage(row, true);
    this.#count(row, 'removed');
  }

  hasAny(stretch: Stretch): boolean {
    return this.#deltaIn(stretch).added.length > 0 || this.store.list(stretch, 1).length > 0;
  }

  /** Gives the total of the window that ends at each of `positions`, which are in order. */
  totalsAt(account: Account, positions: readonly Position[], reader: Reader): Total[] {
    const key = `${reader} ${accountKey(account)}`;
    let window = this.#windows.get(key);
    let isLarge = window !== undefined;
    const slideTo = (position: Position): Total => {
      const next = { after: beforeWindow(position, account), upTo: position };
      if (window && Math.abs(position.atUs - window.upTo.atUs) < account.windowUs) {
        const entering = this.#signedTotal(account, window.upTo, next.upTo);
        window = {
          ...next,
          total: minus(plus(window.total, entering), this.#signedTotal(account, window.after, next.after)),
        };
      } else {
        const { total, count } = this.#total({ ...account, ...next });
        isLarge = count >= LARGE_WINDOW;
        window = { ...next, total };
      }
      return window.total;
    };

    const totals: Total[] = [];
    for (let start = 0; start < positions.length; start += POSITIONS_PER_READ) {
      const [first, ...rest] = positions.slice(start, start + POSITIONS_PER_READ) as [Position, ...Position[]];
      const base = slideTo(first);
      totals.push(base, ...(this.#totalsFrom(account, first, base, rest) ?? rest.map(slideTo)));
    }
    if (isLarge) this.#windows.set(key, window);
    else this.#windows.delete(key);
    return totals;
  }

  /** Gives the total of the window that ends at `position`, and of the one that begins there. */
  totalAround(account: Account, position: Position): Total {
    const later = this.#total({ ...account, after: position, upTo: endOf(position.atUs + account.windowUs) });
    return this.totalsAt(account, [position], 'grading').reduce(plus, later.total);
  }

  /** Call when the store has been changed by other code, or a window has changed its length. */
  forgetWindows(): void {
    this.#windows.clear();
  }

  /** Call in a cluster with what commits have done to the store. */
  follow({ added, removed }: Pick<CommittedChanges, keyof Delta>): void {
    for (const row of added) this.#countInWindows(row, 'added');
    for (const row of removed) this.#countInWindows(row, 'removed');
  }

  /** Nothing may be read until these have been committed. */
  takeChanges(): Pick<QuotaChanges, 'saved' | 'removed'> {
    const changes = { saved: [] as StoredContribution[], removed: [] as StoredContribution[] };
    for (const ofTrace of this.#unsaved.values()) {
      for (const { row, isRemoved } of ofTrace.values()) changes[isRemoved ? 'removed' : 'saved'].push(row);
    }
    // Another node's commit may come first, and touch the same rows. So the windows wait for what this one really does.
    for (const { added, removed } of this.store.peers ? this.#deltas.values() : []) {
      this.follow({ added: removed, removed: added });
    }
    this.#unsaved.clear();
    this.#deltas.clear();
    return changes;
  }

  #stage(row: StoredContribution, isRemoved: boolean): void {
    getOrCreate(this.#unsaved, row.traceId, () => new Map()).set(idOf(row), { row, isRemoved });
  }

  #count(row: StoredContribution, change: keyof Delta): void {
    getOrCreate(this.#deltas, accountKey(row), (): Delta => ({ added: [], removed: [] }))[change].push(row);
    this.#countInWindows(row, change);
  }

  #countInWindows(row: StoredContribution, change: keyof Delta): void {
    const key = accountKey(row);
    for (const reader of READERS) {
      const window = this.#windows.peek(`${reader} ${key}`);
      if (window && isIn(row, window)) window.total = (change === 'added' ? plus : minus)(window.total, totalOf(row));
    }
  }

  #deltaIn(stretch: Stretch): Delta {
    const { added = [], removed = [] } = this.#deltas.get(accountKey(stretch)) ?? {};
    const isInStretch = (each: Contribution): boolean => isIn(each, stretch);
    return { added: added.filter(isInStretch), removed: removed.filter(isInStretch) };
  }

  #total(stretch: Stretch): { readonly total: Total; readonly count: number } {
    let { total, count } = this.store.total(stretch);
    const { added, removed } = this.#deltaIn(stretch);
    for (const each of added) total = plus(total, totalOf(each));
    for (const each of removed) total = minus(total, totalOf(each));
    return { total, count: count + added.length };
  }

  /** The total counts as negative if `to` comes before `from`. */
  #signedTotal(account: Account, from: Position, to: Position): Total {
    const order = comparePositions(from, to);
    if (order === 0) return NOTHING;
    if (order > 0) return minus(NOTHING, this.#signedTotal(account, to, from));
    return this.#total({ ...account, after: from, upTo: to }).total;
  }

  /** Works out the windows at `rest` from `base`, that of `first`, with two reads. Gives undefined if they lie too far apart. */
  #totalsFrom(account: Account, first: Position, base: Total, rest: readonly Position[]): Total[] | undefined {
    const last = rest.at(-1);
    if (!last) return [];
    const startOf = (position: Position): Position => beforeWindow(position, account);
    const entering = this.#runningTotals({ ...account, after: first, upTo: last });
    const leaving = entering && this.#runningTotals({ ...account, after: startOf(first), upTo: startOf(last) });
    if (!entering || !leaving) return undefined;
    return rest.map((position) => minus(plus(base, entering.upTo(position)), leaving.upTo(startOf(position))));
  }

  #runningTotals(stretch: Stretch): RunningTotals | undefined {
    const rows = this.store.list(stretch, MAX_ROWS_PER_READ);
    if (rows.length === MAX_ROWS_PER_READ) return undefined;
    const { added, removed } = this.#deltaIn(stretch);
    return new RunningTotals([...rows, ...added], removed);
  }
}
