/** Makes a call for each request of a model, from its reply or else from wherever the request was recorded. */

import { type History, isRun, type ModelReply, type ToolRequest } from '../model/facts.js';
import { findLastIndexSorted, flatMap } from '../util/lists.js';
import { type Call, newCall, type TraceDraft, type TurnDraft } from './drafts.js';
import { joined, toolAndArgs } from './keys.js';
import { splitRounds } from './rounds.js';
import type { SpanNode } from './tree.js';
import { linkTurns, newTurn } from './turns.js';

/** Holds a conversation's requests so far, to tell a new one from a repeat. It indexes them on first lookup. */
class RequestIndex {
  readonly #keys = new Set<string | undefined>();
  #unindexed: ToolRequest[] = [];

  add(request: ToolRequest): void {
    this.#unindexed.push(request);
  }

  has(request: ToolRequest): boolean {
    for (const each of this.#unindexed) {
      const key = toolAndArgs(each) ?? each.tool;
      this.#keys.add(joined('', key)).add(joined(each.callId ?? '?', key));
    }
    this.#unindexed = [];
    const key = toolAndArgs(request) ?? request.tool;
    // OpenLLMetry replays a call of OpenAI's Responses API with the id of its item, which is not the call's.
    const callId = request.callId?.startsWith('fc_') ? undefined : request.callId;
    return this.#keys.has(joined(callId ?? '', key)) || this.#keys.has(joined('?', key));
  }
}

function addCall(
  seen: RequestIndex,
  turn: TurnDraft,
  request: ToolRequest,
  node: SpanNode,
  identities: string[],
): Call {
  const { tool, callId } = request;
  seen.add(request);
  const call = newCall({ trace: turn.trace, node, askedMs: turn.startMs, turn, request, tool, callId, identities });
  turn.calls.push(call);
  return call;
}

const identityOf = ({ facts }: TraceDraft, { span }: SpanNode, place: number | string): string =>
  `request:${facts.traceId}:${span.spanId}:${place}`;

function addRecorded(seen: RequestIndex, turn: TurnDraft): void {
  const requests = turn.reply?.requests ?? [];
  for (let i = 0; i < requests.length; i++) {
    const names: string[] = [];
    let first: SpanNode | undefined;
    for (const node of turn.spans) {
      if (!node.span.reply?.requests[i]) continue;
      first ??= node;
      names.push(identityOf(turn.trace, node, i));
    }
    addCall(seen, turn, requests[i] as ToolRequest, first ?? turn.node, names);
  }
}

/** A provider lists a call when it asks for approval, and again when it runs it. The notes of both go to the first. */
function dropResumed(held: Set<string | undefined>, trace: TraceDraft): void {
  for (const { reply, calls } of trace.turns) {
    if (!reply?.notes.some(({ type }) => type === 'pause')) continue;
    for (const call of calls.splice(0)) {
      if (!call.request?.isResumed || !held.delete(call.callId)) calls.push(call);
      if (!call.request?.isResumed) held.add(call.callId);
    }
  }
}

function addMentioned(seen: RequestIndex, trace: TraceDraft): void {
  for (const node of trace.nodes) {
    const { mentions, endMs } = node.span;
    // A span that ends as the next turn starts may seem to overlap it.
    const turn =
      mentions &&
      trace.turns[findLastIndexSorted(trace.turns, ({ startMs }) => startMs <= Math.max(endMs - 1, node.span.startMs))];
    if (!turn || turn.reply?.requests.length) continue;
    mentions.forEach((request, i) => {
      if (!seen.has(request)) addCall(seen, turn, request, node, [identityOf(trace, node, i)]).isSecondHand = true;
    });
  }
}

/** Gives the replies from the history on `node` to `owner`, or to new turns that stand in for lost spans. */
function addReplayed(
  seen: RequestIndex,
  replies: readonly ModelReply[],
  node: SpanNode,
  template: TurnDraft,
  owner?: TurnDraft,
): TurnDraft[] {
  const lost: TurnDraft[] = [];
  replies.forEach((reply, position) => {
    const isOwners = position === 0 && owner !== undefined;
    if (isOwners && owner.calls.length > 0) {
      // The turn that would have reported their results is among the lost.
      if (replies.length > 1 && owner.reply) owner.reply = { ...owner.reply, notes: reply.notes };
      return;
    }
    // Without ids a new call looks like a replayed one, but a sole reply since the last turn must be that turn's.
    const isCertain = (request: ToolRequest): boolean =>
      isOwners && replies.length === 1 && request.callId === undefined;
    const requests = reply.requests.filter((request) => isCertain(request) || !seen.has(request));
    if (requests.length === 0) return;
    const turn = isOwners ? owner : newTurn(template.trace, template.thread, node, template.endMs, template.endMs);
    if (!isOwners) lost.push(turn);
    turn.reply = { text: turn.reply?.text, requests, notes: reply.notes };
    for (const [i, request] of requests.entries())
      addCall(seen, turn, request, node, [identityOf(template.trace, node, `${position}.${i}`)]).isSecondHand = true;
  });
  return lost;
}

