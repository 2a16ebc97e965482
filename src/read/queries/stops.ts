/** Counts the calls that one rule set's guarding rules would have stopped. */

import type { StoppedCalls } from '../../../processors/guard/stopped.js';
import type { GuardAction } from '../../../processors/model/guard.js';
import type { RuleInfo } from '../../../processors/model/verdict.js';

interface RuleStops {
  readonly rule: string;
  readonly guard: GuardAction;
  stopped: number;
  /** The number of runs that the stopped calls were in. */
  runs: number;
  /** The recording does not show whether these calls break the rule, so a guard that knew no more would stop them. */
  undecided: number;
}

export interface Stops {
  /** The number of calls in the runs. */
  calls: number;
  /** A call that several rules would stop counts once here. */
  stopped: number;
  readonly rules: readonly RuleStops[];
}

export class StopTally {
  readonly result: Stops;
  readonly #rows: ReadonlyMap<RuleInfo, RuleStops>;

  constructor(rules: readonly RuleInfo[]) {
    this.#rows = new Map(
      rules.flatMap((info) =>
        info.guard ? [[info, { rule: info.id, guard: info.guard, stopped: 0, runs: 0, undecided: 0 }]] : [],
      ),
    );
    this.result = { calls: 0, stopped: 0, rules: [...this.#rows.values()] };
  }

  /** Takes one run, of `calls` calls. */
  add(calls: number, byRule: ReadonlyMap<RuleInfo, StoppedCalls>): void {
    const byAny = new Set<number>();
    for (const [rule, { stopped, undecided }] of byRule) {
      const row = this.#rows.get(rule);
      if (!row) continue;
      row.stopped += stopped.size;
      row.runs += Math.min(stopped.size, 1);
      row.undecided += undecided.size;
      for (const step of stopped) byAny.add(step);
    }
    this.result.calls += calls;
    this.result.stopped += byAny.size;
  }
}
