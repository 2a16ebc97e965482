/** Reads a list of chat messages, whichever API or framework shaped it. */

import { isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { mapDefined } from '../../util/lists.js';
import { withoutCallWrapper } from './arguments.js';
import { type CallPart, callPart, type MessagePart, type NotePart, resultPart } from './call-parts.js';
import { isRedaction, opensLikeJson, parseLoosely } from './content.js';
import { groundingCalls, hostedBeside, mayBeOwnData } from './hosted.js';
import { langChainMessage } from './langchain-messages.js';
import { withoutLlamaIndexBlocks } from './llamaindex-messages.js';
import { observations } from './observations.js';
import { partOf } from './parts.js';
import { answerIn, questionIn, withoutThinking } from './run-values.js';
import { asList, asText, decoded, firstMember } from './values.js';

export type Speaker = 'user' | 'assistant';

interface UserMessage {
  readonly role: 'user';
  readonly text: string | null;
}

export interface AssistantMessage {
  readonly role: 'assistant';
  text: string | undefined;
  readonly calls: CallPart[];
  /** These results, pauses and decisions came before the assistant's next message. */
  readonly notes: NotePart[];
  /** A provider's response has these beside its content. */
  readonly usage?: Json | undefined;
  readonly model?: Json | undefined;
}

export interface SystemText {
  readonly text: string;
  /** This many other messages came before it. */
  readonly at: number;
}

export type ChatMessage = UserMessage | AssistantMessage;

const ROLES = new Map<Json | undefined, Speaker | 'tool'>([
  ['user', 'user'],
  ['human', 'user'],
  ['assistant', 'assistant'],
  ['model', 'assistant'],
  ['ai', 'assistant'],
  ['agent', 'assistant'],
  ['tool', 'tool'],
  ['function', 'tool'],
]);
export const isSystemRole = (role: Json | undefined): boolean => role === 'system' || role === 'developer';
/** A request may have its system message under one of these keys, or under one in its `config`. */
const SYSTEM_KEYS = ['system', 'instructions', 'system_instruction', 'systemInstruction'];
/** Requests, responses and graph states hold their messages under these keys, the likeliest first. */
const MESSAGE_KEYS = [
  ...['messages', 'contents', 'choices', 'candidates', 'generations', 'message', 'new_message', 'update'],
  ...['output', 'outputs', 'input', 'inputs', 'prompt', 'content'],
];
const MAX_NESTING = 8;

class MessageParser {
  readonly messages: ChatMessage[] = [];
  /** This is true once any message was seen, even one that adds nothing to `messages`. */
  recognised = false;
  #last: AssistantMessage | undefined;
  /** The last reply has its results, so more text or calls are the next reply. */
  #isAnswered = false;
  /** These calls have asked for approval. */
  #held: Set<string | undefined> | undefined;

  /** System messages are passed over, unless `system` is given to collect them. */
  constructor(
    private readonly speaker: Speaker,
    private readonly system?: SystemText[],
  ) {}

  read(value: Json | undefined, depth: number): void {
    if (depth > MAX_NESTING) return;
    if (isList(value)) {
      if (depth > 1 && value.length === 2 && (ROLES.has(value[0]) || (this.system && isSystemRole(value[0]))))
        this.#message({ role: value[0] ?? null, content: value[1] ?? null });
      else for (const item of value) this.read(item, depth + 1);
    } else if (isObject(value)) {
      const message = 'role' in value ? withoutLlamaIndexBlocks(value) : langChainMessage(value);
      if (message) this.#message(message);
      else if (!this.#item(value)) this.#container(value, depth);
    }
  }

  #container(value: JsonObject, depth: number): void {
    if (this.system) this.#system(firstMember(value, ...SYSTEM_KEYS) ?? firstMember(value.config, ...SYSTEM_KEYS));
    const calls = 'content' in value ? groundingCalls(value) : [];
    if (calls.length > 0) this.#assistant(calls, false);
    this.read(messagesIn(value), depth + 1);
  }

  /** OpenAI's Responses API lists calls and results beside messages, and Strands lists parts with no message. */
  #item(item: JsonObject): boolean {
    if ('tool_calls' in item || 'toolCalls' in item) return this.#message(item);
    const part = this.recognised || !mayBeOwnData(item) ? partOf(item) : undefined;
    if (part === undefined || part.type === 'text') return false;
    this.recognised = true;
    this.#assistant([part], true);
    return true;
  }

  #message(message: JsonObject): true {
    this.recognised = true;
    const role =
      message.role === undefined
        ? this.speaker
        : (ROLES.get(message.role) ?? ROLES.get(asText(message.role)?.toLowerCase()));
    const body = message.parts ?? message.content ?? message.contents ?? message.text ?? undefined;
    if (role === undefined) {
      if (this.system && isSystemRole(asText(message.role)?.toLowerCase())) this.#system(body);
      return true;
    }
    const parts = mapDefined(isList(body) ? body : [body ?? null], partOf);
    // Strands gives the role `tool` to the call on a tool's span.
    if (role === 'assistant' || (role === 'tool' && parts[0]?.type === 'call')) {
      const all = withCalls(withHosted(parts, hostedBeside(message)), callsBeside(message));
      this.#assistant(all, false, message);
      return true;
    }
    // A user's answer to a request for approval may repeat the call.
    const notes = parts.filter((part) => part.type !== 'text' && (part.type !== 'call' || part.notes));
    if (notes.length > 0) this.#assistant(notes, true);
    else if (role === 'tool' && !('parts' in message)) this.#assistant([resultPart(message)], true);
    if (role === 'user') {
      const text = mapDefined(parts, (part) => (part.type === 'text' ? part.text : undefined)).join('\n');
      const isHidden = isRedaction(text) || body === undefined;
      const observed = this.#last === this.messages.at(-1) ? observations(this.#last?.text, text) : [];
      if (observed.length > 0) this.#assistant(observed, true);
      else if (notes.length === 0 || text !== '') this.messages.push({ role, text: isHidden ? null : text });
    }
    return true;
  }

  #system(body: Json | undefined): void {
    const text = systemTextOf(body);
    if (text !== '') this.system?.push({ text, at: this.messages.length });
  }

  /** One message may hold a whole run, so whatever follows a result is the next reply. */
  #assistant(parts: readonly MessagePart[], continues: boolean, response?: JsonObject): void {
    let reply = continues ? this.#last : this.#open(response);
    for (const part of parts) {
      if (part.type === 'call' && part.isResumed && this.#held?.has(part.callId)) {
        this.#assistant(part.notes ?? [], true);
      } else if (part.type === 'text' || part.type === 'call') {
        if (!reply || reply !== this.messages.at(-1) || this.#isAnswered) reply = this.#open();
        if (part.type === 'call') this.#call(reply, part);
        else addText(reply, part.text);
      } else {
        reply ??= this.#open();
        reply.notes.push(part);
        this.#isAnswered = part.type === 'result';
      }
    }
  }

  /** A call that the provider ran ends its reply, unless an earlier call still waits for the application. */
  #call(reply: AssistantMessage, call: CallPart): void {
    reply.calls.push(call);
    if (!call.notes) return;
    reply.notes.push(...call.notes);
    const last = call.notes.at(-1);
    this.#isAnswered = last?.type === 'result' && reply.calls.length === 1;
    if (last?.type === 'pause') this.#held = (this.#held ?? new Set()).add(call.callId);
  }

  #open(response?: JsonObject): AssistantMessage {
    this.#last = {
      role: 'assistant',
      text: undefined,
      calls: [],
      notes: [],
      usage: response?.usage,
      model: response?.model,
    };
    this.#isAnswered = false;
    this.messages.push(this.#last);
    return this.#last;
  }
}

