/**
 * The quotas of the live grader. Each time that a conversation is graded, its contributions replace those that its traces
 * had, and it learns the standing of each. A change shows in the very next standing, before it is committed.
 *
 * A *standing* says how a step's sum compares with the limit. A *backfill* counts the stored conversations for a quota that
 * is new or changed, and a *sweep* (see `sweeper.ts`) revises the steps that a late change affects.
 *
 * Use it only under the live grader's mutex, and put `takeChanges` in every commit.
 */

import type { Trajectory } from '../../../processors/model/trajectory.js';
import type { RuleInfo } from '../../../processors/model/verdict.js';
import {
  ANY_GROUP,
  type Contribution,
  comparePositions,
  endOf,
  isJudged,
  type Quota,
  type StepContribution,
} from '../../../processors/quotas/contribution.js';
import type { Contributions, Standings } from '../../../processors/quotas/memory-ledger.js';
import { minus, plus, type Standing, standingOf, type Total, totalOf } from '../../../processors/quotas/total.js';
import { getOrCreate, groupBy } from '../../../processors/util/lists.js';
import { stableId } from '../../../processors/views/verdict-view.js';
import type { LiveContext } from '../../contracts/partition.js';
import type {
  QuotaChanges,
  QuotaRecord,
  QuotaStore,
  StoredContribution,
  SweepCause,
  SweepRecord,
} from '../../contracts/quotas.js';
import type { TraceRecord } from '../../contracts/records.js';
import { isAbandoned, obsoleteRows, remainingRows } from './pruning.js';
import { hashGroup, QuotaRegistry } from './registry.js';
import { haveSameShare, idOf, type Reader, StoredSums } from './stored-sums.js';
import { fullSweep, type Revising, Sweeper } from './sweeper.js';

/** What one conversation contributes now. */
export interface ConversationEntry {
  readonly key: string;
  readonly trajectory: Trajectory;
  readonly traces: readonly { readonly record: TraceRecord }[];
  /** The ids of the traces that have lost their first spans. */
  readonly cut: readonly string[];
  /** The ids of the traces whose steps have all moved to others. */
  readonly absorbed: readonly string[];
  readonly contributions: Contributions;
}

/** One of a conversation's contributions, beside the one that it replaces. */
interface Replacement {
  readonly step: number;
  readonly old: StoredContribution | undefined;
  row: StoredContribution;
}

interface Difference {
  readonly replacements: readonly Replacement[];
  readonly withdrawn: readonly StoredContribution[];
  /** The contributions that came, went or changed their share, earliest first. */
  readonly changes: readonly StoredContribution[];
}

const settingsHashOf = ({ edition, max, windowUs }: Quota): string =>
  stableId(edition, `${max}`, `${windowUs}`).slice(0, 8);

/**
 * A reload must raise no alert on a closed run, even by way of a later sweep. So a backfill revises only the steps that
 * were judged during it, and an erasure, which can only lower a sum, leaves passes alone.
 */
function isSweptFor(cause: SweepCause, { standing, judgedBy }: StoredContribution, settingsHash: string): boolean {
  if (standing === null) return false;
  if (cause === 'erasure') return standing.type !== 'within';
  return (
    cause === 'change' || judgedBy === settingsHash || (standing.type === 'within' && standing.isProvisional === true)
  );
}

const areSame = (a: Standing | null, b: Standing | null): boolean => JSON.stringify(a) === JSON.stringify(b);

const isSaved = (row: StoredContribution, old: StoredContribution | undefined): boolean =>
  old !== undefined &&
  haveSameShare(old, row) &&
  areSame(old.standing, row.standing) &&
  old.judgedBy === row.judgedBy &&
  old.key === row.key &&
  !old.isExpired;

export class Ledger {
  readonly #registry: QuotaRegistry;
  readonly #sums: StoredSums;
  readonly #sweeper: Sweeper;
  /**
   * The standings that a sweep has found to be new, by conversation key and then by `idOf`, until they are graded with.
   * One is null if the rules have changed since, and it must be worked out again.
   */
  readonly #swept = new Map<string, Map<string, Standing | null>>();
  /** In a cluster: the sweeps that the next commit asks of every ledger. */
  readonly #sweepsForPeers: SweepRecord[] = [];
  #quotas: readonly Quota[] | undefined;
  #erasures: number | undefined;

