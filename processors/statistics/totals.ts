import { type Grade, type Mode, type RuleInfo, worstGrade } from '../model/verdict.js';
import { getOrCreate } from '../util/lists.js';
import type { SummaryView } from '../views/types.js';
import { type CaseCounts, passHatKOfCases, succeeded } from './pass-hat-k.js';
import { type GradeCounts, noGrades } from './rule-grades.js';

export interface RuleTotals extends GradeCounts {
  readonly ruleset: string;
  readonly rule: string;
  readonly mode: Mode;
  /** The steps that the rule's `except` excused. Present when there are any. */
  excepted?: number;
}

/** The `summary` of the JSON report. */
export interface Summary {
  readonly trajectories: number;
  /** How many trajectories had each grade as their worst, over active rules. */
  readonly grades: Readonly<GradeCounts>;
  readonly rules: readonly Readonly<RuleTotals>[];
  /** This is left out if no run has a case. */
  readonly pass_hat_k?: Readonly<Record<string, number>>;
  /** The cases that no run reached. Present when there are any. */
  readonly unreached_cases?: readonly string[];
  /** What could not be read, and so was not graded. Present when there is any. */
  readonly problems?: readonly string[];
}

/** The worst grade that an active rule gave. */
export const gradeOf = ({ grades }: Pick<SummaryView, 'grades'>): Grade | null =>
  worstGrade(Object.values(grades).filter((grade) => grade !== null));

/** Adds up graded trajectories without keeping them. */
export class Totals {
  readonly #rules = new Map<string, RuleTotals>();
  readonly #grades = noGrades();
  readonly #cases = new Map<string, CaseCounts>();
  readonly #unreached: Set<string>;
  #trajectories = 0;

  /** The summary lists `rules` even if they give no verdict, and the masked `caseIds` that no run reaches. */
  constructor(rules: readonly Pick<RuleInfo, 'ruleset' | 'id' | 'mode'>[] = [], caseIds: readonly string[] = []) {
    this.#unreached = new Set(caseIds);
    for (const { ruleset, id, mode } of rules) this.#totalsOf(ruleset, id, mode);
  }

  add(view: SummaryView): void {
    this.#trajectories++;
    this.#grades[gradeOf(view) ?? 'not_applicable']++;
    for (const { ruleset, rule, mode, grade, excepted } of view.verdicts) {
      const totals = this.#totalsOf(ruleset, rule, mode);
      totals[grade]++;
      if (excepted) totals.excepted = (totals.excepted ?? 0) + excepted;
    }
    if (view.case === null) return;
    this.#unreached.delete(view.case);
    const { trials, successes } = this.#cases.get(view.case) ?? { trials: 0, successes: 0 };
    this.#cases.set(view.case, { trials: trials + 1, successes: successes + Number(succeeded(view)) });
  }

  summary(): Summary {
    return {
      trajectories: this.#trajectories,
      grades: this.#grades,
      rules: [...this.#rules.values()],
      ...(this.#cases.size > 0 && { pass_hat_k: passHatKOfCases(this.#cases.values()) }),
      ...(this.#unreached.size > 0 && { unreached_cases: [...this.#unreached] }),
    };
  }

  #totalsOf(ruleset: string, rule: string, mode: Mode): RuleTotals {
    const key = JSON.stringify([ruleset, rule, mode]);
    return getOrCreate(this.#rules, key, () => ({ ruleset, rule, mode, ...noGrades() }));
  }
}

export const neverApplied = (totals: GradeCounts): boolean =>
  totals.pass + totals.fail + totals.inconclusive + totals.error === 0;

export const wasGiven = (grade: Grade, { rules }: Summary): boolean =>
  rules.some((totals) => totals.mode === 'active' && totals[grade] > 0);
