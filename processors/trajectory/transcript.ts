/** Makes a trajectory of a recorded list of messages: one ended trace, with an order but no times. */

import { createHash } from 'node:crypto';
import type { CallPart, NotePart, ResultPart } from '../dialects/shapes/call-parts.js';
import { argumentsOf, textOf } from '../dialects/shapes/content.js';
import { definitionsOf } from '../dialects/shapes/definitions.js';
import { parseMessages, type SystemText } from '../dialects/shapes/messages.js';
import { resultOf } from '../dialects/shapes/results.js';
import { modelOf, usageIn } from '../dialects/shapes/usage.js';
import type { Json } from '../json/value.js';
import { isPaused, NOT_CAPTURED, type ToolResult } from '../model/facts.js';
import type { AssemblySettings } from '../model/settings.js';
import type {
  Content,
  ExpectedCall,
  Message,
  Occurrence,
  Run,
  Step,
  SystemMessage,
  Trajectory,
  Turn,
} from '../model/trajectory.js';
import { append } from '../util/lists.js';
import { orderWith, PLACE, type Placed } from './order.js';
import { inputOf, outputOf, totalUsage } from './runs.js';

export interface Transcript {
  readonly id: string;
  /** The messages are in OpenAI's chat format, or that of another model API. */
  readonly messages: readonly Json[];
  readonly tools?: Json | undefined;
  readonly service?: string | null | undefined;
  readonly agent?: string | null | undefined;
  /** The folder that the agent worked in. */
  readonly workspace?: string | null | undefined;
  readonly caseId?: string | null | undefined;
  readonly trial?: number | null | undefined;
  readonly reward?: number | null | undefined;
  readonly expectedCalls?: readonly ExpectedCall[] | null | undefined;
  /** A result whose text matches is a failed call. */
  readonly errorPattern?: { test(text: string): boolean } | undefined;
}

interface TranscriptCall {
  readonly call: CallPart;
  readonly turn: number;
  /** `askedAt` and `answer.at` are positions in the list of messages. */
  readonly askedAt: number;
  isPaused?: true;
  isDenied?: boolean;
  answer?: { readonly result: ResultPart; readonly at: number };
}

/** Positions stand in for times, this far apart, so that one function orders transcripts and traces alike. */
const TICK_MS = 10;

/** Ids get reused, so a result answers the nearest earlier call that has its id and no answer yet. */
class OpenCalls {
  readonly #stacks = new Map<string, TranscriptCall[]>();
  readonly #byApproval = new Map<string | undefined, TranscriptCall>();

  add(calls: readonly TranscriptCall[]): void {
    for (const asked of calls.toReversed()) {
      const { callId, tool } = asked.call;
      for (const key of [`id ${callId}`, `tool ${tool}`, 'any']) append(this.#stacks, key, asked);
    }
  }

  note(note: NotePart, at: number): void {
    if (note.type === 'result') {
      this.#answer(note, at);
      return;
    }
    const asked = note.callId === undefined ? this.#byApproval.get(note.approvalId) : this.#next(`id ${note.callId}`);
    if (!asked) return;
    asked.isPaused = true;
    if (note.type === 'decision') asked.isDenied = note.decision === 'denied';
    else this.#byApproval.set(note.approvalId, asked);
  }

  #answer(result: ResultPart, at: number): void {
    const { callId, tool } = result;
    const byId = callId === undefined ? undefined : this.#next(`id ${callId}`);
    const other = this.#next(tool === undefined ? 'any' : `tool ${tool}`);
    const asked = byId ?? (callId === undefined || other?.call.callId === undefined ? other : undefined);
    if (asked) asked.answer = { result, at };
  }

  #next(key: string): TranscriptCall | undefined {
    const stack = this.#stacks.get(key);
    while (stack?.at(-1)?.answer) stack.pop();
    return stack?.at(-1);
  }
}

function toolResultOf({ value, signal }: ResultPart, errorPattern: Transcript['errorPattern']): ToolResult {
  const matches = value !== undefined && errorPattern?.test(textOf(value));
  return resultOf(value, signal ?? (matches ? 'error' : undefined)).outcome;
}

