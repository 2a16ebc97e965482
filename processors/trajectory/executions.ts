/** Groups the tool spans that record the same run of a tool, such as a framework's, a wrapper's and MCP's. */

import { type CallStatus, isPaused, type SpanFacts } from '../model/facts.js';
import { append } from '../util/lists.js';
import type { Execution, TraceDraft } from './drafts.js';
import { argsDiffer, isWhole } from './keys.js';
import { encloses, ROUNDING_MS } from './trace-summary.js';
import type { SpanNode } from './tree.js';

/** When spans disagree, the earlier status here wins: a pause or a refusal is often also marked as an error. */
const STATUS_PRIORITY: readonly (CallStatus | undefined)[] = ['denied', 'held', 'paused', 'error', undefined];
/** This many runs of a tool are searched for the one that a detached span belongs to. */
const SIBLINGS_SEARCHED = 16;

const stronger = (a: CallStatus | undefined, b: CallStatus | undefined): CallStatus | undefined =>
  b === undefined || STATUS_PRIORITY.indexOf(a) <= STATUS_PRIORITY.indexOf(b) ? a : b;

/** Two spans with the same source were made by the same instrumentation. Our own attributes may be on anyone's span. */
const sourceOf = ({ side, stepIndex, dialects }: SpanFacts): string | undefined =>
  side ?? (stepIndex === undefined ? dialects.find((name) => name !== 'trailcheck') : 'wrapper');

const idsDiffer = (execution: Execution, span: SpanFacts): boolean =>
  !span.side && span.callId !== undefined && (execution.callId ?? span.callId) !== span.callId;

const bothIndexed = (execution: Execution, span: SpanFacts): boolean =>
  span.stepIndex !== undefined && execution.spans.some((each) => each.span.stepIndex !== undefined);

/** Agents prefix the tools of an MCP server with that server's name. */
const isPrefixed = (outer: string, inner: string): boolean =>
  outer.endsWith(inner) && /[^a-z\d]/i.test(outer.at(-inner.length - 1) ?? '');

function isLayerOf(execution: Execution, container: SpanFacts, span: SpanFacts): boolean {
  // A client span never contains another client call, so this span is the server's, whatever kind it claims.
  if (container.side === 'client' && (span.side === 'server' || (span.side && span.tool === container.tool)))
    return true;
  if (idsDiffer(execution, span) || bothIndexed(execution, span)) return false;
  const { tool } = execution;
  if (tool === undefined || span.tool === undefined) return !argsDiffer(execution.args, span.args);
  if (tool !== span.tool && !(span.side && isPrefixed(tool, span.tool))) return false;
  // A second span from one source is a retry if its arguments are the same, and otherwise another call.
  const isRepeat = execution.spans.some((each) => sourceOf(each.span) === sourceOf(span));
  return !isRepeat || (execution.spans.length < SIBLINGS_SEARCHED && !argsDiffer(execution.args, span.args));
}

/** Instrumentors that set no active span leave the inner layers of a call beside it instead of beneath it. */
function isDetachedFrom(execution: Execution, span: SpanFacts): boolean {
  return (
    encloses(execution.node.span, span) &&
    (execution.tool === undefined ? isWhole(execution.args) : execution.tool === span.tool) &&
    !idsDiffer(execution, span) &&
    !bothIndexed(execution, span) &&
    !argsDiffer(execution.args, span.args) &&
    execution.spans.every((each) => sourceOf(each.span) !== sourceOf(span) || each.span.scopeName !== span.scopeName)
  );
}

/**
 * Calls at once may each enclose a span, with no arguments to tell them apart. A framework ends its span as soon as the
 * function returns, so the first to end after the span is taken. One that ended before it is there only by rounding.
 */
function closest(executions: Execution[], span: SpanFacts): Execution | undefined {
  const lagMs = ({ node }: Execution): number => node.span.endMs - span.endMs;
  executions.sort((a, b) => lagMs(a) - lagMs(b));
  return executions.find((each) => lagMs(each) >= 0) ?? executions.at(-1);
}

