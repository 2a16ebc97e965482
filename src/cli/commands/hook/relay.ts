/** Passes an agent's call or result on to a guard. */

import type { Guard } from '../../../../instrumentation/guard/types.js';
import type { Store } from '../../../guard/store.js';
import type { Agent } from './agents.js';
import type { ToolEvent } from './event.js';
import { closeCall, openCall, updateSession } from './session.js';

/** No answer is `allow`, which would skip the agent's own prompts. Undefined leaves the call to the agent. */
export type Answer = { readonly decision: 'ask' | 'deny'; readonly reason: string } | undefined;

export interface Relay {
  readonly agent: Agent;
  readonly store: Store;
  readonly guard: Guard;
}

async function check(event: ToolEvent, { agent, store, guard }: Relay): Promise<Answer> {
  const { workspace, prompts } = await updateSession(store, event, (session) => session);
  const reference = {
    conversation: event.session,
    callId: event.callId ?? crypto.randomUUID(),
    service: agent.service,
  };
  const { decision, reason } = await guard.check({
    ...reference,
    ...(agent.callOf?.(event.call, event.folder, workspace) ?? event.call),
    messages: prompts.map((content) => ({ role: 'user', content })),
    trace: event.request ?? `prompt-${prompts.length}`,
    attributes: { 'trailcheck.workspace': workspace },
  });
  if (decision === 'deny') return { decision, reason: reason ?? '' };
  const isAsked = decision === 'ask';
  if (isAsked && !agent.canAsk(event.fields)) {
    await guard.approval({ ...reference, decision: 'denied' });
    const advice = `${agent.title} cannot ask for approval here, so the call was not run. Ask the user to do it.`;
    return { decision: 'deny', reason: `${reason}\n${advice}` };
  }
  if (event.callId === undefined) {
    await updateSession(store, event, (session) => openCall(session, reference.callId, event.call));
  }
  return isAsked ? { decision, reason: reason ?? '' } : undefined;
}

/** The guard takes the result of a call that was asked about as its approval. */
async function report(event: ToolEvent, { agent, store, guard }: Relay): Promise<undefined> {
  const callId = event.callId ?? (await updateSession(store, event, (session) => closeCall(session, event.call)));
  // The call began before the hook was installed.
  if (callId === undefined) return;
  await guard.result({
    conversation: event.session,
    callId,
    service: agent.service,
    ...(await agent.endingOf(event.fields)),
  });
}

export const relay = (event: ToolEvent, to: Relay): Promise<Answer> =>
  event.kind === 'call' ? check(event, to) : report(event, to);
