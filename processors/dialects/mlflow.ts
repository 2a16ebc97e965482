/** MLflow Tracing, which encodes every value as JSON, even a plain string. */

import { type Json, member } from '../json/value.js';
import type { Role, SpanFields } from '../model/facts.js';
import type { Deferred, Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { definitionsOf } from './shapes/definitions.js';
import { readGeneric } from './shapes/generic-span.js';
import { replyOf } from './shapes/history.js';
import { AGENT_STEP, llamaIndexTool, NO_MODEL_CALL } from './shapes/llamaindex.js';
import { withoutKey } from './shapes/loose-json.js';
import { modelOf, usageIn } from './shapes/usage.js';
import { asId, asText, decoded, mapDeferred, textAt } from './shapes/values.js';

const INPUT = 'mlflow.spanInputs';
const OUTPUT = 'mlflow.spanOutputs';
const ROLES = new Map<Json | undefined, Role>([
  ['TOOL', 'tool'],
  ['CHAT_MODEL', 'model'],
  ['LLM', 'model'],
  ['AGENT', 'agent'],
  ['WORKFLOW', 'workflow'],
  ['CHAIN', 'chain'],
  ['UNKNOWN', 'chain'],
]);

/** Autologging names the spans of smolagents and LlamaIndex after a class and its method. */
const METHOD =
  /^(?:[A-Z]\w*\.__call__|FunctionTool\.a?call|(?:(?:Code|CodeAct|Function|ReAct|ToolCalling)Agent|AgentWorkflow)\.run)$/;
/** A streamed reply of LlamaIndex is recorded as the generator that will yield it. */
const PRINTED_GENERATOR = /^"<(?:async_)?generator object /;

const valueAt = ({ attributes }: Span, key: string): Json | undefined => decoded(attributes.get(key));

/** smolagents' tools record no name at all, and a class is not one. */
function nameOf(span: Span, role: Role | undefined): string | undefined {
  if (role !== 'tool' && role !== 'agent') return span.name;
  // MLflow also gives a type to the spans that it receives in the GenAI conventions.
  const given = asText(valueAt(span, `gen_ai.${role}.name`));
  if (given !== undefined || !METHOD.test(span.name)) return given ?? span.name;
  return asText(valueAt(span, 'name')) ?? asText(valueAt(span, 'agent_name'));
}

/** smolagents wraps text in `{_value}`. An agent of LlamaIndex returns `{result: {response}}`. */
function unwrapReturned(raw: Json): Json {
  const value = decoded(raw);
  const response = member(member(value, 'result'), 'response');
  return member(response, 'blocks') === undefined ? withoutKey(raw, '_value') : (response ?? null);
}

const unwrapResult = (raw: Json): Json => withoutKey(raw, 'result');

function outputOf(span: Span, role: Role | undefined): Deferred | undefined {
  const output = span.attributes.defer(OUTPUT);
  if (role !== 'model' && METHOD.test(span.name)) return mapDeferred(output, unwrapReturned);
  // CrewAI's call is recorded whole, and its result wrapped.
  if (role === 'tool' && member(valueAt(span, INPUT), 'tool_name') === span.name)
    return mapDeferred(output, unwrapResult);
  return role === 'model' && PRINTED_GENERATOR.test(textAt(span.attributes, OUTPUT) ?? '') ? undefined : output;
}

/** This step of a LlamaIndex agent has the whole reply, so it stands for the model call inside it. */
function agentStep(span: Span): SpanFields {
  const output = valueAt(span, OUTPUT);
  const agent = asText(member(output, 'current_agent_name'));
  return { role: 'model', agent, innerAgent: agent, reply: replyOf(member(output, 'response')) };
}

export const mlflow: Dialect = {
  name: 'MLflow',
  markers: ['mlflow.spanType'],
  read(span, known) {
    if (known.role) return {};
    const { attributes, name } = span;
    if (name.endsWith(NO_MODEL_CALL)) return { role: 'other' };
    if (name.endsWith(AGENT_STEP)) return agentStep(span);
    const value = (key: string): Json | undefined => valueAt(span, key);
    const metadata = value('metadata');
    const role = ROLES.get(value('mlflow.spanType'));
    const fields = readGeneric(span, {
      role,
      name: nameOf(span, role),
      input: attributes.defer(INPUT),
      output: outputOf(span, role),
      metadata: (key) => member(metadata, key),
    });
    return {
      ...fields,
      ...llamaIndexTool(span, fields),
      // Autologging stops for the rest of a run once a method that it patched has thrown, as smolagents' tools do.
      endsRecording: (role === 'tool' && span.status === 'error' && fields.tool === undefined) || undefined,
      callId: asId(value('tool_call_id')) ?? fields.callId,
      usage: usageIn(value('mlflow.chat.tokenUsage')),
      model: modelOf(value('mlflow.llm.model'), undefined, value('mlflow.llm.provider')),
      definitions: definitionsOf(attributes.defer('mlflow.chat.tools')),
      conversationId: asId(value('mlflow.trace.session')) ?? fields.conversationId,
    };
  },
  advice: {
    content:
      "Call your model client's autolog() too, such as mlflow.openai.autolog(): a framework's may record no model calls.",
    conversation:
      "MLflow's own session id is not exported over OTLP. In the agent's traced function, call " +
      'mlflow.get_current_active_span().set_attribute("session.id", id). With LangGraph, pass configurable.thread_id.',
  },
};
