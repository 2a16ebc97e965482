/** Turns a span or a log record into facts, by asking each dialect that applies to it. */

import { hashOf } from '../json/equality.js';
import { isScrubbed } from '../json/scrubbed.js';
import { type Json, type JsonObject, nestsTooDeep } from '../json/value.js';
import type { LogFacts, Mutable, Origin, SpanFacts, SpanFields } from '../model/facts.js';
import { GUARD_PREFIX } from '../model/guard.js';
import type { AssemblySettings } from '../model/settings.js';
import type { Attributes, LogRecord, Span } from '../model/telemetry.js';
import { getOrCreate, mapDefined } from '../util/lists.js';
import { isPreviousResponse } from './agent-framework.js';
import { CONVERSATION_KEYS, conversationIdAt, namespaceIn, unlessScrubbed } from './conversation-keys.js';
import type { Dialect } from './dialect.js';
import { hashedId, sessionOf, sourceOf } from './events/index.js';
import { eventNameOf } from './events/source.js';
import { readRecord } from './guard.js';
import { DIALECTS } from './index.js';
import { failureOf } from './shapes/failure.js';
import { asId, nameAfter, textAt } from './shapes/values.js';
import { workspaceIn } from './trailcheck.js';
import { opensCall, unreadWorkOf } from './unread.js';

/** These span flags say that it is known whether the parent is remote, and that it is. */
const REMOTE_PARENT = 0x300;
const SAMPLING_THRESHOLD = /(?:^|,)[ \t]?ot=(?:[^,]{0,256};)?th:0{0,13}[1-9a-f]/;

interface KeyInfo {
  /** The indices of the dialects that have the key as a marker. */
  readonly dialects: number[];
  /** The key's index among the conversation keys, or their count if it is not one of them. */
  readonly rank: number;
}

function indexKeys(conversationKeys: readonly string[], dialects: readonly Dialect[]): Map<string, KeyInfo> {
  const keys = new Map<string, KeyInfo>();
  const infoOf = (key: string, rank: number): KeyInfo => getOrCreate(keys, key, () => ({ dialects: [], rank }));
  for (const [rank, key] of conversationKeys.entries()) infoOf(key, rank);
  for (const [index, { markers }] of dialects.entries()) {
    for (const key of markers) infoOf(key, conversationKeys.length).dialects.push(index);
  }
  return keys;
}

/** A trie of lists of dialect names, so that all the spans with the same dialects share one list. */
class NameTrie {
  readonly #children = new Map<string, NameTrie>();

  constructor(readonly names: readonly string[]) {}

  child(name: string): NameTrie {
    return getOrCreate(this.#children, name, () => new NameTrie([...this.names, name]));
  }
}

const NO_DIALECTS = new NameTrie([]);

function addInOrder(indices: number[], index: number): void {
  if (indices.includes(index)) return;
  let at = indices.length;
  for (; at > 0 && (indices[at - 1] as number) > index; at--) indices[at] = indices[at - 1] as number;
  indices[at] = index;
}

function fill(facts: SpanFields, fields: SpanFields): void {
  const into: Record<string, unknown> = facts;
  const from: Record<string, unknown> = fields;
  for (const key in from) {
    const value = from[key];
    if (value !== undefined) into[key] ??= value;
  }
}

export class FactsReader {
  static readonly #shared = new WeakMap<AssemblySettings, FactsReader>();
  readonly #conversationKeys: readonly string[];
  readonly #keys: ReadonlyMap<string, KeyInfo>;
  readonly #prefixes: readonly { readonly prefix: string; readonly index: number }[];
  readonly #origins = new WeakMap<Attributes, Origin>();

  constructor(
    private readonly settings: AssemblySettings,
    private readonly dialects = DIALECTS,
  ) {
    this.#conversationKeys = settings.conversationKeys ?? CONVERSATION_KEYS;
    this.#keys = indexKeys(this.#conversationKeys, dialects);
    this.#prefixes = dialects.flatMap(({ spanPrefix: prefix }, index) => (prefix ? { prefix, index } : []));
  }

