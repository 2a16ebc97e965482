import { member } from '../json/value.js';
import type { Role } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { isHandedOff } from './shapes/failure.js';
import { definitionsIn, readGeneric } from './shapes/generic-span.js';
import { wasInterrupted } from './shapes/langgraph.js';
import { modelOf, usageIn } from './shapes/usage.js';
import { decoded, textAt } from './shapes/values.js';

const ROLES = new Map<string | undefined, Role>([
  ['tool', 'tool'],
  ['generation', 'model'],
  ['agent', 'agent'],
  ['chain', 'chain'],
  ['span', 'chain'],
]);

/** Langfuse has a level and a message of its own for how a span ended. LangGraph's interrupt gets only the message. */
function withStatus(span: Span): Span {
  const statusMessage = textAt(span.attributes, 'langfuse.observation.status_message');
  const isError = span.attributes.get('langfuse.observation.level') === 'ERROR';
  if (!isError && statusMessage === undefined) return span;
  const failed: Span = { ...span, status: 'error', statusMessage: statusMessage ?? span.statusMessage };
  return isError || wasInterrupted(failed) ? failed : span;
}

export const langfuse: Dialect = {
  name: 'Langfuse',
  markers: ['langfuse.observation.type', 'langfuse.trace.input', 'langfuse.trace.output'],
  read(span, known) {
    const { attributes } = span;
    const own = ROLES.get(textAt(attributes, 'langfuse.observation.type')?.toLowerCase() ?? 'span');
    if (known.role || (own === 'chain' && attributes.has('gen_ai.operation.name'))) return {};
    const input = attributes.defer('langfuse.observation.input');
    const metadata = decoded(attributes.get('langfuse.observation.metadata'));
    const fields = readGeneric(withStatus(span), {
      role: own,
      name: span.name,
      input: own === 'tool' || own === 'model' ? input : (attributes.defer('langfuse.trace.input') ?? input),
      output: attributes.defer('langfuse.observation.output') ?? attributes.defer('langfuse.trace.output'),
      metadata: (key) => decoded(attributes.get(`langfuse.observation.metadata.${key}`)) ?? member(metadata, key),
    });
    if (own === 'tool' && attributes.get('langfuse.observation.level') === 'ERROR') {
      const errorText = textAt(attributes, 'langfuse.observation.status_message');
      return isHandedOff(errorText) ? fields : { ...fields, signal: fields.signal ?? 'error', errorText };
    }
    if (own !== 'model') return fields;
    const usage = usageIn(decoded(attributes.get('langfuse.observation.usage_details')));
    const model = modelOf(attributes.get('langfuse.observation.model.name'));
    return { ...fields, usage, model, definitions: definitionsIn(input) };
  },
  advice: {
    content: 'Leave capture_input and capture_output on, and mark each tool with @observe(as_type="tool").',
    conversation: 'Run the agent inside propagate_attributes(session_id=id).',
  },
};
