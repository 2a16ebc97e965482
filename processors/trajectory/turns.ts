/** Finds the model replies of a trace. Nested model spans are one turn, with one token count. */

import { compareText, sortInPlace } from '../util/lists.js';
import type { Thread, TraceDraft, TurnDraft } from './drafts.js';
import type { SpanNode } from './tree.js';

export function newTurn(trace: TraceDraft, thread: Thread, node: SpanNode, startMs: number, endMs: number): TurnDraft {
  return {
    trace,
    thread,
    spans: [],
    node,
    startMs,
    endMs,
    input: undefined,
    reply: undefined,
    usage: undefined,
    model: undefined,
    definitions: undefined,
    calls: [],
    previous: undefined,
    next: undefined,
    index: -1,
  };
}

/** Turns that start in the same millisecond are told apart by their histories, which only grow. */
const inOrder = (a: TurnDraft, b: TurnDraft): number =>
  a.startMs - b.startMs ||
  (a.input?.sizeBytes ?? 0) - (b.input?.sizeBytes ?? 0) ||
  a.endMs - b.endMs ||
  compareText(a.node.span.spanId, b.node.span.spanId);

export function linkTurns(turns: readonly TurnDraft[]): void {
  const latest = new Map<Thread, TurnDraft>();
  for (const turn of turns) {
    turn.previous = latest.get(turn.thread);
    if (turn.previous) turn.previous.next = turn;
    latest.set(turn.thread, turn);
  }
}

export function turnsOf(trace: TraceDraft): TurnDraft[] {
  const turns: TurnDraft[] = [];
  // A model span around several others, as with retries, is one turn with the last of them.
  const beneath = new Map<SpanNode, { readonly last: TurnDraft; counted: boolean }>();
  const models = trace.nodes.filter(({ span }) => span.role === 'model');
  for (const node of models.reverse()) {
    const { span, container } = node;
    const inner = beneath.get(node);
    const turn = inner?.last ?? newTurn(trace, node.thread ?? trace, node, span.startMs, span.endMs);
    if (!inner) turns.push(turn);
    turn.spans.push(node);
    turn.input ??= span.input;
    turn.model ??= span.model;
    turn.definitions ??= span.definitions;
    if (!turn.reply?.requests.length && (span.reply?.requests.length || !turn.reply?.text))
      turn.reply = span.reply ?? turn.reply;
    if (!inner?.counted) turn.usage = span.usage;
    if (container?.span.role === 'model') {
      const siblings = beneath.get(container) ?? { last: turn, counted: false };
      siblings.counted ||= inner?.counted === true || span.usage !== undefined;
      beneath.set(container, siblings);
    }
  }
  linkTurns(sortInPlace(turns.reverse(), inOrder));
  return turns;
}
