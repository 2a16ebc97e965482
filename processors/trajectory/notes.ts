/** Attaches to calls the results, pauses and decisions that were recorded away from their tool spans. */

import { type CallNote, type CallRef, isPaused, isRun } from '../model/facts.js';
import { peek } from '../util/lazy.js';
import { append, findLastIndexSorted } from '../util/lists.js';
import type { Call, TraceDraft, TurnDraft } from './drafts.js';
import { argsDiffer, isWhole, joined, toolAndArgs } from './keys.js';
import { ROUNDING_MS } from './trace-summary.js';

/** These notes were recorded together. They are about calls requested by `atMs`, in turns before `beforeTurn`. */
interface NoteSet {
  readonly notes: readonly CallNote[];
  readonly atMs: number;
  readonly beforeTurn: number;
  /** This turn has the notes in its input. */
  readonly by?: TurnDraft;
  /** An approval given within a run was given by code. A person's needs a pause, and comes with the resumption. */
  readonly isMidRun?: boolean;
}

const ANY_TURN = Number.POSITIVE_INFINITY;

const keysOf = ({ callId, tool, args }: CallRef): (string | undefined)[] => [
  joined('id', callId),
  joined('args', toolAndArgs({ tool, args })),
  joined('tool', tool?.toLowerCase()),
];

class NoteMatcher {
  /** Each key maps to groups of calls that were requested together. */
  readonly #groups = new Map<string | undefined, Call[][]>();
  #held: Call[] = [];

  constructor(calls: readonly Call[]) {
    for (const call of calls) {
      const args = call.request?.args ?? (call.run ?? call.pause)?.args;
      const keys = keysOf({ callId: call.callId, tool: call.tool, args });
      for (const key of [...keys, 'any']) {
        const group = this.#groups.get(key)?.at(-1);
        if (call.turn && group?.[0]?.turn === call.turn) group.push(call);
        else if (key !== undefined) append(this.#groups, key, [call]);
      }
    }
  }

  apply(set: NoteSet): void {
    const used = new Map<string, number>();
    const held: Call[] = [];
    const inOrder = set.notes.filter((note) => note.type === 'decision' && !note.callId && !note.tool);
    if (inOrder.length === this.#held.length) {
      for (const [i, call] of this.#held.entries()) record(call, inOrder[i] as CallNote, set);
    }
    for (const note of set.notes) {
      const refersToNone = note.callId === undefined && note.tool === undefined;
      const calls = !refersToNone ? this.#find(note, set, used) : note.type === 'decision' ? [] : this.#waiting(set);
      for (const call of calls) {
        record(call, note, set);
        if (note.type === 'pause') held.push(call);
      }
    }
    if (held.length > 0) this.#held = held;
  }

  #latest(key: string | undefined, { atMs, beforeTurn }: NoteSet): readonly Call[] {
    const groups = this.#groups.get(key) ?? [];
    const isEarlier = ([call]: Call[]): boolean =>
      call !== undefined && (call.askedMs < atMs || (call.askedMs === atMs && (call.turn?.index ?? 0) < beforeTurn));
    return groups[findLastIndexSorted(groups, isEarlier)] ?? [];
  }

  #waiting(set: NoteSet): Call[] {
    return this.#latest('any', set).filter(({ run }) => !run || run.node.span.startMs > set.atMs);
  }

  /** When several notes of a set share a key, the nth note is about the nth call with that key. */
  #find(note: CallNote, set: NoteSet, used: Map<string, number>): Call[] {
    const { callId, tool, args } = note;
    for (const key of keysOf(note)) {
      const nth = used.get(`${note.type} ${key}`) ?? 0;
      const call = this.#latest(key, set)[nth];
      if (!call) continue;
      const idsDiffer = callId !== undefined && call.callId !== undefined && callId !== call.callId;
      const toolsDiffer = tool !== undefined && tool.toLowerCase() !== call.tool.toLowerCase();
      const sameId = callId && callId === call.callId;
      if (idsDiffer || toolsDiffer || (!sameId && argsDiffer(args, call.request?.args))) continue;
      used.set(`${note.type} ${key}`, nth + 1);
      return [call];
    }
    return [];
  }
}

function record(call: Call, note: CallNote, { atMs, by, isMidRun }: NoteSet): void {
  if (note.type === 'decision') {
    if (note.decision === 'denied' || !isMidRun) call.decision = note.decision;
    return;
  }
  const signal = note.type === 'pause' ? 'paused' : note.outcome.signal;
  if (isPaused(signal)) call.paused = true;
  else if (note.type === 'result') {
    const known = call.noted?.outcome;
    const addsContent =
      known?.content.state !== 'present' && note.outcome.content.state === 'present' && !known?.signal;
    if (!known || addsContent) call.noted = { outcome: note.outcome, atMs: call.noted?.atMs ?? atMs, by };
    if (isWhole(note.args)) call.notedArgs ??= note.args;
  }
}

