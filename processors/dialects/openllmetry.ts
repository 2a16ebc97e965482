/** OpenLLMetry: its decorators, its LangChain and MCP instrumentations, and its older flattened model spans. */

import { isList, isObject, type Json, member } from '../json/value.js';
import type { Role, SpanFields } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { definitionsOf } from './shapes/definitions.js';
import { deferredList, type FlatItem, fieldOf, flatHistory, indexed, nested } from './shapes/flattened.js';
import { readGeneric } from './shapes/generic-span.js';
import { replyOf } from './shapes/history.js';
import { readNode } from './shapes/langgraph.js';
import { parsed } from './shapes/loose-json.js';
import { allKeysMatch, firstMember, mapDeferred, textAt } from './shapes/values.js';

const INPUT = 'traceloop.entity.input';
const OUTPUT = 'traceloop.entity.output';
const ROLES = new Map<string | undefined, Role>([
  ['tool', 'tool'],
  ['agent', 'agent'],
  ['workflow', 'workflow'],
  ['task', 'chain'],
]);
/** The LangChain instrumentation for JavaScript names a tool by its class. */
const TOOL_CLASS = /^(?:Dynamic(?:Structured)?|Structured)Tool$/;

const hasKeys = (value: Json, ...keys: string[]): boolean => keys.every((key) => member(value, key) !== undefined);
const isMcpCall = (value: Json): boolean =>
  isObject(value) && hasKeys(value, 'tool_name') && allKeysMatch(value, /^(?:tool_name|arguments)$/);

export function unwrapInput(raw: Json): Json {
  const value = parsed(raw);
  if (!isObject(value)) return raw;
  if (hasKeys(value, 'input_str') || hasKeys(value, 'inputs', 'kwargs'))
    return firstMember(value, 'inputs', 'input_str') ?? null;
  if (isMcpCall(value)) return value.arguments ?? {};
  return isList(value.args) && Object.keys(value).length === 1 ? { args: value.args, kwargs: {} } : raw;
}

export function unwrapOutput(raw: Json): Json {
  const value = parsed(raw);
  const isWrapped = hasKeys(value, 'kwargs') && Object.keys(value ?? {}).length === 2;
  return (isWrapped ? firstMember(value, 'output', 'outputs') : undefined) ?? raw;
}

function unwrapMcpResult(raw: Json): Json {
  const value = parsed(raw);
  const result = member(value, 'result');
  if (typeof result !== 'string') return result ?? raw;
  return { content: [{ type: 'text', text: result }], isError: member(value, 'is_error') === true };
}

function tool(span: Span): SpanFields {
  const { attributes } = span;
  const given =
    textAt(attributes, 'gen_ai.tool.name', 'traceloop.entity.name') ?? span.name.replace(/\.tool$|^execute_tool /, '');
  const input = attributes.defer(INPUT) ?? attributes.defer('gen_ai.tool.call.arguments');
  const output = attributes.defer(OUTPUT) ?? attributes.defer('gen_ai.tool.call.result');
  const isMcp = input !== undefined && isMcpCall(parsed(input.read()));
  const fields = readGeneric(span, {
    role: 'tool',
    name: TOOL_CLASS.test(given) ? undefined : given,
    input: mapDeferred(input, unwrapInput),
    output: mapDeferred(output, isMcp ? unwrapMcpResult : unwrapOutput),
  });
  return { ...fields, label: fields.tool ? undefined : given, side: isMcp ? 'client' : undefined };
}

const message = (item: FlatItem): Json => ({
  role: fieldOf(item, 'role') ?? 'assistant',
  content: fieldOf(item, 'content'),
  tool_call_id: fieldOf(item, 'tool_call_id'),
  tool_calls: nested(item, 'tool_calls.').map((call) => ({
    id: fieldOf(call, 'id'),
    name: fieldOf(call, 'name') ?? fieldOf(call, 'function.name'),
    arguments: fieldOf(call, 'arguments') ?? fieldOf(call, 'function.arguments'),
  })),
});

const definition = (item: FlatItem): Json => ({
  name: fieldOf(item, 'name'),
  description: fieldOf(item, 'description'),
  parameters: fieldOf(item, 'parameters') ?? fieldOf(item, 'arguments') ?? fieldOf(item, 'input_schema'),
});

const model = ({ attributes, droppedAttributes }: Span): SpanFields => ({
  role: 'model',
  input: droppedAttributes > 0 ? undefined : flatHistory(indexed(attributes, 'gen_ai.prompt.'), 'role', message),
  reply: replyOf(indexed(attributes, 'gen_ai.completion.').map(message)),
  definitions: definitionsOf(deferredList(indexed(attributes, 'llm.request.functions.'), definition)),
});

function run(span: Span, role: Role): SpanFields {
  const { attributes } = span;
  const agentKey = role === 'agent' ? 'gen_ai.agent.name' : '';
  const name = textAt(attributes, agentKey, 'traceloop.entity.name', 'traceloop.workflow.name');
  const output = mapDeferred(attributes.defer(OUTPUT), unwrapOutput);
  // The JavaScript instrumentation makes a workflow of every piece of a graph, all side by side and with no metadata.
  if (name?.startsWith('Runnable') && role === 'workflow') return { role: 'other', ...readNode(span, output) };
  const metadata = (key: string): Json | undefined => attributes.get(`traceloop.association.properties.${key}`);
  return readGeneric(span, { role, name, input: mapDeferred(attributes.defer(INPUT), unwrapInput), output, metadata });
}

export const openLlmetry: Dialect = {
  name: 'OpenLLMetry',
  markers: ['traceloop.span.kind', 'llm.request.type', 'gen_ai.prompt.0.role', 'gen_ai.completion.0.role'],
  read(span, known) {
    const { attributes } = span;
    const kind = textAt(attributes, 'traceloop.span.kind');
    const operation = textAt(attributes, 'gen_ai.operation.name');
    if (known.role) return {};
    if (kind === undefined || kind === 'llm')
      return /embedding|rerank/.test(textAt(attributes, 'llm.request.type') ?? '') ? {} : model(span);
    const role = operation === 'execute_tool' ? 'tool' : operation === 'invoke_agent' ? 'agent' : ROLES.get(kind);
    return role === undefined ? {} : role === 'tool' ? tool(span) : run(span, role);
  },
  advice: {
    content: 'Set TRACELOOP_TRACE_CONTENT=true.',
    conversation:
      'Run the agent inside withAssociationProperties({ session_id }, fn) (Python: Traceloop.set_association_properties).',
    context:
      'Wrap each run in withAgent({ name }, fn) or a span of your own: alone, the LangChain instrumentation makes every span a trace.',
  },
};
