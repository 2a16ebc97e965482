import type { Json, JsonObject } from '../json/value.js';
import { type Definitions, isRun, isWork, type SpanFacts } from '../model/facts.js';
import {
  type Approval,
  type Gap,
  isAgentsOwn,
  type Message,
  type ModelCall,
  type Occurrence,
  type Run,
  type Step,
  type Trace,
  type Turn,
  type Usage,
  type Visit,
} from '../model/trajectory.js';
import { force, hasLazyFields, type Lazy, peek, setLazy } from '../util/lazy.js';
import { compareText, flatMap, mapDefined, sortInPlace } from '../util/lists.js';
import type { TraceDraft, TurnDraft } from './drafts.js';
import { lacksSteps } from './gaps.js';
import { runAgentOf } from './guard/calls.js';
import { PLACE, type Place, type Placed } from './order.js';
import { anchorOf } from './steps.js';
import type { SpanNode } from './tree.js';

function placeOf({ startMs, endMs, origin, runId, nextStepIndex }: SpanFacts): Place {
  const stepIndex = nextStepIndex === undefined ? undefined : nextStepIndex - 0.5;
  return { service: origin.service, startMs, endMs, runId, stepIndex };
}

/** This is a separate function so that a turn's closure keeps the definitions and nothing else. */
const offersTools = (definitions: Definitions) => (): boolean => !definitions.isEmpty();

export function turnOf(draft: TurnDraft): Placed<Turn> {
  const { trace, node, spans, startMs, endMs, index, usage, model, calls, definitions } = draft;
  const isTimed = spans.length > 0;
  return {
    index,
    usage: usage ?? null,
    model,
    lacksCalls: calls.length === 0 && spans.some(({ span }) => span.wantsTools),
    offersTools: definitions && offersTools(definitions),
    traceId: trace.facts.traceId,
    startMs: isTimed ? startMs : null,
    endMs: isTimed ? endMs : null,
    [PLACE]: { service: node.span.origin.service, startMs, endMs },
  };
}

export function approvalOf(span: SpanFacts, traceId: string): Placed<Approval> | undefined {
  if (span.role !== 'approval' || !span.decision) return undefined;
  const { decision, tool = null, callId = null, args = null, approver = null, startMs, endMs } = span;
  return { decision, tool, callId, args, approver, traceId, startMs, endMs, [PLACE]: placeOf(span) };
}

/** OpenLLMetry gives an agent that is a graph's node two spans, side by side. Only the second is marked as a node. */
const isSameVisit = (first: SpanFacts, second: SpanFacts): boolean =>
  first.agent === second.agent && first.parentId === second.parentId && !first.node && second.node !== undefined;

function visitsOf(trace: TraceDraft): Visit[] {
  const { traceId } = trace.facts;
  const visits: Placed<Visit>[] = [];
  const visit = (kind: Visit['kind'], name: string, span: SpanFacts): void => {
    const { startMs, endMs } = span;
    visits.push({ kind, name, anchor: anchorOf(trace, span), traceId, startMs, endMs, [PLACE]: placeOf(span) });
  };
  let speaker: string | undefined;
  let latest: SpanFacts | undefined;
  for (const { span, parent, container } of trace.nodes) {
    // A tool runs its agent anew each time. Any other span is only one turn, and a visit if the agent has changed.
    if (span.innerAgent !== undefined && span.innerAgent !== speaker) visit('agent', span.innerAgent, span);
    if (span.role !== 'tool') speaker = span.innerAgent ?? speaker;
    // Two instrumentations of one agent, or its resumption, are one visit.
    const isRepeat = container?.span.role === 'agent' && container.span.agent === span.agent;
    if (span.role === 'agent' && span.agent !== undefined && !isRepeat) {
      if (!latest || !isSameVisit(latest, span)) visit('agent', span.agent, span);
      latest = span;
    }
    if (span.node !== undefined && parent?.span.node !== span.node) visit('node', span.node, span);
  }
  return visits;
}

export function totalUsage(counts: readonly (Usage | null | undefined)[]): Usage {
  const total = { inputTokens: 0, outputTokens: 0 };
  for (const usage of counts) {
    total.inputTokens += usage?.inputTokens ?? 0;
    total.outputTokens += usage?.outputTokens ?? 0;
  }
  return total;
}