/**
 * Tells whether the last history of a thread holds more replies than its turns account for. Each history repeats the
 * one before it, so reading only the two ends keeps the cost of a run linear in its length.
 */
function hasLostTurns(first: TurnDraft): boolean {
  let earliest: History | undefined;
  let latest: History | undefined;
  let between = 0;
  let sinceLatest = 0;
  for (let turn: TurnDraft | undefined = first; turn; turn = turn.next) {
    // A model call that failed is made again with the same history, and has added no reply to it.
    if (turn.input && turn.input.sizeBytes !== latest?.sizeBytes) between += sinceLatest;
    if (turn.input) [earliest, latest, sinceLatest] = [earliest ?? turn.input, turn.input, 0];
    if (earliest) sinceLatest++;
  }
  if (!earliest || !latest || earliest === latest) return false;
  const { replyCount } = latest.summary();
  return replyCount > between && replyCount - earliest.summary().replyCount > between;
}

function addMissed(seen: RequestIndex, trace: TraceDraft): void {
  // Looking for lost turns costs a read of the longest history, so it waits until no more spans are expected.
  const isOver = trace.ended || trace.idle;
  const incomplete = new Set(
    trace.turns.filter((turn) => isOver && !turn.previous && hasLostTurns(turn)).map(({ thread }) => thread),
  );
  if (incomplete.size === 0 && trace.turns.every(({ previous }) => previous?.calls.length !== 0)) return;
  const turns = flatMap(trace.turns, (turn) => {
    const { previous, input } = turn;
    if (!previous || !input || (previous.calls.length > 0 && !incomplete.has(turn.thread))) return [turn];
    const added = input.summary().replyCount - (previous.input?.summary().replyCount ?? Number.POSITIVE_INFINITY);
    // A history that was trimmed has not grown, and then only an id can show that its last call is new.
    const replies =
      added > 0
        ? input.recent(added)
        : input.recent(1).filter(({ requests }) => requests.every(({ callId }) => callId));
    const follows =
      replies.length >= added &&
      !(previous.reply?.text && previous.calls.length === 0 && replies[0]?.text !== previous.reply.text);
    const template = { ...previous, endMs: Math.min(previous.endMs, turn.startMs) };
    return [...addReplayed(seen, replies, turn.node, template, follows ? previous : undefined), turn];
  });
  if (turns.length === trace.turns.length) return;
  trace.turns = turns.sort((a, b) => a.startMs - b.startMs);
  linkTurns(trace.turns);
}

/** With no model spans, only a run's output says what was requested. */
function addFromOutput(seen: RequestIndex, trace: TraceDraft): void {
  const node = trace.nodes.find(({ span }) => isRun(span) && span.output);
  if (!node) return;
  const template = newTurn(trace, node.agentSpan ?? trace, node, node.span.startMs, node.span.startMs);
  trace.turns = addReplayed(seen, node.span.output?.recent(Number.POSITIVE_INFINITY) ?? [], node, template);
  linkTurns(trace.turns);
}

/** A call id is an identity too, so that a finding follows its call from a history to a late model span. */
function addIdentities(trace: TraceDraft): void {
  const seen = new Set<string | undefined>([undefined]);
  for (const { callId, identities } of flatMap(trace.turns, ({ calls }) => calls)) {
    if (!seen.has(callId)) identities.push(`call:${trace.facts.traceId}:${callId}`);
    seen.add(callId);
  }
}

export function addRequests(traces: readonly TraceDraft[]): void {
  const seen = new RequestIndex();
  const held = new Set<string | undefined>();
  for (const trace of traces) {
    for (const turn of trace.turns) addRecorded(seen, turn);
    splitRounds(trace);
    dropResumed(held, trace);
    addMentioned(seen, trace);
    if (trace.turns.length > 0) addMissed(seen, trace);
    else addFromOutput(seen, trace);
    addIdentities(trace);
  }
}
