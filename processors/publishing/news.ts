import type { Alert, Evaluation, Outcome, Subject } from '../grading/notices.js';
import type { Grade } from '../grading/verdict.js';
import type { Usage } from '../trajectory/model.js';
import { MAX_ALERTING_FINDINGS, type Revision } from './revise.js';
import { type Published, type PublishedFinding, publishedView } from './state.js';

/** Something for the metrics to count. */
export type Count =
  | { readonly type: 'findings'; readonly verdict: Published['verdict']; readonly findings: number }
  | { readonly type: 'verdict'; readonly verdict: Published['verdict']; readonly subject: Subject }
  | { readonly type: 'revision'; readonly verdict: Published['verdict']; readonly from: Grade }
  | { readonly type: 'trace'; readonly subject: Subject; readonly steps: number; readonly usage: Usage };

/** What one round of publishing has to tell. */
export interface News {
  readonly alerts: Alert[];
  readonly evaluations: Evaluation[];
  readonly counts: Count[];
  /** The traces whose state changed. */
  readonly changed: Set<string>;
}

export function outcomeOf({ verdict }: Published): Outcome {
  const { ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision } = verdict;
  return { ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision };
}

/** Adds the alerts and counts that one revision calls for. */
export function tell(
  news: News,
  previous: Published | undefined,
  { published, started, stopped, toAlert }: Revision,
  subject: Subject,
  atMs: number,
): void {
  const { verdict } = published;
  if (started.length > 0) news.counts.push({ type: 'findings', verdict, findings: started.length });
  if (!previous?.counted) {
    if (published.counted) news.counts.push({ type: 'verdict', verdict, subject });
  } else if (previous.verdict.grade !== verdict.grade) {
    news.counts.push({ type: 'revision', verdict, from: previous.verdict.grade });
  }
  if (stopped.length + toAlert.length === 0) return;

  const alert = (status: Alert['status'], { view, parent }: PublishedFinding): void => {
    const { history: _, ...brief } = publishedView(
      {
        ...published,
        findings: published.findings.slice(0, MAX_ALERTING_FINDINGS),
      },
      subject.trajectoryId,
    );
    news.alerts.push({ status, atMs, subject, finding: view, verdict: brief, parent });
  };
  for (const finding of stopped) if (finding.alerted) alert('retracted', finding);
  for (const finding of toAlert) alert('firing', finding);
}
