import { context, createContextKey, propagation, ROOT_CONTEXT, type Span, SpanKind } from '@opentelemetry/api';
import { recordCall } from '../../call.js';
import type { Completion, SpanRecording } from '../../recording.js';
import { unrecorded } from '../../run.js';
import { override, safely, tracer } from '../../shared.js';
import { type AdapterOptions, addOptions, claim, isClaimed } from '../options.js';
import { type GuardedServer, guardTransport, type McpServerOptions } from './guard-server.js';
import {
  hasRefusal,
  isRefusal,
  mcpSpec,
  needsInput,
  paramsWithTraceContext,
  type RpcMessage,
  recordRefusal,
  type Transport,
} from './protocol.js';

interface Server extends Pick<GuardedServer, 'elicitInput'> {
  readonly _registeredTools?: ReturnType<GuardedServer['registered']>;
  readonly server?: Server;
  readonly transport?: Transport;
  connect(transport: Transport): Promise<void>;
}

interface OpenCall {
  readonly span: Span;
  readonly recording: SpanRecording;
  /** The user said no to the latest question that the call asked. */
  isRefused: boolean;
  /** Before MCP 2026-07-28, a server asks the user in a request of its own. This is the latest one's id. */
  questionId?: unknown;
}

const OPEN_CALL = createContextKey('trailcheck.mcp.call');

/** Records the tool calls that an MCP server answers, in its callers' traces, whenever its tools are registered. */
export function traceMcpServer<S extends { connect: unknown }>(mcpServer: S, given: McpServerOptions = {}): S {
  const outer = mcpServer as S & Server;
  const server: Server = outer.server ?? outer;
  if (given.guard && server.transport && isClaimed(server) && !addOptions<AdapterOptions>(server, {}).guard) {
    throw new TypeError(
      'traceMcpServer: this server is traced and connected already, so give the guard in the first call',
    );
  }
  const options = addOptions(server, given);
  const guarded: GuardedServer = {
    elicitInput: (question, settings) => server.elicitInput(question, settings),
    registered: () => outer._registeredTools,
  };
  const watch = (transport: Transport): void => {
    // The guard comes second for a request, so that it runs in the call's span.
    if (options.guard) guardTransport(transport, guarded, options);
    watchTransport(transport, options);
  };
  if (!claim(server)) return mcpServer;
  if (server.transport) watch(server.transport);
  const { connect } = server;
  override(server, 'connect', (transport: Transport) => {
    const { start } = transport;
    // By `start` the server has set its handlers, and no message has been delivered.
    override(transport, 'start', () => {
      override(transport, 'start', start);
      watch(transport);
      return transport.start();
    });
    return connect.call(server, transport);
  });
  return mcpServer;
}

function watchTransport(transport: Transport, options: AdapterOptions): void {
  const { onmessage, onclose, send } = transport;
  const unanswered = new Map<unknown, OpenCall>();
  const end = (id: unknown, completion: Completion): void => {
    const call = unanswered.get(id);
    if (call?.isRefused && !(completion.kind === 'value' && needsInput(completion.value))) recordRefusal(call.span);
    call?.recording.end(completion);
    unanswered.delete(id);
  };
  const failure = (name: string, message: string): Completion => ({ kind: 'error', error: { name, message } });

  transport.onmessage = (message, ...rest) => {
    const deliver = (): void => onmessage?.(message, ...rest);
    const { id, method, params, result } = message;
    if (method === 'notifications/cancelled') end(params?.requestId, failure('cancelled', 'The client cancelled it'));
    if (!method && id !== undefined) {
      for (const call of unanswered.values()) if (call.questionId === id) call.isRefused = isRefusal(result);
    }
    if (method !== 'tools/call' || id === undefined || typeof params?.name !== 'string') return deliver();

    const spec = mcpSpec(params.name, SpanKind.SERVER, options);
    const isTraced = Boolean(params._meta?.traceparent);
    const caller = isTraced ? propagation.extract(ROOT_CONTEXT, params._meta) : context.active();
    const span = safely(() => tracer().startSpan(spec.spanName, spec.spanOptions, caller));
    if (!span?.isRecording()) return unrecorded(span, caller, deliver);
    const recording = safely(() => recordCall(span, spec, { args: () => params.arguments ?? {} }, caller));
    end(id, { kind: 'unread' });
    if (!recording) return context.with(caller, deliver);
    const call: OpenCall = { span, recording, isRefused: hasRefusal(params) };
    unanswered.set(id, call);
    // The SDK's own span takes its parent from `_meta`. Beside ours, it would read as a second call.
    const nested = isTraced ? { ...message, params: paramsWithTraceContext(params, recording.context) } : message;
    return context.with(recording.context.setValue(OPEN_CALL, call), () => onmessage?.(nested, ...rest));
  };
  override(transport, 'send', (message: RpcMessage, ...rest: unknown[]) => {
    const { id, method, result, error } = message;
    const asker = method === 'elicitation/create' && (context.active().getValue(OPEN_CALL) as OpenCall | undefined);
    if (asker) asker.questionId = id;
    // Only a response ends a call. The server's own requests have ids too, from another sequence.
    if (!method) end(id, error ? failure(String(error.code), error.message) : { kind: 'value', value: result });
    return send.call(transport, message, ...rest);
  });
  transport.onclose = () => {
    for (const id of unanswered.keys()) end(id, failure('connection_closed', 'The connection closed first'));
    onclose?.();
  };
}
