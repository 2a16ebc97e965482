/** Takes a tool's own arguments out of the wrappers that tracers and frameworks put around them. */

import { isList, isObject, type Json, type JsonObject, member } from '../../json/value.js';
import type { Deferred } from '../../model/telemetry.js';
import type { Content } from '../../model/trajectory.js';
import { argumentsOf, textOf } from './content.js';
import { parsed } from './loose-json.js';
import { reprFields } from './python.js';
import { allKeysMatch, asId, asText, firstMember, hasOnly } from './values.js';

const NAME_KEYS = ['name', 'tool_name', 'toolName', 'tool'];
const ARGUMENT_KEYS = ['args', 'arguments', 'input', 'tool_input', 'tool_args', 'tool_kwargs', 'parameters'];
const ID_KEYS = ['id', 'call_id', 'callId', 'tool_call_id', 'toolCallId', 'toolUseId', 'tool_id'];
const CALL_KEYS = new Set([...NAME_KEYS, ...ARGUMENT_KEYS, ...ID_KEYS, 'type']);

/** Unwraps a decorator's `{args, kwargs}`. Several positional arguments have no names, and stay a list. */
export function withoutCallWrapper(value: Json | undefined): Json | undefined {
  if (!isObject(value) || !isObject(value.kwargs)) return value;
  const { args = [], kwargs } = value;
  if (!isList(args) || !allKeysMatch(value, /^(?:args|kwargs|sanitize_inputs_outputs)$/)) return value;
  if (args.length === 0) return kwargs;
  if (Object.keys(kwargs).length > 0) return [...args, kwargs];
  return args.length === 1 ? args[0] : args;
}

/** Returns an input that only looks like a decorator's wrapper, because the tool's schema has the same keys. */
export function ownKwargs(input: Deferred | undefined, schema: Json | undefined): Content | undefined {
  const declared = member(schema, 'properties');
  const value = input && member(declared, 'kwargs') !== undefined ? parsed(input.read()) : undefined;
  // A wrapper around such a tool's arguments has `kwargs` twice.
  if (!isObject(value) || member(value.kwargs, 'kwargs') !== undefined) return undefined;
  return Object.keys(value).every((key) => member(declared, key) !== undefined) ? argumentsOf(value) : undefined;
}

/** A tool may be handed the whole call. Its own arguments would not name it, and hold nothing but another object. */
function isWholeCall(value: JsonObject, tool: string | undefined): boolean {
  if (value.type === 'tool_call') return value.args !== undefined;
  const namesTool = tool !== undefined && firstMember(value, ...NAME_KEYS) === tool;
  const args = namesTool ? firstMember(value, ...ARGUMENT_KEYS) : undefined;
  return args !== undefined && isObject(parsed(args)) && Object.keys(value).every((key) => CALL_KEYS.has(key));
}

/** CrewAI prints the call. What cannot be read back is kept as text, so that no argument is taken to be absent. */
function printedCall(calling: Json): Content {
  const args = member(typeof calling === 'string' ? reprFields(calling) : calling, 'arguments');
  return args === undefined ? { state: 'truncated', text: textOf(calling) } : argumentsOf(args ?? {});
}

/** OpenHands passes one action, which has the arguments and the name of its own class. */
function actionIn(value: JsonObject): JsonObject | undefined {
  if (!isObject(value.action) || !allKeysMatch(value, /^(?:action|conversation)$/)) return undefined;
  const { kind, ...args } = value.action;
  if (!asText(kind)?.endsWith('Action')) return undefined;
  return kind === 'MCPToolAction' && hasOnly(args, 'data') && isObject(args.data) ? args.data : args;
}

/** Reads what a tracer recorded as the input of a tool. */
export function toolInput(raw: Json, tool: string | undefined): { args: Content; callId?: string | undefined } {
  const given = parsed(raw);
  const value = withoutCallWrapper(given);
  if (isObject(value)) {
    if (value.calling !== undefined && 'tool_string' in value) return { args: printedCall(value.calling) };
    if (isWholeCall(value, tool))
      return { args: argumentsOf(firstMember(value, ...ARGUMENT_KEYS)), callId: asId(firstMember(value, ...ID_KEYS)) };
    const action = actionIn(value);
    if (action) return { args: argumentsOf(action) };
  }
  return { args: argumentsOf(value === given ? raw : value) };
}
