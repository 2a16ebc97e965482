/** Drafts are the working state of one assembly. Each stage fills in more, and none outlives the trajectory. */

import type {
  CallStatus,
  Decision,
  Definitions,
  History,
  LogFacts,
  ModelReply,
  ToolRequest,
  ToolResult,
} from '../model/facts.js';
import type { Content, Effect, Model, Usage } from '../model/trajectory.js';
import type { Place } from './order.js';
import type { TraceFacts } from './trace-facts.js';
import type { SpanNode } from './tree.js';

export interface TraceDraft {
  readonly facts: TraceFacts;
  readonly idle: boolean;
  readonly ended: boolean;
  /** There is at least one node. */
  readonly nodes: readonly SpanNode[];
  readonly logs: readonly LogFacts[];
  /** Holds the logged user messages by span id. */
  readonly userLogs: ReadonlyMap<string, readonly LogFacts[]>;
  turns: TurnDraft[];
  executions: Execution[];
}

/** A thread of work is the nearest agent or tool span above a span, or the trace if there is none. */
export type Thread = SpanNode | TraceDraft;

export interface TurnDraft {
  readonly trace: TraceDraft;
  readonly thread: Thread;
  /** These model spans record the turn, innermost first. A turn known only from a history has none. */
  readonly spans: SpanNode[];
  readonly node: SpanNode;
  readonly startMs: number;
  readonly endMs: number;
  input: History | undefined;
  reply: ModelReply | undefined;
  usage: Usage | undefined;
  model: Model | undefined;
  definitions: Definitions | undefined;
  readonly calls: Call[];
  /** Both are in the same thread. */
  previous: TurnDraft | undefined;
  next: TurnDraft | undefined;
  /** Turns are numbered across the conversation. */
  index: number;
}

/** An execution is one run of a tool, with all the tool spans that record it. */
export interface Execution {
  readonly trace: TraceDraft;
  readonly thread: Thread;
  /** This is the outermost of `spans`. */
  readonly node: SpanNode;
  readonly spans: SpanNode[];
  readonly outer: Execution | undefined;
  tool: string | undefined;
  callId: string | undefined;
  args: Content | undefined;
  outcome: ToolResult | undefined;
  signal: CallStatus | undefined;
  readonly observed: Effect[];
  call: Call | undefined;
}

export interface Call {
  /** The call was requested in this trace and span, or else first ran there. */
  readonly trace: TraceDraft;
  readonly node: SpanNode;
  readonly askedMs: number;
  turn: TurnDraft | undefined;
  readonly request: ToolRequest | undefined;
  /** The model's reply is missing, so the request was read from a later history or from another span. */
  isSecondHand: boolean;
  tool: string;
  callId: string | undefined;
  readonly identities: string[];
  /** `pause` is the execution that only asked for a pause, and `run` the one that went ahead. */
  pause: Execution | undefined;
  run: Execution | undefined;
  /** A note gave this result outside the call's spans. `by` is the turn whose input held the note. */
  noted: { readonly outcome: ToolResult; readonly atMs: number; readonly by: TurnDraft | undefined } | undefined;
  notedArgs: Content | undefined;
  paused: boolean;
  decision: Decision | undefined;
  /** An approval span refused the call. */
  refused: boolean;
  /** These two are set when the call becomes a step, which a call dropped by `maxSteps` does not. */
  index: number | undefined;
  place: Place | undefined;
}

export function newCall(
  fields: Pick<Call, 'trace' | 'node' | 'askedMs' | 'turn' | 'request' | 'tool' | 'callId' | 'identities'>,
): Call {
  return {
    trace: fields.trace,
    node: fields.node,
    askedMs: fields.askedMs,
    turn: fields.turn,
    request: fields.request,
    isSecondHand: false,
    tool: fields.tool,
    callId: fields.callId,
    identities: fields.identities,
    pause: undefined,
    run: undefined,
    noted: undefined,
    notedArgs: undefined,
    paused: false,
    decision: undefined,
    refused: false,
    index: undefined,
    place: undefined,
  };
}
