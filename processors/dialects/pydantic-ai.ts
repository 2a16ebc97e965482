/** Pydantic AI, in the GenAI conventions or its older format 2, and Logfire's additions. */

import { type Json, member } from '../json/value.js';
import type { CallNote, CallStatus, SpanFields } from '../model/facts.js';
import type { Attributes, Deferred, Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { recordedArguments, textOf } from './shapes/content.js';
import { historyOf, RUN_OUTPUT } from './shapes/history.js';
import { storedResult } from './shapes/results.js';
import { asId, asList, asText, decoded, textAt } from './shapes/values.js';

const DEFERRAL = 'pydantic_ai.tool.deferral.name';
const FAILURE = 'pydantic_ai.tool.failure_stage';
const MESSAGES = 'pydantic_ai.all_messages';

function statusOf(attributes: Attributes): CallStatus | undefined {
  const deferral = textAt(attributes, DEFERRAL);
  if (deferral !== undefined) return deferral === 'ApprovalRequired' ? 'held' : 'paused';
  return attributes.has(FAILURE) ? 'error' : undefined;
}

/** A yes is recorded on the span of the call that it lets run, and a no on the agent's. */
const decisionsOn = ({ events }: Span): (CallNote & { readonly type: 'decision' })[] =>
  events
    .filter(({ name }) => name === 'pydantic_ai.approval.decision')
    .map(({ attributes }) => ({
      type: 'decision',
      callId: asId(attributes.get('gen_ai.tool.call.id')),
      decision: attributes.get('pydantic_ai.approval.approved') === true ? 'approved' : 'denied',
    }));

/** A run that stops for approvals, or for calls that are run elsewhere, lists them in place of an answer. */
function deferredCalls(answer: Deferred | undefined): CallNote[] {
  const text = asText(answer?.read());
  const requests = text?.startsWith('{"calls":') ? decoded(text) : undefined;
  return [...asList(member(requests, 'calls')), ...asList(member(requests, 'approvals'))].flatMap((call) => {
    const callId = asId(member(call, 'tool_call_id'));
    return callId === undefined ? [] : { type: 'pause', callId };
  });
}

const tool = (span: Span): SpanFields => ({
  role: 'tool',
  decision: decisionsOn(span)[0]?.decision,
  args: recordedArguments(span.attributes.get('tool_arguments')),
  outcome: storedResult(span.attributes.defer('tool_response'))?.outcome,
  signal: statusOf(span.attributes),
});

/** The history comes first because it alone has the result of an output tool. */
function outputOf(messages: Deferred | undefined, answer: Deferred | undefined): Deferred | undefined {
  if (!answer) return messages;
  const read = (): Json => [
    ...asList(decoded(messages?.read())),
    { role: 'assistant', content: textOf(answer.read()) },
  ];
  return { sizeBytes: (messages?.sizeBytes ?? 0) + answer.sizeBytes, read };
}

function agent(span: Span): SpanFields {
  const { attributes } = span;
  const answer = attributes.defer('final_result');
  const pauses = deferredCalls(answer);
  const notes = [...decisionsOn(span), ...pauses];
  return {
    role: 'agent',
    agent: textAt(attributes, 'agent_name'),
    output: historyOf(outputOf(attributes.defer(MESSAGES), pauses.length > 0 ? undefined : answer), RUN_OUTPUT),
    notes: notes.length > 0 ? notes : undefined,
  };
}

export const pydanticAi: Dialect = {
  name: 'Pydantic AI',
  markers: [
    'agent_name',
    'tool_arguments',
    'tool_response',
    'logfire.span_type',
    'gen_ai.agent.call.id',
    DEFERRAL,
    FAILURE,
    MESSAGES,
  ],
  spanPrefix: 'running tool',
  read(span) {
    const { attributes, name } = span;
    // Logfire sends a copy of each span when it starts.
    if (attributes.get('logfire.span_type') === 'pending_span') return { role: 'other' };
    const operation = textAt(attributes, 'gen_ai.operation.name');
    if (name === 'running tool' || operation === 'execute_tool') return tool(span);
    if (name === 'agent run' || attributes.has(MESSAGES)) return agent(span);
    return attributes.has('gen_ai.agent.call.id') ? {} : undefined;
  },
  advice: {
    content:
      'Instrument the agent with InstrumentationSettings(include_content=True), and keep what Logfire scrubs with ScrubbingOptions(callback=...).',
    conversation:
      'Pass conversation_id or the earlier message_history to each run, or set gen_ai.conversation.id on a span around it.',
  },
};
