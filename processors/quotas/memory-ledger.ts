import type { RuleInfo } from '../model/verdict.js';
import { append, getOrCreate } from '../util/lists.js';
import {
  ANY_GROUP,
  beforeWindow,
  type Contribution,
  endOf,
  isJudged,
  type Position,
  type Quota,
  type StepContribution,
  TIMELESS,
} from './contribution.js';
import { RunningTotals } from './running-totals.js';
import { NOTHING, plus, type Standing, standingOf, type Total, totalOf } from './total.js';

/** What one trajectory contributes to each quota. */
export type Contributions = ReadonlyMap<Quota, readonly StepContribution[]>;

/** For each quota's rule, the standings of a trajectory's steps by their index. */
export type Standings = ReadonlyMap<RuleInfo, ReadonlyMap<number, Standing>>;

/** The contributions of a fixed set of runs. Add them all, and then ask for the standings of each. */
export class MemoryLedger {
  readonly #groups = new Map<Quota, Map<string, Contribution[]>>();
  readonly #totals = new WeakMap<readonly Contribution[], RunningTotals>();

  add(contributions: Contributions): this {
    for (const [quota, own] of contributions) {
      const groups = getOrCreate(this.#groups, quota, () => new Map<string, Contribution[]>());
      for (const each of own) append(groups, each.group, each);
    }
    return this;
  }

  standingsOf(contributions: Contributions): Standings {
    const standings = new Map<RuleInfo, Map<number, Standing>>();
    for (const [quota, own] of contributions) {
      const judged = own.filter(isJudged).map((each) => [each.step, this.#standingOf(quota, each)] as const);
      standings.set(quota.rule, new Map(judged));
    }
    return standings;
  }

  /** The step's own share is added here, so that it counts even in a run that has grown since it was added. */
  #standingOf(quota: Quota, step: Contribution): Standing {
    const justBefore = { ...step, ordinal: step.ordinal - 1 };
    const earlier = [step.group, ANY_GROUP].map((group) => this.#windowTotal(quota, group, justBefore));
    return standingOf(earlier.reduce(plus, totalOf(step)), step, quota);
  }

  #windowTotal(quota: Quota, group: string, end: Position): Total {
    const contributions = this.#groups.get(quota)?.get(group);
    if (!contributions) return NOTHING;
    const totals = getOrCreate(this.#totals, contributions, () => new RunningTotals(contributions));
    return plus(totals.upTo(endOf(TIMELESS)), totals.between(beforeWindow(end, quota), end));
  }
}
