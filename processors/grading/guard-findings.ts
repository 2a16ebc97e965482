/**
 * Lays the guard's decisions over a trajectory's verdicts. A blocked call has the findings on its record, whatever the
 * rules say today, and the findings that a person let through are marked as approved.
 */

import type { Masking } from '../detectors/masker.js';
import type { RecordedFinding } from '../model/guard.js';
import type { Step, Trajectory } from '../model/trajectory.js';
import type { Finding, RuleInfo, Verdict } from '../model/verdict.js';
import { append, getOrCreate } from '../util/lists.js';
import { shortened } from '../util/text.js';
import { explanationOf, FAILING_CLOSED } from './decide.js';

/** Anyone who can send spans can write a record, so its text is masked and bounded again. */
const TEXT_CHARACTERS = 1500;
const MAX_PAST_RULES = 1000;

const nameOf = (ruleset: string, rule: string): string => JSON.stringify([ruleset, rule]);

/** A shadow set stands in for the set that it shadows. */
const nameOfRule = ({ shadows, ruleset, id }: RuleInfo): string => nameOf(shadows ?? ruleset, id);

const pastRules = new Map<string, RuleInfo>();

/** Describes a rule that refused a call and is not loaded here. Equal descriptions are one object, as for any rule. */
function pastRule({ ruleset, rule: id, type, severity, scope, rule_labels: labels = {} }: RecordedFinding): RuleInfo {
  const info = { ruleset, id, type, severity, scope, labels };
  if (pastRules.size >= MAX_PAST_RULES) pastRules.clear();
  const rest = { rulesetHash: '', mode: 'active', shadows: null, kind: 'invariant', description: null } as const;
  return getOrCreate(pastRules, JSON.stringify(info), () => ({ ...info, ...rest }));
}

function findingFrom(
  recorded: RecordedFinding,
  mark: 'blocked' | 'approved',
  nth: number,
  step: Step,
  { steps }: Trajectory,
  masker: Masking,
): Finding {
  const clean = (text: string): string => shortened(masker.text(text), TEXT_CHARACTERS);
  const { message, path, source, labels } = recorded;
  const from = source && steps.find(({ identities }) => identities.includes(source.step));
  return {
    message: clean(message),
    step: step.index,
    traceId: step.traceId,
    anchor: step.anchor,
    path: path === undefined ? null : clean(path),
    ...(from && { source: { step: from.index, quote: source.quote && clean(source.quote) } }),
    ...(labels && { labels: Object.fromEntries(Object.entries(labels).map(([key, text]) => [key, clean(text)])) }),
    due: 'at_once',
    [mark]: true,
    identities: [`${step.identities[0]}/${mark}${nth === 0 ? '' : `#${nth}`}`],
  };
}

function withRecorded(verdict: Verdict, recorded: readonly Finding[]): Verdict {
  if (recorded.length === 0) return verdict;
  const steps = new Set(recorded.map(({ step }) => step));
  const findings = [...verdict.findings.filter(({ step }) => !steps.has(step)), ...recorded];
  findings.sort((a, b) => (a.step ?? -1) - (b.step ?? -1));
  return { ...verdict, grade: 'fail', score: 0, reason: null, explanation: explanationOf(findings), findings };
}

const wasApproved = ({ guard }: Step): boolean => guard?.answer?.decision === 'approved' && guard.state !== 'blocked';

/** Lists what a rule had against a call that a person then let through. */
export function approvedFindingsOf(step: Step, rule: RuleInfo): RecordedFinding[] {
  const findings = (wasApproved(step) && step.guard?.findings) || [];
  return findings.filter((each) => nameOf(each.ruleset, each.rule) === nameOfRule(rule));
}

/** These rules judge a call by its place in its trace. */
const BY_PLACE = ['budget', 'no_loops', 'transitions'];

/**
 * Gives the findings that a person was asked about and that the rule cannot find again: it could not decide the call, or
 * the call was resumed in a new trace, where the count starts again.
 */
function approvedFromRecord(
  verdict: Verdict,
  approved: readonly Step[],
  trajectory: Trajectory,
  masker: Masking,
): Finding[] {
  const { rule, traceId, findings, undecidedSteps } = verdict;
  return approved.flatMap((step) => {
    const [recorded] = approvedFindingsOf(step, rule);
    if (!recorded || findings.some((each) => each.step === step.index)) return [];
    const isUndecided = undecidedSteps?.has(step.index) && recorded.message.startsWith(FAILING_CLOSED);
    const hasMoved = traceId === step.traceId && step.guard?.traceId !== step.guard?.firstTraceId;
    const isLost = isUndecided || (hasMoved && BY_PLACE.includes(rule.type));
    return isLost ? findingFrom(recorded, 'approved', 0, step, trajectory, masker) : [];
  });
}

/** An approval covers the findings of rules with `guard: ask`. Nobody was shown those of a rule that does not guard. */
function withApproved(verdict: Verdict, { steps }: Trajectory): Verdict {
  const { rule, findings } = verdict;
  const isApproved = ({ step }: Finding): boolean => {
    const call = step === null ? undefined : steps[step];
    return (
      call !== undefined && wasApproved(call) && (rule.guard === 'ask' || approvedFindingsOf(call, rule).length > 0)
    );
  };
  if (!findings.some(isApproved)) return verdict;
  return { ...verdict, findings: findings.map((each) => (isApproved(each) ? { ...each, approved: true } : each)) };
}

export function withDecisions(verdicts: readonly Verdict[], trajectory: Trajectory, masker: Masking): Verdict[] {
  const blocked = new Map<string, Finding[]>();
  const rules = new Map<string, RecordedFinding>();
  for (const step of trajectory.steps) {
    const counts = new Map<string, number>();
    for (const recorded of step.guard?.state === 'blocked' ? step.guard.findings : []) {
      const name = nameOf(recorded.ruleset, recorded.rule);
      const nth = counts.get(name) ?? 0;
      counts.set(name, nth + 1);
      append(blocked, name, findingFrom(recorded, 'blocked', nth, step, trajectory, masker));
      rules.set(name, recorded);
    }
  }
  for (const { rule } of verdicts) rules.delete(nameOf(rule.ruleset, rule.id));
  const past = [...rules].flatMap(([name, recorded]): Verdict[] => {
    const rule = pastRule(recorded);
    const traceIds = rule.scope === 'trace' ? new Set(blocked.get(name)?.map(({ traceId }) => traceId)) : [null];
    const empty = { grade: 'pass', score: 1, reason: null, explanation: '', findings: [] } as const;
    return [...traceIds].map((traceId) => ({ rule, traceId, ...empty }));
  });
  const approved = trajectory.steps.filter(wasApproved);
  return [...verdicts, ...past].map((verdict) => {
    const own = blocked
      .get(nameOfRule(verdict.rule))
      ?.filter(({ traceId }) => (verdict.traceId ?? traceId) === traceId);
    const asked = approvedFromRecord(verdict, approved, trajectory, masker);
    return withRecorded(withApproved(verdict, trajectory), [...(own ?? []), ...asked]);
  });
}
