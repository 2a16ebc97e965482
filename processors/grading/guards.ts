/** Holds the active rules that guard, and asks them about a call. */

import type { Masker } from '../detectors/masker.js';
import type { Step, Trajectory } from '../model/trajectory.js';
import type { Contribution, Quota } from '../quotas/contribution.js';
import type { Guarding } from '../rules/define.js';
import type { LoadedRule, RuleSet } from '../rules/rule-set.js';
import { Selector } from '../rules/selector.js';
import { evidenceAround, type RuleTask } from './evidence.js';
import { taskOf } from './excepting.js';
import { evidenceBefore, type Objection, objectionsTo, type QuotaPort, type Shares, shareOf } from './objections.js';

interface Guard {
  readonly rule: LoadedRule;
  readonly set: RuleSet;
  readonly guarding: Guarding;
  readonly quota: Quota | undefined;
}

export interface Judgement {
  readonly objections: readonly Objection[];
  /** The call adds these if it is let through. */
  readonly shares: Shares;
}

export const NOTHING_GUARDS = 'no active rule has `guard: deny` or `guard: ask`, so the guard allows every call';

export class Guards {
  readonly #guards: readonly Guard[];

  constructor(
    sets: readonly RuleSet[],
    quotas: ReadonlyMap<LoadedRule, Quota>,
    private readonly masker: Masker,
  ) {
    this.#guards = sets
      .filter(({ mode }) => mode === 'active')
      .flatMap((set) =>
        set.rules.flatMap((rule) =>
          rule.guarding ? { rule, set, guarding: rule.guarding, quota: quotas.get(rule) } : [],
        ),
      );
  }

  get isEmpty(): boolean {
    return this.#guards.length === 0;
  }

  /** Whether any rule may judge a call of the tool. */
  judgesTool(tool: string): boolean {
    return this.#of(tool).length > 0;
  }

  /** Lists the guarding quotas that may count a call of the tool. */
  quotasOf(tool: string): Quota[] {
    return this.#of(tool).flatMap(({ quota }) => quota ?? []);
  }

  /** `asked` is the last step of `trajectory`. Without `port`, it is taken to be within every quota. */
  judge(trajectory: Trajectory, asked: Step, port: QuotaPort | undefined): Judgement {
    const objections: Objection[] = [];
    const shares = new Map<Quota, Contribution>();
    for (const [{ guarding, quota }, task, step] of this.#tasks(this.#of(asked.tool), trajectory, asked)) {
      const found = objectionsTo(task, step, guarding, quota, port);
      objections.push(...found.objections);
      if (quota && found.share) shares.set(quota, found.share);
    }
    return { objections, shares };
  }

  /** Gives what a call that has ended adds to each guarding quota. */
  sharesOf(trajectory: Trajectory, ended: Step): Shares {
    const shares = new Map<Quota, Contribution>();
    const counting = this.#of(ended.tool).filter(({ quota }) => quota);
    for (const [{ quota }, task, step] of this.#tasks(counting, trajectory, ended)) {
      const share = shareOf(task, step);
      if (quota && share) shares.set(quota, share);
    }
    return shares;
  }

  #of(tool: string): Guard[] {
    return this.#guards.filter(({ guarding: { calls } }) => !(calls instanceof Selector) || calls.matchesTool(tool));
  }

  /** Each set has its own copy of the step, with its catalogue applied. */
  *#tasks(
    guards: readonly Guard[],
    trajectory: Trajectory,
    { index, traceId }: Step,
  ): Generator<[Guard, RuleTask, Step]> {
    let around: { readonly set: RuleSet; readonly scopes: ReturnType<typeof evidenceAround> } | undefined;
    for (const guard of guards) {
      const { rule, set, guarding } = guard;
      if (around?.set !== set) around = { set, scopes: evidenceAround(trajectory, traceId, set, this.masker) };
      const shared = around.scopes[rule.info.scope];
      const step = shared.trajectory.steps[index] as Step;
      yield [guard, taskOf(rule, set, evidenceBefore(shared, step, guarding)), step];
    }
  }
}
