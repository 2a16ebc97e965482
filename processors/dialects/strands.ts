/** Strands Agents. Its model and agent spans use the older GenAI events; its tool spans use them in a way of their own. */

import { type Json, member } from '../json/value.js';
import type { SpanFields } from '../model/facts.js';
import type { Deferred, Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { stored } from './genai.js';
import { messageOf } from './genai-events.js';
import { recordedArguments } from './shapes/content.js';
import { ownDefinition } from './shapes/definitions.js';
import { historyOf, RUN_INPUT, replyOf } from './shapes/history.js';
import { storedResult, withoutBlocks } from './shapes/results.js';
import { asList, decoded, mapDeferred, textAt } from './shapes/values.js';

const unwrapResult = (raw: Json): Json | undefined => withoutBlocks(decoded(raw));

const inEvent = ({ events }: Span, event: string, key: string): Deferred | undefined =>
  events.find(({ name }) => name === event)?.attributes.defer(key);

function tool(span: Span): SpanFields {
  const { attributes } = span;
  // Strands puts the arguments in the event that the conventions use for a result.
  const args = inEvent(span, 'gen_ai.tool.message', 'content')?.read();
  const result = inEvent(span, 'gen_ai.choice', 'message');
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

/** Python prints an agent's result, which adds a line break to an answer, and lists the interrupts of a run with none. */
function agent(span: Span): SpanFields {
  const messages = stored(span, 'gen_ai.output.messages');
  if (wasInterrupted(span) || member(asList(decoded(messages?.read())).at(-1), 'finish_reason') === 'interrupt')
    return { notes: [{ type: 'pause' }], output: historyOf({ sizeBytes: 0, read: () => [] }) };
  const printed = mapDeferred(messages, (raw) => replyOf(raw)?.text) ?? inEvent(span, 'gen_ai.choice', 'message');
  return { output: historyOf(mapDeferred(printed, answerMessage)) };
}

const answerMessage = (printed: Json): Json =>
  messageOf('assistant', { message: typeof printed === 'string' ? printed.replace(/\n$/, '') : printed });

/** A swarm or a graph gives each agent a prompt of its own making, so only its own span has the user's words. */
const team = (span: Span): SpanFields => ({
  role: 'workflow',
  input: historyOf(stored(span, 'gen_ai.input.messages') ?? inEvent(span, 'gen_ai.user.message', 'content'), RUN_INPUT),
});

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
    const { attributes } = span;
    if (attributes.has('gen_ai.tool.name'))
      return wasInterrupted(span) ? { ...tool(span), signal: 'paused' } : tool(span);
    const operation = attributes.get('gen_ai.operation.name');
    if (operation === 'invoke_swarm' || operation === 'invoke_graph') return team(span);
    const system = attributes.defer('system_prompt');
    if (operation === 'invoke_agent') return { system, ...agent(span) };
    return wasInterrupted(span) ? { system, notes: [{ type: 'pause' }] } : { system };
  },
  advice: { conversation: "Give the agent traceAttributes: { 'session.id': id } (Python: trace_attributes)." },
};
