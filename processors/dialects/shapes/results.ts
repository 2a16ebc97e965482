/** Unwraps a tool's own result. Wrappers are recognised by shape, because any attribute may hold any of them. */

import { holdsScrubbed } from '../../json/scrubbed.js';
import { tryParseRounded } from '../../json/text.js';
import { isList, isObject, type Json, type JsonObject, member, nestsTooDeep } from '../../json/value.js';
import type { CallStatus, SpanFields, ToolResult } from '../../model/facts.js';
import type { Deferred } from '../../model/telemetry.js';
import type { Content } from '../../model/trajectory.js';
import { contentOf, textOf } from './content.js';
import { isRefusalInMessage, isRefusalOnFailure, statusInText } from './fixed-texts.js';
import { langChainMessage } from './langchain-messages.js';
import { StoredContent } from './stored-content.js';
import { allKeysMatch, asId, asList, asText, firstMember, hasOnly } from './values.js';

interface Wrapper {
  readonly inner: Json | undefined;
  readonly signal?: CallStatus | undefined;
  readonly callId?: string | undefined;
  readonly tool?: string | undefined;
}

const MAX_WRAPPERS = 4;
/** A larger result is left in storage until a rule asks for it. */
const KEPT_BYTES = 256;
/** A larger result is parsed once for both its status and the first rule that reads it. */
const SLOW_TO_PARSE_BYTES = 2 ** 20;
const MCP_KEY = /^(?:content|isError|is_error|structuredContent|structured_content|resultType|_?meta)$/;
const MCP_QUESTION_KEY = /^(?:resultType|inputRequests|requestState|_meta)$/;

function blockValue(block: Json | undefined): Json | undefined {
  if (!isObject(block)) return undefined;
  if (block.type === 'text' || block.type === 'input_text') return block.text;
  return hasOnly(block, 'json') ? block.json : hasOnly(block, 'text') ? block.text : undefined;
}

function toolMessage(value: JsonObject): Wrapper | undefined {
  const holder = hasOnly(value, 'output') ? value.output : value;
  const message = langChainMessage(asList(member(member(holder, 'update'), 'messages')).at(-1) ?? holder);
  if (message?.role !== 'tool' || message.tool_call_id === undefined) return undefined;
  const signal = message.status === 'error' ? 'error' : undefined;
  return { inner: message.content, signal, callId: asId(message.tool_call_id), tool: asText(message.name) };
}

function mcpResult(value: JsonObject): Wrapper | undefined {
  const { content } = value;
  // The server asks the user something, and the call goes on in a later round.
  if (value.resultType === 'input_required' && allKeysMatch(value, MCP_QUESTION_KEY))
    return { inner: undefined, signal: 'paused' };
  if (!isList(content) || !content.every((block) => member(block, 'type'))) return undefined;
  if (!allKeysMatch(value, MCP_KEY)) return undefined;
  const failed = firstMember(value, 'isError', 'is_error') === true;
  const structured = failed ? undefined : firstMember(value, 'structuredContent', 'structured_content');
  return { inner: structured ?? content, signal: failed ? 'error' : undefined };
}

/** LlamaIndex's `ToolOutput` and OpenHands' observations have the result, and a flag for a failure. */
function flaggedResult(value: JsonObject): Wrapper | undefined {
  const signal = value.is_error === true ? 'error' : undefined;
  if ('raw_input' in value && 'raw_output' in value) return { inner: value.raw_output ?? value.content, signal };
  return signal && asText(value.kind)?.endsWith('Observation') ? { inner: value.content, signal } : undefined;
}

function wrapperOf(value: Json): Wrapper | undefined {
  if (isObject(value) && value.type !== 'text') return toolMessage(value) ?? mcpResult(value) ?? flaggedResult(value);
  // A list of bare `{text}` objects could be the tool's own, so only a dialect that knows better unwraps it.
  const block = isList(value) && value.length === 1 ? value[0] : value;
  const isTextBlock = isObject(block) && block.type === 'text' && typeof block.text === 'string';
  const isBare = isTextBlock && allKeysMatch(block, /^(?:type|text|annotations|_?meta)$/);
  return isBare ? { inner: block.text } : undefined;
}

