import type { Step } from '../model/trajectory.js';
import { type Finding, type Grade, STOCK_EXPLANATIONS, type Verdict } from '../model/verdict.js';
import { RuleError, type RuleResult } from '../rules/define.js';
import {
  type Assessment,
  assessmentOf,
  assuming,
  type Observation,
  type Undecided,
  type Unknown,
  undecided,
  unknownFromGap,
  WORK_LIMIT,
} from '../rules/observations.js';
import { mapDefined } from '../util/lists.js';
import type { RuleTask } from './evidence.js';
import { findingsOf, printable } from './findings.js';
import { applyGaps } from './gaps.js';

const NONE: readonly never[] = [];
/** Starts the message of a finding that stands for missing evidence. Stored findings are known by it. */
export const FAILING_CLOSED = 'failing closed: ';

export const plainVerdict = (
  { rule, evidence }: RuleTask,
  grade: Grade,
  explanation: string,
  reason: string | null = null,
  score: number | null = null,
): Verdict => ({ rule: rule.info, traceId: evidence.traceId, grade, score, reason, explanation, findings: NONE });

export function errorVerdict(task: RuleTask, error: unknown): Verdict {
  const message = printable(error instanceof Error ? error.message : String(error), task.evidence);
  if (error instanceof RuleError) return plainVerdict(task, 'error', message, error.reason);
  return plainVerdict(task, 'error', `the rule broke: ${message}`, 'rule_error');
}

const andMore = (count: number): string => (count > 1 ? ` (and ${count - 1} more)` : '');

/** Adds a finding at each undecided step that has none. A finding with no step is added only if there is no other. */
function failingClosed(violations: readonly Observation[], unknowns: readonly Undecided[]): Observation[] {
  const taken = new Set<Step | null>(violations.map(({ step }) => step));
  if (violations.length > 0 || unknowns.some(({ step }) => step !== null)) taken.add(null);
  const added = unknowns
    .filter(({ step }) => !taken.has(step) && taken.add(step))
    .map((unknown) => ({ ...unknown, message: FAILING_CLOSED + unknown.message }));
  return [...violations, ...added].sort((a, b) => (a.step?.index ?? -1) - (b.step?.index ?? -1));
}

export function explanationOf(findings: readonly Finding[]): string {
  const { step = null, message = '' } = findings[0] ?? {};
  return `${step === null ? '' : `step ${step}: `}${message}${andMore(findings.length)}`;
}

function failure(task: RuleTask, observations: readonly Observation[], own: Assessment): Verdict {
  const findings = findingsOf(observations, task);
  const explanation =
    own.explanation === undefined ? explanationOf(findings) : printable(own.explanation, task.evidence);
  return Object.assign(plainVerdict(task, 'fail', explanation, null, own.score ?? 0), { findings });
}

function passing(task: RuleTask, { applies, explanation, score }: Assessment): Verdict {
  const own = explanation === undefined ? undefined : printable(explanation, task.evidence);
  if (applies === false) return plainVerdict(task, 'not_applicable', own ?? STOCK_EXPLANATIONS.idle);
  return plainVerdict(task, 'pass', own ?? STOCK_EXPLANATIONS.passed, null, score ?? 1);
}

/** `applies` is `Unknown` when the evidence does not show whether the rule applies to this run. */
export function decide(task: RuleTask, result: RuleResult, applies: true | Unknown): Verdict {
  const assessment = assessmentOf(task.except?.(result) ?? result);
  const verdict = verdictOf(task, assessment, applies);
  const { excepted, exceptedSteps } = assessment;
  return excepted ? Object.assign(verdict, { excepted, exceptedSteps }) : verdict;
}

const stepsOf = (unknowns: readonly Undecided[]): Set<number> =>
  new Set(mapDefined(unknowns, ({ step }) => step?.index));

function verdictOf(task: RuleTask, assessment: Assessment, applies: true | Unknown): Verdict {
  const { rule, evidence } = task;
  const reported = assessment.observations ?? NONE;
  if (reported.length + evidence.gaps.length === 0 && applies === true) return passing(task, assessment);
  const observations =
    reported.length === 0
      ? reported
      : applyGaps(applies === true ? reported : reported.map((each) => assuming(applies, each)), evidence);
  const violations = observations.filter((each) => each.basis !== 'undecided');
  const unknowns = observations.filter((each) => each.basis === 'undecided');
  if (observations.length === 0) {
    const gap = evidence.gaps.find((each) => !assessment.despite?.includes(each));
    const unknown = applies === true ? gap && unknownFromGap(gap) : applies;
    if (!unknown) return passing(task, assessment);
    unknowns.push(undecided(null, { ...unknown, message: `no violation was seen, but ${unknown.message}` }));
  }
  const failures = rule.failsClosed ? failingClosed(violations, unknowns) : violations;
  const [first] = unknowns;
  const undecidedSteps = unknowns.length > 0 ? { undecidedSteps: stepsOf(unknowns) } : undefined;
  if (failures.length > 0 || !first) {
    return Object.assign(failure(task, failures, violations.length > 0 ? assessment : {}), undecidedSteps);
  }
  const overworked = unknowns.find(({ reason }) => reason === WORK_LIMIT);
  if (overworked) return plainVerdict(task, 'error', printable(overworked.message, evidence), WORK_LIMIT);
  const explanation = printable(first.message, evidence) + andMore(unknowns.length);
  return Object.assign(plainVerdict(task, 'inconclusive', explanation, first.reason), undecidedSteps);
}