/** An agent span repeats the tokens of its model calls, so it counts only when they recorded none. */
function agentTotalsOf({ turns, nodes }: TraceDraft): ModelCall[] | undefined {
  if (turns.some(({ usage }) => usage)) return undefined;
  const totals = mapDefined(nodes, ({ span, container }) => {
    const { usage, model, startMs } = span;
    return usage && isRun(span) && !container?.span.usage ? { usage, model, startMs } : undefined;
  });
  return totals.length > 0 ? totals : undefined;
}

function leadOf({ nodes }: TraceDraft): SpanNode | undefined {
  const work = nodes.find(({ tool, span }) => !tool && isWork(span));
  let firstRun: SpanNode | undefined;
  for (const node of nodes) {
    const { span, tool, rooted } = node;
    // An agent that starts after the work began is not the outermost, whose span is still to come.
    if (tool || !isRun(span) || !(rooted || !work || span.startMs <= work.span.startMs)) continue;
    if (span.agent) return node;
    firstRun ??= node;
  }
  return (work?.agent ? work : firstRun) ?? work;
}

const checkedAgentOf = ({ nodes }: TraceDraft): string | null =>
  runAgentOf(nodes.find(({ span }) => span.guard && runAgentOf(span))?.span);

interface TraceFields extends Pick<SpanFacts, 'workspace' | 'caseId' | 'trial' | 'reward' | 'endMs'> {
  readonly root: SpanFacts | undefined;
  readonly kept: readonly JsonObject[];
  readonly dialects: readonly (readonly string[])[];
  readonly droppedAttributes: number;
}

/** Collects the trace-wide values from all spans in one pass. When two spans differ, the earlier one wins. */
function traceFieldsOf(nodes: readonly SpanNode[]): TraceFields {
  let endMs = 0;
  let droppedAttributes = 0;
  let root: SpanFacts | undefined;
  let workspace: string | undefined;
  let caseId: string | undefined;
  let trial: number | undefined;
  let reward: number | undefined;
  const kept: JsonObject[] = [];
  const dialects: (readonly string[])[] = [];
  for (const { span } of nodes) {
    endMs = Math.max(endMs, span.endMs);
    workspace ??= span.workspace;
    caseId ??= span.caseId;
    trial ??= span.trial;
    reward ??= span.reward;
    if (span.parentId === null) root ??= span;
    if (span.kept) kept.push(span.kept);
    if (span.dialects !== dialects.at(-1)) dialects.push(span.dialects);
    if (span.lostAttributes) droppedAttributes++;
  }
  return { root, workspace, caseId, trial, reward, endMs, kept, dialects, droppedAttributes };
}

function firstWins(objects: readonly (JsonObject | undefined)[]): JsonObject {
  if (objects.some((object) => object && hasLazyFields(object))) {
    const fields = flatMap(objects, (object) =>
      Object.keys(object ?? {}).map((key) => [key, peek(object, key)] as const),
    );
    const merged: Record<string, Json> = {};
    for (const [key, lazy] of new Map(fields.reverse())) setLazy(merged, key, lazy ?? null);
    return merged;
  }
  const entries = flatMap(objects, (object) => (object ? Object.entries(object) : []));
  return entries.length > 0 ? Object.fromEntries(entries.reverse()) : {};
}

/** Returns the names sorted. A linear search is enough, because there are few names. */
function union(lists: readonly (readonly string[])[]): string[] {
  const names: string[] = [];
  for (const list of lists) for (const name of list) if (!names.includes(name)) names.push(name);
  return sortInPlace(names, compareText);
}

const textOf = (message: Message | undefined): Lazy<string | null> => peek(message, 'text') ?? null;
const firstAsked = (messages: readonly Message[]): Lazy<string | null> =>
  textOf(messages.find(({ role }) => role === 'user'));
const lastAnswer = (messages: readonly Message[]): Lazy<string | null> =>
  textOf(messages.findLast(({ role }) => role === 'assistant'));

export const inputOf = (messages: readonly Message[]): string | null => force(firstAsked(messages));
export const outputOf = (messages: readonly Message[]): string | null => force(lastAnswer(messages));

