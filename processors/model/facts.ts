/**
 * Facts are the small, framework-neutral values that dialects take from spans and log records. `fingerprint` hashes
 * their JSON, so renaming a field, even of a stored history, can change which of two copies of a span is kept.
 */

import type { Json, JsonObject } from '../json/value.js';
import type { RecordFacts } from './guard.js';
import type { Deferred } from './telemetry.js';
import type { Content, Effect, EffectClass, Model, ToolDefinition, Usage } from './trajectory.js';

/**
 * - `workflow`: a whole run that is not one agent's.
 * - `chain`: any part of a run. Its input and output count only when nothing encloses it.
 * - `tool_part`: a phase of the tool span above it, and never a call of its own.
 * - `other`: none of these. It stops a later dialect from giving the span a role.
 */
export type Role = 'tool' | 'tool_part' | 'model' | 'agent' | 'workflow' | 'chain' | 'approval' | 'other';

/**
 * An event is a coding agent's log record that stands in for a span. A `request` has only the input of a `turn`, and an
 * `answer` only the text of one. A `decision` allows or refuses a `call`, which is logged when it has ended.
 */
export type EventKind = 'prompt' | 'request' | 'turn' | 'answer' | 'decision' | 'call';

export type Decision = 'approved' | 'denied';

/** A call is `held` when only a person's yes can let it run, and `paused` when any resumption can. */
export type CallStatus = 'error' | 'denied' | 'paused' | 'held';

export interface ToolResult {
  readonly content: Content;
  readonly signal?: CallStatus | undefined;
  readonly errorText?: string | undefined;
  /** A scrubber replaced some part of the content. This can be known without reading a stored value. */
  readonly isPartlyScrubbed?: true | undefined;
}

export interface ToolRequest {
  readonly callId: string | undefined;
  readonly tool: string;
  readonly args: Content;
  /** A provider lists a call again when it runs it after an approval. The earlier request, if we have it, is the call. */
  readonly isResumed?: true;
}

export interface CallRef {
  readonly callId?: string | undefined;
  readonly tool?: string | undefined;
  readonly args?: Content | undefined;
}

/**
 * A note records something about a call outside its tool span. A pause or a result that names no call applies to all
 * waiting calls, and decisions that name none answer the calls of the latest pause in order.
 */
export type CallNote = CallRef &
  (
    | { readonly type: 'result'; readonly outcome: ToolResult }
    | { readonly type: 'pause' }
    | { readonly type: 'decision'; readonly decision: Decision }
  );

/** `notes` holds the results, pauses and decisions that followed the reply. */
export interface ModelReply {
  readonly text: string | undefined;
  readonly requests: readonly ToolRequest[];
  readonly notes: readonly CallNote[];
  /** When the provider ran tools and the model went on, this is the same reply, cut after each set of results. */
  readonly rounds?: readonly ModelReply[];
}

export interface HistorySummary {
  /** This is the last user message. Its text is null if not captured, and `isNew` means that nothing follows it. */
  readonly user: { readonly text: string | null; readonly isNew: boolean } | undefined;
  /** This is the text of the last message, if that is the assistant's. */
  readonly answer: string | undefined;
  readonly replyCount: number;
}

/** A history is a list of messages left in storage. Each method reads it once and caches only its result. */
export interface History {
  readonly sizeBytes: number;
  summary(): HistorySummary;
  /** Returns the last `count` replies since the last user message, oldest first. */
  recent(count: number): readonly ModelReply[];
  /** Returns the notes of the last reply that has calls or notes. */
  lastNotes(): readonly CallNote[];
  /** Returns the stored values that may hold system messages. This alone is not cached. */
  withSystem(): readonly Json[];
}

export interface Definitions {
  of(tool: string): ToolDefinition | undefined;
  isEmpty(): boolean;
}

/** This is what a decorator recorded of a function that it was given no type for. */
export interface TracedFunction {
  readonly name: string;
  readonly input: Deferred | undefined;
  readonly output: Deferred | undefined;
  readonly signal?: CallStatus | undefined;
  readonly errorText?: string | undefined;
}

type Optional<T> = { readonly [K in keyof T]?: T[K] | undefined };
export type Mutable<T> = { -readonly [K in keyof T]: T[K] };

