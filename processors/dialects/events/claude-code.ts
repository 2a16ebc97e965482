/** Claude Code's log records. They have a call's arguments, in two forms that are each incomplete, and never its result. */

import { stringifyJson } from '../../json/text.js';
import { isList, isObject, type Json, type JsonObject, member } from '../../json/value.js';
import type { SpanFields } from '../../model/facts.js';
import type { Attributes } from '../../model/telemetry.js';
import type { Content } from '../../model/trajectory.js';
import { CLAUDE_CODE_PREFIX, claudeCode, commandOf, decisionOf, modelCallOf } from '../claude-code.js';
import { recordedArguments } from '../shapes/content.js';
import { historyOf, RUN_OUTPUT } from '../shapes/history.js';
import { asId, asNumber, asText, decoded, hasFailed, mapDeferred, textAt } from '../shapes/values.js';
import { type AgentEvent, type EventSource, isSentBy, promptOf } from './source.js';

const SENDER = /^(?:com\.anthropic\.claude_code|claude-code$)/;
/** One of these ends a text, a list or an object that was cut, or stands for a value that lay too deep. */
const CUT_MARK = /^<nested>$|…\[\d+ (?:chars|items)]$/;
const LONGEST_VALUE = 512;
/** A mark that we do not know is no longer than this. */
const LONGEST_MARK = 40;
/** `tool_parameters` has these arguments of a shell call under their own names. */
const SHELL_OPTIONS = ['description', 'timeout', 'dangerouslyDisableSandbox'];
/** A reply to any other source is a sub-agent's, or a summary or a title that the user never sees as an answer. */
const MAIN_THREAD = /^(?:repl_main_thread|sdk$|main$)/;

function wasCut(value: Json): boolean {
  if (typeof value === 'string') {
    return (value.length >= LONGEST_VALUE && value.length <= LONGEST_VALUE + LONGEST_MARK) || CUT_MARK.test(value);
  }
  if (isList(value)) return value.some(wasCut);
  return isObject(value) && Object.entries(value).some(([key, item]) => key === '…' || wasCut(item));
}

function shellOptions(parameters: Json | undefined): JsonObject {
  const entries = SHELL_OPTIONS.map((key) => [key, member(parameters, key)] as const);
  return Object.fromEntries(
    entries.filter((entry): entry is [string, Json] => entry[1] !== undefined && typeof entry[1] !== 'object'),
  );
}

/** `tool_input` has all the arguments with the long ones cut. `tool_parameters` has a shell command whole. */
function argumentsIn(attributes: Attributes, parameters: Json | undefined): Content | undefined {
  const input = recordedArguments(attributes.get('tool_input'));
  const given = input?.state === 'present' && isObject(input.value) ? input.value : undefined;
  const command = asText(member(parameters, 'full_command'));
  if (command === undefined) return given && wasCut(given) ? { state: 'truncated', text: stringifyJson(given) } : input;
  const others = Object.entries(given ?? {}).filter(([, value]) => !wasCut(value));
  return commandOf(command, { ...Object.fromEntries(others), ...shellOptions(parameters) });
}

function callIn(attributes: Attributes): SpanFields {
  const parameters = decoded(attributes.get('tool_parameters'));
  const [server, name] = ['mcp_server_name', 'mcp_tool_name'].map((key) => asText(member(parameters, key)));
  const tool = textAt(attributes, 'tool_name');
  return {
    role: 'tool',
    tool: tool === 'mcp_tool' && server && name ? `mcp__${server}__${name}` : tool,
    callId: asId(attributes.get('tool_use_id')),
    args: argumentsIn(attributes, parameters),
    decision: decisionOf(attributes),
  };
}

function toolResult(attributes: Attributes): AgentEvent {
  const call = callIn(attributes);
  const signal = call.decision === 'denied' ? 'denied' : hasFailed(attributes) ? 'error' : undefined;
  return {
    kind: 'call',
    fields: { ...call, signal, errorText: textAt(attributes, 'error', 'error_type') },
    durationMs: asNumber(attributes.get('duration_ms')),
    detail: asId(attributes.get('event.sequence')) ?? textAt(attributes, 'tool_input'),
  };
}

function toolDecision(attributes: Attributes): AgentEvent | undefined {
  const fields = callIn(attributes);
  if (fields.callId !== undefined) return { kind: 'decision', fields };
  // Early versions have no call id. There a result repeats an acceptance, and a refusal is all that is left of its call.
  return fields.decision === 'denied' ? toolResult(attributes) : undefined;
}

function answer(attributes: Attributes): AgentEvent | undefined {
  if (!MAIN_THREAD.test(textAt(attributes, 'query_source') ?? 'main')) return undefined;
  const message = mapDeferred(attributes.defer('response'), (content) => ({ role: 'assistant', content }));
  return { kind: 'answer', fields: { output: historyOf(message, RUN_OUTPUT) } };
}

export const claudeCodeEvents: EventSource = {
  name: claudeCode.name,
  sessionKey: 'session.id',
  promptKey: 'prompt.id',
  hasWholeTraces: true,
  wrote: (event, record) =>
    isSentBy(SENDER, record) ||
    [event, record.eventName].some((name) => name.startsWith(CLAUDE_CODE_PREFIX)) ||
    (/^tool_(?:result|decision)$/.test(event) && record.attributes.has('tool_use_id')),
  read(event, attributes) {
    switch (event.replace(CLAUDE_CODE_PREFIX, '')) {
      case 'user_prompt':
        return promptOf('claude-code', attributes);
      case 'api_request': {
        const durationMs = asNumber(attributes.get('duration_ms'));
        return { kind: 'turn', fields: modelCallOf(attributes), durationMs, detail: textAt(attributes, 'request_id') };
      }
      case 'assistant_response':
        return answer(attributes);
      case 'tool_decision':
        return toolDecision(attributes);
      case 'tool_result':
        return toolResult(attributes);
      default:
        return undefined;
    }
  },
};
