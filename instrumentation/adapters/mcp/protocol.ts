/** What both ends of an MCP tool call share. They record it in the MCP conventions, and `_meta` carries the trace context. */

import { type Context, propagation, type Span, type SpanKind } from '@opentelemetry/api';
import type { ToolSpec } from '../../call.js';
import { captured } from '../../capture.js';
import { isObject, safely } from '../../shared.js';
import { type AdapterOptions, effectOf } from '../options.js';

export type Meta = Readonly<Record<string, unknown>>;

export interface CallParams {
  readonly name: string;
  readonly arguments?: object;
  /** A call that was answered with `input_required` is sent again, with these answers to the server's questions. */
  readonly inputResponses?: unknown;
  readonly requestState?: unknown;
  readonly _meta?: Meta;
}

export interface RpcMessage {
  readonly jsonrpc?: string;
  readonly id?: unknown;
  readonly method?: string;
  readonly params?: CallParams & { readonly requestId?: unknown };
  readonly result?: unknown;
  readonly error?: { readonly code: number; readonly message: string };
}

export interface Transport {
  readonly sessionId?: string;
  start(): Promise<void>;
  send(message: RpcMessage, ...rest: unknown[]): Promise<void>;
  onmessage?: (message: RpcMessage, ...rest: unknown[]) => void;
  onclose?: () => void;
}

/** This much tells a pause from a result. It holds no content, so it is recorded whatever the capture settings. */
const INPUT_REQUIRED = '{"resultType":"input_required"}';

export const needsInput = (result: unknown): boolean => isObject(result) && result.resultType === 'input_required';

export const mcpSpec = (name: string, kind: SpanKind, options: AdapterOptions): ToolSpec => ({
  name,
  layer: 'mcp',
  spanName: `tools/call ${name}`,
  spanOptions: {
    kind,
    attributes: { 'mcp.method.name': 'tools/call', 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': name },
  },
  effect: effectOf(options, name),
  failureOf,
  contentOf: (result) => (needsInput(result) ? INPUT_REQUIRED : captured(result, 'result', name)),
});

export function failureOf(result: unknown): string | undefined {
  if (!isObject(result) || result.isError !== true) return undefined;
  const text = Array.isArray(result.content) ? result.content[0]?.text : undefined;
  return typeof text === 'string' ? text : '';
}

/** Tells whether the user declined a server's question, or dismissed it. */
export const isRefusal = (answer: unknown): boolean =>
  isObject(answer) && (answer.action === 'decline' || answer.action === 'cancel');

export const hasRefusal = ({ inputResponses }: CallParams): boolean =>
  isObject(inputResponses) && Object.values(inputResponses).some(isRefusal);

/** Only a refusal that ends the call is recorded. A server may ask again, and be told yes. */
export function recordRefusal(span: Span): void {
  span.setAttribute('trailcheck.approval.decision', 'denied');
}

/** Returns `meta` itself if there is no trace context to add. */
export function withTraceContext(meta: Meta | undefined, from: Context): Meta | undefined {
  const carrier = {};
  safely(() => propagation.inject(from, carrier));
  return Object.keys(carrier).length === 0 ? meta : { ...meta, ...carrier };
}

export function paramsWithTraceContext(params: CallParams, from: Context): CallParams {
  const _meta = withTraceContext(params._meta, from);
  return _meta === params._meta ? params : { ...params, _meta };
}