export function traceOf(
  trace: TraceDraft,
  lists: Pick<Trace, 'steps' | 'turns' | 'messages' | 'systemMessages'>,
  { overflowed, hasUnreadSpans }: { readonly overflowed: boolean; readonly hasUnreadSpans: boolean },
): Trace {
  const { facts, nodes, ended } = trace;
  const fields = traceFieldsOf(nodes);
  const lead = leadOf(trace);
  const outermost = fields.root ?? (nodes[0] as SpanNode).span;
  const { origin } = lead?.span ?? outermost;
  const agentTotals = agentTotalsOf(trace);
  const gaps: Gap[] = ended ? [] : ['no_end'];
  if (overflowed) gaps.push('overflow');
  else if (lacksSteps(trace)) gaps.push('missing_steps');
  if (hasUnreadSpans) gaps.push('unread_spans');
  const run: Trace = {
    traceId: facts.traceId,
    ended,
    running: !ended && !trace.idle,
    anchor: anchorOf(trace, outermost),
    service: origin.service,
    agent: lead?.agent ?? (facts.hasGuardRecords ? checkedAgentOf(trace) : null),
    version: lead?.span.agentVersion ?? origin.version,
    environment: origin.environment,
    workspace: fields.workspace ?? origin.workspace ?? null,
    caseId: fields.caseId ?? null,
    trial: fields.trial ?? null,
    reward: fields.reward ?? null,
    expectedCalls: null,
    input: null,
    output: null,
    startMs: facts.startMs,
    endMs: fields.endMs,
    usage: totalUsage((agentTotals ?? trace.turns).map(({ usage }) => usage)),
    agentTotals,
    attributes: firstWins([...fields.kept, origin.kept]),
    telemetry: { frameworks: union(fields.dialects), spans: nodes.length, droppedAttributes: fields.droppedAttributes },
    gaps,
    steps: lists.steps,
    turns: lists.turns,
    messages: lists.messages,
    systemMessages: lists.systemMessages,
    approvals: mapDefined(nodes, ({ span }) => approvalOf(span, facts.traceId)),
    visits: visitsOf(trace),
  };
  setLazy(run, 'input', firstAsked(lists.messages));
  return setLazy(run, 'output', lastAnswer(lists.messages));
}

const byStart = <T extends Occurrence>(lists: readonly (readonly T[])[]): readonly T[] =>
  lists.length === 1 ? (lists[0] ?? []) : lists.flat().sort((a, b) => (a.startMs ?? 0) - (b.startMs ?? 0));

export function conversationOf(
  traces: readonly Trace[],
  steps: readonly Step[],
  turns: readonly Turn[],
): Omit<Run, 'gaps'> {
  const own = traces.filter(isAgentsOwn);
  const lead = own.find(({ agent }) => agent !== null) ?? own[0];
  const messages = byStart(traces.map((trace) => trace.messages));
  const summaries = traces.map(({ telemetry }) => telemetry);
  return {
    service: lead?.service ?? null,
    agent: lead?.agent ?? null,
    version: lead?.version ?? null,
    environment: lead?.environment ?? null,
    workspace: traces.find(({ workspace }) => workspace !== null)?.workspace ?? null,
    caseId: traces.find(({ caseId }) => caseId !== null)?.caseId ?? null,
    trial: traces.find(({ trial }) => trial !== null)?.trial ?? null,
    reward: traces.findLast(({ reward }) => reward !== null)?.reward ?? null,
    expectedCalls: null,
    input: inputOf(messages),
    output: outputOf(messages),
    startMs: traces[0]?.startMs ?? null,
    endMs: traces.length > 0 ? traces.reduce((latest, { endMs }) => Math.max(latest, endMs ?? 0), 0) : null,
    usage: totalUsage(traces.map(({ usage }) => usage)),
    attributes: firstWins([...own, ...traces].map(({ attributes }) => attributes)),
    telemetry: {
      frameworks: union(summaries.map(({ frameworks }) => frameworks)),
      spans: summaries.reduce((sum, { spans }) => sum + spans, 0),
      droppedAttributes: summaries.reduce((sum, { droppedAttributes }) => sum + droppedAttributes, 0),
    },
    steps,
    turns,
    messages,
    approvals: byStart(traces.map(({ approvals }) => approvals)),
    visits: byStart(traces.map(({ visits }) => visits)),
  };
}