  static for(settings: AssemblySettings): FactsReader {
    return getOrCreate(FactsReader.#shared, settings, () => new FactsReader(settings));
  }

  span(span: Span): SpanFacts {
    // These are the indices of the dialects that apply, in order. An ordinary span has one or none.
    const applying: number[] = [];
    for (const { prefix, index } of this.#prefixes) if (span.name.startsWith(prefix)) applying.push(index);
    let rank = this.#conversationKeys.length;
    for (const key of span.attributes.keys()) {
      const info = this.#keys.get(key);
      if (!info) continue;
      for (const i of info.dialects) addInOrder(applying, i);
      rank = Math.min(rank, info.rank);
    }

    // A time of 0 is one that was never set.
    const startMs = span.startMs || span.endMs;
    const facts: Mutable<SpanFacts> = {
      spanId: span.spanId,
      parentId: span.parentSpanId,
      startMs,
      endMs: Math.max(startMs, span.endMs),
      endNs: span.endNs,
      origin: this.#origin(span.resource),
      dialects: NO_DIALECTS.names,
      scopeName: span.scopeName,
      // With the usual fields always there, most facts have one shape, and all the code that reads them is faster.
      role: undefined,
      agent: undefined,
      conversationId: undefined,
      tool: undefined,
      callId: undefined,
      args: undefined,
      outcome: undefined,
      input: undefined,
      output: undefined,
      reply: undefined,
      usage: undefined,
      model: undefined,
      nameHash: undefined,
    };
    const record = span.name.startsWith(GUARD_PREFIX) ? readRecord(span, facts.origin) : undefined;
    if (record) {
      Object.assign(facts, record, { dialects: NO_DIALECTS.child('trailcheck').names });
      return this.#withChosenAttributes(facts, span.attributes);
    }
    let recognised = NO_DIALECTS;
    for (const i of applying) {
      const dialect = this.dialects[i] as Dialect;
      const fields = dialect.read(span, facts);
      if (!fields) continue;
      fill(facts, fields);
      if (!fields.observed) recognised = recognised.child(dialect.name);
    }
    facts.dialects = recognised.names;

    if (facts.role === 'tool') Object.assign(facts, failureOf(span, facts));
    if (isScrubbed(facts.callId)) facts.callId = undefined;
    if (isScrubbed(facts.tool)) facts.tool = unlessScrubbed(nameAfter('execute_tool', span.name));
    if (facts.role === 'model') {
      facts.nameHash = hashOf(span.name);
      if (!facts.reply?.requests.length && opensCall(span))
        Object.assign(facts, { hasUnreadCalls: true, wantsTools: true });
    }
    const implied = this.settings.conversationKeys ? undefined : unlessScrubbed(facts.conversationId);
    facts.conversationId = this.#conversationId(span.attributes, rank) ?? implied;
    if (facts.conversationId !== undefined && isPreviousResponse(span, facts.conversationId)) {
      facts.conversationId = this.#conversationId(span.attributes, rank + 1);
      if (facts.role === 'agent') facts.continuesEarlierRun = true;
    }
    this.#withChosenAttributes(facts, span.attributes);
    // `chain` is what frameworks call any span that they know nothing more about.
    const unread = facts.role === undefined || facts.role === 'chain' ? unreadWorkOf(span) : undefined;
    if (unread) facts.unread = unread;
    if ((span.flags & REMOTE_PARENT) === REMOTE_PARENT) facts.hasRemoteParent = true;
    if (span.traceState !== '' && SAMPLING_THRESHOLD.test(span.traceState)) facts.isSampled = true;
    if (span.endMs === 0 && span.startMs > 0) facts.isUnfinished = true;
    if (span.droppedAttributes > 0) facts.lostAttributes = true;
    return facts;
  }

  /** Reads a coding agent's log record as the span that it stands in for. */
  event(record: LogRecord): SpanFacts | undefined {
    const source = sourceOf(record);
    if (!source) return undefined;
    const { attributes, timeMs } = record;
    const event = source.read(eventNameOf(record), attributes);
    if (!event) return undefined;
    const { kind, fields, durationMs = 0, detail } = event;
    const callId = unlessScrubbed(fields.callId);
    const session = sessionOf(source, record);
    const facts: Mutable<SpanFacts> = {
      role: 'other',
      ...fields,
      event: kind,
      callId,
      spanId: hashedId(16, session, kind, timeMs, callId ?? detail, durationMs, fields.decision),
      parentId: source.hasWholeTraces ? record.spanId : '',
      startMs: timeMs - Math.min(Math.max(durationMs, 0), timeMs),
      endMs: timeMs,
      endNs: BigInt(Math.round(timeMs * 1e3)) * 1000n,
      origin: this.#origin(record.resource),
      dialects: NO_DIALECTS.child(source.name).names,
      scopeName: record.scopeName,
      conversationId: this.#conversationId(attributes, 0) ?? (this.settings.conversationKeys ? undefined : session),
    };
    return this.#withChosenAttributes(facts, attributes);
  }

  log(record: LogRecord): LogFacts | undefined {
    for (const dialect of this.dialects) {
      const fields = dialect.readLog?.(record);
      if (fields)
        return { spanId: record.spanId, timeMs: record.timeMs, origin: this.#origin(record.resource), fields };
    }
    return undefined;
  }

  /** Adds the attributes that the settings name. */
  #withChosenAttributes(facts: Mutable<SpanFacts>, attributes: Attributes): SpanFacts {
    const namespace = namespaceIn(attributes, this.settings.conversationNamespace);
    if (namespace) facts.namespace = namespace;
    const kept = this.#kept(attributes);
    if (kept) facts.kept = kept;
    return facts;
  }

  #origin(resource: Attributes): Origin {
    const known = this.#origins.get(resource);
    if (known) return known;
    const origin = {
      service: textAt(resource, 'service.name') ?? null,
      version: asId(resource.get('service.version')) ?? null,
      environment: textAt(resource, 'deployment.environment.name', 'deployment.environment') ?? null,
      workspace: workspaceIn(resource),
      conversationId: this.#conversationId(resource, 0),
      namespace: namespaceIn(resource, this.settings.conversationNamespace),
      kept: this.#kept(resource),
    };
    this.#origins.set(resource, origin);
    return origin;
  }

  #conversationId(attributes: Attributes, fromRank: number): string | undefined {
    for (let rank = fromRank; rank < this.#conversationKeys.length; rank++) {
      const id = conversationIdAt(attributes, this.#conversationKeys[rank] ?? '');
      if (id !== undefined) return id;
    }
    return undefined;
  }

  #kept(attributes: Attributes): JsonObject | undefined {
    if (this.settings.keepAttributes.length === 0) return undefined;
    const entries = mapDefined(this.settings.keepAttributes, (key): [string, Json] | undefined => {
      const value = attributes.get(key);
      return value === undefined || nestsTooDeep(value) ? undefined : [key, value];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
}
