/** Guards an MCP server at its transport: a call is held until it is decided, and a refused one never reaches the server. */

import { SpanKind, trace } from '@opentelemetry/api';
import type { ToolSpec } from '../../call.js';
import type { Guard } from '../../guard/types.js';
import { messageOf } from '../../guard/values.js';
import { warn, warnOnce } from '../../guard/warn.js';
import { type Answer, GuardedCall } from '../../guarded-calls/guarded-call.js';
import { definitionOf } from '../../schema.js';
import { isObject, override } from '../../shared.js';
import type { AdapterOptions } from '../options.js';
import { answerIn, CHECK_KEY, ENDING, questionOf, refusal, withCallId, withoutCallId } from './guard.js';
import { type CallParams, mcpSpec, type RpcMessage, type Transport } from './protocol.js';

export interface McpServerOptions extends AdapterOptions {
  /** Gives the guard's conversation for a call. `extra` is the transport's, with `authInfo` and the HTTP request. */
  conversation?(params: { readonly _meta?: Readonly<Record<string, unknown>> }, extra: unknown): string | undefined;
}

interface Listed {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema?: unknown;
}

export interface GuardedServer {
  elicitInput(question: object, options: object): Promise<unknown>;
  /** These are the tools of an `McpServer`, for when the client listed them on another connection. */
  readonly registered: () => Readonly<Record<string, Omit<Listed, 'name'>>> | undefined;
}

const CAPABILITIES_KEY = 'io.modelcontextprotocol/clientCapabilities';
const QUESTION_KEY = 'trailcheck_approval';
const ANSWER_TIMEOUT_MS = 600_000;

interface Request {
  readonly message: RpcMessage & { readonly params: CallParams };
  readonly extra: unknown;
  readonly signal: AbortSignal;
  /** Hands the call to the server, and gives its result. */
  readonly deliver: (params: CallParams) => Promise<unknown>;
}

interface OpenRequest {
  readonly aborter: AbortController;
  /** This is set once the server is running the call. */
  onReply?: (reply: RpcMessage) => void;
}

/** The server's JSON-RPC error, which goes to the client as it is. */
class RpcError extends Error {
  constructor(readonly error: NonNullable<RpcMessage['error']>) {
    super(error.message);
  }
}

