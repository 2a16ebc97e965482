/**
 * Tracks what must be known of a trace after every span, without assembling it. Each field is a minimum, a maximum or a
 * union over the spans, so the order in which they are added cannot matter.
 */

import { isRun, isWork, type Namespace, type SpanFacts } from '../model/facts.js';
import { compareText } from '../util/lists.js';

/** SDKs round start times down to the millisecond. The rest allows for the rounding of doubles. */
export const ROUNDING_MS = 1.001;

/** Puts a span before those that it encloses. */
export const outerFirst = (a: SpanFacts, b: SpanFacts): number =>
  a.startMs - b.startMs || b.endMs - a.endMs || compareText(a.spanId, b.spanId);

export const encloses = (outer: SpanFacts, inner: SpanFacts): boolean =>
  outer.startMs <= inner.startMs && inner.endMs <= outer.endMs + ROUNDING_MS;

const outerOf = (a: SpanFacts | undefined, b: SpanFacts): SpanFacts => (a && outerFirst(a, b) < 0 ? a : b);

function namespaceValue(span: SpanFacts | undefined, at: number): Namespace[number] {
  const own = span?.namespace?.[at];
  return own === undefined ? span?.origin.namespace?.[at] : own;
}

export class TraceSummary {
  gradable = false;
  hasUnreadTool = false;
  hasUnreadModel = false;
  hasEvents = false;
  /** Some span was sent with this trace's id. */
  hasOwnSpans = false;
  root: SpanFacts | undefined;
  /** The first of the guard's records. */
  firstRecord: SpanFacts | undefined;
  first: SpanFacts | undefined;
  #firstRun: SpanFacts | undefined;
  #firstWork: SpanFacts | undefined;
  #lastWork: SpanFacts | undefined;
  #firstWithId: SpanFacts | undefined;
  #firstWithResourceId: SpanFacts | undefined;
  /** For each attribute of the namespace, this has the first span with a value. */
  #firstWithNamespace: (SpanFacts | undefined)[] | undefined;

  constructor(private readonly spans: ReadonlyMap<string, SpanFacts>) {
    for (const span of spans.values()) this.add(span);
  }

  add(span: SpanFacts): void {
    this.hasUnreadTool ||= span.unread?.looksLike === 'tool';
    this.hasUnreadModel ||= span.unread?.looksLike === 'model';
    this.gradable ||= isWork(span) || this.hasUnreadTool || span.role === 'agent' || span.role === 'approval';
    this.first = outerOf(this.first, span);
    if (span.conversationId !== undefined) this.#firstWithId = outerOf(this.#firstWithId, span);
    if (span.origin.conversationId !== undefined) this.#firstWithResourceId = outerOf(this.#firstWithResourceId, span);
    (span.namespace ?? span.origin.namespace)?.forEach((_, at) => {
      if (namespaceValue(span, at) === undefined) return;
      this.#firstWithNamespace ??= [];
      this.#firstWithNamespace[at] = outerOf(this.#firstWithNamespace[at], span);
    });
    if (span.event) this.hasEvents = true;
    if (span.guard) {
      this.gradable = true;
      this.firstRecord = outerOf(this.firstRecord, span);
    }
    // No event, record or span from another trace can show that this trace has ended.
    if (span.event || span.guard || span.sentTraceId !== undefined) return;
    this.hasOwnSpans = true;
    if (span.parentId === null && !span.isUnfinished) this.root = outerOf(this.root, span);
    if (isRun(span)) this.#firstRun = outerOf(this.#firstRun, span);
    if (isWork(span)) {
      const last = this.#lastWork;
      this.#firstWork = outerOf(this.#firstWork, span);
      if (!last || (last.endMs - span.endMs || outerFirst(last, span)) < 0) this.#lastWork = span;
    }
  }

  get conversationId(): string | undefined {
    const span = this.#spanWithId();
    return span?.conversationId ?? span?.origin.conversationId;
  }

  /** A trace can cross services, so the span that gives the conversation id is asked first. */
  namespaceValue(at: number): Namespace[number] {
    const own = namespaceValue(this.#spanWithId(), at);
    return own === undefined ? namespaceValue(this.#firstWithNamespace?.[at], at) : own;
  }

  /** Returns the outermost agent or workflow span, if it has ended and every step and turn is beneath it or within its time. */
  get enclosingRun(): SpanFacts | undefined {
    const run = this.#ancestry(this.#firstRun).findLast(isRun);
    const holds = (work: SpanFacts | undefined): boolean =>
      !work || (run !== undefined && (encloses(run, work) || this.#ancestry(work).includes(run)));
    return !run?.isUnfinished && holds(this.#firstWork) && holds(this.#lastWork) ? run : undefined;
  }

  /** A span with a remote parent is the root of all that its process will send. */
  get ended(): boolean {
    return this.root !== undefined || this.#ancestry(this.enclosingRun).some((span) => span.hasRemoteParent);
  }

  #spanWithId(): SpanFacts | undefined {
    return (
      this.#ancestry(this.#firstWithId).findLast((span) => span.conversationId) ??
      this.#ancestry(this.#firstWithResourceId).findLast((span) => span.origin.conversationId)
    );
  }

  /** Returns a span and its known ancestors, innermost first. */
  #ancestry(span: SpanFacts | undefined): SpanFacts[] {
    const line: SpanFacts[] = [];
    // The length is bounded because parents may form a cycle.
    for (let at = span; at && line.length < this.spans.size; at = this.spans.get(at.parentId ?? '')) line.push(at);
    return line;
  }
}