/** A list of messages does not show whether a person or code gave an approval. */
function decisionOn({ isPaused, isDenied }: TranscriptCall, status: Step['status']): Step['decision'] {
  if (isDenied || status === 'denied') return 'denied';
  return isPaused && status !== 'pending' ? 'unrecorded' : null;
}

export function assembleTranscript(transcript: Transcript, settings: AssemblySettings): Trajectory {
  const { id, tools, errorPattern, service = null, agent = null } = transcript;
  const traceId = createHash('sha256').update(id).digest('hex').slice(0, 32);
  const placed = (from: number, to: number, turn?: number): Placed<Occurrence> => ({
    traceId,
    startMs: null,
    endMs: null,
    [PLACE]: { service, startMs: from * TICK_MS, endMs: to * TICK_MS, turn },
  });

  const messages: Message[] = [];
  const turns: Turn[] = [];
  const asked: TranscriptCall[] = [];
  const open = new OpenCalls();
  const system: SystemText[] = [];
  for (const [at, message] of parseMessages(transcript.messages, 'user', false, system).entries()) {
    const { role, text } = message;
    if (text !== undefined) messages.push({ role, text, ...placed(at, at) });
    if (message.role === 'user') continue;
    const calls = message.calls.map((call) => ({ call, turn: turns.length, askedAt: at }));
    turns.push({
      index: turns.length,
      usage: usageIn(message.usage) ?? null,
      model: modelOf(message.model),
      ...placed(at, at),
    });
    for (const call of calls) asked.push(call);
    open.add(calls);
    for (const note of message.notes) open.note(note, at);
  }

  const definitions = definitionsOf(tools === undefined ? undefined : { sizeBytes: 0, read: () => tools });
  const kept = asked.slice(-settings.maxSteps);
  const steps = kept.map((each, index): Step => {
    const { call, turn, askedAt, answer } = each;
    const outcome = answer && toolResultOf(answer.result, errorPattern);
    // A call that ran in spite of a refusal is not excused by it.
    const signal = each.isDenied && (!outcome || outcome.signal) ? 'denied' : outcome?.signal;
    const status = signal === 'denied' || signal === 'error' ? signal : outcome && !signal ? 'ok' : 'pending';
    return {
      index,
      tool: call.tool,
      status,
      args: argumentsOf(call.args),
      result: (status !== 'pending' && outcome?.content) || NOT_CAPTURED,
      errorText: (status === 'error' && outcome?.errorText) || null,
      agent,
      service,
      turn,
      parent: null,
      callId: call.callId ?? null,
      spanId: null,
      anchor: null,
      identities: [`request:${traceId}:${asked.length - kept.length + index}`],
      paused: each.isPaused ?? isPaused(signal),
      decision: decisionOn(each, status),
      effectClass: null,
      effects: null,
      attributes: {},
      schema: () => definitions?.of(call.tool)?.schema,
      definition: () => definitions?.of(call.tool) ?? {},
      ...placed(askedAt + 0.3, (answer?.at ?? askedAt) + 0.6, turn),
    };
  });

  const run: Run = {
    service,
    agent,
    version: null,
    environment: null,
    workspace: transcript.workspace ?? null,
    caseId: transcript.caseId ?? null,
    trial: transcript.trial ?? null,
    reward: transcript.reward ?? null,
    expectedCalls: transcript.expectedCalls ?? null,
    input: inputOf(messages),
    output: outputOf(messages),
    startMs: null,
    endMs: null,
    usage: totalUsage(turns.map(({ usage }) => usage)),
    attributes: {},
    telemetry: { frameworks: [], spans: 0, droppedAttributes: 0 },
    gaps: kept.length < asked.length ? ['overflow'] : [],
    steps,
    turns,
    messages,
    approvals: [],
    visits: [],
  };
  const systemMessages = system.map(({ text, at }): SystemMessage => {
    const content: Content = { state: 'present', value: text };
    return { content: () => content, ...placed(at - 0.2, at - 0.2) };
  });
  const trace = { ...run, systemMessages, traceId, ended: true, running: false, anchor: null };
  return { ...run, id, conversationId: id, traces: [trace], order: orderWith(0) };
}
