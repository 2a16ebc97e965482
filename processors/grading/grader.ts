import type { Masker } from '../detectors/masker.js';
import type { Run, Step, Trajectory } from '../model/trajectory.js';
import type { RuleInfo, Verdict } from '../model/verdict.js';
import type { Quota } from '../quotas/contribution.js';
import type { Contributions, Standings } from '../quotas/memory-ledger.js';
import type { Exception } from '../rules/exceptions.js';
import type { Guards } from './guards.js';

/** A warning reports a tool name or key that a rule uses and no run had, which is often a misspelling. */
export interface Warning {
  readonly rule: RuleInfo;
  readonly kind: 'tool' | 'key';
  readonly name: string;
  /** The message is masked. It suggests the nearest name that was seen, and does not name the rule. */
  readonly message: string;
}

export interface AuditedStep extends Pick<Step, 'tool' | 'args' | 'result' | 'attributes'> {
  /** Only the start of these fields is given, so they may have any key. */
  readonly shortened?: readonly string[];
}

export interface Audit {
  add(run: Run | { readonly steps: readonly AuditedStep[] }): void;
  warnings(): Warning[];
  /** Describes the model traffic in which the rules had little or nothing to judge, and the steps that quotas missed. */
  blindSpots(): string[];
}

/** A grader holds loaded rule sets and cases. The commands, the service and the library all grade through one. */
export interface Grader {
  readonly rules: readonly RuleInfo[];
  readonly exceptions: readonly (Exception & { readonly rule: RuleInfo })[];
  readonly masker: Masker;
  /** The rules name these attributes, so runs must be read with `keepingAttributes`. */
  readonly attributes: readonly string[];
  /** This is set when cases are loaded. `annotate` puts the id of a run's case in its `caseId`. */
  readonly caseIds?: readonly string[];
  /** This is true if any rule does I/O, and so gives its verdict through `consult`. */
  readonly consults: boolean;
  readonly quotas: readonly Quota[];
  readonly guards: Guards;
  /** Gives an entry for each of `quotas`. A ledger turns the contributions of all runs into the standings of each. */
  contributionsOf(trajectory: Trajectory): Contributions;
  /**
   * Grading is pure. A rule that throws gets the grade `error`, and the other rules still run. Without `standings`,
   * quotas sum over this trajectory alone.
   */
  grade(trajectory: Trajectory, standings?: Standings): Verdict[];
  /** Grades only the rules with `guard`, in shadow sets too, with a finding at every call beyond a limit. */
  gradeAsGuard(trajectory: Trajectory, standings?: Standings): Verdict[];
  /**
   * Runs the rules that do I/O, on the conversation and on the named traces (all, by default). `graded` is the result
   * of `grade`. A failure gives the grade `error`, not a rejection.
   */
  consult(trajectory: Trajectory, graded: readonly Verdict[], traceIds?: ReadonlySet<string>): Promise<Verdict[]>;
  /** Applies the active rule sets' statuses and effects to the steps, and adds the cost, for display. */
  annotate(trajectory: Trajectory): Trajectory;
  /** Starts a search for names that rules use and no run has. It is separate so that `grade` does not pay for it. */
  audit(): Audit;
}
