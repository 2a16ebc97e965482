/**
 * Binds each execution to the request that it answers. Ids repeat and go missing, so there are several passes from the
 * strongest evidence to the weakest, and each takes the latest unbound request that fits.
 */

import { isObject } from '../json/value.js';
import { type CallRef, isPaused } from '../model/facts.js';
import { UNKNOWN_TOOL } from '../model/trajectory.js';
import { append, findLastIndexSorted, flatMap, sortInPlace } from '../util/lists.js';
import { type Call, type Execution, newCall, type Thread, type TraceDraft, type TurnDraft } from './drafts.js';
import { argsDiffer, argsKey, isPartlyScrubbed, joined, toolAndArgs } from './keys.js';
import type { SpanNode } from './tree.js';

type SpanRole = 'pause' | 'run';

interface Pass {
  /** An execution has a `turn` only if its span is beneath that turn's span. */
  key(call: CallRef & { readonly node?: SpanNode }, thread: string, turn: string | undefined): string | undefined;
  /** A weak pass matches only a request from the latest turn of its thread. */
  readonly isWeak?: true;
  /** The pass is for scrubbed arguments, which have no exact key. It compares the fields that are left. */
  readonly isForScrubbed?: true;
  /** The pass is for the built-in tools that an application may name as it likes. */
  readonly isForRenamed?: true;
}

const PASSES: readonly Pass[] = [
  { key: (call) => joined(call.callId, toolAndArgs(call)) },
  { key: (call) => joined(call.callId, call.tool), isForScrubbed: true },
  { key: (call) => joined(call.callId, call.tool) },
  { key: (call) => call.callId },
  { key: (call, _, turn) => joined(turn, toolAndArgs(call)) },
  { key: (call, _, turn) => joined(turn, call.tool), isForScrubbed: true },
  { key: (call, _, turn) => joined(turn, call.tool) },
  { key: (call, thread) => joined(thread, toolAndArgs(call)) },
  { key: toolAndArgs },
  { key: (call, thread) => joined(thread, call.tool), isWeak: true, isForScrubbed: true },
  { key: (call, thread) => joined(thread, call.tool), isWeak: true },
  { key: (call) => call.tool, isWeak: true },
  { key: (call, thread) => joined(thread, argsKey(normalised(call.args))), isWeak: true, isForRenamed: true },
  // The last three passes are for a span that lost its tool's name. A handoff's label is the likeliest name.
  { key: (call, thread) => joined(thread, (call.tool ?? call.node?.span.label)?.toLowerCase()), isWeak: true },
  { key: (call) => argsKey(call.args), isWeak: true },
  { key: (_, thread) => thread, isWeak: true },
];
/** A model asks for these by their type, and the application runs them. */
const RENAMEABLE = new Set(['shell', 'local_shell', 'apply_patch', 'computer']);
/** A pass tries this many requests with the right key before it gives up on an execution. */
const TRIES = 8;

const startOf = (execution: Execution): number => execution.node.span.startMs;
const threadKey = (thread: Thread): string => ('span' in thread ? thread.span.spanId : thread.facts.traceId);
const turnKey = (turn: TurnDraft | undefined): string | undefined => turn && `${turn.index}`;
const argsOf = (call: Call): CallRef['args'] => call.request?.args ?? call.pause?.args;

/** A provider lists the options that the model left out as null, and an SDK drops them or spells them in camel case. */
function normalised(args: CallRef['args']): CallRef['args'] {
  if (args?.state !== 'present' || !isObject(args.value)) return args;
  const given = Object.entries(args.value).filter(([, value]) => value !== null);
  return {
    ...args,
    value: Object.fromEntries(given.map(([key, value]) => [key.replaceAll('_', '').toLowerCase(), value])),
  };
}

class Binder {
  readonly #turnsByThread = new Map<Thread, TurnDraft[]>();
  readonly #turnsBySpan = new Map<SpanNode | undefined, TurnDraft>();
  readonly #requestIds = new Set<string | undefined>();

