/** Reads the spans of tracers that record every span alike: a kind, a name, an input and an output. */

import { type Json, member } from '../../json/value.js';
import type { Role, SpanFields } from '../../model/facts.js';
import type { Deferred, Span } from '../../model/telemetry.js';
import { toolInput } from './arguments.js';
import { definitionsOf } from './definitions.js';
import { failureOf } from './failure.js';
import { type HistoryOptions, historyOf, RUN_OUTPUT, replyOf } from './history.js';
import { readNode, resumption, wasInterrupted } from './langgraph.js';
import { parsed } from './loose-json.js';
import { storedResult } from './results.js';
import { asId, asText, decoded, mapDeferred } from './values.js';

export interface GenericSpan {
  readonly role: Role | undefined;
  readonly name: string | undefined;
  readonly input: Deferred | undefined;
  readonly output: Deferred | undefined;
  /** Reads LangChain's run metadata, where the tracer records it. */
  readonly metadata?: (key: string) => Json | undefined;
}

const GRAPH_INPUT: HistoryOptions = { voice: 'user', notesIn: resumption };
/** Model providers allow only such names for tools. */
const TOOL_NAME = /^[\w-]+$/;

/** Reads a call from a tool's name, input and output. */
export function readCall({ name, input, output }: Pick<GenericSpan, 'name' | 'input' | 'output'>): SpanFields {
  const call = input && toolInput(input.read(), name);
  const result = storedResult(output);
  return {
    role: 'tool',
    tool: name ?? result?.tool,
    callId: call?.callId ?? result?.callId,
    args: call?.args,
    outcome: result?.outcome,
  };
}

const tool = (span: Span, generic: GenericSpan): SpanFields => ({
  ...readCall(generic),
  signal: wasInterrupted(span) ? 'paused' : undefined,
});

function model({ input, output }: GenericSpan): SpanFields {
  const raw = output?.read();
  const isPlainText = typeof raw === 'string' && typeof parsed(raw) === 'string';
  return { role: 'model', input: historyOf(input), reply: replyOf(raw, isPlainText) };
}

function run(span: Span, { role, name, input, output, metadata }: GenericSpan): SpanFields {
  const node = asText(metadata?.('langgraph_node'));
  const isNode = node !== undefined && node === name;
  const isAgent = role === 'agent' || (name !== undefined && name === metadata?.('lc_agent_name'));
  const isGraph =
    node === undefined &&
    (name === 'LangGraph' || metadata?.('thread_id') !== undefined) &&
    !name?.startsWith('Runnable');
  // The spans inside a node inherit its metadata, and repeat its input and output.
  if (node !== undefined && !isNode && !isAgent) return { role: 'other' };
  const isFunction = role === 'chain' && node === undefined && !isAgent && name !== undefined && TOOL_NAME.test(name);
  return {
    role: isAgent ? 'agent' : isGraph ? 'workflow' : role,
    agent: isAgent ? name : undefined,
    node: isNode && !node.startsWith('__') ? node : undefined,
    input: historyOf(input, GRAPH_INPUT),
    output: historyOf(output, RUN_OUTPUT),
    traced: isFunction ? { ...failureOf(span, {}), name, input, output } : undefined,
    ...(isNode && readNode(span, output)),
  };
}

export function readGeneric(span: Span, generic: GenericSpan): SpanFields {
  const { role, metadata } = generic;
  if (role === undefined || role === 'other') return { role };
  const fields = role === 'tool' ? tool(span, generic) : role === 'model' ? model(generic) : run(span, generic);
  return {
    ...fields,
    agent: fields.agent ?? asText(metadata?.('lc_agent_name')),
    conversationId: asId(metadata?.('thread_id')),
  };
}

export const definitionsIn = (request: Deferred | undefined): SpanFields['definitions'] =>
  definitionsOf(mapDeferred(request, toolsOf));

function toolsOf(raw: Json): Json | undefined {
  const request = decoded(raw);
  return member(request, 'tools') ?? member(member(request, 'config'), 'tools');
}