/** Unwraps `[{json}]` or `[{text}]`. */
export function withoutBlocks(value: Json | undefined): Json | undefined {
  const inner = isList(value) && value.length === 1 ? blockValue(value[0]) : undefined;
  return inner === undefined ? value : inner;
}

function classify(content: Content, reported: CallStatus | undefined): ToolResult {
  const value = content.state === 'present' ? content.value : content.state === 'truncated' ? content.text : undefined;
  const error = member(value, 'error');
  const isOnlyError = isObject(value) && hasOnly(value, 'error') && error !== null && error !== false;
  const text = asText(isOnlyError ? error : value);
  const fixed = text === undefined ? undefined : statusInText(text);
  const signal =
    reported === 'denied' ? reported : (fixed ?? reported ?? (isOnlyError || error === true ? 'error' : undefined));
  if (signal === undefined) return holdsScrubbed(value) ? { content, isPartlyScrubbed: true } : { content };
  return { content, signal, errorText: text ?? (value === undefined ? undefined : textOf(value)) };
}

interface Unwrapped extends Pick<SpanFields, 'callId' | 'tool'> {
  readonly outcome: ToolResult;
}

function unwrapped(raw: Json | undefined, reported?: CallStatus): Unwrapped {
  let content = contentOf(raw);
  let signal = reported;
  let callId: string | undefined;
  let tool: string | undefined;
  for (let depth = 0; depth < MAX_WRAPPERS && content.state === 'present'; depth++) {
    const wrapper = wrapperOf(content.value);
    if (!wrapper) break;
    content = contentOf(wrapper.inner);
    signal ??= wrapper.signal;
    callId ??= wrapper.callId;
    tool ??= wrapper.tool;
  }
  return { outcome: classify(content, signal), callId, tool };
}

/** Returns the text in which a framework would have put its refusal. */
export function refusalTextOf({ content, errorText }: ToolResult): string {
  return errorText ?? (content.state === 'present' ? asText(content.value) : undefined) ?? '';
}

/** Reads a result in a message. `reported` is the status that the message gives it. */
export function resultOf(raw: Json | undefined, reported?: CallStatus): Unwrapped {
  const result = unwrapped(raw, reported);
  const isRefusal = reported === 'error' ? isRefusalOnFailure : isRefusalInMessage;
  if (!isRefusal(refusalTextOf(result.outcome))) return result;
  return { ...result, outcome: { ...result.outcome, signal: 'denied' } };
}

function unwrappedValue(raw: Json): Json {
  const { content } = unwrapped(raw).outcome;
  return content.state === 'present' ? content.value : null;
}

/**
 * Tells whether the text is a JSON object that neither wraps a result nor reports an error. Its ASCII shows that, so it
 * is parsed undecoded, in half the time.
 */
function isPlainObject(stored: Deferred): boolean {
  const text = stored.readUndecoded?.();
  const value = text?.[0] === '{' ? tryParseRounded(text) : undefined;
  if (!isObject(value) || Object.hasOwn(value, 'error') || nestsTooDeep(value)) return false;
  return !wrapperOf(value) && !holdsScrubbed(value);
}

/** Reads the result on a tool span. */
export function storedResult(stored: Deferred | undefined): Unwrapped | undefined {
  if (!stored) return undefined;
  const isSlowToParse = stored.sizeBytes > SLOW_TO_PARSE_BYTES;
  if (stored.sizeBytes > KEPT_BYTES && !isSlowToParse && isPlainObject(stored)) {
    return { outcome: { content: new StoredContent(stored, unwrappedValue) }, callId: undefined, tool: undefined };
  }
  const result = unwrapped(stored.read());
  const { content, signal } = result.outcome;
  if (stored.sizeBytes <= KEPT_BYTES || content.state !== 'present' || signal) return result;
  const inStorage = new StoredContent(stored, unwrappedValue);
  if (isSlowToParse) inStorage.remember(content.value);
  return { ...result, outcome: { ...result.outcome, content: inStorage } };
}
