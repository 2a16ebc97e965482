/** Logfire's instrumentation of OpenAI Agents. Only the template of a span's message says what the span is. */

import { member } from '../json/value.js';
import type { SpanFields } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { definitionsIn } from './shapes/generic-span.js';
import { handoff } from './shapes/handoff.js';
import { historyOf, replyOf } from './shapes/history.js';
import { storedResult } from './shapes/results.js';
import { asId, asText, decoded, mapDeferred, textAt } from './shapes/values.js';

const TEMPLATE = 'logfire.msg_template';
/** Logfire writes Python's None as this text. */
const NONE = 'null';

function fieldsOf(span: Span, template: string): SpanFields | undefined {
  const { attributes } = span;
  const name = textAt(attributes, 'name');
  if (template.startsWith('OpenAI Agents trace')) {
    const id = asId(attributes.get('group_id'));
    return { role: 'workflow', conversationId: id === NONE ? undefined : id };
  }
  if (template.startsWith('Agent run')) return { role: 'agent', agent: name };
  if (template.startsWith('Function')) {
    // With sensitive data left out, both the input and the output are None. So is the output of a call that is held.
    const input = attributes.get('input');
    const output = attributes.defer('output');
    const hasOutput = output !== undefined && (output.sizeBytes >= 16 || output.read() !== NONE);
    const error = decoded(attributes.get('error'));
    return {
      role: 'tool',
      tool: name,
      args: recordedArguments(input === NONE ? undefined : input),
      outcome: hasOutput ? storedResult(output)?.outcome : undefined,
      errorText: asText(member(member(error, 'data'), 'error') ?? member(error, 'message')),
    };
  }
  if (template.startsWith('Responses API') || template.startsWith('Chat completion')) {
    const input = attributes.defer('raw_input') ?? attributes.defer('input');
    const output = attributes.get('response') ?? attributes.get('output');
    const system = mapDeferred(attributes.defer('response'), (raw) => member(decoded(raw), 'instructions'));
    return {
      role: 'model',
      input: historyOf(input),
      system,
      reply: replyOf(output),
      definitions: definitionsIn(attributes.defer('response')),
    };
  }
  const successor = template.startsWith('Handoff') ? textAt(attributes, 'to_agent') : undefined;
  return successor === undefined || successor === NONE ? undefined : handoff(span, successor);
}

export const logfireAgents: Dialect = {
  name: 'Logfire for OpenAI Agents',
  markers: [TEMPLATE],
  read(span, known) {
    // An application's own spans have templates too, but never these attributes.
    const isOfAgents = span.attributes.has('gen_ai.system') || span.attributes.has('agent_trace_id');
    return known.role || !isOfAgents ? undefined : fieldsOf(span, textAt(span.attributes, TEMPLATE) ?? '');
  },
  advice: {
    content: 'Leave trace_include_sensitive_data on, and keep what Logfire scrubs with ScrubbingOptions(callback=...).',
    conversation: 'Pass group_id in the RunConfig of each run.',
  },
};
