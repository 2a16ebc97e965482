/** Reads LlamaIndex's agents. Each is a workflow, and tracers give each of its steps a span. */

import { isObject, member } from '../../json/value.js';
import type { SpanFields } from '../../model/facts.js';
import type { Span } from '../../model/telemetry.js';
import type { Content } from '../../model/trajectory.js';
import { argumentsOf } from './content.js';
import { printedFields, reprFields } from './python.js';
import { asId, asText, decoded, exceptionType, textAt } from './values.js';

/** This step asks the model. */
export const AGENT_STEP = '.run_agent_step';
/** Tracers give the kind of a model call to this method, which only builds its request. */
export const NO_MODEL_CALL = '._prepare_chat_with_tools';

const PRINTED_CONTEXT = /^<(?:workflows|llama_index)\.[\w.]+\.Context object at 0x[\da-f]+>$/i;
/** The event that starts an agent's turn is printed with this as its last field. */
const CURRENT_AGENT = /current_agent_name='([^'\\]+)'\)"\}$/;
const EVENT_END_LENGTH = 256;

/** A tool that asks for the workflow's context gets it as one more argument, which the model never wrote. */
function withoutContext(args: Content | undefined): Content | undefined {
  if (args?.state !== 'present' || !isObject(args.value)) return args;
  const own = Object.entries(args.value).filter(([, value]) => !PRINTED_CONTEXT.test(asText(value) ?? ''));
  return { state: 'present', value: Object.fromEntries(own) };
}

/** A tool waits for a person by throwing, and is called again when the answer has come. */
export function llamaIndexTool(span: Span, { args }: SpanFields): SpanFields | undefined {
  if (!/^FunctionTool\.(?:a?call|__call__)$/.test(span.name)) return undefined;
  const isWaiting = span.status === 'error' && exceptionType(span)?.endsWith('WaitingForEvent');
  return { args: withoutContext(args), ...(isWaiting && { signal: 'paused' }) };
}

/** A ReAct agent's model writes its one call as text. This step is given the call as the agent has parsed it. */
function parsedAction({ attributes }: Span): SpanFields | undefined {
  const event = asText(member(decoded(attributes.get('input.value')), 'ev'));
  const calls = event?.includes('Action') ? printedFields(event).get('tool_calls') : undefined;
  const { tool_name, tool_id, tool_kwargs } = reprFields(calls?.slice(1) ?? '');
  const tool = asText(tool_name);
  return tool === undefined
    ? undefined
    : { mentions: [{ tool, callId: asId(tool_id), args: argumentsOf(tool_kwargs) }] };
}

/** Reads a step as OpenInference records it, with its event printed. */
export function llamaIndexStep(span: Span): SpanFields | undefined {
  const { name, attributes } = span;
  if (name.endsWith('.parse_agent_output')) return parsedAction(span);
  if (!name.endsWith(AGENT_STEP)) return undefined;
  return { innerAgent: CURRENT_AGENT.exec(textAt(attributes, 'input.value')?.slice(-EVENT_END_LENGTH) ?? '')?.[1] };
}
