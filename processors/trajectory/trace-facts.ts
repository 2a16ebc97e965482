/**
 * Holds the facts of one trace as a set: adding a span or log record again, or in another order, changes nothing. When
 * two copies of a span differ, the one that ends later wins, and then the longer one.
 */

import { namespacedId } from '../dialects/conversation-keys.js';
import { conversationIdOf } from '../dialects/guard.js';
import { FactsReader } from '../dialects/read.js';
import { leaveInStorage, sizeOf } from '../dialects/shapes/stored-values.js';
import type { LogFacts, LogFields, Mutable, SpanFacts, UnreadWork } from '../model/facts.js';
import type { AssemblySettings } from '../model/settings.js';
import type { LogRecord, StoredTelemetry, Telemetry } from '../model/telemetry.js';
import { hasLazyFields, peek } from '../util/lazy.js';
import { compareText, sortInPlace } from '../util/lists.js';
import { fingerprint } from './fingerprint.js';
import { learnArguments } from './keys.js';
import { shareWith } from './sharing.js';
import { outerFirst, TraceSummary } from './trace-summary.js';

type AddResult = 'new' | 'duplicate' | 'ignored';

/** A step takes up to ten spans in a graph framework. This limit bounds a trace even if nothing assembles it. */
const SPANS_PER_STEP = 20;
const MIN_SPAN_LIMIT = 10_000;
// These sizes were measured on the heap, with the map entries and identifiers.
const TRACE_BYTES = 400;
const SPAN_BYTES = 450;
const CALL_BYTES = 350;
const LOG_BYTES = 250;
/** A trace keeps this much of its large values in memory, and leaves the rest in storage. Few runs have more. */
const KEPT_BYTES = 256 * 1024;
const LARGE_BYTES = 1024;

/** Recognises the finding spans, verdict spans and evaluation records that we emit. */
export const isOwnTelemetry = (telemetry: Telemetry): boolean =>
  telemetry.type === 'span'
    ? telemetry.name === 'trailcheck.finding' || telemetry.name === 'trailcheck.verdict'
    : telemetry.eventName === 'gen_ai.evaluation.result';

function spanBytes(span: SpanFacts): number {
  const { args, reply, mentions, notes, outcome, kept } = span;
  const own = hasLazyFields(span) ? [peek(span, 'effects'), peek(span, 'errorText')] : [span.effects, span.errorText];
  const held =
    sizeOf([args, reply, mentions, notes, outcome, kept]) + sizeOf(own) + (span.guard ? sizeOf(span.guard) : 0);
  return SPAN_BYTES + held + CALL_BYTES * (reply?.requests.length ?? 0);
}

/** This is a separate function so that its closure keeps no facts in memory. */
const rereading = (reader: FactsReader, read: () => Telemetry) => (): SpanFacts | LogFacts | undefined => {
  const telemetry = read();
  return telemetry.type === 'span' ? reader.span(telemetry) : (reader.event(telemetry) ?? reader.log(telemetry));
};

export class TraceFacts {
  readonly #spans = new Map<string, SpanFacts>();
  #logs: Map<string, LogFacts> | undefined;
  /** Each model call logs the whole history again, so equal records share one object. */
  #sharedFields: Map<string, LogFields> | undefined;
  #summary = new TraceSummary(this.#spans);
  #latest: SpanFacts | undefined;
  #sizeBytes = TRACE_BYTES;
  /** Spans are measured lazily, because most traces are graded and gone before anything asks their size. */
  #unmeasured: SpanFacts[] = [];
  #storedBytes = 0;
  #keptBytes = 0;
  readonly #reader: FactsReader;
  #beforeDrop: Pick<TraceFacts, 'conversationId' | 'ended' | 'gradable'> | undefined;

  constructor(
    readonly traceId: string,
    private readonly settings: AssemblySettings,
  ) {
    this.#reader = FactsReader.for(settings);
  }

