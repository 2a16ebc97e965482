import type { Masker } from '../detectors/masker.js';
import type { Grader } from '../grading/grader.js';
import { type Anchor, isAgentsOwn, type Trace, type Trajectory, type Usage } from '../model/trajectory.js';
import type { Finding, RuleInfo, Verdict } from '../model/verdict.js';
import type { Standings } from '../quotas/memory-ledger.js';
import { shortened } from '../util/text.js';
import { summaryView } from '../views/trajectory-view.js';
import type { SummaryView } from '../views/types.js';
import { type CountedCall, callsToCount } from './call-counts.js';
import type { Parent, Subject } from './notices.js';
import { type OffendingCall, offendingCalls } from './offending-call.js';
import type { FindingSetting } from './state.js';

const MAX_LISTED_TEXT = 300;

/** All that publishing needs of a graded trajectory. It is small, and keeping it saves grading again at the close. */
export interface GradedRun {
  readonly rules: readonly RuleInfo[];
  readonly quotas: Grader['quotas'];
  readonly verdicts: readonly Verdict[];
  /** The calls that its findings are about, by the index of their step. */
  readonly calls?: ReadonlyMap<number, OffendingCall> | undefined;
  readonly subject: Subject;
  /** Its list of verdicts is empty. */
  readonly summary: SummaryView;
  readonly startMs: number | null;
  readonly hasConversationId: boolean;
  /** This is the trajectory's own id, if the summary shows it masked. It is never stored or sent. */
  readonly unmaskedId: string | null;
  /** Part of its evidence has expired or overflowed. */
  readonly partial: boolean;
  readonly traces: ReadonlyMap<string, GradedTrace>;
  /** The traces whose steps have all moved to others. Their findings follow, and their verdicts are withdrawn. */
  readonly absorbed?: readonly string[] | undefined;
}

interface GradedTrace {
  readonly subject: Subject;
  readonly parent: Parent;
  readonly steps: number;
  readonly usage: Usage;
  readonly toCount?: readonly CountedCall[];
  /** Part of this trace's own evidence has expired or overflowed. */
  readonly partial: boolean;
}

/** What a trajectory lacks of its conversation. */
interface Missing {
  /** Retention has taken some of its traces. */
  readonly wholeTraces: boolean;
  /** The traces that have lost their first spans. */
  readonly cut: readonly string[];
  readonly absorbed?: GradedRun['absorbed'];
}

const parentAt = (anchor: Anchor | null, traceId: string): Parent => ({
  traceId: anchor?.traceId ?? traceId,
  spanId: anchor?.spanId ?? '',
  endNs: `${anchor?.endNs ?? 0}`,
});

/** Gives what is published with a finding besides its view: where it is, and what it is about. */
export function settingOf({ anchor, traceId, step }: Finding, graded: GradedRun): FindingSetting {
  const trace = graded.traces.get(traceId);
  const call = graded.calls?.get(step ?? -1);
  const parent = (anchor ? undefined : trace?.parent) ?? parentAt(anchor, traceId);
  return { parent, subject: trace?.subject ?? graded.subject, ...(call && { call }) };
}

export const listed = (text: string | null): string | null => text && shortened(text, MAX_LISTED_TEXT);

export const subjectIn = ({ id, service, agent, version }: SummaryView): Subject => ({
  trajectoryId: id,
  service,
  agent,
  version,
});

/** A conversation can outlast a release, so each trace answers for itself. Its agent span may be yet to come. */
export function subjectOf(trace: Trace, run: Trajectory, whole: Subject, masker: Masker): Subject {
  if (run.traces.length === 1 || !isAgentsOwn(trace)) return whole;
  const shown = (text: string | null): string | null => text && listed(masker.text(text));
  const agent = shown(trace.agent) ?? (trace.service === run.service ? whole.agent : null);
  return { trajectoryId: whole.trajectoryId, service: shown(trace.service), agent, version: shown(trace.version) };
}

export function gradeForPublishing(
  trajectory: Trajectory,
  grader: Grader,
  missing: Missing,
  standings?: Standings,
): GradedRun {
  const annotated = grader.annotate(trajectory);
  const whole = summaryView(annotated, [], grader.masker);
  const summary = Object.assign(whole, {
    input: listed(whole.input),
    output: listed(whole.output),
    service: listed(whole.service),
    agent: listed(whole.agent),
    version: listed(whole.version),
  });
  const subject = subjectIn(summary);
  const verdicts = grader.grade(trajectory, standings);
  const gradedTrace = (trace: Trace): GradedTrace => {
    const own = subjectOf(trace, trajectory, subject, grader.masker);
    return {
      subject: own,
      parent: parentAt(trace.anchor, trace.traceId),
      steps: trace.steps.length,
      usage: trace.usage,
      toCount: callsToCount(trace, own, grader.masker),
      partial: trace.gaps.includes('overflow') || missing.cut.includes(trace.traceId),
    };
  };
  return {
    rules: grader.rules,
    quotas: grader.quotas,
    verdicts,
    calls: offendingCalls(trajectory, verdicts, grader.masker),
    subject,
    summary,
    startMs: trajectory.startMs,
    hasConversationId: trajectory.conversationId !== null,
    unmaskedId: summary.id === trajectory.id ? null : trajectory.id,
    partial: missing.wholeTraces || missing.cut.length > 0 || trajectory.gaps.includes('overflow'),
    absorbed: missing.absorbed,
    traces: new Map(annotated.traces.map((trace) => [trace.traceId, gradedTrace(trace)])),
  };
}
