import { context, type Span, SpanKind, trace } from '@opentelemetry/api';
import { invoke, type ToolSpec } from '../../call.js';
import { definitionOf } from '../../schema.js';
import { isObject, override, safely } from '../../shared.js';
import { type AdapterOptions, addOptions, claim } from '../options.js';
import { guardedCallTool, withCheck } from './guard-client.js';
import {
  type CallParams,
  hasRefusal,
  isRefusal,
  mcpSpec,
  needsInput,
  paramsWithTraceContext,
  type RpcMessage,
  recordRefusal,
  type Transport,
} from './protocol.js';

/** The MCP SDK sends a call's later rounds outside its context, so the parameters take its span as far as the transport. */
const SPAN = Symbol.for('trailcheck.mcp.span');

type ClientParams = CallParams & {
  /** Version 1 of `@ai-sdk/mcp` has this name for the arguments. */
  readonly args?: object;
  /** The AI SDK's client takes these here, and the MCP SDK's as a later parameter. */
  readonly options?: unknown;
  readonly [SPAN]?: Span;
};

interface Client {
  readonly transport?: Transport;
  callTool(params: ClientParams, ...rest: unknown[]): unknown;
  listTools(
    ...parameters: unknown[]
  ): Promise<{ tools: readonly { name: string; description?: string; inputSchema?: object }[] }>;
}

/** For each call in progress, whether the user said no to its latest question. */
type OpenCalls = Map<Span, { isRefused: boolean }>;

/**
 * Makes an MCP client's tool calls steps of the enclosing run, with the definitions that the server listed. The client may
 * be the MCP SDK's or the AI SDK's.
 */
export function traceMcpClient<C extends { listTools: unknown }>(mcpClient: C, given: AdapterOptions = {}): C {
  const options = addOptions(mcpClient, given);
  if (!claim(mcpClient)) return mcpClient;
  const client = mcpClient as C & Client;
  const { callTool, listTools }: Client = client;
  const definitions = new Map<string, ToolSpec['definition']>();
  const open: OpenCalls = new Map();

  override(client, 'listTools', async (...parameters: unknown[]) => {
    const listing = await listTools.apply(client, parameters);
    safely(() => {
      for (const { name, description, inputSchema } of listing.tools) {
        definitions.set(name, definitionOf(name, inputSchema, description));
      }
    });
    return listing;
  });
  override(client, 'callTool', (params: ClientParams, ...rest: unknown[]) => {
    safely(() => watchTransport(open, client.transport));
    const spec = { ...mcpSpec(params.name, SpanKind.CLIENT, options), definition: definitions.get(params.name) };
    const send = (allowed: CallParams): unknown =>
      followRounds(open, paramsWithTraceContext(allowed, context.active()), (sent) =>
        callTool.call(client, sent, ...rest),
      );
    return invoke(spec, { args: () => params.arguments ?? params.args ?? {} }, () => {
      if (!options.guard) return send(params);
      const signal = [params.options, ...rest].map((each) => isObject(each) && each.signal).find(isSignal);
      return guardedCallTool(options.guard, spec, { client, params, signal }, send);
    });
  });
  return mcpClient;
}

const isSignal = (value: unknown): value is AbortSignal => value instanceof AbortSignal;

async function followRounds(
  open: OpenCalls,
  params: CallParams,
  call: (params: ClientParams) => unknown,
): Promise<unknown> {
  const span = trace.getActiveSpan();
  if (!span?.isRecording()) return call(params);
  const state = { isRefused: false };
  open.set(span, state);
  let result: unknown;
  try {
    result = await call({ ...params, [SPAN]: span });
    return result;
  } finally {
    open.delete(span);
    if (state.isRefused && !needsInput(result)) recordRefusal(span);
  }
}

/** Only the transport sees the user's answers, and the AI SDK's client has no other way to send `_meta`. */
function watchTransport(open: OpenCalls, transport: Transport | undefined): void {
  if (!transport || !claim(transport)) return;
  const { send } = transport;
  override(transport, 'send', (message: RpcMessage, ...rest: unknown[]) =>
    send.call(transport, safely(() => outgoing(open, withCheck(message))) ?? message, ...rest),
  );
}

function outgoing(open: OpenCalls, message: RpcMessage): RpcMessage {
  // Before MCP 2026-07-28 an answer is a response of its own, and nothing in it says which call asked.
  if (open.size === 1 && isObject(message.result) && 'action' in message.result) {
    for (const state of open.values()) state.isRefused = isRefusal(message.result);
  }
  if (message.method !== 'tools/call' || !message.params) return message;
  const { [SPAN]: span = trace.getActiveSpan(), ...params }: ClientParams = message.params;
  const state = span && open.get(span);
  if (state) state.isRefused = hasRefusal(params);
  return { ...message, params: params._meta?.traceparent ? params : paramsWithTraceContext(params, context.active()) };
}
