/** Reads the parts of a message, as the GenAI conventions and each model API and framework write them. */

import { isObject, type Json, type JsonObject } from '../../json/value.js';
import { callIdOf, callPart, type MessagePart, resultPart } from './call-parts.js';
import { builtInPart, geminiBuiltInPart, serverCall, serverResult } from './hosted.js';
import { reprFields } from './python.js';
import { asId, decoded, firstMember, hasOnly } from './values.js';

/** The GenAI instrumentation for OpenAI Agents prints, as text, each item of a response that has no text. */
const PRINTED_ITEM = /^(?:Response[A-Z]\w+|Mcp[A-Z]\w+|ImageGenerationCall|LocalShellCall)\(\w+=/;

const approvalIdOf = (part: Json): string | undefined => asId(firstMember(part, 'approval_id', 'approvalId'));

/** Gemini's results must be objects, so it wraps any other value in `{result}`. */
const withoutResultKey = (value: Json | undefined): Json | undefined =>
  isObject(value) && hasOnly(value, 'result') ? value.result : value;

function textPart(part: JsonObject): MessagePart | undefined {
  const text = firstMember(part, 'text', 'content', 'refusal');
  if (typeof text !== 'string' || part.thought === true) return undefined;
  const item = PRINTED_ITEM.test(text) ? reprFields(text) : undefined;
  return typeof item?.type === 'string' ? partOf(item) : { type: 'text', text };
}

function approvalRequest(part: JsonObject): MessagePart {
  return { type: 'pause', approvalId: approvalIdOf(part), callId: callIdOf(part) };
}

function approvalResponse(part: JsonObject): MessagePart | undefined {
  if (typeof part.approved !== 'boolean') return undefined;
  return { type: 'decision', approvalId: approvalIdOf(part), decision: part.approved ? 'approved' : 'denied' };
}

/** Microsoft Agent Framework puts the whole call in its request for approval, and again in the answer. */
function functionApproval({ function_call = null, approved }: JsonObject): MessagePart | undefined {
  const call = callPart(function_call);
  if (!call) return undefined;
  const about = { approvalId: undefined, callId: call.callId };
  if (typeof approved !== 'boolean') return { type: 'pause', ...about };
  return { ...call, notes: [{ type: 'decision', ...about, decision: approved ? 'approved' : 'denied' }] };
}

type Parser = (part: JsonObject) => MessagePart | undefined;
const forTypes = (types: string, parse: Parser): [string, Parser][] => types.split(' ').map((type) => [type, parse]);

const BY_TYPE = new Map<Json | undefined, Parser>([
  ...forTypes('text textBlock input_text output_text refusal', textPart),
  ...forTypes('tool_call tool-call tool_use toolUse toolUseBlock function_call custom_tool_call', callPart),
  ...forTypes('server_tool_use mcp_tool_use', callPart),
  ['server_tool_call', serverCall],
  // CrewAI records a reply as the bare list of its calls. A tool's definition has the same type, and no arguments.
  ['function', (part) => (firstMember(part.function, 'arguments') === undefined ? undefined : callPart(part))],
  ...forTypes('tool_call_response tool-result tool_result toolResult toolResultBlock', resultPart),
  ...forTypes('function_call_output function_call_result custom_tool_call_output', resultPart),
  ['server_tool_call_response', serverResult],
  // LangChain wraps the provider's items that it has no block for.
  ['non_standard', (part) => (isObject(part.value) ? builtInPart(part.value) : undefined)],
  ...forTypes('tool_approval_request tool-approval-request', approvalRequest),
  ...forTypes('tool_approval_response tool-approval-response', approvalResponse),
  ...forTypes('function_approval_request function_approval_response', functionApproval),
]);

export function partOf(part: Json): MessagePart | undefined {
  if (typeof part === 'string') return { type: 'text', text: part };
  if (!isObject(part)) return undefined;
  if (part.type !== undefined) return (BY_TYPE.get(part.type) ?? builtInPart)(part);
  // Gemini and Bedrock name a part's type by the key that holds it.
  const call = firstMember(part, 'functionCall', 'function_call', 'toolUse');
  if (call !== undefined) return callPart(call);
  if (isObject(part.toolResult)) return resultPart(part.toolResult);
  const response = firstMember(part, 'functionResponse', 'function_response');
  if (!isObject(response)) return geminiBuiltInPart(part) ?? ('text' in part ? textPart(part) : undefined);
  return resultPart({ ...response, response: withoutResultKey(decoded(response.response)) ?? null });
}