  constructor(turns: readonly TurnDraft[]) {
    for (const turn of turns) {
      append(this.#turnsByThread, turn.thread, turn);
      for (const node of turn.spans) this.#turnsBySpan.set(node, turn);
      for (const { callId } of turn.calls) this.#requestIds.add(callId);
    }
  }

  turnBefore(execution: Execution): TurnDraft | undefined {
    const turns = this.#turnsByThread.get(execution.thread) ?? [];
    return turns[findLastIndexSorted(turns, ({ startMs }) => startMs <= startOf(execution))];
  }

  /** Returns the executions left unbound. Both lists must be sorted by time. */
  bind(executions: readonly Execution[], calls: readonly Call[], role: SpanRole): readonly Execution[] {
    let left = executions;
    for (const pass of PASSES) {
      if (left.length === 0) break;
      if (!left.some((execution) => this.#keyOf(execution, pass) !== undefined)) continue;
      const free = calls.filter((call) => !call[role]);
      if (free.length === 0) break;
      left = this.#runPass(left, free, role, pass);
    }
    return left;
  }

  #runPass(executions: readonly Execution[], calls: readonly Call[], role: SpanRole, pass: Pass): Execution[] {
    // Each stack has the first request of the latest turn on top.
    const stacks = new Map<string | undefined, Call[]>();
    let next = 0;
    return executions.filter((execution) => {
      while ((calls[next]?.askedMs ?? Number.POSITIVE_INFINITY) <= startOf(execution)) {
        const [first, turn] = [next, calls[next]?.turn];
        for (next++; turn && calls[next]?.turn === turn; ) next++;
        for (const call of calls.slice(first, next).reverse()) {
          const thread = threadKey(call.turn?.thread ?? call.node.thread ?? call.trace);
          const ref = { callId: call.callId, tool: call.tool, args: argsOf(call) };
          const key = pass.key(ref, thread, turnKey(call.turn));
          if (key !== undefined) append(stacks, key, call);
        }
      }
      const stack = stacks.get(this.#keyOf(execution, pass)) ?? [];
      const top = Math.max(stack.length - TRIES, 0);
      const at = stack.slice(top).findLastIndex((call) => this.#fits(call, execution, pass));
      const [call] = at < 0 ? [] : stack.splice(top + at, 1);
      return !(call && attach(call, execution, role));
    });
  }

  #keyOf(execution: Execution, pass: Pass): string | undefined {
    return pass.key(execution, threadKey(execution.thread), turnKey(this.#turnsBySpan.get(execution.node.container)));
  }

  /**
   * An agent may prefix the name of an MCP server's tool. And a model asks for a built-in tool, such as a shell, by its
   * type, whatever the application named it.
   */
  #mayBeRenamed(call: Call, execution: Execution): boolean {
    if (execution.node.span.side) return true;
    const key = argsKey(execution.args);
    return key !== undefined && key === argsKey(argsOf(call)) && call.turn === this.turnBefore(execution);
  }

  #fits(call: Call, execution: Execution, pass: Pass): boolean {
    const { tool, callId, args } = execution;
    const sameId = callId !== undefined && callId === call.callId;
    if (pass.isForRenamed) {
      if (!RENAMEABLE.has(call.tool)) return false;
    } else if (tool !== undefined && tool !== call.tool && !(sameId && this.#mayBeRenamed(call, execution)))
      return false;
    if (!sameId && callId !== undefined && call.callId !== undefined) {
      // Some instrumentors give a tool span an id of their own making.
      if (this.#requestIds.has(callId) || argsDiffer(args, argsOf(call)) || call.turn !== this.turnBefore(execution))
        return false;
    }
    if (pass.isForScrubbed && (!isPartlyScrubbed(args) || argsDiffer(args, argsOf(call)))) return false;
    if (pass.isWeak && (call.turn?.next?.startMs ?? Number.POSITIVE_INFINITY) < startOf(execution)) return false;
    if (call.trace === execution.trace) return true;
    // A call resumes before its agent asks the model anything more, and only if the model had not moved on from it.
    if (sameId && !argsDiffer(args, argsOf(call)) && (call.pause || !call.turn?.next)) return true;
    return (
      !call.turn?.next &&
      !this.turnBefore(execution) &&
      (execution.trace.turns.length > 0 || !argsDiffer(args, argsOf(call)))
    );
  }
}

function attach(call: Call, execution: Execution, role: SpanRole): true {
  call[role] = execution;
  call.callId ??= execution.callId;
  // Rules name a tool as the application does. An MCP span has the server's name for it instead.
  if (!execution.node.span.side) call.tool = execution.tool ?? call.tool;
  execution.call = call;
  for (const { span } of execution.spans) {
    // An event keeps its identity when it joins a span of another trace.
    call.identities.push(span.event ? `event:${span.spanId}` : `span:${execution.trace.facts.traceId}:${span.spanId}`);
  }
  return true;
}

/** Binds by unique call id, which is the usual case and needs no times. Returns the executions left unbound. */
function bindUniqueIds(executions: readonly Execution[], calls: readonly Call[], role: SpanRole): readonly Execution[] {
  const byId = new Map<string | undefined, { call: Call | undefined; executions: number }>();
  for (const call of calls) {
    const duplicate = byId.get(call.callId);
    if (duplicate) duplicate.call = undefined;
    else if (call.callId !== undefined) byId.set(call.callId, { call, executions: 0 });
  }
  const claims = executions.map(({ callId }) => byId.get(callId));
  for (const claim of claims) if (claim) claim.executions++;
  return executions.filter((execution, at) => {
    const call = claims[at]?.executions === 1 ? claims[at].call : undefined;
    return !(call?.trace === execution.trace && call.tool === execution.tool && attach(call, execution, role));
  });
}

/** An execution that answers no recorded request is a call of its own. */
function unrequestedCall(binder: Binder, execution: Execution, role: SpanRole): Call {
  const { trace, node, callId } = execution;
  const before = binder.turnBefore(execution);
  // Code can call tools after any reply, so the turn is known only if the model stopped to call them. Many models give
  // the same reason for every stop, and then the call's id shows that an unrecorded reply asked for it.
  const isAsked = before?.spans.some(({ span }) => span.wantsTools) || (callId !== undefined && !before?.reply);
  const turn = isAsked && before?.calls.length === 0 ? before : undefined;
  const tool = execution.tool ?? node.span.label ?? UNKNOWN_TOOL;
  const askedMs = turn?.startMs ?? node.span.startMs;
  const call = newCall({ trace, node, askedMs, turn, request: undefined, tool, callId, identities: [] });
  attach(call, execution, role);
  return call;
}

const stepIndexOf = ({ run }: Call): number =>
  run?.spans.find(({ span }) => span.stepIndex !== undefined)?.span.stepIndex ?? 0;
const AFTER_ALL_TURNS = Number.MAX_SAFE_INTEGER;

/** Sorts by time asked, then by turn, then by step index. The sort is stable, so a turn's calls keep their order. */
const inOrder = (a: Call, b: Call): number =>
  a.askedMs - b.askedMs ||
  (a.turn?.index ?? AFTER_ALL_TURNS) - (b.turn?.index ?? AFTER_ALL_TURNS) ||
  (a.turn ? 0 : stepIndexOf(a) - stepIndexOf(b));

/** Returns all the calls of a conversation, in order. `turns` must be in order. */
export function bindCalls(turns: readonly TurnDraft[], traces: readonly TraceDraft[]): Call[] {
  const executions = flatMap(traces, (trace) => trace.executions);
  sortInPlace(executions, (a, b) => startOf(a) - startOf(b));
  let calls = flatMap(turns, (turn) => turn.calls);
  let binder: Binder | undefined;
  for (const role of ['pause', 'run'] as const) {
    const own = executions.filter(({ signal }) => isPaused(signal) === (role === 'pause'));
    const unclear = own.length > 0 ? bindUniqueIds(own, calls, role) : own;
    if (unclear.length === 0) continue;
    binder ??= new Binder(turns);
    const added: Call[] = [];
    for (const execution of binder.bind(unclear, calls, role)) added.push(unrequestedCall(binder, execution, role));
    if (added.length > 0) calls = calls.concat(added).sort(inOrder);
  }
  return calls;
}
