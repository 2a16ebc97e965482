/**
 * Builds a trajectory from the facts of a conversation alone, in O(n log n). Spans become turns and executions, turns
 * give requests, executions are bound to requests, and notes are applied. The guard's records, if there are any,
 * are laid over all that.
 */

import type { LogFacts, SpanFacts } from '../model/facts.js';
import type { AssemblySettings } from '../model/settings.js';
import { GAPS, type Occurrence, type Trajectory } from '../model/trajectory.js';
import { peek } from '../util/lazy.js';
import { append, compareText, flatMap, groupBy, sortInPlace } from '../util/lists.js';
import { bindCalls } from './binding.js';
import { doubledModels } from './doubled-models.js';
import type { Call, TraceDraft } from './drafts.js';
import { isCutOff } from './event-rounds.js';
import { joinEvents } from './events.js';
import { executionsOf } from './executions.js';
import { wasSampled } from './gaps.js';
import { GuardRecords } from './guard/records.js';
import { withoutEmptied } from './guard/traces.js';
import { MessageFinder } from './messages.js';
import { applyNotes } from './notes.js';
import { orderWith } from './order.js';
import { addRequests } from './requests.js';
import { applyResumptions } from './resumptions.js';
import { conversationOf, traceOf, turnOf } from './runs.js';
import { stepsOf } from './steps.js';
import { systemMessagesOf } from './system-messages.js';
import type { TraceFacts } from './trace-facts.js';
import { outerFirst } from './trace-summary.js';
import { treeOf } from './tree.js';
import { turnsOf } from './turns.js';
import { withUnreadSpans } from './unread-spans.js';
import { withUntypedCalls } from './untyped-calls.js';

interface TraceInput {
  readonly facts: TraceFacts;
  /** No more spans are expected: the trace has been quiet for long enough, or all files have been read. */
  readonly idle: boolean;
}

function draftOf({ facts, idle }: TraceInput, spans = facts.spans()): TraceDraft {
  const logs = facts.logs();
  const userLogs = new Map<string, LogFacts[]>();
  for (const log of logs) if (peek(log.fields, 'userText') !== undefined) append(userLogs, log.spanId, log);
  const ended = facts.ended || (idle && (facts.isSession ? !isCutOff(spans) : facts.endsWhenIdle));
  const nodes = treeOf(withUntypedCalls(spans), logs);
  const trace: TraceDraft = { facts, idle, ended, nodes, logs, userLogs, turns: [], executions: [] };
  trace.turns = turnsOf(trace);
  trace.executions = executionsOf(trace);
  return trace;
}

/**
 * With no span to attach to, a model client's instrumentor starts a trace of its own for a call that the framework has
 * recorded too. Such a trace is kept without its turn, which only fills in what the framework's lacks.
 */
function withoutDoubledTurns(traces: TraceDraft[]): TraceDraft[] {
  const isLoneTurn = ({ turns, executions }: TraceDraft): boolean =>
    turns.length === 1 && executions.length === 0 && turns[0]?.node.span.parentId === null;
  if (traces.length === 1 || !traces.some(isLoneTurn)) return traces;
  const turns = new Map(flatMap(traces, ({ turns }) => turns.map((turn) => [turn.node, turn] as const)));
  const doubled = new Set<TraceDraft>();
  for (const pair of doubledModels([...turns.keys()].sort((a, b) => outerFirst(a.span, b.span)))) {
    const [inner, outer] = pair.map((node) => turns.get(node));
    if (!inner || !outer || !isLoneTurn(inner.trace)) continue;
    outer.reply ??= inner.reply;
    outer.usage ??= inner.usage;
    outer.model ??= inner.model;
    doubled.add(inner.trace);
  }
  const demoted = (span: SpanFacts): SpanFacts => (span.role === 'model' ? { ...span, role: 'other' } : span);
  return traces.map((trace) =>
    doubled.has(trace) ? draftOf(trace, trace.nodes.map(({ span }) => demoted(span)).sort(outerFirst)) : trace,
  );
}

function byTrace<T extends Occurrence>(
  items: readonly T[],
  traces: readonly TraceDraft[],
): (traceId: string) => readonly T[] {
  if (traces.length === 1) return () => items;
  const groups = groupBy(items, (item) => item.traceId);
  return (traceId) => groups.get(traceId) ?? [];
}

