/**
 * Erases a conversation from the streams, and then from every node's index. The index goes last, since it leads to the
 * rest: an erasure that is cut short can be asked for again.
 *
 * - It begins once all that was accepted before is in the index, so that no span of it is still on its way.
 * - The conversation's owner does the work while its grading waits, since it alone may write for that partition.
 * - A message that others share is rewritten without it. Spans are blanked, so that the others' offsets stay valid.
 * - No reader misses what a rewritten message held: graders have committed it, a seal names its changes, and each
 *   exporter that is behind is sent a pointer to the copy.
 */

import { groupBy } from '../../../processors/util/lists.js';
import { extentsToErase, isLost, type Piece } from '../../contracts/pieces.js';
import type { StoredContribution } from '../../contracts/quotas.js';
import { type ChangeLists, conversationKey } from '../../contracts/records.js';
import { blankField, SEALED_TAG } from '../../otlp/blank.js';
import { storedItems } from '../../otlp/decode.js';
import type { Clock } from '../../util/clock.js';
import { Overloaded } from '../../util/errors.js';
import { retry } from '../../util/retry.js';
import type { Catalog } from '../storage/catalog.js';
import { type LogLabel, packChanges, unpackChanges, withoutReviewed } from './log.js';
import { OwnerRequests } from './owner-requests.js';
import { everyPartition, partitionOf } from './partitions.js';
import type { Replica } from './replica.js';
import type { Envelope } from './stream.js';
import { recordsSubject, type SpansLabel, type Streams } from './streams.js';
import type { Term } from './term.js';

const TIMEOUT_MS = 120_000;
const WAIT_MS = 30_000;

interface ErasureContext {
  readonly streams: Streams;
  readonly catalog: Catalog;
  readonly replica: Replica;
  readonly partitions: number;
}

const rewriting = (rewrite: () => Promise<void>): Promise<void> => retry(rewrite, AbortSignal.timeout(WAIT_MS));

const lastPosition = (pieces: readonly Piece[]): number =>
  pieces.reduce((last, piece) => (isLost(piece) ? last : Math.max(last, piece[0])), 0);

function withoutPieces(
  { label, body }: Envelope<SpansLabel>,
  pieces: readonly Piece[],
): Envelope<SpansLabel> | undefined {
  for (const { offset, length } of extentsToErase(pieces, storedItems(label.signal, body))) {
    blankField(body.subarray(offset, offset + length));
    body[offset] = SEALED_TAG;
  }
  return storedItems(label.signal, body).length > 0 ? { label, body } : undefined;
}

/** A notice, or a part of format 1, is about one conversation, and goes whole. */
function withoutConversation(
  envelope: Envelope<LogLabel>,
  key: string,
  traceIds: ReadonlySet<string>,
): Envelope<LogLabel> | undefined {
  if (envelope.label.type === 'review') return withoutReviewed(envelope, new Set([key, ...traceIds]));
  if (envelope.label.type !== 'changes') return undefined;
  const { quotas, ...changes } = unpackChanges(envelope);
  const isSpared = ({ traceId }: StoredContribution): boolean => !traceIds.has(traceId);
  const rest: ChangeLists = {
    ...changes,
    traces: changes.traces.filter(({ traceId }) => !traceIds.has(traceId)),
    conversations: changes.conversations.filter(
      ({ record }) => record.key !== key && !record.summary?.trace_ids.some((traceId) => traceIds.has(traceId)),
    ),
    alerts: changes.alerts.filter(({ parent }) => !traceIds.has(parent.traceId)),
    evaluations: changes.evaluations.filter(({ parent }) => !traceIds.has(parent.traceId)),
    quotas: quotas && { ...quotas, saved: quotas.saved.filter(isSpared), removed: quotas.removed.filter(isSpared) },
  };
  return packChanges(rest);
}

export class Eraser {
  /** Gives the erasure's sequence number in the log, or null if there was nothing to erase. */
  readonly #requests: OwnerRequests<string, number | null>;

  constructor(
    private readonly context: ErasureContext,
    private readonly clock: Pick<Clock, 'nowMs'>,
  ) {
    this.#requests = new OwnerRequests(context.streams.state.broker, 'erasure', TIMEOUT_MS);
  }