function addText(reply: AssistantMessage, given: string): void {
  const text = reply.text === undefined ? withoutThinking(given) : given;
  if (text !== '' && !isRedaction(text)) reply.text = (reply.text ?? '') + text;
}

/** The provider ran these calls before it wrote the content, which may list some of them again. */
function withHosted(parts: readonly MessagePart[], hosted: readonly MessagePart[]): readonly MessagePart[] {
  if (hosted.length === 0) return parts;
  const calls = parts.filter((part) => part.type === 'call');
  const [ids, tools] = [new Set(calls.map(({ callId }) => callId)), new Set(calls.map(({ tool }) => tool))];
  const isInContent = ({ callId, tool }: CallPart): boolean =>
    callId === undefined ? tools.has(tool) : ids.has(callId);
  return [...hosted.filter((part) => part.type !== 'call' || !isInContent(part)), ...parts];
}

/** LangChain repeats in `tool_calls` the calls in a message's content, but for those that the provider ran. */
function withCalls(parts: readonly MessagePart[], listed: readonly CallPart[]): readonly MessagePart[] {
  if (listed.length === 0 || parts.length === 0) return listed.length === 0 ? parts : listed;
  const ids = new Set(listed.map(({ callId }) => callId));
  const tools = new Set(listed.map(({ tool }) => tool));
  const isListed = ({ callId, tool, notes }: CallPart): boolean =>
    (!notes && tools.has(tool)) || (callId !== undefined && ids.has(callId));
  return [...parts.filter((part) => part.type !== 'call' || !isListed(part)), ...listed];
}