/** Drops the facts from before a call. Its own trace is always marked, so the gap outlives emptied traces. */
function dropBefore(traces: readonly TraceDraft[], { trace, askedMs }: Call): void {
  for (const { facts } of traces) {
    if (facts === trace.facts || (facts.startMs ?? 0) < askedMs) facts.dropBefore(askedMs);
  }
}

/**
 * `inputs` are the gradable traces of one conversation, in any order. `expired` says that others are no longer kept.
 *
 * This changes its input: past `maxSteps`, it drops the facts of the oldest steps from the traces in `inputs`, so that
 * an endless run stays bounded. It also reads deferred histories, which can read the disk synchronously.
 */
export function assemble(
  inputs: readonly TraceInput[],
  settings: AssemblySettings,
  { expired = false }: { readonly expired?: boolean } = {},
): Trajectory {
  const sorted = sortInPlace(
    [...inputs],
    ({ facts: a }, { facts: b }) => (a.startMs ?? 0) - (b.startMs ?? 0) || compareText(a.traceId, b.traceId),
  );
  const joined = sorted.some(({ facts }) => facts.hasEvents)
    ? joinEvents(sorted.map(({ facts }) => facts.spans()))
    : undefined;
  const drafts = withoutDoubledTurns(
    sorted.map((input, at) => draftOf(input, joined?.[at])).filter(({ nodes }) => nodes.length > 0),
  );
  addRequests(drafts);
  const turnDrafts = flatMap(drafts, (trace) => trace.turns);
  sortInPlace(turnDrafts, (a, b) => a.startMs - b.startMs);
  turnDrafts.forEach((turn, index) => {
    turn.index = index;
  });
  const bound = bindCalls(turnDrafts, drafts);
  applyNotes(drafts, bound);
  applyResumptions(bound);
  const records = drafts.some(({ facts }) => facts.hasGuardRecords) ? new GuardRecords(drafts) : undefined;
  const calls = records?.join(bound, settings.clockSkewMs) ?? bound;
  const unread = withUnreadSpans(drafts, calls);

  const kept = calls.slice(-settings.maxSteps);
  const cut = new Set(calls.slice(0, calls.length - kept.length).map(({ run, trace }) => run?.trace ?? trace));
  const unguarded = stepsOf(drafts, kept);
  const steps = records?.stepsOf(kept, unguarded) ?? unguarded;
  const shown = records ? withoutEmptied(drafts, steps) : drafts;
  const turns = turnDrafts.map(turnOf);
  const stepsIn = byTrace(steps, drafts);
  const turnsIn = byTrace(turns, drafts);
  const finder = new MessageFinder();
  const inSpans = shown.map((trace) => ({
    messages: finder.messagesOf(trace),
    systemMessages: systemMessagesOf(trace),
  }));
  const said = records?.addMessages(shown, inSpans, steps) ?? inSpans;
  const traces = shown.map((trace, at) => {
    const { traceId, overflowed } = trace.facts;
    const { messages = [], systemMessages } = said[at] ?? {};
    const lists = { steps: stepsIn(traceId), turns: turnsIn(traceId), messages, systemMessages };
    return traceOf(trace, lists, { overflowed: overflowed || cut.has(trace), hasUnreadSpans: unread.has(trace) });
  });

  const conversationId = sorted.find(({ facts }) => facts.conversationId !== null)?.facts.conversationId ?? null;
  const mayLackOthers = (trace: TraceDraft): boolean =>
    conversationId === null
      ? trace.facts.awaitsNamespace || trace.nodes.some(({ span, tool }) => span.continuesEarlierRun && !tool)
      : wasSampled(trace, settings);
  const gaps = GAPS.filter((gap) =>
    gap === 'missing_traces'
      ? expired || drafts.some(mayLackOthers)
      : traces.some((trace) => trace.gaps.includes(gap)) ||
        (gap === 'overflow' && sorted.some(({ facts }) => facts.emptied)),
  );
  if (cut.size > 0 && kept[0]) dropBefore(drafts, kept[0]);
  const trajectory = Object.assign(conversationOf(traces, steps, turns), {
    id: conversationId ?? sorted[0]?.facts.traceId ?? '',
    conversationId,
    gaps,
    traces,
    clockSkewMs: settings.clockSkewMs,
    order: orderWith(settings.clockSkewMs),
  });
  return records ? Object.assign(trajectory, { guard: records.log }) : trajectory;
}
