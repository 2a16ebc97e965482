/**
 * Guards an AI SDK tool. It checks in `needsApproval`, the one place where a call can pause, and refuses in `execute`, by
 * throwing: the model is shown an error's text as it is, while a result would go through the tool's `toModelOutput`.
 */

import { subscribe } from 'node:diagnostics_channel';
import type { ToolSpec } from '../../call.js';
import type { Guard } from '../../guard/types.js';
import { callSiteOf } from '../../guarded-calls/call-site.js';
import { GuardedCall, reportAnswer } from '../../guarded-calls/guarded-call.js';
import { addMessages, messagesIn } from '../../guarded-calls/messages.js';
import { isGeneratorFunction, isObject, safely, shared } from '../../shared.js';
import { ENDING as MCP_ENDING } from '../mcp/guard.js';

interface Part {
  readonly type: string;
  readonly toolCallId?: string;
  readonly approvalId?: string;
  readonly approved?: boolean;
}

interface Message {
  readonly role: string;
  readonly content: string | readonly Part[];
}

export interface CallOptions {
  readonly toolCallId?: string;
  readonly messages?: readonly Message[];
}

export interface Hooks {
  readonly execute: (input: unknown, options?: CallOptions) => unknown;
  readonly needsApproval?: boolean | ((input: unknown, options: CallOptions) => unknown);
}

const partsOf = (message: Message | undefined): readonly Part[] =>
  Array.isArray(message?.content) ? message.content : [];

/** The answers in `reply`, by call id: true for a yes. */
function answersIn(reply: Message | undefined, messages: readonly Message[]): Map<string, boolean> {
  const responses = partsOf(reply).filter(({ type }) => type === 'tool-approval-response');
  const answers = new Map<string, boolean>();
  if (responses.length === 0) return answers;
  const requests = messages.flatMap(partsOf).filter(({ type }) => type === 'tool-approval-request');
  for (const { approvalId, approved } of responses) {
    const callId = requests.findLast((request) => request.approvalId === approvalId)?.toolCallId;
    // The SDK too goes by the first answer to a call.
    if (callId !== undefined && !answers.has(callId)) answers.set(callId, approved === true);
  }
  return answers;
}

/** The SDK resumes only the calls that the last message answers. */
const isApproved = ({ toolCallId = '', messages = [] }: CallOptions): boolean =>
  answersIn(messages.at(-1), messages).get(toolCallId) === true;

const reportedReplies = new WeakSet<Message>();

/** The SDK shows a tool nothing of a call that a person refused, so the refusals are read from the messages. */
async function reportRefusals(guard: Guard, messages: readonly Message[]): Promise<void> {
  const site = callSiteOf();
  for (const reply of messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1)) {
    if (reply.role !== 'tool' || reportedReplies.has(reply)) continue;
    reportedReplies.add(reply);
    for (const [callId, isYes] of answersIn(reply, messages)) {
      if (!isYes) await reportAnswer(guard, site, callId, { decision: 'denied' });
    }
  }
}

const guardOf = shared('aiSdkGuards', () => new WeakMap<object, Guard>());

interface Start {
  readonly type: string;
  readonly event: { readonly tools?: Record<string, Partial<Hooks>>; instructions?: unknown; messages: Message[] };
}

/** Only this event has the `instructions`, and it comes even if the run then calls no tool. */
function onStart({ type, event: { tools = {}, instructions = [], messages } }: Start): void {
  if (type !== 'generateText' && type !== 'streamText') return;
  const guards = new Set(Object.values(tools).flatMap(({ execute }) => (execute && guardOf.get(execute)) ?? []));
  const system = [instructions].flat().map((content) => (isObject(content) ? content : { role: 'system', content }));
  for (const guard of guards) {
    const site = callSiteOf();
    if (site) addMessages(guard, site, messagesIn([...system, ...messages]));
    reportRefusals(guard, messages);
  }
}

const refuse = (reason: string): never => {
  throw new Error(reason);
};

/** A tool may be an MCP client's, which returns its failures. */
const ENDING = { ...MCP_ENDING, isLastChunkResult: true };

/** Gives the tool's guarded hooks. `record` runs a function in the call's span. */
export function guardedHooks(
  guard: Guard,
  spec: ToolSpec,
  tool: Hooks,
  record: (input: unknown, options: CallOptions, fn: () => unknown) => unknown,
): Hooks {
  shared('aiSdkStartListener', () => {
    subscribe('tracing:ai:telemetry:start', (message) => safely(() => onStart(message as Start)));
    return true;
  });
  /** The calls that `needsApproval` let through to `execute`, by their input. */
  const decided = new WeakMap<object, GuardedCall>();

  async function check(input: unknown, options: CallOptions): Promise<GuardedCall> {
    const { toolCallId: callId, messages = [] } = options;
    const call = new GuardedCall(guard, spec, { args: input, callId, messages: messagesIn(messages) });
    await reportRefusals(guard, messages);
    await (isApproved(options) ? call.resume({ decision: 'approved' }) : call.check());
    return call;
  }

  async function needsApproval(input: unknown, options: CallOptions): Promise<boolean> {
    const own =
      typeof tool.needsApproval === 'function' ? await tool.needsApproval(input, options) : tool.needsApproval;
    // A call that the app pauses is checked when it resumes, so that it holds no share of a quota meanwhile.
    const isHeld = Boolean(own) && !isApproved(options);
    const call = isHeld
      ? new GuardedCall(guard, spec, { args: input, callId: options.toolCallId })
      : await check(input, options);
    if (isHeld || call.isAsked) call.pause();
    else if (isObject(input)) decided.set(input, call);
    // AI SDK 6 asks again when it resumes, and drops an approved call unless the tool still says that it needs approval.
    return Boolean(own) || call.isAsked || isApproved(options);
  }

  /** The app's `toolApproval` takes the place of `needsApproval`, and then it is too late to pause. */
  async function checkLate(input: unknown, options: CallOptions): Promise<GuardedCall> {
    const call = await check(input, options);
    if (call.isAsked) await call.refuseUnasked();
    return call;
  }

  function execute(input: unknown, options: CallOptions = {}): unknown {
    const run = (call: GuardedCall): unknown => call.run(() => tool.execute(input, options), refuse, ENDING);
    const call = isObject(input) ? decided.get(input) : undefined;
    if (isObject(input)) decided.delete(input);
    return record(input, options, () => {
      if (call && call.callId === options.toolCallId) return run(call);
      const late = async (): Promise<unknown> => run(await checkLate(input, options));
      return isGeneratorFunction(tool.execute) ? streamOf(late) : late().then(finalValueOf);
    });
  }

  guardOf.set(execute, guard);
  return { needsApproval, execute };
}

async function* streamOf(open: () => Promise<unknown>): AsyncGenerator<unknown> {
  yield* (await open()) as AsyncIterable<unknown>;
}

/** The SDK reads a stream only if `execute` returns it at once. */
async function finalValueOf(result: unknown): Promise<unknown> {
  if (!isObject(result) || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  for await (last of result as unknown as AsyncIterable<unknown>);
  return last;
}
