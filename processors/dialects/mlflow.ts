/** MLflow Tracing, which encodes every value as JSON, even a plain string. */

import { type Json, member } from '../json/value.js';
import type { Role } from '../model/facts.js';
import type { Dialect } from './dialect.js';
import { definitionsOf } from './shapes/definitions.js';
import { readGeneric } from './shapes/generic-span.js';
import { modelOf, usageIn } from './shapes/usage.js';
import { asId, asText, decoded } from './shapes/values.js';

const ROLES = new Map<Json | undefined, Role>([
  ['TOOL', 'tool'],
  ['CHAT_MODEL', 'model'],
  ['LLM', 'model'],
  ['AGENT', 'agent'],
  ['WORKFLOW', 'workflow'],
  ['CHAIN', 'chain'],
  ['UNKNOWN', 'chain'],
]);

export const mlflow: Dialect = {
  name: 'MLflow',
  markers: ['mlflow.spanType'],
  read(span, known) {
    if (known.role) return {};
    const { attributes } = span;
    const value = (key: string): Json | undefined => decoded(attributes.get(key));
    const metadata = value('metadata');
    const role = ROLES.get(value('mlflow.spanType'));
    // MLflow also gives a type to the spans that it receives in the GenAI conventions.
    const given = role === 'tool' || role === 'agent' ? asText(value(`gen_ai.${role}.name`)) : undefined;
    const fields = readGeneric(span, {
      role,
      name: given ?? span.name,
      input: attributes.defer('mlflow.spanInputs'),
      output: attributes.defer('mlflow.spanOutputs'),
      metadata: (key) => member(metadata, key),
    });
    return {
      ...fields,
      callId: asId(value('tool_call_id')) ?? fields.callId,
      usage: usageIn(value('mlflow.chat.tokenUsage')),
      model: modelOf(value('mlflow.llm.model'), undefined, value('mlflow.llm.provider')),
      definitions: definitionsOf(attributes.defer('mlflow.chat.tools')),
      conversationId: asId(value('mlflow.trace.session')) ?? fields.conversationId,
    };
  },
  advice: {
    conversation:
      "MLflow's own session id is not exported over OTLP. In the agent's traced function, call " +
      'mlflow.get_current_active_span().set_attribute("session.id", id). With LangGraph, pass configurable.thread_id.',
  },
};
