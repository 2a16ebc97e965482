/** What publishing hands to the exporters. All of it is masked, plain JSON, since it waits on disk for delivery. */

import type { Severity } from '../model/verdict.js';
import type { FindingView, VerdictView } from '../views/types.js';
import type { VerdictHeading } from '../views/verdict-view.js';

/** The span that a span or log record of ours belongs under. */
export interface Parent {
  readonly traceId: string;
  readonly spanId: string;
  /** Decimal digits. */
  readonly endNs: string;
}

/** The run that a notice is about, with the service, agent and version of the trace that it concerns. */
export interface Subject {
  readonly trajectoryId: string;
  readonly service: string | null;
  readonly agent: string | null;
  readonly version: string | null;
}

/** Someone's judgement of a finding, as an alert carries it. */
export interface AlertReview {
  readonly status: 'false_alarm' | 'accepted';
  readonly by: string;
  readonly note: string | null;
  /** An RFC 3339 time. */
  readonly at: string;
}

/** A finding of an active rule started or stopped holding, or a review ended its alert. */
export interface Alert {
  readonly status: 'firing' | 'retracted';
  readonly atMs: number;
  readonly subject: Subject;
  readonly finding: FindingView;
  /** It has no history, and only as many findings as may alert at a time. */
  readonly verdict: VerdictView;
  /** The offending span, else the root, else the outermost span seen. */
  readonly parent: Parent;
  /** The finding still holds, and this review is why its alert is `retracted`. */
  readonly review?: AlertReview;
  /** The severity of the alert that this one ends, if its rule has been given another since. */
  readonly alertSeverity?: Severity;
}

/** What an evaluation event or log record says of a verdict. */
export type VerdictSummary = Pick<
  VerdictHeading,
  'id' | 'ruleset' | 'rule' | 'kind' | 'severity' | 'scope' | 'grade' | 'score' | 'reason' | 'explanation' | 'revision'
>;

/** Both must be verdicts of the same rule. */
export const sameSummary = (a: VerdictSummary, b: VerdictSummary): boolean =>
  a.explanation === b.explanation &&
  a.grade === b.grade &&
  a.score === b.score &&
  a.reason === b.reason &&
  a.ruleset === b.ruleset &&
  a.kind === b.kind &&
  a.severity === b.severity;

/** An update on the active verdicts of one trace, and of its conversation. */
export interface Evaluation {
  readonly atMs: number;
  readonly subject: Subject;
  /** The root, else the outermost span seen. */
  readonly parent: Parent;
  /** The field has this name in users' stores. */
  readonly outcomes: readonly VerdictSummary[];
  /** The positions in `outcomes` of the new revisions, each of which gets a log record. */
  readonly revised: readonly number[];
  /** The trace is closed and `outcomes` is complete, so a verdict span is due. */
  readonly closed: boolean;
}
