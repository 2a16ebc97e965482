/** Google's Agent Development Kit, for Python and JavaScript. Names and ids are in the GenAI conventions. */

import { isObject, type Json, member } from '../json/value.js';
import type { SpanFields } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { genAi } from './genai.js';
import { argumentsOf } from './shapes/content.js';
import { definitionsIn } from './shapes/generic-span.js';
import { historyOf, replyOf } from './shapes/history.js';
import { withoutKey } from './shapes/loose-json.js';
import { storedResult } from './shapes/results.js';
import { asList, decoded, mapDeferred, textAt } from './shapes/values.js';

const ARGS = 'gcp.vertex.agent.tool_call_args';
const RESULT = 'gcp.vertex.agent.tool_response';
const REQUEST = 'gcp.vertex.agent.llm_request';
const EVENT = 'gcp.vertex.agent.event_id';
const TOOL_SPAN = 'execute_tool ';
const MERGED_SPAN = `${TOOL_SPAN}(merged`;
/** ADK writes this for all content when capture is off. */
const BLANK = '{}';

/** ADK's own tools that end an agent's work, so that it does not ask its model again. */
const ENDS_AGENT = new Set(['transfer_to_agent', 'exit_loop', 'set_model_response']);

const unwrapResult = (raw: Json): Json => withoutKey(raw, 'result');

/** A span is written for a call that is held, and another when it is rejected. Only their results say so. */
function mayNotHaveRun({ attributes, name }: Span): boolean {
  const error = attributes.get('error.type');
  return error === 'TOOL_ERROR' || (error === undefined && !ENDS_AGENT.has(name.slice(TOOL_SPAN.length)));
}

function tool(span: Span): SpanFields {
  const { attributes } = span;
  const args = attributes.get(ARGS);
  const result = attributes.defer(RESULT) ?? attributes.defer('gen_ai.tool.call.result');
  const isBlank = result !== undefined && result.sizeBytes < 16 && result.read() === BLANK;
  const isRecorded = !isBlank || (args ?? attributes.get('gen_ai.tool.call.arguments') ?? BLANK) !== BLANK;
  const outcome = isRecorded ? storedResult(mapDeferred(result, unwrapResult))?.outcome : undefined;
  return {
    role: 'tool',
    args: args !== undefined && isRecorded ? argumentsOf(args) : undefined,
    outcome,
    mayNotHaveRun: (!outcome && mayNotHaveRun(span)) || undefined,
  };
}

/** The results in a logged history are wrapped like those on spans. */
const unwrapResults = (raw: Json): Json =>
  asList(decoded(raw)).map((message) => ({
    role: member(message, 'role') ?? null,
    parts: asList(member(message, 'parts')).map((part) =>
      isObject(part) && part.response !== undefined ? { ...part, response: unwrapResult(part.response) } : part,
    ),
  }));

function model({ attributes }: Span): SpanFields {
  const request = attributes.defer(REQUEST);
  const isRecorded = request !== undefined && (request.sizeBytes >= 16 || request.read() !== BLANK);
  return {
    role: 'model',
    input: isRecorded ? historyOf(request) : undefined,
    reply: replyOf(attributes.get('gcp.vertex.agent.llm_response')),
    definitions: isRecorded ? definitionsIn(request) : undefined,
  };
}

/** The attributes of a tool span are set once the tool has returned, so one that threw leaves a bare span. */
function threw({ attributes, scopeName }: Span): boolean {
  if (attributes.has('gen_ai.operation.name') || attributes.has('gen_ai.tool.name')) return false;
  return scopeName === 'gcp.vertex.agent' || [...attributes.keys()].length === 0;
}

export const googleAdk: Dialect = {
  name: 'Google ADK',
  markers: [ARGS, RESULT, REQUEST, EVENT],
  spanPrefix: TOOL_SPAN,
  read(span) {
    const { attributes, name } = span;
    // A merged span only summarises parallel calls that have spans of their own.
    if (name.startsWith(MERGED_SPAN) || textAt(attributes, 'gen_ai.tool.name') === '(merged tools)')
      return { role: 'other' };
    if (attributes.has(ARGS) || attributes.has(RESULT)) return tool(span);
    if (!name.startsWith(TOOL_SPAN)) return attributes.has(REQUEST) ? model(span) : {};
    if (attributes.has(EVENT)) return tool(span);
    return threw(span) ? { role: 'tool', tool: name.slice(TOOL_SPAN.length), signal: 'error' } : undefined;
  },
  readLog(record) {
    const fields = record.attributes.has(EVENT) ? genAi.readLog?.(record) : undefined;
    const input = fields && record.attributes.defer('gen_ai.input.messages');
    return fields && { ...fields, input: historyOf(mapDeferred(input, unwrapResults)) };
  },
  advice: {
    content:
      'Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY. In JavaScript and in older versions, set ' +
      'ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true.',
  },
};