/** A dialect reads these from a span. */
export type SpanFields = Optional<{
  role: Role;
  /** The span is this agent, or is part of it. */
  agent: string;
  agentVersion: string;
  /** The spans beneath this one are the work of this agent, which has no span of its own. */
  innerAgent: string;
  /** A span with no type of its own may turn out to be a call. */
  traced: TracedFunction;
  /** The span is this graph node. */
  node: string;
  /** A dialect sets this only when the id is not simply the value of a conversation key. */
  conversationId: string;

  /** These three identify the call that a tool span ran, or that an approval is for. */
  tool: string;
  callId: string;
  args: Content;
  /** The label names the tool when neither the span nor a request does. */
  label: string;
  outcome: ToolResult;
  /** A tool span may hold the text that describes its tool to the model. */
  description: Deferred;
  /** The span itself reports this status, whatever its result says. */
  signal: CallStatus;
  errorText: string;
  decision: Decision;
  approver: string;
  /** The user said no to a tool that was already running, and it then returned as usual. */
  mayHaveIgnoredRefusal: true;
  /** The agent does not record whether a person was asked about the call. */
  mayHaveBeenApproved: true;
  /** The span has no result, and its framework writes the same span for a call that it holds or refuses. */
  mayNotHaveRun: true;
  /** The spans of a protocol such as MCP have a side. Their tool names may differ from the agent's. */
  side: 'client' | 'server';
  effectClass: EffectClass;
  effects: readonly Effect[];
  /** The span itself made this change, such as a database write. */
  observed: Effect;
  runId: string;
  stepIndex: number;
  /** An approval records the index of the next step that its run starts. */
  nextStepIndex: number;

  input: History;
  /** This is the system message, where it is recorded apart from the input. */
  system: Deferred;
  /** Only a run has an `output`. A model span has a `reply`. */
  output: History;
  reply: ModelReply;
  /** The model stopped in order to call tools, whether or not the calls were recorded. */
  wantsTools: boolean;
  usage: Usage;
  model: Model;
  definitions: Definitions;
  /** These are calls of the latest turn, for frameworks that leave them off the model's span. */
  mentions: readonly ToolRequest[];
  notes: readonly CallNote[];

  /** The guard refused this tool span's call, and no person did. */
  wasBlocked: true;
  /** The span is one of the guard's records. */
  guard: RecordFacts;

  /** The folder that the agent works in. */
  workspace: string;
  stepCount: number;
  /** The tracer records nothing of the run after this span, though the run may go on. */
  endsRecording: true;
  caseId: string;
  trial: number;
  reward: number;
}>;

/** A span that no dialect can read may still show what it is, and name its tool or its call. */
export interface UnreadWork {
  readonly looksLike: 'tool' | 'model';
  readonly tool?: string | undefined;
  readonly callId?: string | undefined;
}

/** These are the values of the attributes in `conversation_namespace`, in that order. Null is a scrubbed value. */
export type Namespace = readonly (string | null | undefined)[];

/** An origin describes a resource. All the spans of a request that share the resource share one object. */
export interface Origin {
  readonly service: string | null;
  readonly version: string | null;
  readonly environment: string | null;
  readonly workspace?: string | undefined;
  readonly conversationId: string | undefined;
  readonly namespace: Namespace | undefined;
  readonly kept: JsonObject | undefined;
}

export interface SpanFacts extends SpanFields {
  readonly spanId: string;
  readonly parentId: string | null;
  readonly startMs: number;
  /** It is never before `startMs`. */
  readonly endMs: number;
  readonly endNs: bigint;
  readonly origin: Origin;
  /** These dialects read the span, the most specific first. */
  readonly dialects: readonly string[];
  /** These two help to tell a second instrumentor's record of a call from a second call. A hash is smaller than a name. */
  readonly scopeName: string;
  readonly nameHash?: number;
  /** These facts come from a log record, and their `spanId` is made from its content. */
  readonly event?: EventKind;
  /** It was sent with this trace id, or with none if that is empty, and is filed with the rest of its session. */
  readonly sentTraceId?: string;
  readonly hasRemoteParent?: true;
  /** The span was exported before it had ended. */
  readonly isUnfinished?: true;
  readonly isSampled?: true;
  /** The run goes on from an earlier one, and does not say in which conversation. */
  readonly continuesEarlierRun?: true;
  readonly lostAttributes?: true;
  readonly kept?: JsonObject;
  readonly namespace?: Namespace;
  readonly unread?: UnreadWork;
  /** The model's reply holds calls, and none of them could be read. */
  readonly hasUnreadCalls?: true;
}

/** A dialect reads these from a log record. All but `notes` and `userText` describe the span that it names. */
export type LogFields = Pick<SpanFields, 'input' | 'system' | 'reply' | 'notes' | 'definitions'> & {
  /** This is one user message of the model's input, or null if its text was not captured. */
  readonly userText?: string | null;
  /** An exporter moved this content off the span. What it means depends on what the span is. */
  readonly moved?: { fieldsFor(span: SpanFields): SpanFields };
};

export interface LogFacts {
  readonly spanId: string;
  readonly timeMs: number;
  readonly origin: Origin;
  readonly fields: LogFields;
}

export const NOT_CAPTURED: Content = { state: 'not_captured' };

export const isRun = ({ role }: SpanFields): boolean => role === 'agent' || role === 'workflow';
export const isWork = ({ role }: SpanFields): boolean => role === 'tool' || role === 'model';
export const isPaused = (signal: CallStatus | undefined): boolean => signal === 'paused' || signal === 'held';
