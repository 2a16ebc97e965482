/** What an agent did, with every framework's peculiarities removed. Rules see nothing else. */

import type { Json, JsonObject } from '../json/value.js';
import type { Lazy } from '../util/lazy.js';
import type { RecordedFinding, RecordedMessage } from './guard.js';

/**
 * Content is a call's arguments or result. It is made once per fact, so it can be the key of a `WeakMap`. It has
 * `storedBytes` if its value is left in storage.
 */
export type Content =
  | { readonly state: 'present'; readonly value: Json; readonly storedBytes?: number }
  | { readonly state: 'truncated'; readonly text: string }
  | { readonly state: 'not_captured' | 'redacted' };

export const CONTENT_STATES = ['present', 'not_captured', 'redacted', 'truncated'] as const;
export const STEP_STATUSES = ['ok', 'error', 'denied', 'pending'] as const;
export const GAPS = ['no_end', 'missing_steps', 'missing_traces', 'overflow', 'unread_spans'] as const;
export const EFFECT_CLASSES = ['read', 'write', 'destructive'] as const;
export const EFFECT_ACTIONS = ['create', 'update', 'delete', 'send'] as const;

export type StepStatus = (typeof STEP_STATUSES)[number];
export type Gap = (typeof GAPS)[number];
export type EffectClass = (typeof EFFECT_CLASSES)[number];

export interface Effect {
  readonly action: (typeof EFFECT_ACTIONS)[number];
  readonly target: string;
  readonly after?: Json;
}

/** An anchor is a span that can be the parent of a span that we emit. */
export interface Anchor {
  readonly traceId: string;
  readonly spanId: string;
  readonly endNs: bigint;
}

/** Something with a place in a trajectory's order. Times are epoch milliseconds, and null where none was recorded. */
export interface Occurrence {
  readonly traceId: string;
  readonly startMs: number | null;
  readonly endMs: number | null;
}

export const lengthMs = ({ startMs, endMs }: Pick<Occurrence, 'startMs' | 'endMs'>): number | null =>
  startMs === null || endMs === null ? null : Math.round((endMs - startMs) * 1000) / 1000;

/** `unknown` means that the evidence allows both of the others. */
export type Precedence = 'before' | 'not_before' | 'unknown';

/** This is what a model is told about a tool. */
export interface ToolDefinition {
  readonly description?: string | undefined;
  /** The JSON Schema of its arguments. */
  readonly schema?: Json | undefined;
}

/** A call is `held` while an `ask` keeps it waiting, and `running` from when it is allowed until its result. */
export type GuardState = 'held' | 'blocked' | 'running' | 'ended';

/** This is what the guard's records say of one call. */
export interface GuardedCall {
  readonly key: string;
  readonly state: GuardState;
  /** These two name the record of the check that decided it, which was made at `checkMs`. */
  readonly traceId: string;
  readonly spanId: string;
  readonly checkMs: number;
  readonly firstCheckMs: number;
  /** A call that was held may be resumed in another trace than this one. */
  readonly firstTraceId: string;
  readonly callId: string | null;
  readonly tool: string;
  readonly args: Content;
  /** It is absent until the guard is told the result. */
  readonly outcome:
    | {
        readonly endMs: number;
        readonly hasFailed: boolean;
        readonly result: Content;
        readonly errorText: Lazy<string | undefined>;
      }
    | undefined;
  /** This is what a person said to an `ask`. */
  readonly answer: Pick<Approval, 'decision' | 'approver'> | undefined;
  /** The agent's framework had the call approved before it asked the guard. That answers no `ask`. */
  readonly wasApproved: boolean;
  /** These findings refused the call, or had a person asked. */
  readonly findings: readonly RecordedFinding[];
  /** The check came with all that the user had said, so no earlier message can be lost. */
  readonly knowsMessages: boolean;
  readonly service: string | null;
  readonly version: string | null;
  readonly environment: string | null;
  /** This is the outermost agent, and `agent` the nearest. */
  readonly runAgent: string | null;
  readonly agent: string | null;
  readonly effectClass: EffectClass | null;
  readonly attributes: JsonObject | undefined;
  readonly namespace: readonly (string | null | undefined)[] | undefined;
  definition(): ToolDefinition;
}

