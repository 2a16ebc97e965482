/**
 * The conversations that are in memory, by key and by trace id. The store is the truth. This is a cache of it, plus the
 * changes that the next commit will hold, so any clean conversation may be evicted and loaded again later.
 */

import { LRUCache } from 'lru-cache';
import type { Deadlines } from '../../../processors/publishing/deadlines.js';
import { newConversationState } from '../../../processors/publishing/state.js';
import type { LiveContext, PartitionStore } from '../../contracts/partition.js';
import {
  type ConversationRecord,
  newTraceRecord,
  type StoredConversation,
  type TraceRecord,
} from '../../contracts/records.js';
import { Conversation, type ConversationHost, type PendingCommit } from './conversation.js';

const MAX_UNUSED_MS = 60_000;
const MAX_REMEMBERED_SET_ASIDE = 1000;
/** A finished conversation this small costs less to read back, should it go on, than to keep. */
const SMALL_BYTES = 256 * 1024;

interface CacheEntry {
  readonly conversation: Conversation;
  readonly sizeBytes: number;
  readonly usedMs: number;
}

export class ConversationCache {
  sizeBytes = 0;
  /** The spans of every request up to this position have all been added. Some of later ones may have been too. */
  addedPosition: number;
  /** Each conversation that needs an update, with what `addedPosition` was before its first change. Oldest first. */
  readonly #dirty = new Map<Conversation, number>();
  /** By key, least recently used first. */
  readonly #entries = new Map<string, CacheEntry>();
  readonly #byTrace = new Map<string, Conversation>();
  readonly #host: ConversationHost;

  constructor(
    private readonly store: PartitionStore,
    private readonly context: LiveContext,
    blindSpots: ConversationHost['blindSpots'],
    quotas: ConversationHost['quotas'],
  ) {
    this.addedPosition = store.position();
    this.#host = {
      store,
      context,
      blindSpots,
      quotas,
      reportedAsSetAside: new LRUCache({ max: MAX_REMEMBERED_SET_ASIDE }),
      onDirty: (conversation) => this.#dirty.set(conversation, this.addedPosition),
    };
  }

  get dirty(): ReadonlyMap<Conversation, unknown> {
    return this.#dirty;
  }

  /** The last position that no dirty conversation depends on. After a crash, the requests past it are replayed. */
  get committablePosition(): number {
    const [oldest] = this.#dirty.values();
    return oldest ?? this.addedPosition;
  }

  /** Whether it has changes that may have come from the requests up to `position`. */
  mayDependOn(conversation: Conversation, position: number): boolean {
    return (this.#dirty.get(conversation) ?? position) < position;
  }

  dirtyBefore(position: number): Conversation[] {
    return [...this.#dirty.keys()].filter((conversation) => conversation.beganBefore(position));
  }

  /** Loads these conversations with one query, which costs far less than one each. A key that is not stored is new. */
  load(keys: readonly string[]): void {
    const missing = [...new Set(keys)].filter((key) => !this.#entries.has(key));
    if (missing.length === 0) return;
    for (const stored of this.store.conversations(missing)) this.#add(stored, true);
    for (const key of missing) {
      if (!this.#entries.has(key)) this.#add(newConversation(key, this.store.hasExpired(key)), false);
    }
  }

  /** The same for the conversations of these traces. A trace that is new starts in its placeholder. */
  loadTraces(traceIds: readonly string[]): void {
    const missing = traceIds.filter((traceId) => !this.#byTrace.has(traceId));
    if (missing.length === 0) return;
    for (const record of this.store.traces(missing)) {
      const conversation = record.movedTo === null ? this.get(record.key) : this.placeholder(record.traceId);
      this.#attach(record, conversation);
    }
    for (const traceId of missing) {
      if (!this.#byTrace.has(traceId)) this.#attach(newTraceRecord(traceId), this.placeholder(traceId));
    }
  }

  get(key: string): Conversation {
    this.load([key]);
    return (this.#entries.get(key) as CacheEntry).conversation;
  }

  ofTrace(traceId: string): Conversation {
    this.loadTraces([traceId]);
    return this.#byTrace.get(traceId) as Conversation;
  }

  /** The conversation that a trace has to itself while it has no conversation id, or is leaving for another partition. */
  placeholder(traceId: string): Conversation {
    return this.#entries.get(traceId)?.conversation ?? this.#add(newConversation(traceId, false), false);
  }

  /** Call after a trace has moved. */
  reindex(traceId: string, conversation: Conversation): void {
    this.#byTrace.set(traceId, conversation);
  }

  async update(conversation: Conversation, deadlines: Deadlines, commit: PendingCommit): Promise<void> {
    for (const traceId of await conversation.update(deadlines, commit)) this.#byTrace.delete(traceId);
    this.#dirty.delete(conversation);
    this.#remove(conversation);
    this.#insert(conversation, conversation.sizeBytes);
  }

  /** Call once the conversation's update has been committed. */
  evictIfDone(conversation: Conversation): void {
    const isSmall = (this.#entries.get(conversation.key)?.sizeBytes ?? 0) < SMALL_BYTES;
    if (conversation.traces.length === 0 || (conversation.isFinished && isSmall)) this.#evict(conversation);
  }

  /** Evicts what has long been unused, and then the least recently used until the rest fit. One may stay regardless. */
  shrink(): void {
    const { clock, settings } = this.context;
    const unusedBeforeMs = clock.nowMs() - MAX_UNUSED_MS;
    for (const { conversation, usedMs } of this.#entries.values()) {
      const isOverLimit = this.sizeBytes > settings.maxMemoryBytes && this.#entries.size > 1;
      if (!isOverLimit && usedMs > unusedBeforeMs) break;
      this.#evict(conversation);
    }
  }

  /** Evicts every clean conversation that has a span from before `position`. */
  evictBefore(position: number): void {
    for (const { conversation } of this.#entries.values()) {
      if (conversation.beganBefore(position)) this.#evict(conversation);
    }
  }

  #add({ record, traces }: StoredConversation, hasRow: boolean): Conversation {
    const conversation = new Conversation(record, hasRow, this.#host);
    for (const trace of traces) this.#attach(trace, conversation);
    this.#insert(conversation, 0);
    return conversation;
  }

  #attach(trace: TraceRecord, conversation: Conversation): void {
    if (this.#byTrace.has(trace.traceId)) return;
    conversation.attach(trace);
    this.#byTrace.set(trace.traceId, conversation);
  }

  #evict(conversation: Conversation): void {
    if (!conversation.evict()) return;
    for (const { traceId } of conversation.traces) this.#byTrace.delete(traceId);
    this.#remove(conversation);
  }

  #insert(conversation: Conversation, sizeBytes: number): void {
    this.#entries.set(conversation.key, { conversation, sizeBytes, usedMs: this.context.clock.nowMs() });
    this.sizeBytes += sizeBytes;
  }

  #remove({ key }: Conversation): void {
    this.sizeBytes -= this.#entries.get(key)?.sizeBytes ?? 0;
    this.#entries.delete(key);
  }
}

function newConversation(key: string, expired: boolean): StoredConversation {
  const fields = { key, wakeMs: null, startMs: 0, summary: null, expired, overflowed: false };
  return { record: Object.assign(newConversationState(), fields) satisfies ConversationRecord, traces: [] };
}
