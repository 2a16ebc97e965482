/** Strands Agents. Its model and agent spans use the older GenAI events; its tool spans use them in a way of their own. */

import type { Json } from '../json/value.js';
import type { SpanFields } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { ownDefinition } from './shapes/definitions.js';
import { storedResult, withoutBlocks } from './shapes/results.js';
import { decoded, mapDeferred, textAt } from './shapes/values.js';

const unwrapResult = (raw: Json): Json | undefined => withoutBlocks(decoded(raw));

function tool({ attributes, events }: Span): SpanFields {
  // Strands puts the arguments in the event that the conventions use for a result.
  const args = events.find(({ name }) => name === 'gen_ai.tool.message')?.attributes.get('content');
  const result = events.find(({ name }) => name === 'gen_ai.choice')?.attributes.defer('message');
  return {
    role: 'tool',
    args: recordedArguments(args),
    outcome: storedResult(mapDeferred(result ?? attributes.defer('gen_ai.tool.call.result'), unwrapResult))?.outcome,
    signal: attributes.get('gen_ai.tool.status') === 'error' ? 'error' : undefined,
    definitions: ownDefinition(textAt(attributes, 'gen_ai.tool.name'), attributes.defer('gen_ai.tool.json_schema')),
  };
}

const wasInterrupted = ({ statusMessage, events }: Span): boolean =>
  statusMessage.startsWith('Interrupt raised') ||
  events.some(({ name, attributes }) => name === 'gen_ai.choice' && attributes.get('finish_reason') === 'interrupt');

export const strands: Dialect = {
  name: 'Strands',
  markers: [
    'gen_ai.tool.status',
    'gen_ai.event.start_time',
    'gen_ai.agent.tools',
    'agent_loop.cycle_id',
    'event_loop.cycle_id',
  ],
  read(span) {
    const isTool = span.attributes.has('gen_ai.tool.name');
    const system = span.attributes.defer('system_prompt');
    if (!wasInterrupted(span)) return isTool ? tool(span) : { system };
    return isTool ? { ...tool(span), signal: 'paused' } : { system, notes: [{ type: 'pause' }] };
  },
  advice: { conversation: "Give the agent traceAttributes: { 'session.id': id } (Python: trace_attributes)." },
};
