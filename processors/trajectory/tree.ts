/** Builds the span tree of a trace. Parents may be absent, or form a cycle. */

import type { JsonObject } from '../json/value.js';
import { isRun, isWork, type LogFacts, type SpanFacts } from '../model/facts.js';
import { spread } from '../util/lazy.js';
import { append, findLastIndexSorted } from '../util/lists.js';
import { doubledModels } from './doubled-models.js';
import { encloses, outerFirst } from './trace-summary.js';

export interface SpanNode {
  readonly span: SpanFacts;
  parent: SpanNode | undefined;
  /** The nearest ancestor that is a tool, a model or a run. */
  container: SpanNode | undefined;
  /** The nearest tool span above it. */
  tool: SpanNode | undefined;
  /** The nearest agent or tool span above it. Model calls that share one form a thread. */
  thread: SpanNode | undefined;
  /** The nearest agent span, which may be itself. */
  agentSpan: SpanNode | undefined;
  agent: string | null;
  attributes: JsonObject;
  /** All its ancestors are known, up to a root. */
  rooted: boolean;
  visited: boolean;
}

const NO_ATTRIBUTES: JsonObject = {};

/** Adds to each span what was logged for it. A reply whose span is absent stands in for that span. */
function withLogs(spans: readonly SpanFacts[], logs: readonly LogFacts[]): readonly SpanFacts[] {
  if (logs.length === 0) return spans;
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  for (const { spanId, timeMs, origin, fields } of logs) {
    const { input, system, reply, definitions, moved } = fields;
    const emptied = moved && byId.get(spanId);
    if (emptied) byId.set(spanId, spread(emptied, moved.fieldsFor(emptied)));
    const instructed = system && byId.get(spanId);
    if (instructed) byId.set(spanId, spread(instructed, { system: instructed.system ?? system }));
    if (spanId === '' || !(input || reply)) continue;
    const times = { startMs: timeMs, endMs: timeMs, endNs: BigInt(Math.round(timeMs * 1e3)) * 1000n };
    const span: SpanFacts = byId.get(spanId) ?? {
      spanId,
      parentId: '',
      ...times,
      origin,
      dialects: [],
      scopeName: '',
      role: 'model',
    };
    byId.set(
      spanId,
      spread(span, {
        input: span.input ?? input,
        system: span.system ?? system,
        reply: span.reply ?? reply,
        definitions: span.definitions ?? definitions,
      }),
    );
  }
  return [...byId.values()].sort(outerFirst);
}

/** A parent is usually the previous span or that span's parent, so the map is built only when needed. */
function findParents(nodes: readonly SpanNode[]): void {
  let byId: Map<string | null, SpanNode> | undefined;
  let previous: SpanNode | undefined;
  for (const node of nodes) {
    const { parentId } = node.span;
    if (parentId === previous?.span.parentId) node.parent = previous.parent;
    else if (parentId === previous?.span.spanId) node.parent = previous;
    else if (parentId !== null) {
      byId ??= new Map(nodes.map((each) => [each.span.spanId, each]));
      node.parent = byId.get(parentId);
    }
    previous = node;
  }
}

/** Some instrumentors make a sub-agent the sibling of its caller. It is moved beneath the tool span that it ran in. */
function adoptSubAgents(nodes: readonly SpanNode[]): void {
  if (!nodes.some(({ span }) => span.role === 'workflow')) return;
  const callsByGrandparent = new Map<string | null, SpanNode[]>();
  for (const node of nodes) {
    const caller = node.span.role === 'tool' ? node.parent : undefined;
    if (caller?.span.role === 'agent' && caller.parent?.span.role === 'workflow') {
      append(callsByGrandparent, caller.span.parentId, node);
    }
  }
  for (const node of nodes) {
    const calls = node.span.role === 'agent' ? callsByGrandparent.get(node.span.parentId) : undefined;
    const call = calls?.[findLastIndexSorted(calls, ({ span }) => span.startMs <= node.span.startMs)];
    if (call && call.parent !== node && encloses(call.span, node.span)) node.parent = call;
  }
}

function inherit(node: SpanNode): void {
  const { span, parent } = node;
  const role = parent?.span.role;
  node.container = parent && (isWork(parent.span) || isRun(parent.span)) ? parent : parent?.container;
  node.tool = role === 'tool' ? parent : parent?.tool;
  node.thread = role === 'tool' || role === 'agent' ? parent : parent?.thread;
  node.agentSpan = span.role === 'agent' ? node : parent?.agentSpan;
  node.agent = span.agent ?? parent?.span.innerAgent ?? parent?.agent ?? null;
  node.rooted = parent?.rooted ?? span.parentId === null;
  const inherited = parent?.attributes ?? span.origin.kept ?? NO_ATTRIBUTES;
  node.attributes = span.kept ? spread(inherited, span.kept) : inherited;
}

/** Returns the nodes by start time, but always after their ancestors. `spans` must be sorted by start time. */
export function treeOf(spans: readonly SpanFacts[], logs: readonly LogFacts[]): SpanNode[] {
  const nodes = withLogs(spans, logs).map(
    (span): SpanNode => ({
      span,
      parent: undefined,
      container: undefined,
      tool: undefined,
      thread: undefined,
      agentSpan: undefined,
      agent: null,
      attributes: NO_ATTRIBUTES,
      rooted: false,
      visited: false,
    }),
  );
  findParents(nodes);
  adoptSubAgents(nodes);
  for (const [inner, outer] of doubledModels(nodes)) inner.parent = outer;

  const ordered: SpanNode[] = [];
  const visit = (node: SpanNode): void => {
    inherit(node);
    node.visited = true;
    ordered.push(node);
  };
  for (const node of nodes) {
    if (node.visited) continue;
    if (!node.parent || node.parent.visited) {
      visit(node);
      continue;
    }
    const line = new Set<SpanNode>();
    for (let at: SpanNode | undefined = node; at && !at.visited && !line.has(at); at = at.parent) line.add(at);
    for (const each of [...line].reverse()) {
      // A parent that is not visited by now is its own descendant.
      if (each.parent && !each.parent.visited) each.parent = undefined;
      visit(each);
    }
  }
  return ordered;
}
