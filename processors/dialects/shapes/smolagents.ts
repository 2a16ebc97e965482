/** Reads what OpenInference records of smolagents. */

import { isList, isObject, type Json, member } from '../../json/value.js';
import { NOT_CAPTURED, type SpanFields, type ToolResult } from '../../model/facts.js';
import type { Span } from '../../model/telemetry.js';
import { argumentsOf } from './content.js';
import { storedResult } from './results.js';
import { decoded, exceptionType, failureText } from './values.js';

const failure = (span: Span): ToolResult => ({ content: NOT_CAPTURED, signal: 'error', errorText: failureText(span) });

/** Code passes arguments by position too. `inputs` lists the tool's parameters, in order. */
export function smolagentsTool({ attributes }: Span, inputs: Json | undefined): SpanFields | undefined {
  if (!isObject(inputs) || inputs.type === 'object') return undefined;
  const call = decoded(attributes.get('input.value'));
  if (!isObject(call) || !('sanitize_inputs_outputs' in call)) return undefined;
  const { args, kwargs } = call;
  const names = Object.keys(inputs);
  if (!isList(args) || !isObject(kwargs) || args.length === 0 || args.length > names.length) return undefined;
  // smolagents takes a lone dictionary for the arguments themselves, if the tool has all its keys.
  const lone = args.length === 1 && Object.keys(kwargs).length === 0 ? args[0] : undefined;
  if (isObject(lone) && Object.keys(lone).every((key) => member(inputs, key) !== undefined)) return undefined;
  return { args: argumentsOf({ ...Object.fromEntries(args.map((value, at) => [names[at], value])), ...kwargs }) };
}

/** A managed agent is called like a tool and has no tool span, so its own span says how that call ended. */
export function smolagentsRun(span: Span): SpanFields | undefined {
  const { attributes, name, parentSpanId, status } = span;
  if (!attributes.has('smolagents.max_steps')) return undefined;
  const agent = name.replace(/\.run$/, '');
  if (parentSpanId === null) return { agent };
  const outcome = status === 'error' ? failure(span) : storedResult(attributes.defer('output.value'))?.outcome;
  return { agent, notes: [{ type: 'result', tool: agent, outcome: outcome ?? { content: NOT_CAPTURED } }] };
}

/** A call of an unknown tool, or with bad arguments, gets no span. It fails the step that it was asked for in. */
export function smolagentsStep(span: Span): SpanFields | undefined {
  if (span.status !== 'error') return undefined;
  const isRejection = /^smolagents\.utils\.AgentTool(?:Call|Execution)Error$/.test(exceptionType(span) ?? '');
  return isRejection ? { notes: [{ type: 'result', outcome: failure(span) }] } : undefined;
}
