import type { ToolSpec } from '../../call.js';
import { storedScope } from '../../guard/scope.js';
import type { Guard } from '../../guard/types.js';
import { type Answer, GuardedCall } from '../../guarded-calls/guarded-call.js';
import { answerIn, CHECK_KEY, ENDING, questionOf, refusal, withCallId, withoutCallId } from './guard.js';
import type { CallParams, RpcMessage } from './protocol.js';

type Handler = (request: object, context: object) => unknown;

/** No client has a public way to the handler that the app gave it for a server's questions. */
interface Handlers {
  readonly _requestHandlers?: ReadonlyMap<string, Handler>;
  /** The AI SDK's client keeps it here. */
  readonly elicitationRequestHandler?: Handler;
}

/** Asks the user just as a server would. */
async function elicit(client: Handlers, message: string, signal: AbortSignal): Promise<Answer | undefined> {
  const method = 'elicitation/create';
  const handler = client._requestHandlers?.get(method) ?? client.elicitationRequestHandler;
  const context = { signal, mcpReq: { id: 'trailcheck', method, signal } };
  try {
    return handler && answerIn(await handler({ method, params: { mode: 'form', ...questionOf(message) } }, context));
  } catch {
    return undefined;
  }
}

export interface OutgoingCall {
  readonly client: object;
  readonly params: CallParams & { readonly args?: object };
  readonly signal: AbortSignal | undefined;
}

export async function guardedCallTool(
  guard: Guard,
  spec: ToolSpec,
  { client, params: given, signal = new AbortController().signal }: OutgoingCall,
  send: (params: CallParams) => unknown,
): Promise<unknown> {
  const { params, callId } = withoutCallId(given);
  const current = (): object => given.arguments ?? given.args ?? {};
  const call = new GuardedCall(guard, spec, { args: current(), current, callId });
  await call.decide((question) => elicit(client, question, signal));
  return withCallId(await call.run(() => send(params), refusal, ENDING), call.callId);
}

/** Names the check of the running call in its request. This is done at the transport, where every client has `_meta`. */
export function withCheck(message: RpcMessage): RpcMessage {
  const { run, call } = storedScope() ?? {};
  const { method, params } = message;
  if (method !== 'tools/call' || !params || call?.tool !== params.name || call.hasEnded) return message;
  const check = { conversation: run?.conversation, callId: call.callId };
  return { ...message, params: { ...params, _meta: { ...params._meta, [CHECK_KEY]: check } } };
}
