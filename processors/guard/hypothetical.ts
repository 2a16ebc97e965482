/** Builds the trajectory that a conversation would have if the call that is being checked ran now, and succeeded. */

import type { SpanFacts } from '../model/facts.js';
import type { AssemblySettings } from '../model/settings.js';
import type { Gap, GuardedCall, Step, Trace, Trajectory } from '../model/trajectory.js';
import { messagesAt, withoutUncaptured } from '../trajectory/guard/messages.js';
import { fullerOf, guardedStep } from '../trajectory/guard/steps.js';
import { orderWith, PLACE, type Placed } from '../trajectory/order.js';
import { conversationOf, inputOf } from '../trajectory/runs.js';
import { spread } from '../util/lazy.js';
import { withRecord } from './traces.js';

/**
 * Whatever the guard knows to have ended came before the asked call, even if the agent's clock says otherwise. So the
 * asked call is placed far later than any clock, and the calls that are still running end later still.
 */
const ASKED_MS = 2 ** 50;
const RUNNING_UNTIL_MS = 2 ** 51;

interface Hypothetical {
  readonly trajectory: Trajectory;
  readonly asked: Step;
}

/** The rules leave out a call in the state `held`. */
const leftOut = (step: Step, like: GuardedCall): Step =>
  spread(step, { status: 'pending', paused: true, guard: { ...like, state: 'held' } });

function running(step: Step, nowMs: number): Step {
  const placed = step as Placed<Step>;
  const place = { ...placed[PLACE], endMs: RUNNING_UNTIL_MS, isVague: false, seenByTurn: undefined };
  return spread(placed, { status: 'ok', endMs: nowMs, [PLACE]: place });
}

function earlierSteps({ steps, traces }: Trajectory, call: GuardedCall): Step[] {
  let live: ReadonlySet<string> | undefined;
  // The model may have asked for this call and its siblings already, and each counts only from its own check.
  const isYetToRun = ({ status, callId, traceId }: Step): boolean => {
    live ??= new Set(traces.filter((trace) => trace.running).map((trace) => trace.traceId));
    return status === 'pending' && (callId === call.callId || live.has(traceId));
  };
  return steps.map((step) => {
    const { guard } = step;
    if (guard ? guard.key === call.key : isYetToRun(step)) return leftOut(step, call);
    return guard?.state === 'running' ? running(step, call.checkMs) : step;
  });
}

/** If the check lacks the tool's effect class or definition, they come from the spans of an earlier call of that tool. */
function askedStep(call: GuardedCall, steps: readonly Step[], service: string | null): Step {
  const own = guardedStep(call, steps.length) as Placed<Step>;
  const like = steps.findLast(({ tool, spanId, turn }) => tool === call.tool && (spanId ?? turn) !== null);
  return spread(own, {
    status: 'ok',
    service: own.service ?? service,
    endMs: call.checkMs,
    [PLACE]: { service: own.service, startMs: ASKED_MS, endMs: RUNNING_UNTIL_MS },
    ...(like && {
      effectClass: own.effectClass ?? like.effectClass,
      schema: () => own.schema() ?? like.schema(),
      definition: () => fullerOf(own.definition(), like.definition()),
    }),
  });
}

type Source = Pick<Trace, 'service' | 'agent' | 'version' | 'environment'>;

/**
 * Says whose request the call is part of. The spans of a trace that is still running may be only those of a sub-agent,
 * so its checks know the agent and the version better. A conversation seldom moves to another service or environment.
 */
function sourceOf(call: GuardedCall, trace: Trace | undefined, conversation: Trajectory | undefined): Source {
  const ended = trace?.ended ? trace : undefined;
  const first = trace?.steps.find(({ guard }) => guard?.runAgent)?.guard;
  return {
    service: trace?.service ?? call.service ?? conversation?.service ?? null,
    agent: ended?.agent ?? first?.runAgent ?? call.runAgent ?? trace?.agent ?? null,
    version: ended?.version ?? call.version ?? trace?.version ?? null,
    environment: trace?.environment ?? call.environment ?? conversation?.environment ?? null,
  };
}

/** A check comes in the middle of a run, so a missing end is expected, and so are steps whose spans are still to come. */
const isGapIn = (trace: Trace, gap: Gap): boolean => gap !== 'no_end' && (gap !== 'missing_steps' || !trace.running);

function gapsOf({ gaps, traces }: Trajectory): Gap[] {
  return gaps.filter((gap) =>
    gap === 'missing_steps'
      ? traces.some((trace) => trace.gaps.includes(gap) && isGapIn(trace, gap))
      : gap !== 'no_end',
  );
}

/**
 * `check` is the record that would allow `call`. If that is a repeat, the call's earlier step is left out.
 * `conversationId` is given, because there may be no conversation yet.
 */
export function hypotheticalOf(
  conversation: Trajectory | undefined,
  conversationId: string,
  call: GuardedCall,
  check: SpanFacts,
  { clockSkewMs }: AssemblySettings,
): Hypothetical {
  const { traceId, checkMs } = call;
  const traces = [...(conversation?.traces ?? [])];
  const at = traces.findLastIndex((trace) => trace.traceId === traceId);
  const steps = conversation ? earlierSteps(conversation, call) : [];
  const source = sourceOf(call, traces[at], conversation);
  const asked = askedStep(call, steps, source.service);
  steps.push(asked);

  const trace = withRecord(traces[at], traceId, check);
  const recorded = check.guard?.kind === 'check' ? check.guard.messages : undefined;
  const added = messagesAt(recorded ?? [], { traceId, service: call.service, atMs: checkMs });
  const withAdded = (known: Trace['messages']): Trace['messages'] =>
    recorded ? [...withoutUncaptured(known, Number.POSITIVE_INFINITY), ...added.user] : known;
  const messages = withAdded(trace.messages);
  // A request that the checks named in their own way keeps its calls, even when their spans are in another trace.
  const isOwn = (step: Step): boolean => step.traceId === traceId || step.guard?.traceId === traceId;
  const mayBeCut = at < 0 && conversation?.guard?.hasLostRecords?.(traceId);
  traces[at < 0 ? traces.length : at] = spread(trace, {
    ...source,
    input: inputOf(messages),
    gaps: mayBeCut ? ['overflow'] : trace.gaps.filter((gap) => isGapIn(trace, gap)),
    steps: steps.filter(isOwn),
    messages,
    systemMessages: [...(trace.systemMessages ?? []), ...added.system],
  });
  const run = conversationOf(traces, steps, conversation?.turns ?? []);
  const trajectory: Trajectory = Object.assign(run, {
    service: run.service ?? source.service,
    version: run.version ?? source.version,
    environment: run.environment ?? source.environment,
    id: conversationId,
    conversationId,
    gaps: conversation ? gapsOf(conversation) : [],
    traces,
    messages: withAdded(conversation?.messages ?? []),
    clockSkewMs,
    order: orderWith(clockSkewMs),
  });
  return { trajectory, asked };
}