/** A provider's call has no function to wrap, so a wrapper and a framework each record it when they hear of it. */
const isRecordedTwice = (execution: Execution, span: SpanFacts): boolean =>
  execution.spans.length === 1 &&
  (execution.node.span.stepIndex === undefined) !== (span.stepIndex === undefined) &&
  !argsDiffer(execution.args, span.args);

function addSpan(execution: Execution, node: SpanNode): void {
  const { tool, callId, args, outcome, signal, side } = node.span;
  execution.spans.push(node);
  execution.tool ??= tool;
  execution.callId ??= callId;
  if (!isWhole(execution.args) && (isWhole(args) || !execution.args)) execution.args = args;
  // An MCP round that asks for input is not how the call ended. The span around the rounds says that.
  if (side && node !== execution.node && isPaused(outcome?.signal)) return;
  if (execution.outcome?.content.state !== 'present' && outcome) {
    if (!execution.outcome || outcome.content.state === 'present') execution.outcome = outcome;
  }
  execution.signal = stronger(execution.signal, stronger(signal, outcome?.signal));
}

/**
 * Some frameworks write the same span for a call that they hold for approval as for one that ran and left no result.
 * An agent asks its model again only once its calls have run, so until it does, the call counts as paused.
 */
function markHeld(executions: readonly Execution[], trace: TraceDraft): void {
  const doubtful = executions.filter(
    ({ spans, outcome, signal }) => !outcome && !signal && spans.every(({ span }) => span.mayNotHaveRun),
  );
  if (doubtful.length === 0 || trace.turns.length === 0) return;
  const lastTurnMs = new Map(trace.turns.map(({ thread, startMs }) => [thread, startMs]));
  for (const execution of doubtful) {
    // A turn whose ancestors have not arrived may be in any thread.
    const askedMs = Math.max(lastTurnMs.get(execution.thread) ?? 0, lastTurnMs.get(trace) ?? 0);
    if (askedMs <= execution.node.span.startMs) execution.signal = 'paused';
  }
}

export function executionsOf(trace: TraceDraft): Execution[] {
  const executions: Execution[] = [];
  const bySpan = new Map<SpanNode, Execution>();
  const byTool = new Map<string | undefined, Execution[]>();
  const byId = new Map<string | undefined, Execution>();
  const sameCall = (span: SpanFacts, outer: Execution | undefined): Execution | undefined => {
    const execution = byId.get(span.callId);
    const isSame = execution?.tool === span.tool && execution?.outer === outer;
    return execution && isSame && isRecordedTwice(execution, span) ? execution : undefined;
  };
  const latest = (tool: string | undefined): Execution[] => byTool.get(tool)?.slice(-SIBLINGS_SEARCHED) ?? [];
  /** This is the latest end of any execution so far. A span that ends later is inside none of them. */
  let endMs = Number.NEGATIVE_INFINITY;
  const enclosing = (span: SpanFacts, outer: Execution | undefined): Execution | undefined => {
    if (span.endMs > endMs + ROUNDING_MS) return undefined;
    const around = (tool: string | undefined): Execution | undefined =>
      closest(
        latest(tool).filter((each) => each.outer === outer && isDetachedFrom(each, span)),
        span,
      );
    return around(span.tool) ?? around(undefined);
  };
  for (const node of trace.nodes) {
    const { span, container } = node;
    const outer = node.tool && bySpan.get(node.tool);
    if (span.role === 'tool_part' && outer) addSpan(outer, node);
    if (span.role !== 'tool') {
      if (span.observed) outer?.observed.push(span.observed);
      continue;
    }
    let execution =
      outer && container && container === node.tool && isLayerOf(outer, container.span, span)
        ? outer
        : (sameCall(span, outer) ?? enclosing(span, outer));
    if (!execution) {
      execution = {
        trace,
        thread: node.thread ?? trace,
        node,
        spans: [],
        outer,
        tool: undefined,
        callId: undefined,
        args: undefined,
        outcome: undefined,
        signal: undefined,
        observed: [],
        call: undefined,
      };
      executions.push(execution);
      endMs = Math.max(endMs, span.endMs);
      append(byTool, span.tool, execution);
      if (span.callId !== undefined) byId.set(span.callId, execution);
    }
    addSpan(execution, node);
    bySpan.set(node, execution);
  }
  markHeld(executions, trace);
  return executions;
}
