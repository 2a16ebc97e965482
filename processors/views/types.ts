/** `show`, `grade`, the API and the webhook share this JSON. Every key here is public and must stay stable. */

import type { Json, JsonObject } from '../json/value.js';
import type { Content, Effect, Gap, StepStatus } from '../model/trajectory.js';
import type { FindingSource, Grade, Kind, Mode, Scope, Severity } from '../model/verdict.js';

export interface FindingView {
  readonly id: string;
  readonly message: string;
  readonly step: number | null;
  readonly trace_id: string;
  readonly span_id: string | null;
  readonly path: string | null;
  /** `no_hijack` and `only_from` say here which step's result the order or the value came from. */
  readonly source?: FindingSource;
  /** These are the values of the set's `alert_labels`. They are left out if there are none. */
  readonly labels?: Readonly<Record<string, string>>;
  /** The guard refused the call for this. It is left out otherwise, as is `approved`. */
  readonly blocked?: true;
  /** The guard asked a person about this, who let the call run. */
  readonly approved?: true;
}

interface RevisionView {
  readonly revision: number;
  readonly grade: Grade;
  readonly explanation: string;
  readonly replaced_at: string;
}

export interface VerdictView {
  readonly id: string;
  readonly ruleset: string;
  readonly ruleset_hash: string;
  readonly mode: Mode;
  readonly rule: string;
  readonly kind: Kind;
  readonly severity: Severity;
  readonly scope: Scope;
  readonly trace_id: string | null;
  readonly grade: Grade;
  readonly score: number | null;
  readonly reason: string | null;
  readonly explanation: string;
  readonly revision: number;
  readonly findings: readonly FindingView[];
  /** The number of steps that the rule's `except` excused. It is left out if there are none. */
  readonly excepted?: number;
  /** This is left out if the rule has none. */
  readonly labels?: Readonly<Record<string, string>>;
  /** This lists the most recent earlier revisions, oldest first, if there are any. */
  readonly history?: readonly RevisionView[];
}

export interface StepView {
  readonly tool: string;
  readonly status: StepStatus;
  readonly agent: string | null;
  readonly turn: number | null;
  readonly parent: number | null;
  readonly args: Json;
  readonly args_state: Content['state'];
  readonly result: Json;
  readonly result_state: Content['state'];
  readonly error: string | null;
  readonly decision: 'approved' | 'denied' | 'unrecorded' | null;
  /** This is what the guard made of the call. It is left out if the guard was not asked. */
  readonly guard?: 'allowed' | 'asked' | 'approved' | 'blocked';
  readonly effects: readonly Effect[];
  readonly started_at: string | null;
  readonly duration_ms: number | null;
  readonly trace_id: string;
  readonly span_id: string | null;
}

interface BetweenSteps {
  /** This is the index of the first step listed after it, or the number of steps if there is none. */
  readonly before_step: number;
  readonly at: string | null;
  readonly trace_id: string;
}

export interface MessageView extends BetweenSteps {
  readonly role: 'user' | 'assistant';
  readonly text: string | null;
}

export interface ApprovalView extends BetweenSteps {
  readonly decision: 'approved' | 'denied';
  readonly tool: string | null;
  readonly args: Json;
  readonly approver: string | null;
}

/** A trajectory without its steps: what lists show, and what comparisons count. */
export interface SummaryView {
  readonly id: string;
  readonly trace_ids: readonly string[];
  readonly service: string | null;
  readonly agent: string | null;
  readonly version: string | null;
  readonly case: string | null;
  readonly trial: number | null;
  readonly reward: number | null;
  readonly input: string | null;
  readonly output: string | null;
  readonly started_at: string | null;
  readonly duration_ms: number | null;
  /** `cost` is in US dollars. It is null unless every model call has a price, and absent from older stored runs. */
  readonly usage: { readonly input_tokens: number; readonly output_tokens: number; readonly cost?: number | null };
  readonly attributes: JsonObject;
  /** The values of `service`, `agent`, `version` or a kept attribute, where its traces differ. Absent if they do not. */
  readonly mixed?: Readonly<Record<string, readonly string[]>>;
  readonly gaps: readonly Gap[];
  readonly step_count: number;
  readonly tool_counts: Readonly<Record<string, number>>;
  /** Each kind has the worst grade of its active rules. */
  readonly grades: Readonly<Record<Kind, Grade | null>>;
  readonly verdicts: readonly VerdictView[];
}

interface TelemetryView {
  readonly frameworks: readonly string[];
  /** An imported conversation has 0 spans. */
  readonly spans: number;
  readonly spans_with_dropped_attributes: number;
}

export interface TrajectoryView extends SummaryView {
  readonly telemetry: TelemetryView;
  readonly steps: readonly StepView[];
  readonly messages: readonly MessageView[];
  readonly approvals: readonly ApprovalView[];
  /** The API shortens the values of a large run. This has the whole length of each, by a path such as `steps[3].result`. */
  readonly shortened?: Readonly<Record<string, number>>;
}