function callsListed({ tool_calls, toolCalls, function_call, invalid_tool_calls }: JsonObject): readonly CallPart[] {
  const listed = tool_calls ?? toolCalls ?? (function_call && [function_call]);
  return listed || invalid_tool_calls ? mapDefined([...asList(listed), ...asList(invalid_tool_calls)], callPart) : [];
}

/** LangChain keeps the provider's own list in `additional_kwargs`, and some tracers record only that. */
function callsBeside(message: JsonObject): readonly CallPart[] {
  const calls = callsListed(message);
  return calls.length === 0 && isObject(message.additional_kwargs) ? callsListed(message.additional_kwargs) : calls;
}

function messagesIn(value: JsonObject): Json | undefined {
  const key = MESSAGE_KEYS.find((each) => typeof value[each] === 'object' && value[each] !== null);
  return key === undefined ? undefined : value[key];
}

/** Reads a system message that is text, a list of parts or of messages, or one of those as JSON. */
export function systemTextOf(raw: Json | undefined, depth = 0): string {
  if (depth > MAX_NESTING) return '';
  const value = typeof raw === 'string' ? (parseLoosely(raw) ?? raw) : raw;
  if (typeof value === 'string') return isRedaction(value) ? '' : value;
  const parts = isList(value) ? value : isObject(value) ? [firstMember(value, 'parts', 'content', 'text')] : [];
  const texts = mapDefined(parts, (part) => systemTextOf(part, depth + 1) || undefined);
  // A system message may itself be written in JSON.
  return texts.length === 0 && typeof raw === 'string' ? raw : texts.join('\n');
}

/** Gives the text of the system messages in a list of messages, or in a request that holds one. */
export function systemTextIn(raw: Json): string {
  const system: SystemText[] = [];
  // Gemini CLI gives the model's own replies the role `system`, and so has no assistant.
  const hasAssistant = parseMessages(raw, 'user', false, system).some(({ role }) => role === 'assistant');
  return mapDefined(system, ({ text, at }) => (at === 0 || hasAssistant ? text : undefined)).join('\n');
}

/** System messages are added to `system`, if that is given. With `anyValue`, a value that holds no messages counts as one message from `speaker`. */
export function parseMessages(
  raw: Json | undefined,
  speaker: Speaker,
  anyValue = false,
  system?: SystemText[],
): readonly ChatMessage[] {
  const parsed = typeof raw === 'string' ? parseLoosely(raw) : raw;
  if (parsed === undefined && (typeof raw !== 'string' || opensLikeJson(raw))) return [];
  const value = withoutCallWrapper(parsed) ?? raw ?? null;
  const parser = new MessageParser(speaker, system);
  parser.read(decoded(value), 0);
  if (!anyValue || parser.recognised) return parser.messages;
  const text = speaker === 'user' ? questionIn(value) : answerIn(value);
  if (text === undefined) return [];
  return [speaker === 'user' ? { role: speaker, text } : { role: speaker, text, calls: [], notes: [] }];
}
