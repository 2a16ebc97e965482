/**
 * Records a tool call. However many layers wrap it (a framework, its adapter, `tool`, an MCP client), it gets one span
 * and one step index: the outermost layer's span is used, and the others add to it.
 */

import { type Attributes, type Context, context, type Span, type SpanKind, trace } from '@opentelemetry/api';
import { captured } from './capture.js';
import { follow } from './follow.js';
import { type Completion, recordError, type SpanRecording } from './recording.js';
import { runIn, unrecorded } from './run.js';
import { CALL_KEY, safely, shared, tracer } from './shared.js';

export type EffectClass = 'read' | 'write' | 'destructive';

/** What a layer knows of a tool. */
export interface ToolSpec {
  readonly name: string;
  readonly layer: 'tool' | 'framework' | 'mcp' | 'mcp-server';
  readonly spanName: string;
  readonly spanOptions: { readonly kind?: SpanKind; readonly attributes: Attributes };
  readonly effect?: EffectClass;
  readonly definition?: () => string | undefined;
  /** For a tool that returns its failures: gives the error text if `result` is one. */
  readonly failureOf?: (result: unknown) => string | undefined;
  /** For a tool whose result is not simply what it returns: gives the content to record, if any. */
  readonly contentOf?: (returned: unknown) => string | undefined;
}

export interface CallDetails {
  /** Gives `undefined` if they are not known. */
  readonly args: () => unknown;
  readonly callId?: string;
  /** A person approved this very call. */
  readonly isApproved?: boolean;
  /** The framework's span for this call, where the framework does not make it the active one. */
  readonly frameworkSpan?: Span;
}

interface CallState {
  readonly name: string;
  readonly span: Span;
  readonly layers: ToolSpec['layer'][];
}

const callIn = (where: Context): CallState | undefined => where.getValue(CALL_KEY) as CallState | undefined;

/** The name of the tool that `span` runs. The API cannot read a span, but the SDK's spans expose their attributes. */
function toolNameOf(span: Span | undefined): unknown {
  const attributes = (span as { attributes?: Attributes } | undefined)?.attributes;
  return attributes?.['gen_ai.tool.name'] ?? attributes?.['ai.toolCall.name'];
}

/** The innermost tool call that is running, be it one of ours or a framework's. */
export function runningTool(): Pick<CallState, 'name' | 'span'> | undefined {
  const active = context.active();
  const span = trace.getSpan(active);
  const name = toolNameOf(span);
  return span && typeof name === 'string' ? { name, span } : callIn(active);
}

/** Marks the running call as failed, for a failure that its framework takes for a result. */
export function failRunningTool(message: string): void {
  const running = runningTool();
  if (running?.span.isRecording()) recordError(running.span, { name: 'tool_error', message }, running.name);
}

export function toolSpec(name: string, layer: ToolSpec['layer'], more: Partial<ToolSpec>): ToolSpec {
  const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': name };
  return { name, layer, spanName: `execute_tool ${name}`, spanOptions: { attributes }, ...more };
}

const adopted = shared('adopted', () => new WeakSet<Span>());

export function invoke<T>(tool: ToolSpec, details: CallDetails, fn: () => T): T {
  const active = context.active();
  const joined = safely(() => joinOuterSpan(tool, details, active));
  if (joined) return context.with(joined, fn);
  const span = safely(() => tracer().startSpan(tool.spanName, tool.spanOptions, active));
  if (!span?.isRecording()) return unrecorded(span, active, fn);
  const recording = safely(() => recordCall(span, tool, details, active));
  return recording ? follow(recording, fn) : fn();
}

/** Adds to the span that an outer layer has for this same call, if there is one, and gives the context to run in. */
function joinOuterSpan(tool: ToolSpec, details: CallDetails, active: Context): Context | undefined {
  const span = details.frameworkSpan ?? trace.getSpan(active);
  if (!span?.isRecording()) return undefined;
  const outer = callIn(active);
  if (outer?.span === span) {
    // If the same layer appears again, the tool is calling itself, and that is a new step.
    if (outer.name !== tool.name || outer.layers.includes(tool.layer)) return undefined;
    outer.layers.push(tool.layer);
    setToolAttributes(span, tool, details);
    return active;
  }
  if (!details.frameworkSpan && (toolNameOf(span) !== tool.name || adopted.has(span))) return undefined;
  adopted.add(span);
  return beginStep(span, tool, details, active);
}

function setToolAttributes(span: Span, tool: ToolSpec, { callId, isApproved }: CallDetails): void {
  const definition = tool.definition?.();
  if (definition) span.setAttribute('gen_ai.tool.definitions', definition);
  if (tool.effect) span.setAttribute('trailcheck.tool.effect', tool.effect);
  if (callId) span.setAttribute('gen_ai.tool.call.id', callId);
  if (isApproved) span.setAttribute('trailcheck.approval.decision', 'approved');
}

function beginStep(span: Span, tool: ToolSpec, details: CallDetails, active: Context): Context {
  const run = runIn(active);
  setToolAttributes(span, tool, details);
  if (run) {
    span.setAttribute('trailcheck.run.id', run.id);
    span.setAttribute('trailcheck.step.index', run.stepCount++);
    // The agent span has the id too, but it arrives last, and rules over a conversation would have to wait for it.
    if (run.conversation) span.setAttribute('gen_ai.conversation.id', run.conversation);
  }
  const state: CallState = { name: tool.name, span, layers: [tool.layer] };
  return trace.setSpan(active, span).setValue(CALL_KEY, state);
}

/** Records a call on a span of our own. */
export function recordCall(span: Span, tool: ToolSpec, details: CallDetails, active: Context): SpanRecording {
  const run = runIn(active);
  const args = safely(() => {
    const given = details.args();
    return given === undefined ? undefined : captured(given, 'args', tool.name);
  });
  if (args) span.setAttribute('gen_ai.tool.call.arguments', args);
  if (run) span.setAttribute('gen_ai.agent.name', run.agent);
  return {
    name: tool.name,
    field: 'result',
    context: beginStep(span, tool, details, active),
    waiting: run?.waiting,
    end(completion: Completion, endMs?: number): void {
      safely(() => recordCompletion(span, tool, completion));
      safely(() => span.end(endMs));
    },
  };
}

function recordCompletion(span: Span, { name, failureOf, contentOf }: ToolSpec, completion: Completion): void {
  let result: string | undefined;
  if (completion.kind === 'error') recordError(span, completion.error, name);
  else if (completion.kind === 'stream') result = completion.chunks.content(completion.finished);
  else if (completion.kind === 'value') {
    result = contentOf ? contentOf(completion.value) : captured(completion.value, 'result', name);
    const message = failureOf?.(completion.value);
    if (message !== undefined) recordError(span, { name: 'tool_error', message }, name);
  }
  if (result) span.setAttribute('gen_ai.tool.call.result', result);
}