/** This is what a check must know of the records before it, beside their steps. */
export interface GuardLog {
  readonly latestMs: number;
  /** These are the messages that came with checks, by their position. */
  readonly messages: ReadonlyMap<number, RecordedMessage>;
  /** A history that was cut says this of any trace, even of one that it has nothing left of. */
  readonly hasLostRecords?: (traceId: string) => boolean;
}

export interface Step extends Occurrence {
  readonly index: number;
  readonly tool: string;
  readonly status: StepStatus;
  readonly args: Content;
  /** A large result stays in storage, so any read of its `value` can read the disk synchronously. */
  readonly result: Content;
  readonly errorText: string | null;
  /** The nearest agent. */
  readonly agent: string | null;
  readonly service: string | null;
  /** The model reply that asked for it, counted from 0 over the trajectory. */
  readonly turn: number | null;
  /** The index of the step whose tool ran this step's agent. */
  readonly parent: number | null;
  readonly callId: string | null;
  readonly spanId: string | null;
  /** The anchor is the tool span, else the span that mentions the call. An imported conversation has none. */
  readonly anchor: Anchor | null;
  /** The step has one identity for its request and one for each span. Later spans only ever add to them. */
  readonly identities: readonly string[];
  /** The step was inferred from a later history, or its span lacks a name or arguments. A late span may change it. */
  readonly provisional?: boolean;
  /** The call visibly paused for a decision, whether or not it went on to run. */
  readonly paused: boolean;
  /** The framework's own human decision on this call; `unrecorded` when it resumed and the answer was not kept. */
  readonly decision: 'approved' | 'denied' | 'unrecorded' | null;
  /** The step is `denied`, but its tool returned as usual after the refusal and did not record that it changed nothing. */
  readonly mayHaveIgnoredRefusal?: boolean;
  readonly effectClass: EffectClass | null;
  /** These are the declared and observed effects. Null means that none were recorded, not that there were none. */
  readonly effects: readonly Effect[] | null;
  /** The attributes that a rule or `keep_attributes` names, from its span or that span's ancestors. */
  readonly attributes: JsonObject;
  /** Only a call that the guard was asked about has this. */
  readonly guard?: GuardedCall;
  /** Returns the JSON Schema of the arguments, if the trace has one. It can read the disk synchronously. */
  schema(): Json | undefined;
  /** Returns what the step's own trace says of its tool. `schema` also looks in the conversation's other traces. */
  definition(): ToolDefinition;
}

/** The guard did not let the call run, so the rules that guard neither judge nor count it. */
export const isLeftOut = ({ guard }: Step): boolean => guard?.state === 'blocked' || guard?.state === 'held';

/** A step has this name when nothing names its tool. */
export const UNKNOWN_TOOL = 'unknown';

/** A `trailcheck.approval` span. */
export interface Approval extends Occurrence {
  readonly decision: 'approved' | 'denied';
  readonly tool: string | null;
  readonly callId: string | null;
  /** Null when the approval lists none, and so holds for any. */
  readonly args: Content | null;
  readonly approver: string | null;
}

/** What the user said to the outermost agent, or what that agent answered. */
export interface Message extends Occurrence {
  readonly role: 'user' | 'assistant';
  /** Null for a message that is known to exist, but was not captured or was redacted. */
  readonly text: string | null;
}

/** A system message holds the developer's instructions to an agent. Few rules ask for one, so it is read only then. */
export interface SystemMessage extends Occurrence {
  /** The value is its text, or null if the model's input turns out to have none. It can read the disk synchronously. */
  content(): Content;
}

/** A visit is one period spent in an agent, or in a graph framework's node. */
export interface Visit extends Occurrence {
  readonly kind: 'agent' | 'node';
  readonly name: string;
  readonly anchor: Anchor;
}

export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** One of the two counts was not recorded, and is given as 0. */
  readonly isPartial?: true;
  /** This many of the input tokens were read from a cache, and this many were written to one. */
  readonly cacheReadTokens?: number;
  readonly cacheWriteTokens?: number;
  /** The turn is a later round of one response, whose first round has all the tokens. */
  readonly isCountedEarlier?: true;
}