  /** `storedSinceMs` gives the time from which the store holds all traffic. */
  constructor(
    private readonly store: QuotaStore,
    private readonly context: Pick<LiveContext, 'clock' | 'wallMs'>,
    private readonly storedSinceMs: () => number,
    private readonly revise: (key: string) => Revising,
  ) {
    this.#registry = new QuotaRegistry(store);
    this.#sums = new StoredSums(store);
    this.#sweeper = new Sweeper(store, context.clock, {
      readyQuota: (id) => {
        const quota = this.#registry.quota(id);
        return quota && !this.isBackfilling(quota) ? quota : undefined;
      },
      reviseChanged: (...page) => this.#reviseChanged(...page),
    });
  }

  /** The store has no quota, and the rules have none. */
  get isEmpty(): boolean {
    return this.#registry.isEmpty;
  }

  /** While some quota has yet to count the stored conversations, this is the key after which to go on. */
  get backfillAfter(): string | undefined {
    return this.#registry.backfilling.map(({ backfillAfter }) => backfillAfter as string).sort()[0];
  }

  /** Call with the quotas in force before each use. It also takes note of erasures, and of other nodes' commits. */
  follow(quotas: readonly Quota[]): void {
    this.#followErasures();
    if (quotas !== this.#quotas) this.#load(quotas);
    for (const committed of this.store.peers?.takeCommitted() ?? []) {
      this.#sums.follow(committed);
      for (const sweep of committed.sweeps) if (this.#registry.quota(sweep.quotaId)) this.#sweeper.add(sweep);
    }
  }

  /** Replaces a conversation's contributions, and gives their standings. */
  enter(entry: ConversationEntry): Standings {
    const swept = this.#swept.get(entry.key);
    this.#swept.delete(entry.key);
    const standings = new Map<RuleInfo, Map<number, Standing>>();
    for (const [quota, difference] of this.#differences(entry)) {
      this.#sweepAfter(quota, difference.changes);
      this.#apply(difference);
      const judged = difference.replacements.filter(({ row }) => isJudged(row));
      this.#judge(quota, judged, difference.changes[0], swept);
      standings.set(quota.rule, new Map(judged.map(({ step, row }) => [step, row.standing as Standing])));
    }
    return standings;
  }

  /**
   * Gives the standing that a step would have if it were added, with `extra` on top and without `leftOut`. Later steps that
   * would share a window with it count too, since a sender's clock may be ahead of ours.
   */
  standingIfAdded(quota: Quota, step: Contribution, extra: Total, leftOut: readonly Contribution[]): Standing {
    const record = this.#registry.recordOf(quota);
    const quotaId = record.id;
    const groups = [...new Set([hashGroup(step.group, record), ANY_GROUP])];
    let total = plus(totalOf(step), extra);
    for (const group of groups) total = plus(total, this.#sums.totalAround({ ...quota, quotaId, group }, step));

    const stored = leftOut.length > 0 ? this.#sums.ofTraces(leftOut.map(({ traceId }) => traceId)) : undefined;
    for (const each of leftOut) {
      const row = stored?.get(idOf({ ...each, quotaId, group: hashGroup(each.group, record) }));
      const isCounted = row && groups.includes(row.group) && Math.abs(row.atUs - step.atUs) < quota.windowUs;
      if (isCounted && haveSameShare(row, each)) total = minus(total, totalOf(row));
    }
    return standingOf(total, step, quota, this.#registry.coverageOf(quota).knownSinceUs);
  }

  /** A quota that is new or changed has yet to count some of the stored conversations. */
  isBackfilling(quota: Quota): boolean {
    return !this.#registry.coverageOf(quota).isCounted;
  }

  /** Replaces a stored conversation's contributions to the quotas that are being backfilled, and judges nothing. */
  backfill(entry: ConversationEntry): void {
    for (const [quota, difference] of this.#differences(entry)) {
      if (this.#registry.recordOf(quota).backfillAfter !== null) this.#apply(difference);
    }
  }

  /** Call once every conversation up to `key` has been given to `backfill`. */
  advanceBackfill(key: string): void {
    for (const { id, backfillAfter } of this.#registry.backfilling) {
      if (key > (backfillAfter as string)) this.#registry.update(id, { backfillAfter: key });
    }
  }

  finishBackfill(): void {
    for (const record of this.#registry.backfilling) {
      this.#registry.finishBackfill(record, this.storedSinceMs());
      this.#sweeper.add(fullSweep(record.id));
    }
  }

  /** See `Sweeper.work`. All earlier changes must have been committed. */
  sweep(endMs: number, isThrottled: boolean): boolean {
    return this.#sweeper.work(endMs, isThrottled);
  }

  /** Drops some of the contributions that can no longer matter. Gives true if there may be more. */
  prune(): boolean {
    const { peers } = this.store;
    if (peers && !peers.isPruner) return false;
    const times = { storedSinceMs: this.storedSinceMs(), nowMs: this.context.wallMs() };
    let hasPruned = false;
    for (const record of this.#registry.records) {
      const { id, knownSinceUs } = record;
      const quota = this.#registry.quota(id);
      if (!quota && !isAbandoned(peers?.overall(id) ?? record, times)) continue;
      const rows = quota ? obsoleteRows(this.store, id, quota, times) : remainingRows(this.store, id);
      for (const row of rows) this.#sums.remove(row);
      if (rows.length > 0) {
        this.#registry.update(id, { knownSinceUs: Math.max(knownSinceUs, ...rows.map(({ atUs }) => atUs)) });
      } else if (!quota) {
        this.#registry.drop(id);
        this.#sweeper.drop(id);
      }
      hasPruned ||= rows.length > 0 || !quota;
    }
    return hasPruned;
  }

  takeChanges(): QuotaChanges | undefined {
    if (this.isEmpty) return undefined;
    this.#followErasures();
    const changes = { ...this.#registry.takeChanges(), ...this.#sums.takeChanges(), ...this.#sweeper.takeChanges() };
    if (this.store.peers) Object.assign(changes, { sweeps: this.#sweepsForPeers.splice(0), finishedSweeps: [] });
    return Object.values(changes).some((list) => list.length > 0) ? changes : undefined;
  }

  #load(quotas: readonly Quota[]): void {
    this.#quotas = quotas;
    this.#sums.forgetWindows();
    for (const standings of this.#swept.values()) for (const id of standings.keys()) standings.set(id, null);
    const hasBegun = this.#registry.load(quotas, this.context.wallMs());
    if (hasBegun && this.store.conversationKeys('', 1).length === 0) this.finishBackfill();
  }

  #followErasures(): void {
    if (this.#erasures === this.store.erasures) return;
    this.#erasures = this.store.erasures;
    this.#sums.forgetWindows();
    for (const sweep of this.store.sweeps()) this.#sweeper.add(sweep);
  }

  *#differences({
    key,
    trajectory,
    traces,
    cut,
    absorbed,
    contributions,
  }: ConversationEntry): Generator<[Quota, Difference]> {
    const stored = this.#sums.ofTraces([...trajectory.traces.map(({ traceId }) => traceId), ...absorbed]);
    const overflowed = trajectory.traces.filter(({ gaps }) => gaps.includes('overflow')).map(({ traceId }) => traceId);
    const partial = new Set([...cut, ...overflowed]);
    const isSplit = (traceId: string): boolean | undefined =>
      this.store.peers?.isSplit(
        traceId,
        traces.find(({ record }) => record.traceId === traceId)?.record.replaces ?? [],
      );
    for (const [quota, own] of contributions) {
      const record = this.#registry.recordOf(quota);
      const replacements = own.map((each) => replacementOf(each, key, record, stored));
      const withdrawn: StoredContribution[] = [];
      for (const old of stored.values()) {
        if (old.quotaId !== record.id || (old.isExpired && old.key === key)) continue;
        // Another node has the part of the trace that this row came from. It is dealt with once the parts are joined.
        if (old.key !== key && isSplit(old.traceId)) continue;
        // A step whose spans have expired is not found any more, but it did happen, so it still counts.
        if (!old.isExpired && !partial.has(old.traceId)) withdrawn.push(old);
        else this.#sums.save({ ...old, key, standing: null, judgedBy: null, isExpired: true }, old);
      }
      const changed = replacements.filter(({ row, old }) => !old || !haveSameShare(old, row)).map(({ row }) => row);
      yield [quota, { replacements, withdrawn, changes: [...changed, ...withdrawn].sort(comparePositions) }];
    }
  }

  #apply({ replacements, withdrawn }: Difference): void {
    for (const row of withdrawn) this.#sums.remove(row);
    for (const { row, old } of replacements) if (!isSaved(row, old)) this.#sums.save(row, old);
  }

  /** Steps that come in order have none after them, and need no sweep. Call before the changes are applied. */
  #sweepAfter(quota: Quota, changes: readonly StoredContribution[]): void {
    for (const [group, own] of groupBy(changes, (each) => each.group)) {
      const [first, last] = [own[0], own.at(-1)] as [StoredContribution, StoredContribution];
      const { quotaId } = first;
      const stretch = { quotaId, group, after: first, upTo: endOf(last.atUs + quota.windowUs) };
      const sweep: SweepRecord = { quotaId, group, cause: 'change', fromUs: first.atUs, toUs: last.atUs };
      // Another node may be committing a later step just now.
      if (this.store.peers) this.#sweepsForPeers.push(sweep);
      else if (group === ANY_GROUP || this.#sums.hasAny(stretch)) this.#sweeper.add(sweep);
    }
  }

  /**
   * A step before the conversation's first change keeps the standing that it had, unless a sweep has found a new one. So
   * a long conversation pays only for its latest steps.
   */
  #judge(
    quota: Quota,
    judged: readonly Replacement[],
    firstChange: StoredContribution | undefined,
    swept: ReadonlyMap<string, Standing | null> | undefined,
  ): void {
    const judgedBy = settingsHashOf(quota);
    const isOutdated = ({ row }: Replacement): boolean =>
      row.judgedBy !== judgedBy ||
      swept?.get(idOf(row)) === null ||
      (firstChange !== undefined && comparePositions(row, firstChange) >= 0);
    const outdated = judged.filter(isOutdated).map(({ row }) => row);
    const fresh = this.#standingsOf(quota, outdated, 'grading');
    for (const replacement of judged) {
      const { row } = replacement;
      const standing = fresh.get(row) ?? swept?.get(idOf(row)) ?? row.standing;
      replacement.row = { ...row, standing, judgedBy };
      if (!isSaved(replacement.row, row)) this.#sums.save(replacement.row, row);
    }
  }

  #standingsOf(quota: Quota, steps: readonly StoredContribution[], reader: Reader): Map<StoredContribution, Standing> {
    const quotaId = this.#registry.recordOf(quota).id;
    const { knownSinceUs, isCounted } = this.#registry.coverageOf(quota);
    const totalsAt = (group: string, positions: readonly StoredContribution[]): Map<StoredContribution, Total> => {
      const totals = this.#sums.totalsAt({ quotaId, group, windowUs: quota.windowUs }, positions, reader);
      return new Map(positions.map((each, at) => [each, totals[at] as Total]));
    };
    const sorted = steps.toSorted(comparePositions);
    const standings = new Map<StoredContribution, Standing>();
    if (sorted.length === 0) return standings;
    const ofAnyGroup = totalsAt(ANY_GROUP, sorted);
    for (const [group, own] of groupBy(sorted, (each) => each.group)) {
      for (const [step, total] of totalsAt(group, own)) {
        const standing = standingOf(plus(total, ofAnyGroup.get(step) as Total), step, quota, knownSinceUs);
        const isProvisional = standing.type === 'within' && !isCounted;
        standings.set(step, isProvisional ? { type: 'within', isProvisional } : standing);
      }
    }
    return standings;
  }

  #reviseChanged(quota: Quota, steps: readonly StoredContribution[], cause: SweepCause): Revising[] {
    const settingsHash = settingsHashOf(quota);
    const own = steps.filter(({ key }) => this.store.peers?.owns(key) ?? true);
    const graded = own.filter(
      (step) => isSweptFor(cause, step, settingsHash) || this.#swept.get(step.key)?.has(idOf(step)),
    );
    const keys = new Set<string>();
    for (const [step, standing] of this.#standingsOf(quota, graded, 'sweeping')) {
      // Another sweep may have found a standing that the conversation has yet to be graded with.
      if (areSame(standing, step.standing) && !this.#swept.get(step.key)?.has(idOf(step))) continue;
      getOrCreate(this.#swept, step.key, () => new Map()).set(idOf(step), standing);
      keys.add(step.key);
    }
    return [...keys].map(this.revise);
  }
}

/** Takes the contribution that is replaced out of `stored`. The new one inherits its standing if nothing else differs. */
function replacementOf(
  { step, group, atUs, traceId, ordinal, amount, isSure }: StepContribution,
  key: string,
  record: QuotaRecord,
  stored: Map<string, StoredContribution>,
): Replacement {
  const own = { quotaId: record.id, group: hashGroup(group, record), atUs, traceId, ordinal, amount, isSure, key };
  const old = stored.get(idOf(own));
  stored.delete(idOf(own));
  const { standing = null, judgedBy = null } = old?.key === key && haveSameShare(old, own) ? old : {};
  return { step, old, row: Object.assign(own, { standing, judgedBy, isExpired: false }) };
}