/** A call is open when a history could say more about it than its spans do. */
function isOpen(call: Call): boolean {
  const { run, turn } = call;
  if (!run || call.pause || run.trace !== call.trace) return true;
  if (run.signal) return !run.outcome && run.spans.every(({ span }) => peek(span, 'errorText') === undefined);
  const outlastsTurn = turn?.next !== undefined && run.node.span.endMs > turn.next.startMs + ROUNDING_MS;
  return outlastsTurn || run.outcome?.content.state !== 'present' || run.outcome.isPartlyScrubbed === true;
}

function noteSetsOf(traces: readonly TraceDraft[], calls: readonly Call[]): NoteSet[] {
  const open = calls.filter(isOpen);
  const openTurns = new Set(open.map(({ turn }) => turn));
  // A call that is still open when its thread stops may be resolved at the start of any later thread.
  const leftOpen = open.filter(({ turn }) => !turn?.next);
  const leftOpenMs = leftOpen[0]?.askedMs ?? Number.POSITIVE_INFINITY;
  const leftOpenIn = new Set(leftOpen.map(({ trace }) => trace));
  const sets: NoteSet[] = [];
  const add = (notes: readonly CallNote[] | undefined, set: Omit<NoteSet, 'notes'>): void => {
    if (notes?.length) sets.push({ notes, ...set });
  };
  for (const trace of traces) {
    for (const turn of trace.turns) {
      const { previous, startMs, index } = turn;
      if (previous ? openTurns.has(previous) : leftOpenMs <= startMs) {
        add(turn.input?.lastNotes(), { atMs: startMs, beforeTurn: index, by: turn, isMidRun: previous !== undefined });
      }
      add(turn.reply?.notes, { atMs: startMs, beforeTurn: index + 1, isMidRun: true });
    }
    for (const { span, container } of trace.nodes) {
      add(span.notes, { atMs: span.endMs, beforeTurn: ANY_TURN });
      if (!isRun(span) && (span.role !== 'chain' || span.parentId !== null)) continue;
      // An agent may have two spans, of which only the inner has its input.
      const isOutermost =
        !container || (!container.container && !container.span.input && container.span.agent === span.agent);
      if (leftOpenMs < span.startMs && isOutermost) add(span.input?.lastNotes(), { atMs: span.startMs, beforeTurn: 0 });
      if (leftOpenIn.has(trace))
        add(span.output?.lastNotes(), { atMs: span.endMs, beforeTurn: ANY_TURN, isMidRun: true });
    }
    for (const { fields, timeMs } of trace.logs) add(fields.notes, { atMs: timeMs, beforeTurn: ANY_TURN });
  }
  return sets.sort((a, b) => a.atMs - b.atMs);
}

/** A refusal by an approval span explains a call that never ran. It is not the framework's own decision. */
function markRefusals(traces: readonly TraceDraft[], calls: readonly Call[]): void {
  const waiting = new Map<string | undefined, Call[]>();
  for (const call of calls) {
    if (!call.run) for (const key of [joined('id', call.callId), joined('tool', call.tool)]) append(waiting, key, call);
  }
  if (waiting.size === 0) return;
  const approvals = traces.flatMap(({ nodes }) => nodes.flatMap(({ span }) => (span.role === 'approval' ? span : [])));
  for (const { callId, tool, args, decision, endMs } of approvals.sort((a, b) => a.endMs - b.endMs)) {
    const key = joined('id', callId) ?? joined('tool', tool);
    const candidates = (key !== undefined && waiting.get(key)) || [];
    const call = candidates[findLastIndexSorted(candidates, ({ askedMs }) => askedMs <= endMs)];
    if (call && (callId !== undefined || listsOnly(args, call.request?.args))) call.refused = decision === 'denied';
  }
}

/** Tells whether every argument that an approval lists has the same value in the call. */
function listsOnly(listed: CallRef['args'], args: CallRef['args']): boolean {
  if (listed?.state !== 'present' || args?.state !== 'present' || !isWhole(listed) || !isWhole(args)) return !listed;
  return !argsDiffer(args, { state: 'present', value: Object.assign({}, args.value, listed.value) });
}

export function applyNotes(traces: readonly TraceDraft[], calls: readonly Call[]): void {
  const sets = noteSetsOf(traces, calls);
  if (sets.length > 0) {
    const matcher = new NoteMatcher(calls);
    for (const set of sets) matcher.apply(set);
  }
  markRefusals(traces, calls);
}
