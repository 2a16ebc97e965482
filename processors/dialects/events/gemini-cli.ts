/** Gemini CLI's log records. A call's record has no id and no result: the result is in the next request to the model. */

import { isObject, type Json, member } from '../../json/value.js';
import type { SpanFields } from '../../model/facts.js';
import type { Attributes } from '../../model/telemetry.js';
import { callIdOf, geminiCli, toolResponse } from '../gemini-cli.js';
import { recordedArguments } from '../shapes/content.js';
import { REFUSAL } from '../shapes/gemini-cli-output.js';
import { historyOf, RUN_OUTPUT, replyOf } from '../shapes/history.js';
import { modelOf, usageOf, withCacheCounts } from '../shapes/usage.js';
import { asCount, asList, asNumber, asText, decoded, hasFailed, mapDeferred, textAt } from '../shapes/values.js';
import { type AgentEvent, type EventSource, isSentBy, promptOf } from './source.js';

const SENDER = /^gemini-cli$/;
/** The program opens each history with a description of the machine, as if the user had said it. */
const CONTEXT = '<session_context>';
const WORKSPACE =
  /^.{0,100}<session_context>.{0,1000}?\*\*Workspace Directories:\*\*\\n +- ((?:[^\\"]|\\\\){1,4096})\\n/;

/** Other roles are a sub-agent's, or the program's own questions, such as which model to use. */
const isMain = (attributes: Attributes): boolean => (textAt(attributes, 'role') ?? 'main') === 'main';

function cleanPart(part: Json): Json[] {
  if (asText(member(part, 'text'))?.startsWith(CONTEXT)) return [];
  const answer = member(part, 'functionResponse');
  return [isObject(answer) ? { functionResponse: { ...answer, response: toolResponse(answer) ?? null } } : part];
}

const cleanHistory = (raw: Json): Json =>
  asList(decoded(raw)).flatMap((message) => {
    const parts = asList(member(message, 'parts')).flatMap(cleanPart);
    return parts.length > 0 ? { role: member(message, 'role') ?? null, parts } : [];
  });

function request(attributes: Attributes): AgentEvent | undefined {
  const text = textAt(attributes, 'request_text');
  if (text === undefined || !isMain(attributes)) return undefined;
  const workspace = WORKSPACE.exec(text)?.[1];
  const input = historyOf(mapDeferred(attributes.defer('request_text'), cleanHistory));
  return { kind: 'request', fields: { input, workspace: workspace && asText(decoded(`"${workspace}"`)) } };
}

/** A reply is recorded as the chunks of its stream. */
function messageIn(raw: Json): Json {
  const value = decoded(raw);
  const parts = (isObject(value) ? [value] : asList(value))
    .flatMap((chunk) => asList(member(member(asList(member(chunk, 'candidates'))[0], 'content'), 'parts')))
    .filter((part) => member(part, 'thought') !== true);
  const text = parts.map((part) => asText(member(part, 'text')) ?? '').join('');
  const calls = parts.flatMap((part) => {
    const call = member(part, 'functionCall');
    return isObject(call) ? { functionCall: { ...call, id: callIdOf(call.id, call.name) ?? null } } : [];
  });
  return { role: 'model', parts: text === '' ? calls : [{ text }, ...calls] };
}

function response(attributes: Attributes): AgentEvent {
  const countOf = (kind: string): number => asCount(attributes.get(`${kind}_token_count`)) ?? 0;
  const usage = usageOf(attributes.get('input_token_count'), countOf('output') + countOf('thoughts'));
  const message = isMain(attributes) ? mapDeferred(attributes.defer('response_text'), messageIn) : undefined;
  const reply = message && replyOf(message.read());
  return {
    kind: 'turn',
    fields: {
      role: 'model',
      reply,
      output: reply?.text && reply.requests.length === 0 ? historyOf(message, RUN_OUTPUT) : undefined,
      usage: usage && withCacheCounts(usage, countOf('cached_content'), 0, false),
      model: modelOf(attributes.get('model')),
    },
    durationMs: asNumber(attributes.get('duration_ms')),
    detail: textAt(attributes, 'prompt_id'),
  };
}

function toolCall(attributes: Attributes): AgentEvent {
  const decision = textAt(attributes, 'decision');
  const errorText = textAt(attributes, 'error', 'error.message');
  const isRefused = hasFailed(attributes) && (decision === 'reject' || REFUSAL.test(errorText ?? ''));
  const fields: SpanFields = {
    role: 'tool',
    tool: textAt(attributes, 'function_name'),
    args: recordedArguments(attributes.get('function_args')),
    signal: isRefused ? 'denied' : hasFailed(attributes) ? 'error' : undefined,
    errorText,
    // It writes `accept` when nobody was asked too, and nothing at all when an editor did the asking.
    mayHaveBeenApproved: decision !== 'auto_accept' || undefined,
  };
  const detail = `${fields.tool} ${textAt(attributes, 'function_args')}`;
  return { kind: 'call', fields, durationMs: asNumber(attributes.get('duration_ms')), detail };
}

export const geminiCliEvents: EventSource = {
  name: geminiCli.name,
  sessionKey: 'session.id',
  spans: { sender: SENDER, joins: () => true },
  wrote: (event, record) => event.startsWith('gemini_cli.') || isSentBy(SENDER, record),
  read(event, attributes) {
    switch (event) {
      case 'gemini_cli.user_prompt':
        return promptOf('gemini-cli', attributes);
      case 'gemini_cli.api_request':
        return request(attributes);
      case 'gemini_cli.api_response':
        return response(attributes);
      case 'gemini_cli.tool_call':
        return toolCall(attributes);
      default:
        return undefined;
    }
  },
};
