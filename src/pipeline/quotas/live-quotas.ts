/** Keeps the ledger in step with the rules, and does its background work in turns with grading. */

import type { Grader } from '../../../processors/grading/grader.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import type { Quota } from '../../../processors/quotas/contribution.js';
import type { Standings } from '../../../processors/quotas/memory-ledger.js';
import type { LiveContext, PartitionStore } from '../../contracts/partition.js';
import type { QuotaChanges } from '../../contracts/quotas.js';
import { absorbedTraceIds, cutTraceIds, type LoadedTrace, loadTraces, trajectoryOf } from '../rebuild.js';
import { type ConversationEntry, Ledger } from './ledger.js';
import type { Revising } from './sweeper.js';

const PRUNE_INTERVAL_MS = 1000;
const KEYS_PER_READ = 32;

/** The store failed, which is no fault of the conversation that was being graded. */
export class LedgerError extends Error {}

const entryOf = (
  grader: Grader,
  key: string,
  trajectory: Trajectory,
  traces: readonly LoadedTrace[],
): ConversationEntry => ({
  key,
  trajectory,
  traces,
  cut: cutTraceIds(traces),
  absorbed: absorbedTraceIds(traces, trajectory),
  contributions: grader.contributionsOf(trajectory),
});

export class LiveQuotas {
  /** It is read at its first use, since another grader may fill the store before then, when the index is rebuilt. */
  #ledger: Ledger | undefined;
  #nextPruneMs = 0;

  /** `revise` has a conversation publish its quota verdicts again. */
  constructor(
    private readonly store: PartitionStore,
    private readonly context: LiveContext,
    private readonly revise: (key: string) => Revising,
  ) {}

  /** Takes note of the rules in force now. Every other method does so too. */
  followRules(): void {
    this.#ledgerFor(this.context.grader().quotas);
  }

  /** Replaces a conversation's contributions, and gives their standings. `trajectory` is that of `traces`. */
  enter(grader: Grader, key: string, trajectory: Trajectory, traces: readonly LoadedTrace[]): Standings {
    const entry = entryOf(grader, key, trajectory, traces);
    try {
      return this.#ledgerFor(grader.quotas).enter(entry);
    } catch (cause) {
      throw new LedgerError('cannot read the sums of the quotas', { cause });
    }
  }

  /** `grader` must be the one in force. Use the result at once, since the next reload outdates it. */
  sumsOf(grader: Grader): Pick<Ledger, 'standingIfAdded' | 'isBackfilling'> {
    return this.#ledgerFor(grader.quotas);
  }

  /** Works for about `turnMs`. Call it right after a commit. Gives true if there may be more to do at once. */
  async work(turnMs: number, { isThrottled }: { readonly isThrottled: boolean }): Promise<boolean> {
    const ledger = this.#ledgerFor(this.context.grader().quotas);
    if (ledger.isEmpty) return false;
    const nowMs = this.context.clock.monotonicMs();
    const hasSwept = ledger.sweep(nowMs + turnMs, isThrottled);
    const hasPruned = nowMs >= this.#nextPruneMs && ledger.prune();
    if (nowMs >= this.#nextPruneMs && !hasPruned) this.#nextPruneMs = nowMs + PRUNE_INTERVAL_MS;
    const after = ledger.backfillAfter;
    if (after !== undefined) await this.#backfill(ledger, after, nowMs + turnMs);
    return hasSwept || hasPruned || after !== undefined;
  }

  takeChanges(): QuotaChanges | undefined {
    return this.#ledger?.takeChanges();
  }

  #ledgerFor(quotas: readonly Quota[]): Ledger {
    const { store, context } = this;
    this.#ledger ??= new Ledger(store.quotas, context, () => store.requests.sinceMs?.() ?? 0, this.revise);
    this.#ledger.follow(quotas);
    return this.#ledger;
  }

  /** A conversation that is not stored yet has an open trace, and contributes when it is next graded. */
  async #backfill(ledger: Ledger, after: string, endMs: number): Promise<void> {
    const { clock, crashLog } = this.context;
    // A reload may come at any `await`, and this turn must finish with the rules that the ledger follows.
    const grader = this.context.grader();
    for (let last = after; ; ) {
      const keys = this.store.quotas.conversationKeys(last, KEYS_PER_READ);
      if (keys.length === 0) return ledger.finishBackfill();
      for (const key of keys) {
        const read = (): Promise<ConversationEntry | undefined> => this.#storedEntry(key, grader);
        const entry = crashLog.standing(key) !== 'set_aside' && (await crashLog.during('grading', key, read));
        if (entry) ledger.backfill(entry);
        ledger.advanceBackfill(key);
        if (clock.monotonicMs() >= endMs) return;
        last = key;
      }
    }
  }

  async #storedEntry(key: string, grader: Grader): Promise<ConversationEntry | undefined> {
    const [stored] = this.store.conversations([key]);
    if (!stored) return undefined;
    const { settings } = this.context;
    const source = { requests: this.store.requests, settings, attributes: grader.attributes };
    const traces = await loadTraces(stored.traces, source);
    try {
      const trajectory = trajectoryOf(stored.record, traces, settings);
      return trajectory && entryOf(grader, key, trajectory, traces);
    } catch (error) {
      const traceIds = stored.traces.slice(-10).map(({ traceId }) => traceId);
      this.context.log.error(
        { err: error, trace_ids: traceIds },
        'left a conversation that broke grading out of the quotas',
      );
      return undefined;
    }
  }
}