  /** Without `stored`, arguments, errors and replies stay in memory however large they are. */
  add(telemetry: Telemetry, stored?: StoredTelemetry): AddResult {
    if (isOwnTelemetry(telemetry)) return 'ignored';
    const result =
      telemetry.type === 'span'
        ? this.#addSpan(this.#reader.span(telemetry), telemetry, stored)
        : this.#addLog(telemetry, stored);
    const limit = Math.max(this.settings.maxSteps * SPANS_PER_STEP, MIN_SPAN_LIMIT);
    if (this.#spans.size > limit || (this.#logs?.size ?? 0) > limit) this.#dropOldestQuarter();
    return result;
  }

  get conversationId(): string | null {
    return this.#beforeDrop?.conversationId ?? this.#namespacedId() ?? null;
  }

  /** It has a conversation id, and is kept out of that conversation until the rest of its namespace is known. */
  get awaitsNamespace(): boolean {
    return this.conversationId === null && this.#summary.conversationId !== undefined;
  }

  /** Some span that no dialect can read looks like a call of this kind. */
  hasUnread(kind: UnreadWork['looksLike']): boolean {
    return kind === 'tool' ? this.#summary.hasUnreadTool : this.#summary.hasUnreadModel;
  }

  get gradable(): boolean {
    return this.#summary.gradable || this.#beforeDrop?.gradable === true;
  }

  /** The trace's own spans show that it has ended, so there is no need to wait for it to go idle. */
  get ended(): boolean {
    return this.#summary.ended || this.#beforeDrop?.ended === true;
  }

  get endsWhenIdle(): boolean {
    return this.#summary.enclosingRun !== undefined;
  }

  /** It has a coding agent's events, which assembly must join to the spans. */
  get hasEvents(): boolean {
    return this.#summary.hasEvents;
  }

  get hasGuardRecords(): boolean {
    return this.#summary.firstRecord !== undefined;
  }

  /**
   * It holds nothing but the guard's records, a coding agent's events and the spans that were filed with those, so it has
   * no root to wait for.
   */
  get isSession(): boolean {
    return !this.#summary.hasOwnSpans;
  }

  /** The service of its first span. */
  get service(): string | null {
    return this.#summary.first?.origin.service ?? null;
  }

  get startMs(): number | null {
    return this.#summary.first?.startMs ?? null;
  }

  get spanCount(): number {
    return this.#spans.size;
  }

  get sizeBytes(): number {
    for (const span of this.#unmeasured.splice(0)) this.#sizeBytes += spanBytes(span);
    return this.#sizeBytes;
  }

  /** Older facts were dropped. */
  get overflowed(): boolean {
    return this.#beforeDrop !== undefined;
  }

  /** All the spans were dropped. */
  get emptied(): boolean {
    return this.overflowed && this.#spans.size === 0;
  }

  /** Returns the spans by start time. `logs` is sorted by time too. */
  spans(): SpanFacts[] {
    const spans = [...this.#spans.values()];
    // The outermost span ends last, and so mostly comes last.
    if (spans.at(-1) === this.#summary.first) spans.unshift(...spans.splice(-1));
    return sortInPlace(spans, outerFirst);
  }

  logs(): LogFacts[] {
    if (!this.#logs) return [];
    return [...this.#logs].sort(([i, a], [j, b]) => a.timeMs - b.timeMs || compareText(i, j)).map(([, log]) => log);
  }

  /** Drops everything that ended before a time, and marks the trace as having overflowed. */
  dropBefore(beforeMs: number): void {
    this.#beforeDrop = { conversationId: this.conversationId, ended: this.ended, gradable: this.gradable };
    this.#sizeBytes = TRACE_BYTES;
    this.#unmeasured = [];
    this.#sharedFields = undefined;
    for (const [key, span] of this.#spans) {
      if (span.endMs < beforeMs) this.#spans.delete(key);
      else this.#sizeBytes += spanBytes(span);
    }
    for (const [key, log] of this.#logs ?? []) {
      if (log.timeMs < beforeMs) this.#logs?.delete(key);
      else this.#sizeBytes += LOG_BYTES;
    }
    this.#summary = new TraceSummary(this.#spans);
  }

  #namespacedId(): string | undefined {
    const { firstRecord } = this.#summary;
    if (firstRecord?.conversationId !== undefined) return conversationIdOf(firstRecord, this.settings);
    const id = this.#summary.conversationId;
    const keys = this.settings.conversationNamespace;
    if (id === undefined || keys.length === 0) return id;
    const values = keys.map((_, at) => this.#summary.namespaceValue(at));
    // A missing value may still come on the root. Until then the trace must not mix with those of other tenants.
    if (values.includes(undefined) && !this.ended && this.#summary.first?.sentTraceId === undefined) return undefined;
    // A scrubbed value could be anyone's, so the trace's own id stands in for it.
    const parts = values.map((value) => (value === null ? this.traceId : (value ?? '')));
    return namespacedId(parts, id);
  }

  #dropOldestQuarter(): void {
    const logs = this.#logs ?? new Map<string, LogFacts>();
    const [fuller, times] =
      logs.size > this.#spans.size
        ? [logs, Float64Array.from(logs.values(), (log) => log.timeMs)]
        : [this.#spans, Float64Array.from(this.#spans.values(), (span) => span.endMs)];
    const quarter = times.length >> 2;
    const cutMs = times.sort()[quarter] ?? 0;
    // A cut by time cannot separate equal times, so among those the first to have arrived are dropped.
    const tied = [...fuller].filter(([, each]) => ('endMs' in each ? each.endMs : each.timeMs) === cutMs);
    for (const [key] of tied.slice(0, quarter - times.indexOf(cutMs))) fuller.delete(key);
    this.dropBefore(cutMs);
  }

  #leaveInStorage(facts: SpanFacts | LogFacts, stored: StoredTelemetry | undefined): void {
    if (!stored || stored.sizeBytes <= LARGE_BYTES) return;
    // A small trace is not even measured, so it can keep as much again.
    this.#storedBytes += stored.sizeBytes;
    if (this.#storedBytes <= KEPT_BYTES) return;
    const isLarge = (bytes: number): boolean => {
      if (bytes <= LARGE_BYTES) return false;
      if (this.#keptBytes + bytes > KEPT_BYTES) return true;
      this.#keptBytes += bytes;
      return false;
    };
    leaveInStorage(facts, isLarge, rereading(this.#reader, stored.defer()));
    learnArguments('fields' in facts ? facts.fields : facts);
  }

  #addSpan(facts: Mutable<SpanFacts>, { traceId }: Telemetry, stored: StoredTelemetry | undefined): AddResult {
    if (traceId !== this.traceId) facts.sentTraceId = traceId;
    const earlier = this.#spans.get(facts.spanId);
    if (earlier && (facts.endMs - earlier.endMs || compareText(fingerprint(facts), fingerprint(earlier))) <= 0) {
      return 'duplicate';
    }
    if (this.#latest) shareWith(this.#latest, facts);
    this.#leaveInStorage(facts, stored);
    this.#latest = facts;
    this.#spans.set(facts.spanId, facts);
    this.#unmeasured.push(facts);
    if (earlier) {
      this.#sizeBytes = this.sizeBytes - spanBytes(earlier);
      this.#summary = new TraceSummary(this.#spans);
    } else {
      this.#summary.add(facts);
    }
    return 'new';
  }

  #addLog(record: LogRecord, stored: StoredTelemetry | undefined): AddResult {
    const event = this.#reader.event(record);
    if (event) return this.#addSpan(event, record, stored);
    // The other records of a session repeat its events, and are filed with them only to share their fate.
    const facts = record.traceId === this.traceId ? this.#reader.log(record) : undefined;
    if (!facts) return 'ignored';
    const hash = fingerprint(facts.fields);
    const key = `${facts.spanId} ${facts.timeMs} ${hash}`;
    this.#logs ??= new Map();
    this.#sharedFields ??= new Map();
    if (this.#logs.has(key)) return 'duplicate';
    const shared = this.#sharedFields.get(hash);
    if (!shared) {
      this.#leaveInStorage(facts, stored);
      this.#sharedFields.set(hash, facts.fields);
    }
    this.#logs.set(key, shared ? { ...facts, fields: shared } : facts);
    this.#sizeBytes += LOG_BYTES + (shared ? 0 : sizeOf(facts.fields));
    return 'new';
  }
}