export function guardTransport(transport: Transport, server: GuardedServer, options: McpServerOptions): void {
  const { onmessage, onclose, send } = transport;
  const connectionId = crypto.randomUUID();
  const listed = new Map<string, Listed>();
  const open = new Map<unknown, OpenRequest>();

  function specOf(name: string): ToolSpec {
    const registered = server.registered() ?? {};
    const known = listed.get(name) ?? (Object.hasOwn(registered, name) ? registered[name] : undefined);
    const definition = definitionOf(name, known?.inputSchema, known?.description);
    return { ...mcpSpec(name, SpanKind.SERVER, options), layer: 'mcp-server', definition };
  }

  function callOf(guard: Guard, { message, extra }: Request, params: CallParams, roundOf?: string): GuardedCall {
    const given = params._meta?.[CHECK_KEY];
    const text = (key: string): string | undefined =>
      isObject(given) && typeof given[key] === 'string' ? given[key] : undefined;
    // Without a session, one HTTP transport serves one request, or all of the server's users.
    const isHttp = isObject(extra) && ('request' in extra || 'requestInfo' in extra);
    const connection = transport.sessionId ?? (isHttp ? undefined : connectionId);
    const conversation = options.conversation
      ? options.conversation(params, extra)
      : (text('conversation') ?? connection);
    if (conversation !== undefined && conversation === connection) {
      warnOnce(
        'the guard takes each MCP session for one conversation: if users share one, give traceMcpServer a `conversation`',
      );
    }
    return new GuardedCall(guard, specOf(params.name), {
      args: params.arguments ?? {},
      conversation,
      callId: roundOf ?? text('callId'),
      span: message.params._meta?.traceparent ? trace.getActiveSpan() : undefined,
      advice: 'give traceMcpServer a `conversation`, or guard the client',
    });
  }

  async function elicit(question: string, { message, signal }: Request): Promise<Answer | undefined> {
    const settings = { relatedRequestId: message.id, signal, timeout: ANSWER_TIMEOUT_MS };
    return server.elicitInput(questionOf(question), settings).then(answerIn, () => undefined);
  }

  async function resultOf(guard: Guard, request: Request): Promise<unknown> {
    const { params, callId } = withoutCallId(request.message.params);
    const call = callOf(guard, request, params, callId);
    const capabilities = params._meta?.[CAPABILITIES_KEY];
    // From 2026-07-28 on, each request has the client's capabilities, and a question ends the request that raised it.
    const isModern = isObject(capabilities);
    const { inputResponses, ...rest } = params;
    const reply = callId !== undefined && isObject(inputResponses) ? inputResponses[QUESTION_KEY] : undefined;
    if (!isModern) await call.decide((question) => elicit(question, request));
    else await (reply === undefined ? call.check() : call.answer(answerIn(reply)));
    if (call.isAsked && canElicit(capabilities)) {
      const question = { method: 'elicitation/create', params: { mode: 'form', ...questionOf(call.question) } };
      const pause = { resultType: 'input_required', inputRequests: { [QUESTION_KEY]: question } };
      return withCallId({ ...pause, requestState: params.requestState }, call.callId);
    }
    if (call.isAsked) await call.refuseUnasked();
    if (request.signal.aborted) await call.abandon('the client cancelled it');
    const refuse = (reason: string): object => ({ ...refusal(reason), ...(isModern && { resultType: 'complete' }) });
    const result = await call.run(() => request.deliver(reply === undefined ? params : rest), refuse, ENDING);
    return withCallId(result, call.callId);
  }

  async function answer(guard: Guard, message: Request['message'], extra: unknown[]): Promise<void> {
    const { id } = message;
    const entry: OpenRequest = { aborter: new AbortController() };
    const { signal } = entry.aborter;
    open.set(id, entry);
    const deliver = (params: CallParams): Promise<unknown> =>
      new Promise((resolve, reject) => {
        entry.onReply = ({ result, error }) => (error ? reject(new RpcError(error)) : resolve(result));
        // A cancelled call may have run, so it ends as a pause does: with no outcome, keeping its share of a quota.
        signal.addEventListener('abort', () => resolve({ resultType: 'input_required' }));
        onmessage?.({ ...message, params }, ...extra);
      });
    const reply = await resultOf(guard, { message, extra: extra[0], signal, deliver }).then(
      (result) => ({ result }),
      (error) => ({ error: error instanceof RpcError ? error.error : { code: -32603, message: messageOf(error) } }),
    );
    open.delete(id);
    if (!signal.aborted) await transport.send({ jsonrpc: '2.0', id, ...reply });
  }

  transport.onmessage = (message, ...extra) => {
    const { id, method, params } = message;
    if (method === 'notifications/cancelled') open.get(params?.requestId)?.aborter.abort();
    const { guard } = options;
    if (!guard || method !== 'tools/call' || id === undefined || typeof params?.name !== 'string') {
      return onmessage?.(message, ...extra);
    }
    answer(guard, { ...message, params }, extra).catch((error) =>
      warn(`an MCP call was not answered: ${messageOf(error)}`),
    );
  };
  override(transport, 'send', async (message: RpcMessage, ...rest: unknown[]) => {
    const onReply = message.method ? undefined : open.get(message.id)?.onReply;
    if (onReply) return onReply(message);
    const tools = isObject(message.result) ? message.result.tools : undefined;
    for (const tool of Array.isArray(tools) ? tools : []) listed.set(tool?.name, tool);
    return send.call(transport, message, ...rest);
  });
  transport.onclose = () => {
    for (const { aborter } of open.values()) aborter.abort();
    onclose?.();
  };
}

/** A client that names no mode takes forms. */
function canElicit(capabilities: unknown): boolean {
  const modes = isObject(capabilities) ? capabilities.elicitation : undefined;
  return isObject(modes) && ('form' in modes || !('url' in modes));
}
