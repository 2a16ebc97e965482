/** What the guards at both ends of an MCP call share. */

import type { Answer } from '../../guarded-calls/guarded-call.js';
import type { Ending } from '../../guarded-calls/outcome.js';
import { isObject } from '../../shared.js';
import { type CallParams, failureOf, needsInput } from './protocol.js';

/** A guarded client names its check in `_meta`, so that a guarded server's is a repeat, and counts once. */
export const CHECK_KEY = 'trailcheck/check';

export const refusal = (text: string): object => ({ content: [{ type: 'text', text }], isError: true });

/** The yes is a field of the form, since a client may accept a form that has none without showing it. */
export const questionOf = (message: string): object => ({
  message,
  requestedSchema: {
    type: 'object',
    properties: { approve: { type: 'boolean', title: 'Allow this call' } },
    required: ['approve'],
  },
});

export function answerIn(reply: unknown): Answer {
  const isYes =
    isObject(reply) && reply.action === 'accept' && isObject(reply.content) && reply.content.approve === true;
  return { decision: isYes ? 'approved' : 'denied' };
}

export const ENDING: Ending = {
  outcomeOf(result) {
    if (needsInput(result)) return undefined;
    const error = failureOf(result);
    return error === undefined ? { result } : { error };
  },
};

/**
 * Since MCP 2026-07-28, each round of a call is a request of its own. The call's id goes with them, in front of the
 * server's own `requestState`, so that they count as one call. A client gains nothing by forging it: the guard ties an id
 * to its tool and arguments, and an approval to one run of them.
 */
const STATE = /^trailcheck:([^:]+):(=?)(.*)$/s;

export function withCallId(result: unknown, callId: string): unknown {
  if (!isObject(result) || !needsInput(result)) return result;
  const own = typeof result.requestState === 'string' ? `=${result.requestState}` : '';
  return { ...result, requestState: `trailcheck:${Buffer.from(callId).toString('base64url')}:${own}` };
}

export function withoutCallId<Params extends CallParams>(given: Params): { params: Params; callId?: string } {
  const { requestState, ...rest } = given;
  const [, id, hasOwn, own] = (typeof requestState === 'string' && STATE.exec(requestState)) || [];
  if (id === undefined) return { params: given };
  const params = { ...rest, ...(hasOwn && { requestState: own }) } as Params;
  return { params, callId: Buffer.from(id, 'base64url').toString() };
}
