/** Passes an agent's call or result on to a guard. */

import type { Guard } from '../../../../instrumentation/guard/types.js';
import type { Store } from '../../../guard/store.js';
import type { Agent } from './agents.js';
import type { ToolEvent } from './event.js';
import { closeCall, idOfResult, openCall, type Session, updateSession } from './session.js';

/** The hook never answers `allow`, which would skip the agent's own prompts. Undefined leaves the call to the agent. */
export type Answer = { readonly decision: 'ask' | 'deny'; readonly reason: string } | undefined;

export interface Relay {
  readonly agent: Agent;
  readonly store: Store;
  readonly guard: Guard;
}

/**
 * Ends the open calls for which the agent will send no result. An open call counts against later ones, so an edit that
 * the user turned down would otherwise make a rule ask for new tests for ever.
 */
async function endUnreported(
  event: ToolEvent,
  { open, prompts }: Session,
  { agent, store, guard }: Relay,
): Promise<void> {
  if (open.length === 0) return;
  const failureOf = await agent.unreported(event.fields, prompts.length);
  for (const call of open) {
    const error = failureOf(call);
    if (error === undefined) continue;
    const reference = { conversation: event.session, callId: call.id, service: agent.service };
    // A result would count as an approval.
    await (call.wasAsked
      ? guard.approval({ ...reference, decision: 'denied' })
      : guard.result({ ...reference, error }));
    await updateSession(store, event, (session) => closeCall(session, call.id));
  }
}

async function check(event: ToolEvent, to: Relay): Promise<Answer> {
  const { agent, store, guard } = to;
  const known = await updateSession(store, event, (session) => session);
  await endUnreported(event, known, to);
  const { workspace, prompts } = known;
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
  await updateSession(store, event, (session) => openCall(session, event, reference.callId, isAsked));
  return isAsked ? { decision, reason: reason ?? '' } : undefined;
}

/** The guard takes the result of a call that was asked about as its approval. */
async function report(event: ToolEvent, { agent, store, guard }: Relay): Promise<undefined> {
  // The call is closed first, so that one whose result gets lost is not later taken for one that never ran.
  const callId = await updateSession(store, event, (session) => {
    const id = event.callId ?? idOfResult(session, event.call);
    closeCall(session, id);
    return id;
  });
  // The call began before the hook was installed.
  if (callId === undefined) return;
  const ending = await agent.endingOf(event.fields);
  await guard.result({ conversation: event.session, callId, service: agent.service, ...ending });
}

export const relay = (event: ToolEvent, to: Relay): Promise<Answer> =>
  event.kind === 'call' ? check(event, to) : report(event, to);