  /** `id` is a conversation id or a trace id. Gives false if there is nothing by that id. */
  async erase(id: string): Promise<boolean> {
    const { catalog, replica, partitions } = this.context;
    const askedMs = this.clock.nowMs();
    await this.#waitUntil(() => replica.watermark.ms > askedMs);
    const key = catalog.keyToErase(id);
    if (key === undefined) {
      await this.#eraseRecords(conversationKey(id));
      return false;
    }
    const sequence = await this.#requests.ask(partitionOf(key, partitions), key);
    if (sequence !== null) await replica.waitFor(sequence, AbortSignal.timeout(WAIT_MS));
    return sequence !== null;
  }

  serve({ live, log, assignment, signal }: Term): void {
    const { catalog, replica } = this.context;
    const erase = async (key: string): Promise<number | null> => {
      await log.flush();
      const erasedTraces = await this.#eraseSpans(key, assignment.partitions);
      if (erasedTraces.length === 0) return null;
      const last = await this.#eraseFromLog(key, erasedTraces, 0);
      const sequence = await log.seal({ erased: key, erasedTraces });
      // Any node may have taken a review meanwhile.
      await this.#eraseFromLog(key, erasedTraces, last);
      return sequence;
    };
    const answer = async (key: string): Promise<number | null> => {
      // A former owner may have committed its spans, and not yet the others in the same message.
      const last = lastPosition(catalog.everyTraceOf(key).flatMap((trace) => trace.pieces));
      await this.#waitUntil(() => replica.position(assignment.partitions) >= last);
      return live.exclusively(Number.POSITIVE_INFINITY, () => erase(key));
    };
    this.#requests.serve(assignment.partitions, answer, signal);
  }

  /** Gives the ids of its traces, also of those of which only a share of a quota is left. */
  async #eraseSpans(key: string, own: readonly number[]): Promise<string[]> {
    const { catalog, replica, streams, partitions } = this.context;
    const { spans } = streams;
    const traces = catalog.everyTraceOf(key);
    const pieces = traces.flatMap((trace) => trace.pieces).filter((piece) => !isLost(piece));
    const byPosition = groupBy(pieces, ([position]) => position);
    const last = lastPosition(pieces);
    // This node has committed all that it has read, and its position cannot move while its grading waits.
    const others = everyPartition(partitions).filter((partition) => !own.includes(partition));
    await this.#waitUntil(() => replica.position(others) >= last);

    const consumers = await spans.durableConsumers();
    for (const [sequence, itsOwn] of byPosition) {
      const queues = consumers.filter(({ doneUpTo }) => doneUpTo < sequence).map(({ name }) => name);
      const resend = async (subject: string, { signal }: SpansLabel): Promise<unknown> =>
        queues.length > 0 && spans.publish(subject, { signal, resend: { sequence, queues } });
      await rewriting(() => spans.rewrite(sequence, (envelope) => withoutPieces(envelope, itsOwn), resend));
    }
    await this.#eraseRecords(key);
    return [...new Set([...traces.map((trace) => trace.traceId), ...catalog.quotas.traceIdsOf(key)])];
  }

  /** A record of the guard whose commit was cut short is in no trace, so only its subject leads to it. */
  #eraseRecords(key: string): Promise<void> {
    const { spans } = this.context.streams;
    return rewriting(() => spans.deleteAll(recordsSubject(spans, key)));
  }

  /** Rewrites the messages after `after`, and gives the sequence number of the last. */
  async #eraseFromLog(key: string, traceIds: readonly string[], after: number): Promise<number> {
    const { replica, streams } = this.context;
    const erased = new Set(traceIds);
    const sequences = replica.mentionsOf([key, ...traceIds]).filter((sequence) => sequence > after);
    for (const sequence of sequences) {
      await rewriting(() => streams.state.rewrite(sequence, (envelope) => withoutConversation(envelope, key, erased)));
    }
    return sequences.reduce((last, sequence) => Math.max(last, sequence), after);
  }

  #waitUntil(holds: () => boolean): Promise<void> {
    return this.context.replica.waitUntil(holds, AbortSignal.timeout(WAIT_MS)).catch(() => {
      throw new Overloaded('unavailable', 'the erasure has to wait for grading, which is behind; ask again');
    });
  }
}
