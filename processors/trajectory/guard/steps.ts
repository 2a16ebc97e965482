/** Makes one step of what the guard recorded about a call and what its spans say, if it has any. */

import { NOT_CAPTURED } from '../../model/facts.js';
import type { Anchor, GuardedCall, Step, StepStatus, ToolDefinition } from '../../model/trajectory.js';
import { type Lazy, peek, setLazy, spread } from '../../util/lazy.js';
import { PLACE, type Place, type Placed } from '../order.js';

const anchorOf = ({ traceId, spanId, checkMs }: GuardedCall): Anchor => ({
  traceId,
  spanId,
  endNs: BigInt(Math.round(checkMs * 1e3)) * 1000n,
});

/** The step of a call that no span and no model reply mentions. */
function stepWithoutSpans(call: GuardedCall, index: number): Placed<Step> {
  const { tool, args, agent, service, callId, traceId, checkMs, effectClass, attributes = {} } = call;
  return {
    index,
    tool,
    status: 'pending',
    args,
    result: NOT_CAPTURED,
    errorText: null,
    agent,
    service,
    turn: null,
    parent: null,
    callId,
    traceId,
    spanId: null,
    startMs: null,
    endMs: null,
    anchor: anchorOf(call),
    identities: [`guard:${call.key}`],
    provisional: false,
    paused: false,
    decision: null,
    mayHaveIgnoredRefusal: false,
    effectClass,
    effects: null,
    attributes,
    schema: () => call.definition().schema,
    definition: call.definition,
    guard: call,
    [PLACE]: { service, startMs: checkMs, endMs: checkMs },
  };
}

export const fullerOf = (first: ToolDefinition, second: ToolDefinition): ToolDefinition => ({
  description: first.description ?? second.description,
  schema: first.schema ?? second.schema,
});

/** A value from the spans is preferred, and the check fills in what they lack. */
function stepWithSpans(call: GuardedCall, step: Placed<Step>): Placed<Step> {
  const { schema, definition } = step;
  return spread(step, {
    args:
      call.args.state === 'present' && (step.spanId === null || step.args.state !== 'present') ? call.args : step.args,
    agent: step.agent ?? call.agent,
    service: step.service ?? call.service,
    callId: step.callId ?? call.callId,
    anchor: step.anchor ?? anchorOf(call),
    identities: [`guard:${call.key}`, ...step.identities],
    provisional: false,
    effectClass: step.effectClass ?? call.effectClass,
    attributes: call.attributes ? spread(call.attributes, step.attributes) : step.attributes,
    schema: () => call.definition().schema ?? schema(),
    definition: () => fullerOf(definition(), call.definition()),
  });
}

/** The guard may not have been told how a call ended, or what a person answered, when its spans show it. */
function asSpansShow(call: GuardedCall, { status, decision, effects }: Step): GuardedCall {
  // A framework records a refusal as a result, so only an effect shows that a refused call ran all the same.
  if (call.state === 'blocked') return effects?.length ? { ...call, state: 'ended' } : call;
  if (call.state === 'ended') return call;
  const isAnswered = call.state === 'held' && (decision === 'approved' || decision === 'denied');
  const answer = call.answer ?? (isAnswered ? { decision, approver: null } : undefined);
  if (status === 'pending') return { ...call, answer };
  return { ...call, answer, state: call.state === 'held' && status === 'denied' ? 'blocked' : 'ended' };
}

function statusOf({ state, outcome }: GuardedCall, recorded: StepStatus): StepStatus {
  if (state !== 'ended') return state === 'blocked' ? 'denied' : 'pending';
  if (!outcome) return recorded;
  return outcome.hasFailed || recorded === 'error' ? 'error' : 'ok';
}

/** A call whose result has not come may have ended at any time since. */
function placeOf({ state, checkMs, outcome }: GuardedCall, place: Place): Place {
  const isVague = state === 'running';
  return {
    ...place,
    startMs: checkMs,
    endMs: isVague ? Number.MAX_SAFE_INTEGER : (outcome?.endMs ?? checkMs),
    isVague,
  };
}

/** `known` is the step that spans and model replies give by themselves. */
export function guardedStep(recorded: GuardedCall, index: number, known?: Step): Step {
  const call = known ? asSpansShow(recorded, known) : recorded;
  const step = known ? stepWithSpans(call, known as Placed<Step>) : stepWithoutSpans(call, index);
  const { state, outcome, answer, checkMs } = call;
  const status = statusOf(call, step.status);
  // A tool span has the clock of the agent's other spans, which the guard may not share.
  const isTimedBySpan = state === 'ended' && step.spanId !== null;
  const changes: Partial<Placed<Step>> = {
    status,
    result:
      state === 'blocked'
        ? NOT_CAPTURED
        : step.result.state === 'present'
          ? step.result
          : (outcome?.result ?? step.result),
    errorText: null,
    paused: state === 'held' || (state !== 'running' && (step.paused || answer !== undefined)),
    decision: answer?.decision ?? (call.wasApproved ? 'approved' : step.decision),
    mayHaveIgnoredRefusal: state !== 'blocked' && step.mayHaveIgnoredRefusal,
    guard: call,
    ...(!isTimedBySpan && { startMs: checkMs, endMs: outcome?.endMs ?? null, [PLACE]: placeOf(call, step[PLACE]) }),
  };
  const errorText = (peek(step, 'errorText') ?? outcome?.errorText ?? null) as Lazy<string | null>;
  return setLazy(spread(step, changes), 'errorText', status === 'error' ? errorText : null);
}
