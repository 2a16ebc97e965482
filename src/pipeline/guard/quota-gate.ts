/** Checks a call against the quotas and reserves its shares, so that concurrent checks cannot overrun a quota. */

import type { Grader } from '../../../processors/grading/grader.js';
import type { Shares } from '../../../processors/guard/decider.js';
import type { Step, Trajectory } from '../../../processors/model/trajectory.js';
import { ANY_GROUP, type Contribution, type Quota } from '../../../processors/quotas/contribution.js';
import { NOTHING, plus, type Standing, type Total, totalOf } from '../../../processors/quotas/total.js';
import type { LiveContext } from '../../contracts/partition.js';
import type { Need } from '../live/catch-up.js';
import type { LiveGrader } from '../live/live-grader.js';

/**
 * The shares of a call that has been allowed, and that the ledger does not have yet. The ledger learns of a call from its
 * record, which is synced first. Other checks go on meanwhile, and must already count it.
 */
export interface Reservation {
  /** Call in the tick in which the record is added to the live grader. */
  onStored(position: number): void;
  /** Call if the record could not be stored. */
  cancel(): void;
}

export interface QuotaRequest {
  readonly grader: Grader;
  readonly need: Omit<Need, 'depth'>;
  readonly timeout: AbortSignal;
  /** What the call would add to each quota whose limit must be checked. */
  readonly asked: Shares;
  /** What it would add to the quotas if it were allowed. */
  readonly shares: Shares;
  /** The conversation so far. */
  readonly trajectory: Trajectory | undefined;
  /** This is given the standing of each quota in `asked`, and gives the shares to reserve, if any. */
  decide(standings: ReadonlyMap<Quota, Standing>): Shares | undefined;
}

/** Waits until no other node may add to the groups of these shares, and gives the function that lets them again. */
export type GroupLock = (
  shares: readonly (readonly [Quota, Contribution])[],
  timeout: AbortSignal,
) => Promise<() => void>;

interface Held {
  readonly shares: Shares;
  /** The position of the call's record, or infinity until that is stored. */
  position: number;
}

const isOnlyRequested = (step: Step | undefined): boolean =>
  step?.status === 'pending' && step.startMs === null && !step.guard;

/**
 * Gives the contributions of the calls that the model has asked for, and that have yet to be checked. Once their trace has
 * ended, the ledger takes it that they may have run. But one of them is the call at hand, and the rest get their own checks.
 */
function requestedIn(trajectory: Trajectory | undefined, grader: Grader): (quota: Quota) => Contribution[] {
  if (!trajectory?.steps.some(isOnlyRequested)) return () => [];
  const contributions = grader.contributionsOf(trajectory);
  return (quota) => contributions.get(quota)?.filter(({ step }) => isOnlyRequested(trajectory.steps[step])) ?? [];
}

export class QuotaGate {
  readonly #held = new Set<Held>();

  constructor(
    private readonly live: LiveGrader,
    private readonly context: Pick<LiveContext, 'grader'>,
    private readonly lock?: GroupLock,
  ) {}

  /** Gives undefined, and decides nothing, if the rules have been reloaded or a quota is still counting stored traffic. */
  async reserve(request: QuotaRequest): Promise<Reservation | undefined> {
    if (!this.lock) return this.#reserveNow(request);
    const unlock = await this.lock([...request.asked, ...request.shares], request.timeout);
    let reservation: Reservation | undefined;
    try {
      reservation = await this.#reserveNow(request);
    } finally {
      if (!reservation) unlock();
    }
    // In a cluster a record is stored by its commit, which also gives its shares to every ledger.
    const end = (): void => {
      reservation?.cancel();
      unlock();
    };
    return reservation && { onStored: end, cancel: end };
  }

  #reserveNow({ grader, need, timeout, asked, trajectory, decide }: QuotaRequest): Promise<Reservation | undefined> {
    const requested = requestedIn(trajectory, grader);
    return this.live.inspect({ ...need, depth: 'sums' }, timeout, ({ quotas, recordsPosition }) => {
      if (grader !== this.context.grader()) return undefined;
      const sums = quotas.sumsOf(grader);
      if ([...asked.keys()].some((quota) => sums.isBackfilling(quota))) return undefined;
      for (const held of this.#held) if (held.position <= recordsPosition) this.#held.delete(held);

      const standings = new Map<Quota, Standing>();
      for (const [quota, share] of asked) {
        const reserved = this.#reserved(quota, share.group);
        standings.set(quota, sums.standingIfAdded(quota, share, reserved, requested(quota)));
      }
      const held: Held = { shares: decide(standings) ?? new Map(), position: Number.POSITIVE_INFINITY };
      if (held.shares.size > 0) this.#held.add(held);
      return {
        onStored(position) {
          held.position = position;
        },
        cancel: () => void this.#held.delete(held),
      };
    });
  }

  /** A quota is known by its series, since a reload makes a new object of it. */
  #reserved({ series }: Quota, group: string): Total {
    return [...this.#held]
      .flatMap(({ shares }) => [...shares])
      .filter(([quota, share]) => quota.series === series && (share.group === group || share.group === ANY_GROUP))
      .reduce((total, [, share]) => plus(total, totalOf(share)), NOTHING);
  }
}
