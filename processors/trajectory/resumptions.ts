/**
 * A trace that resumes a paused run begins by running a call that was asked for in an earlier trace. With no
 * conversation id that trace is out of reach, but the history that the run resumes from still holds the request, and
 * often the decision on it.
 */

import { type CallRef, isPaused, isRun, type ToolRequest } from '../model/facts.js';
import { getOrCreate, groupBy, mapDefined } from '../util/lists.js';
import type { Call, TraceDraft } from './drafts.js';
import { argsDiffer, isPartlyScrubbed, joined, toolAndArgs } from './keys.js';

/** Ids get reused, so the tool and the arguments must agree too. */
const isRequestOf = (request: ToolRequest, { tool, callId, run }: Call): boolean =>
  request.tool === tool &&
  (request.callId ?? callId) === (callId ?? request.callId) &&
  !argsDiffer(request.args, run?.args);

/** Arguments that are missing or scrubbed could equal any, so no key can find them. */
const exactKeyOf = (call: CallRef): string | undefined => (isPartlyScrubbed(call.args) ? undefined : toolAndArgs(call));

/** Finds the call of each request by id, else by arguments, so that a wide turn is not searched once for each. */
class WaitingCalls {
  readonly #byKey = new Map<string | undefined, Set<Call>>();

  constructor(calls: readonly Call[]) {
    for (const call of calls) {
      for (const key of this.#keysOf(call)) getOrCreate(this.#byKey, key, () => new Set<Call>()).add(call);
    }
  }

  take(request: ToolRequest): Call | undefined {
    const exact = joined('args', exactKeyOf(request));
    const others = exact === undefined ? [joined('tool', request.tool)] : [exact, joined('inexact', request.tool)];
    for (const key of [joined('id', request.callId), ...others]) {
      for (const call of this.#byKey.get(key) ?? []) {
        if (!isRequestOf(request, call)) continue;
        for (const each of this.#keysOf(call)) this.#byKey.get(each)?.delete(call);
        return call;
      }
    }
    return undefined;
  }

  #keysOf({ tool, callId, run }: Call): string[] {
    const args = joined('args', exactKeyOf({ tool, args: run?.args })) ?? joined('inexact', tool);
    return [joined('id', callId), args, joined('tool', tool)].flatMap((key) => key ?? []);
  }
}

const keyOf = (request: ToolRequest): string | undefined =>
  joined(request.callId ?? '', toolAndArgs(request) ?? request.tool);

/**
 * Some frameworks record a run's input as it was, and others record only what the model was sent after the calls had
 * run. An answered request in the former may be an old one that looks the same, so its approval does not count.
 */
function resume({ nodes, turns }: TraceDraft, calls: readonly Call[], spent: ReadonlySet<string | undefined>): void {
  const runInput = nodes.find(({ span, tool }) => isRun(span) && span.input && !tool)?.span.input;
  if (runInput?.summary().user?.isNew) return;
  const history = runInput?.summary().replyCount ? runInput : turns[0]?.input;
  // With no content, all that shows is that a call with a model's id ran before the agent asked its model anything.
  if (!history && turns.length > 0) {
    for (const call of calls) call.paused ||= call.callId !== undefined && !call.run?.args && !!call.node.agentSpan;
  }
  const [reply] = history?.recent(1) ?? [];
  if (!reply) return;
  const waiting = new WaitingCalls(calls);
  const notesById = groupBy(reply.notes, ({ callId }) => callId);
  for (const request of reply.requests) {
    if (spent.has(keyOf(request))) continue;
    const call = waiting.take(request);
    if (!call) continue;
    call.paused = true;
    const notes = (request.callId !== undefined && notesById.get(request.callId)) || [];
    const isAnswered = notes.some((note) => note.type === 'result' && !isPaused(note.outcome.signal));
    if (history !== runInput || !isAnswered)
      call.decision ??= notes.findLast((note) => note.type === 'decision')?.decision;
  }
}

export function applyResumptions(calls: readonly Call[]): void {
  const unasked = calls.filter(({ run, request, turn, trace }) => {
    const firstTurnMs = trace.turns[0]?.startMs ?? Number.POSITIVE_INFINITY;
    return run && !run.outer && !request && !turn && run.node.span.startMs <= firstTurnMs;
  });
  if (unasked.length === 0) return;
  // A request that another span has answered cannot also excuse this one, as when a resumption is sent twice.
  const spent = new Set(mapDefined(calls, ({ request, run }) => run && request && keyOf(request)));
  for (const [trace, own] of groupBy(unasked, (call) => call.trace)) resume(trace, own, spent);
}
