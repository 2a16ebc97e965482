import { hash } from 'node:crypto';
import type { Finding, RuleInfo, Verdict } from '../model/verdict.js';
import type { FindingView, VerdictView } from './types.js';

/** Returns 16 hex digits that depend on `parts` alone, so that every process gives the same thing the same id. */
export const stableId = (...parts: readonly string[]): string => hash('sha256', parts.join('\0')).slice(0, 16);

export const findingId = (rule: RuleInfo, finding: Finding): string =>
  stableId(rule.ruleset, rule.id, finding.traceId, finding.identities[0] ?? '');

export const findingView = (finding: Finding, id: string): FindingView => ({
  id,
  message: finding.message,
  step: finding.step,
  trace_id: finding.traceId,
  span_id: finding.anchor?.spanId ?? null,
  path: finding.path,
  ...(finding.source && { source: finding.source }),
  ...(finding.labels && { labels: finding.labels }),
  ...(finding.blocked && { blocked: true }),
  ...(finding.approved && { approved: true }),
});

export type GradeFields = Pick<Verdict, 'grade' | 'score' | 'reason' | 'explanation' | 'excepted'>;

/**
 * A verdict's id is computed when it is shown, which most verdicts never are. A heading has one only if its
 * conversation's id is masked, since different ids may be masked alike.
 */
export type VerdictHeading = Omit<VerdictView, 'id' | 'findings'> & { readonly id?: string };

/** `ownerId` is the id of the verdict's trace, or of its trajectory for conversation scope. */
export const verdictId = ({ ruleset, rule }: Pick<VerdictHeading, 'ruleset' | 'rule'>, ownerId: string): string =>
  stableId(ruleset, rule, ownerId);

export function verdictHeading({ rule, traceId }: Verdict, fields: GradeFields): VerdictHeading {
  const heading = {
    ruleset: rule.ruleset,
    ruleset_hash: rule.rulesetHash,
    mode: rule.mode,
    rule: rule.id,
    kind: rule.kind,
    severity: rule.severity,
    scope: rule.scope,
    trace_id: traceId,
    grade: fields.grade,
    score: fields.score,
    reason: fields.reason,
    explanation: fields.explanation,
    revision: 1,
  };
  if (fields.excepted) Object.assign(heading, { excepted: fields.excepted });
  return Object.keys(rule.labels).length > 0 ? Object.assign(heading, { labels: rule.labels }) : heading;
}

export const headingView = (
  heading: VerdictHeading,
  findings: readonly FindingView[],
  trajectoryId: string,
): VerdictView => Object.assign({ id: verdictId(heading, heading.trace_id ?? trajectoryId) }, heading, { findings });

export function verdictView(verdict: Verdict, trajectoryId: string): VerdictView {
  const findings = verdict.findings.map((finding) => findingView(finding, findingId(verdict.rule, finding)));
  return headingView(verdictHeading(verdict, verdict), findings, trajectoryId);
}