export interface Model {
  /** This is the model that answered, or else the one that was asked for. */
  readonly name: string;
  /** This is the name that was asked for, if it differs. */
  readonly requested?: string | undefined;
  readonly provider?: string | undefined;
}

/** This is all that the cost of a model call depends on. */
export interface ModelCall extends Pick<Occurrence, 'startMs'> {
  /** Null when the model call recorded no token counts. */
  readonly usage: Usage | null;
  readonly model?: Model | undefined;
}

/** A turn is one model reply. */
export interface Turn extends Occurrence, ModelCall {
  readonly index: number;
  /** The model stopped in order to call tools, and its requests were not recorded. */
  readonly lacksCalls?: boolean;
  /** Tells whether the model is known to have been offered tools. It can read the disk synchronously. */
  readonly offersTools?: (() => boolean) | undefined;
}

export interface ExpectedCall {
  readonly tool: string;
  readonly args?: JsonObject;
}

export interface TelemetrySummary {
  readonly frameworks: readonly string[];
  readonly spans: number;
  /** How many spans lost attributes to a limit. */
  readonly droppedAttributes: number;
}

/** A run is what a rule grades: one trace, or a whole trajectory. Its lists are in order. */
export interface Run {
  readonly service: string | null;
  readonly agent: string | null;
  readonly version: string | null;
  readonly environment: string | null;
  /** The folder that the agent worked in, if that was recorded. A conversation has that of its first trace with one. */
  readonly workspace: string | null;
  readonly caseId: string | null;
  readonly trial: number | null;
  readonly reward: number | null;
  /** The expected calls that a benchmark recorded with the run. */
  readonly expectedCalls: readonly ExpectedCall[] | null;
  /** The first user message and the last answer; null if unknown. */
  readonly input: string | null;
  readonly output: string | null;
  readonly startMs: number | null;
  readonly endMs: number | null;
  readonly usage: Usage;
  /** The attributes that a rule or `keep_attributes` names, from the outermost span that has each. */
  readonly attributes: JsonObject;
  readonly telemetry: TelemetrySummary;
  readonly gaps: readonly Gap[];
  readonly steps: readonly Step[];
  readonly turns: readonly Turn[];
  readonly messages: readonly Message[];
  readonly approvals: readonly Approval[];
  readonly visits: readonly Visit[];
}

export interface Trace extends Run {
  readonly traceId: string;
  readonly ended: boolean;
  /** The trace has neither ended nor gone idle, so conversation rules do not count its `no_end` as a gap. */
  readonly running: boolean;
  /** These are in order. A system message that was not recorded is left out. */
  readonly systemMessages?: readonly SystemMessage[];
  /** These are the tokens that its agent spans recorded, if its model calls recorded none. */
  readonly agentTotals?: readonly ModelCall[] | undefined;
  /** The root, else the outermost span seen. Null in an imported conversation. */
  readonly anchor: Anchor | null;
}

/** A trace that only records an approval is the approver's, and says nothing of the agent. */
export const isAgentsOwn = ({ approvals, steps, messages }: Run): boolean =>
  approvals.length === 0 || steps.length + messages.length > 0;

export interface Trajectory extends Run {
  /** The conversation id, else the trace id. */
  readonly id: string;
  readonly conversationId: string | null;
  /** The traces are sorted by start time. Their lists hold the same objects as the trajectory's. */
  readonly traces: readonly Trace[];
  /** In a run that was saved as a rule test, the masks of these kinds stand for the values that they replaced. */
  readonly maskedKinds?: readonly string[];
  /** What its model calls cost in US dollars, if that is known. It depends on a rule set, so a grader adds it. */
  readonly cost?: number;
  /** Only a conversation with records of the guard has this. */
  readonly guard?: GuardLog;
  /** `order` allows this much between the clocks of two services. It is absent when the run has one clock. */
  readonly clockSkewMs?: number;
  /** Whether `b` could have depended on the result of `a`. Both must be objects from this trajectory's lists. */
  order(a: Occurrence, b: Occurrence): Precedence;
}
