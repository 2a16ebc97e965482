/**
 * A contribution that comes late, changes or goes can change the standings of the steps after it. A sweep goes over those
 * steps a page at a time, and has each conversation revised whose standing is no longer the one that it was graded with.
 *
 * - A sweep is stored in the same commit as the change that calls for it.
 * - It moves past a page only once that page's revisions are committed, so a crash loses none.
 * - It runs to its end, and changes that come meanwhile share the next one. So late traffic cannot starve it.
 */

import {
  ANY_GROUP,
  END_OF_TIME_US,
  endOf,
  type Position,
  type Quota,
} from '../../../processors/quotas/contribution.js';
import { getOrCreate } from '../../../processors/util/lists.js';
import type {
  QuotaChanges,
  QuotaStore,
  StoredContribution,
  SweepCause,
  SweepKey,
  SweepRecord,
} from '../../contracts/quotas.js';
import type { Clock } from '../../util/clock.js';

const STEPS_PER_PAGE = 256;
/** Conversations cannot leave memory until they are revised, so no more than about this many wait at once. */
const MAX_WAITING = 1000;
/** A group's next sweep waits this many times as long as its last took, so that steady lateness takes a fifth of the time. */
const THROTTLE_FACTOR = 4;
const MAX_THROTTLE_MS = 5000;

/** A conversation that has been asked to publish its quota verdicts again. */
export interface Revising {
  readonly isRevising: boolean;
}

export interface SweepHost {
  /** Gives the quota if it is in force and has counted the stored traffic. */
  readyQuota(quotaId: number): Quota | undefined;
  /** Has the conversations revised in which one of these steps has a new standing. */
  reviseChanged(quota: Quota, steps: readonly StoredContribution[], cause: SweepCause): Revising[];
}

type Range = Pick<SweepRecord, 'fromUs' | 'toUs'>;

interface Pass {
  readonly toUs: number;
  readonly beganMs: number;
  /** The steps up to here have been revised, where they needed it. */
  after: Position;
  /** The page whose revisions are awaited. `last` is undefined if no page follows it. */
  page: { readonly last: Position | undefined; readonly revising: readonly Revising[] } | undefined;
}

interface Sweep extends SweepKey {
  pass: Pass | undefined;
  next: Range | undefined;
  /** In monotonic time. */
  throttledUntilMs: number;
}

/** Goes over all steps of a quota that were judged under the rules in force. */
export const fullSweep = (quotaId: number): SweepRecord => ({
  quotaId,
  group: ANY_GROUP,
  cause: 'backfill',
  fromUs: 0,
  toUs: END_OF_TIME_US,
});

const union = (a: Range, b: Range = a): Range => ({
  fromUs: Math.min(a.fromUs, b.fromUs),
  toUs: Math.max(a.toUs, b.toUs),
});

function remainderOf({ pass, next }: Sweep): Range | undefined {
  return pass ? union({ fromUs: pass.after.atUs, toUs: pass.toUs }, next) : next;
}

export class Sweeper {
  /** The one that has waited longest comes first. */
  readonly #sweeps = new Map<string, Sweep>();
  readonly #unsaved = new Set<Sweep>();

  constructor(
    private readonly store: QuotaStore,
    private readonly clock: Pick<Clock, 'monotonicMs'>,
    private readonly host: SweepHost,
  ) {}

  add({ quotaId, group, cause, ...range }: SweepRecord): void {
    const make = (): Sweep => ({ quotaId, group, cause, pass: undefined, next: undefined, throttledUntilMs: 0 });
    const sweep = getOrCreate(this.#sweeps, `${quotaId} ${group} ${cause}`, make);
    sweep.next = union(range, sweep.next);
    this.#unsaved.add(sweep);
  }

  drop(quotaId: number): void {
    for (const [key, sweep] of this.#sweeps) if (sweep.quotaId === quotaId) this.#sweeps.delete(key);
  }

  /** Works until `endMs`, on one page at least. Gives true if it did anything, and so may have more to do. */
  work(endMs: number, isThrottled: boolean): boolean {
    const sweeps = [...this.#sweeps];
    const isRevising = (each: Revising): boolean => each.isRevising;
    let waiting = sweeps.reduce((sum, [, { pass }]) => sum + (pass?.page?.revising.filter(isRevising).length ?? 0), 0);
    let hasWorked = false;
    for (const [key, sweep] of sweeps) {
      const nowMs = this.clock.monotonicMs();
      if (waiting >= MAX_WAITING || (hasWorked && nowMs >= endMs)) break;
      const quota = this.host.readyQuota(sweep.quotaId);
      if (!quota || sweep.pass?.page?.revising.some(isRevising) || (isThrottled && nowMs < sweep.throttledUntilMs))
        continue;
      this.#sweeps.delete(key);
      if (!remainderOf(sweep)) continue;
      this.#sweeps.set(key, sweep);
      waiting += this.#advance(sweep, quota, nowMs);
      hasWorked = true;
    }
    return hasWorked;
  }

  takeChanges(): Pick<QuotaChanges, 'sweeps' | 'finishedSweeps'> {
    const changes = { sweeps: [] as SweepRecord[], finishedSweeps: [] as SweepKey[] };
    for (const sweep of this.#unsaved) {
      const [{ quotaId, group, cause }, range] = [sweep, remainderOf(sweep)];
      if (range) changes.sweeps.push({ quotaId, group, cause, ...range });
      else changes.finishedSweeps.push({ quotaId, group, cause });
    }
    this.#unsaved.clear();
    return changes;
  }

  /** Moves past the page whose revisions are done, or else reads the next. Gives the number of revisions that it asked for. */
  #advance(sweep: Sweep, quota: Quota, nowMs: number): number {
    if (!sweep.pass) {
      const { fromUs, toUs } = sweep.next as Range;
      sweep.pass = { toUs, beganMs: nowMs, after: endOf(fromUs - 1), page: undefined };
      sweep.next = undefined;
    }
    const { pass } = sweep;
    if (!pass.page) {
      pass.page = this.#readPage(sweep, pass, quota);
      if (pass.page.revising.length > 0) return pass.page.revising.length;
    }
    const { last } = pass.page;
    pass.page = undefined;
    this.#unsaved.add(sweep);
    if (last) {
      pass.after = last;
    } else {
      const endedMs = this.clock.monotonicMs();
      sweep.pass = undefined;
      sweep.throttledUntilMs = endedMs + Math.min(THROTTLE_FACTOR * (endedMs - pass.beganMs), MAX_THROTTLE_MS);
    }
    return 0;
  }

  #readPage({ quotaId, group, cause }: Sweep, { after, toUs }: Pass, quota: Quota): NonNullable<Pass['page']> {
    const stretch = { quotaId, group, after, upTo: endOf(toUs + quota.windowUs) };
    const steps =
      group === ANY_GROUP
        ? this.store.listUnexpired(stretch, STEPS_PER_PAGE)
        : this.store.list(stretch, STEPS_PER_PAGE);
    const revising = this.host.reviseChanged(quota, steps, cause);
    return { last: steps[STEPS_PER_PAGE - 1], revising };
  }
}
