/** Routes spans to their trace, and each trace to the conversation, and so the partition, that its spans name. */

import type { Partition, StoredRequest, Transfer } from '../../contracts/partition.js';
import { isLost, piecesOf } from '../../contracts/pieces.js';
import { isConversationKey, type TraceRecord } from '../../contracts/records.js';
import type { Item } from '../../otlp/batch.js';
import type { Conversation } from './conversation.js';
import type { ConversationCache } from './conversation-cache.js';

export class Router {
  constructor(
    private readonly cache: ConversationCache,
    private readonly partition: Partition,
  ) {}

  async route(chunk: ReadonlyMap<string, readonly Item[]>, request: StoredRequest): Promise<void> {
    const { cache } = this;
    const moves = new Map<string, string | undefined>();
    cache.loadTraces([...chunk.keys()]);
    for (const [traceId, items] of chunk) {
      const conversation = cache.ofTrace(traceId);
      if (this.#has(conversation.trace(traceId), request.position)) continue;
      const pieces = piecesOf(request.position, request.batch.signal, items);
      moves.set(traceId, await conversation.addSpans(traceId, items, pieces, request));
    }
    this.#place(moves);
  }

  /** Joins what other nodes have handed over to what is here of the same traces. */
  async takeOver(transfers: readonly Transfer[], receivedMs: number): Promise<void> {
    const { cache } = this;
    cache.loadTraces(transfers.map(({ trace }) => trace.traceId));
    cache.load(transfers.map(({ trace }) => trace.key).filter((key) => this.#isOwnConversation(key)));
    for (const { trace: sent, items } of transfers) {
      const { traceId, key, pieces, position, handover } = sent;
      const here = cache.ofTrace(traceId).trace(traceId);
      // The span that named its conversation may have expired since.
      if (here.movedTo === null && !isConversationKey(here.key) && this.#isOwnConversation(key)) {
        this.#move(traceId, cache.get(key));
      }
      const conversation = cache.ofTrace(traceId);
      conversation.takeOver(sent);
      const hasVerdicts = Boolean(handover?.verdicts.length || handover?.conversationVerdicts.length);
      const arrival = { position, receivedMs, reopens: hasVerdicts || pieces.some(isLost) };
      this.#place(new Map([[traceId, await conversation.addSpans(traceId, items, pieces, arrival)]]));
    }
  }

  /** `key` is that of the conversation which the trace is for, as far as its spans here show. */
  handOver(traceId: string, to: number, key = this.cache.ofTrace(traceId).key): void {
    const from = this.cache.ofTrace(traceId);
    if (from.trace(traceId).movedTo !== null) return;
    const placeholder = this.cache.placeholder(traceId);
    from.handOver(traceId, key, to, placeholder);
    this.cache.reindex(traceId, placeholder);
  }

  /** Whether the request is being replayed. In a cluster, a trace can get a later request before an earlier one. */
  #has(trace: Readonly<TraceRecord>, position: number): boolean {
    if (position > trace.position) return false;
    return !this.partition.elsewhere || trace.pieces.some((piece) => piece[0] === position && !isLost(piece));
  }

  #isOwnConversation(key: string): boolean {
    return isConversationKey(key) && this.partition.elsewhere?.(key) === undefined;
  }

  /** `keys` has, for each trace that got spans, the other conversation that they name, if any. */
  #place(keys: ReadonlyMap<string, string | undefined>): void {
    const { cache, partition } = this;
    cache.load([...keys.values()].filter((key): key is string => key !== undefined && this.#isOwnConversation(key)));
    for (const [traceId, key] of keys) {
      const to = partition.elsewhere?.(key ?? cache.ofTrace(traceId).key);
      if (to !== undefined) this.handOver(traceId, to, key);
      else if (key !== undefined) this.#move(traceId, cache.get(key));
    }
  }

  #move(traceId: string, to: Conversation): void {
    this.cache.ofTrace(traceId).moveTrace(traceId, to);
    this.cache.reindex(traceId, to);
  }
}
