import type { Grade, Kind, RuleInfo, Severity } from '../model/verdict.js';
import { getOrCreate } from '../util/lists.js';
import type { SummaryView, VerdictView } from '../views/types.js';
import { type Interval, pairedInterval } from './intervals.js';
import { type GradeCounts, noGrades, worstBy } from './rule-grades.js';

const MAX_EXAMPLES = 5;

/** `now_undecided` failed before and cannot be graded by the candidate, which is not the same as no longer failing. */
export const CHANGES = ['newly_failing', 'no_longer_failing', 'now_undecided', 'still_failing'] as const;
export type GradeChange = (typeof CHANGES)[number];

interface Example {
  readonly change: GradeChange;
  readonly id: string;
  /** The trace id finds the run again, which a masked `id` may not. */
  readonly trace_id: string | null;
  readonly started_at: string | null;
  /** A grade is null where that side gave no verdict. */
  readonly current: Grade | null;
  readonly candidate: Grade | null;
  /** The message comes from the side that fails, or says why the candidate could not decide. */
  readonly message: string;
}

interface RuleCounts extends Record<GradeChange, number> {
  readonly rule: string;
  readonly kind: Kind;
  readonly severity: Severity;
  /** These count runs by grade. */
  readonly current: GradeCounts;
  readonly candidate: GradeCounts;
  /** These are the first few runs of each change, except `still_failing`. */
  readonly examples: Example[];
}

export interface RuleDifference extends Readonly<RuleCounts> {
  readonly presence: 'both' | 'added' | 'removed';
  /** This is the change in the share of runs that fail, over those that the candidate decided, if there are any. */
  readonly difference: number | null;
  /** This is the 95% interval for similar traffic. */
  readonly interval: Interval | null;
}

export interface SetDifference {
  readonly ruleset: string;
  /** When this is null, the set's rules are compared with the active rules that have the same ids. */
  readonly shadows: string | null;
  readonly compared: number;
  /** The candidate did not grade these runs. */
  readonly not_compared: number;
  readonly rules: readonly RuleDifference[];
}

function changeOf(current: Grade | undefined, candidate: Grade | undefined): GradeChange | undefined {
  if (candidate === 'fail') return current === 'fail' ? 'still_failing' : 'newly_failing';
  if (current !== 'fail') return undefined;
  return candidate === 'inconclusive' || candidate === 'error' ? 'now_undecided' : 'no_longer_failing';
}

type ComparedVerdict = Pick<VerdictView, 'rule' | 'grade' | 'explanation' | 'findings'>;
type RuleLabel = Pick<RuleInfo, 'id' | 'kind' | 'severity'>;

const emptyRow = ({ id, kind, severity }: RuleLabel): RuleCounts => ({
  rule: id,
  kind,
  severity,
  newly_failing: 0,
  no_longer_failing: 0,
  now_undecided: 0,
  still_failing: 0,
  current: noGrades(),
  candidate: noGrades(),
  examples: [],
});

/** Counts what would change if a candidate rule set replaced an active one, in constant memory. */
export class ShadowDifference {
  readonly #rows: Map<string, RuleCounts>;
  readonly #candidateIds: ReadonlySet<string>;
  readonly #currentIds: Set<string>;
  #compared = 0;
  #notCompared = 0;

  /** `active` are the active rules, where they are known. Otherwise they are learnt from the verdicts. */
  constructor(
    readonly ruleset: string,
    readonly shadows: string | null,
    candidate: readonly RuleLabel[],
    active: readonly RuleInfo[] = [],
  ) {
    this.#candidateIds = new Set(candidate.map((rule) => rule.id));
    const replaced = active.filter((rule) => this.replaces(rule.ruleset, rule.id));
    this.#currentIds = new Set(replaced.map((rule) => rule.id));
    const removed = replaced.filter((rule) => !this.#candidateIds.has(rule.id));
    this.#rows = new Map([...candidate, ...removed].map((rule) => [rule.id, emptyRow(rule)]));
  }

  /** Whether the candidate would take the place of this active rule. */
  replaces(ruleset: string, id: string): boolean {
    return this.shadows === null ? this.#candidateIds.has(id) : ruleset === this.shadows;
  }

  /** The run does not count for a candidate rule that has no verdict among `verdicts`. */
  add(run: SummaryView, verdicts: readonly ComparedVerdict[]): void {
    if (verdicts.length === 0) {
      this.#notCompared++;
      return;
    }
    this.#compared++;
    const current = this.#currentVerdicts(run);
    const candidate = worstBy(verdicts, (each) => each.rule);
    for (const [id, verdict] of current) {
      this.#currentIds.add(id);
      getOrCreate(this.#rows, id, () => emptyRow({ ...verdict, id }));
    }
    for (const [id, row] of this.#rows) {
      if (candidate.has(id) || !this.#candidateIds.has(id)) count(row, run, current.get(id), candidate.get(id));
    }
  }

  /** Gives the change that `add` would count for one rule on this run, if any. */
  changeOf(run: SummaryView, verdicts: readonly ComparedVerdict[], rule: string): GradeChange | undefined {
    const candidate = worstBy(verdicts, (each) => each.rule).get(rule);
    if (verdicts.length === 0 || (!candidate && this.#candidateIds.has(rule))) return undefined;
    return changeOf(this.#currentVerdicts(run).get(rule)?.grade, candidate?.grade);
  }

  #currentVerdicts(run: SummaryView): Map<string, VerdictView> {
    const replaced = run.verdicts.filter((each) => each.mode === 'active' && this.replaces(each.ruleset, each.rule));
    return worstBy(replaced, (each) => each.rule);
  }

  result(): SetDifference {
    const presence = (id: string): RuleDifference['presence'] => {
      if (!this.#candidateIds.has(id)) return 'removed';
      return this.#currentIds.has(id) ? 'both' : 'added';
    };
    return {
      ruleset: this.ruleset,
      shadows: this.shadows,
      compared: this.#compared,
      not_compared: this.#notCompared,
      rules: [...this.#rows.values()].map((row) => {
        const { pass, fail, not_applicable } = row.candidate;
        // A rule that is gone fails no run at all.
        const decided = this.#candidateIds.has(row.rule) ? pass + fail + not_applicable : this.#compared;
        return { ...row, presence: presence(row.rule), ...shiftOf(row, decided) };
      }),
    };
  }
}

function count(row: RuleCounts, run: SummaryView, current?: ComparedVerdict, candidate?: ComparedVerdict): void {
  if (current) row.current[current.grade]++;
  if (candidate) row.candidate[candidate.grade]++;
  const change = changeOf(current?.grade, candidate?.grade);
  if (!change || ++row[change] > MAX_EXAMPLES || change === 'still_failing') return;
  const source = change === 'no_longer_failing' ? current : candidate;
  row.examples.push({
    change,
    id: run.id,
    trace_id: run.trace_ids[0] ?? null,
    started_at: run.started_at,
    current: current?.grade ?? null,
    candidate: candidate?.grade ?? null,
    message: source?.findings[0]?.message ?? source?.explanation ?? '',
  });
}

function shiftOf(row: RuleCounts, runs: number): Pick<RuleDifference, 'difference' | 'interval'> {
  if (runs === 0) return { difference: null, interval: null };
  const sum = row.newly_failing - row.no_longer_failing;
  const squares = row.newly_failing + row.no_longer_failing;
  return { difference: sum / runs, interval: pairedInterval({ count: runs, sum, squares }) };
}
