/** Monocle names what a span is about in `entity.N.*`, and keeps its content in span events. */

import { isList, isObject, type Json, type JsonObject, member } from '../json/value.js';
import type { Role, SpanFields } from '../model/facts.js';
import type { Attributes, Deferred, Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { readGeneric } from './shapes/generic-span.js';
import { handoff } from './shapes/handoff.js';
import { historyOf, replyOf } from './shapes/history.js';
import { parsed } from './shapes/loose-json.js';
import { modelOf, usageIn } from './shapes/usage.js';
import { asId, asList, mapDeferred, textAt } from './shapes/values.js';

const MCP_CALL = 'agentic.mcp.invocation';
const ROLES = new Map<string | undefined, Role>([
  ['agentic.tool.invocation', 'tool'],
  [MCP_CALL, 'tool'],
  ['inference', 'model'],
  ['inference.framework', 'model'],
  ['agentic.invocation', 'agent'],
  ['agentic.turn', 'workflow'],
  ['agentic.request', 'workflow'],
]);

const eventOf = ({ events }: Span, name: string): Attributes | undefined =>
  events.find((event) => event.name === name)?.attributes;

const inputOf = (span: Span): Deferred | undefined => eventOf(span, 'data.input')?.defer('input');

function outputOf(span: Span): Deferred | undefined {
  const event = eventOf(span, 'data.output');
  return event?.defer('response') ?? event?.defer('output');
}

const withoutList = (raw: Json): Json | undefined => (isList(raw) && raw.length === 1 ? raw[0] : raw);

const asCall = (call: Json): JsonObject => ({
  id: member(call, 'tool_id') ?? member(call, 'call_id') ?? null,
  name: member(call, 'tool_name') ?? member(call, 'tool_function') ?? null,
  arguments: member(call, 'tool_arguments') ?? null,
});

/** A message is `{ROLE: text}`. Calls and results have shapes of their own, and some are recorded with no text. */
function asMessage(raw: Json): Json {
  const value = parsed(raw);
  if (!isObject(value)) return typeof value === 'string' ? { role: 'assistant', content: value } : null;
  if (isList(value.tools)) return { role: 'assistant', tool_calls: value.tools.map(asCall) };
  if ('tool_function' in value) return { type: 'function_call', ...asCall(value) };
  if ('call_id' in value) return { ...value, type: 'function_call_output' };
  const [role, content] = Object.entries(value)[0] ?? [];
  return role !== undefined && content ? { role, content } : null;
}

const asMessages = (raw: Json): Json => asList(parsed(raw)).map(asMessage);

function model(span: Span): SpanFields {
  const metadata = eventOf(span, 'metadata');
  const counts = [...(metadata?.keys() ?? [])].map((key) => [key, metadata?.get(key) ?? null]);
  const output = outputOf(span)?.read();
  return {
    role: 'model',
    input: historyOf(mapDeferred(inputOf(span), asMessages)),
    reply: output ? replyOf(asMessage(output)) : undefined,
    wantsTools: metadata?.get('finish_type') === 'tool_call' || undefined,
    usage: usageIn(Object.fromEntries(counts)),
    model: modelOf(span.attributes.get('entity.2.name')),
  };
}

function fieldsOf(span: Span): SpanFields {
  const { attributes } = span;
  const type = textAt(attributes, 'span.type');
  const successor = type === 'agentic.delegation' ? textAt(attributes, 'entity.1.to_agent') : undefined;
  if (successor !== undefined) return handoff(span, successor);
  const role = ROLES.get(type);
  if (role === 'model') return model(span);
  const name = textAt(attributes, 'entity.1.name');
  const fields = readGeneric(span, {
    role,
    name,
    input: mapDeferred(inputOf(span), withoutList),
    output: outputOf(span),
  });
  return type === MCP_CALL ? { ...fields, side: 'client' } : fields;
}

export const monocle: Dialect = {
  name: 'Monocle',
  markers: ['monocle_apptrace.version', 'entity.1.type'],
  read(span, known) {
    if (known.role || !span.attributes.has('span.type')) return undefined;
    return { ...fieldsOf(span), conversationId: asId(span.attributes.get('scope.agentic.session')) };
  },
  advice: { conversation: 'Run the agent inside monocle_trace_scope("agentic.session", id).' },
};
