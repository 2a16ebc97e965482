import type { Usage } from '../model/trajectory.js';
import type { Grade } from '../model/verdict.js';
import type { CountedCall } from './call-counts.js';
import type { GradedRun } from './graded.js';
import type { Alert, Evaluation, Subject, VerdictSummary } from './notices.js';
import { MAX_ALERTING_FINDINGS, type Revision } from './revise.js';
import { type PublishedFinding, type PublishedVerdict, publishedView } from './state.js';

export type MetricEvent =
  | { readonly type: 'findings'; readonly verdict: PublishedVerdict['verdict']; readonly findings: number }
  | { readonly type: 'verdict'; readonly verdict: PublishedVerdict['verdict']; readonly subject: Subject }
  | { readonly type: 'revision'; readonly verdict: PublishedVerdict['verdict']; readonly from: Grade }
  | { readonly type: 'calls'; readonly calls: readonly CountedCall[] }
  | { readonly type: 'trace'; readonly subject: Subject; readonly steps: number; readonly usage: Usage };

/** What must be sent, counted and saved after a conversation has been graded. */
export interface Publication {
  readonly alerts: Alert[];
  readonly evaluations: Evaluation[];
  readonly events: MetricEvent[];
  readonly changedTraces: Set<string>;
}

export function summaryOf({ verdict }: PublishedVerdict): VerdictSummary {
  const { id, ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision } = verdict;
  const summary = { ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision };
  return id === undefined ? summary : { ...summary, id };
}

export function alertAbout(
  published: PublishedVerdict,
  { view, parent, alertSeverity }: PublishedFinding,
  { status, atMs, subject }: Pick<Alert, 'status' | 'atMs' | 'subject'>,
): Alert {
  const findings = published.findings.slice(0, MAX_ALERTING_FINDINGS);
  const { history: _, ...verdict } = publishedView({ ...published, findings }, subject.trajectoryId);
  return { status, atMs, subject, finding: view, verdict, parent, ...(alertSeverity && { alertSeverity }) };
}

/** Adds the alerts and metric events that one revision calls for. */
export function recordRevision(
  publication: Publication,
  previous: PublishedVerdict | undefined,
  { published, started, stopped, toAlert }: Revision,
  graded: GradedRun,
  atMs: number,
): void {
  const { verdict } = published;
  const subjectIn = (traceId: string | undefined): Subject =>
    graded.traces.get(traceId ?? '')?.subject ?? graded.subject;
  if (started.length > 0) publication.events.push({ type: 'findings', verdict, findings: started.length });
  if (!previous?.counted) {
    const subject = subjectIn(verdict.trace_id ?? published.findings[0]?.view.trace_id);
    if (published.counted) publication.events.push({ type: 'verdict', verdict, subject });
  } else if (previous.verdict.grade !== verdict.grade) {
    publication.events.push({ type: 'revision', verdict, from: previous.verdict.grade });
  }
  if (stopped.length + toAlert.length === 0) return;

  const alert = (status: Alert['status'], finding: PublishedFinding): void => {
    publication.alerts.push(
      alertAbout(published, finding, { status, atMs, subject: subjectIn(finding.view.trace_id) }),
    );
  };
  for (const finding of stopped) if (finding.alerted) alert('retracted', finding);
  for (const finding of toAlert) alert('firing', finding);
}
