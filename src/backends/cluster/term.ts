/**
 * A node's grading of one set of partitions, with one claim, one consumer and one live grader. When the set changes, the
 * term ends and another begins.
 *
 * - A term keeps nothing that the log lacks, so it may be halted at any moment.
 * - Its position moves only to a message that it has read. Every node's watermark waits for it, also while its partitions
 *   get no spans, so the owner of partition 0 ends each stretch of traffic with a barrier, which every term reads.
 * - It hands over the stray fragments in its partitions, and takes over the transfers to them.
 */

import { groupBy } from '../../../processors/util/lists.js';
import type { Transfer } from '../../contracts/partition.js';
import { isLost, lostPiece, piecesOf } from '../../contracts/pieces.js';
import type { TraceRecord } from '../../contracts/records.js';
import type { Item } from '../../otlp/batch.js';
import { storedItems } from '../../otlp/decode.js';
import { LiveGrader } from '../../pipeline/live/live-grader.js';
import { linkedController, sleep } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import { retry } from '../../util/retry.js';
import { relayedTrace } from './format-1.js';
import { HEARTBEAT_MS } from './gossip.js';
import type { Lease } from './leases.js';
import { LogWriter } from './log-writer.js';
import { OrderedConsumer } from './ordered-consumer.js';
import { type Assignment, partitionOf } from './partitions.js';
import { isTransfer, type Stray } from './placement.js';
import { itemsOf, type StoredSpans } from './stored-spans.js';
import type { Envelope, StreamStats } from './stream.js';
import { barrierSubject, type SpansLabel, type Streams } from './streams.js';
import { type StoreContext, termStore } from './term-store.js';

const HANDOVER_GRACE_MS = 3000;
const STRAYS_AT_ONCE = 64;
/** A grader that is further behind than this keeps to its turns, even while a check waits for it. */
const MAX_LAG_TO_HURRY_MS = 100;

export interface TermContext extends StoreContext {
  readonly streams: Streams;
  readonly requests: StoredSpans;
  readonly retentionMs: number;
  /** Called with about how many stored requests the stream dropped before they were graded. */
  onLost(requests: number, stats: StreamStats): void;
  /** Called once a term grades, to answer the requests that only an owner may. */
  onStart(term: Term): void;
}

export class Term {
  readonly live: LiveGrader;
  readonly #consumer: OrderedConsumer<SpansLabel>;
  readonly #lostMs: number;
  /** The position of the last request that the grader was given. */
  #added: number;

  private constructor(
    readonly assignment: Assignment,
    readonly log: LogWriter,
    private readonly halting: AbortController,
    private readonly context: TermContext,
  ) {
    const { spans } = context.streams;
    const subjects = assignment.partitions.flatMap((id) => [spans.subject(id, 'new'), spans.subject(id, 'relayed')]);
    subjects.push(barrierSubject(spans));
    this.#added = context.replica.position(assignment.partitions);
    this.#lostMs = context.replica.lostMs;
    this.#consumer = new OrderedConsumer(spans, subjects, this.#added, spans.subject('*', '*'));
    const quotas = context.replica.quotas.storeFor(assignment, context.streams.key, halting.signal);
    this.live = new LiveGrader(termStore(assignment, log, quotas, context), context.grading, (error) =>
      halting.abort(error),
    );
    halting.signal.addEventListener('abort', () => this.live.halt());
  }

  /** Grades until `end` is aborted, and commits what it can then. Throws if it had to stop before, as when a lease ran out. */
  static async run(leases: ReadonlyMap<number, Lease>, context: TermContext, end: AbortSignal): Promise<void> {
    const halting = linkedController(...[...leases.values()].map((lease) => lease.signal));
    const assignment: Assignment = {
      partitions: [...leases.keys()],
      owns: (key) => leases.has(partitionOf(key, context.partitions)),
      isHeld: () => [...leases.values()].every((lease) => lease.isHeld()),
    };
    const ending = linkedController(end, halting.signal);
    ending.signal.addEventListener('abort', async () => {
      if (await sleep(HANDOVER_GRACE_MS, halting.signal)) halting.abort();
    });
    try {
      const log = new LogWriter(assignment, context.streams.state, context.replica, halting);
      await log.claim();
      halting.signal.throwIfAborted();
      await new Term(assignment, log, halting, context).#grade(ending);
      halting.signal.throwIfAborted();
    } catch (error) {
      if (!end.aborted) throw new Error(assignment.isHeld() ? messageOf(error) : 'a lease ran out');
    } finally {
      halting.abort();
    }
  }

  /** Aborted once the term is over. */
  get signal(): AbortSignal {
    return this.halting.signal;
  }

  async #grade(ending: AbortController): Promise<void> {
    const { live, context } = this;
    const stop = ending.signal;
    const stats = await retry(() => context.streams.spans.stats(), stop);
    // An index that was read from an expired log knows of no position, and so cannot tell what has been graded.
    const known = this.assignment.partitions.filter((id) => context.replica.progress(id).position >= 0);
    if (await this.#declareLoss(context.replica.position(known), stats)) return;
    // Two partitions that had different owners may each have a fragment of one trace, and a grader can hold only one.
    for (let stray = this.#strayOwnedTwice(); stray; stray = this.#strayOwnedTwice()) {
      const { traceId, to } = stray;
      await live.handOver(() => [[traceId, to]]);
      await live.exclusively(Number.POSITIVE_INFINITY, async () => {});
    }
    live.start();
    context.onStart(this);
    const reading = this.#consumer.run((envelope, position, subject) => this.#take(envelope, position, subject), stop);
    await Promise.race([
      reading,
      this.#advancePositions(stop),
      this.#watchForLoss(stats, stop),
      this.#moveStrays(stop),
    ]);
    ending.abort();
    await reading;
    await live.stop();
    await this.log.flush();
  }

  async #take({ label, body }: Envelope<SpansLabel>, position: number, subject: string): Promise<void> {
    const { requests, replica, grading, streams } = this.context;
    const { signal, handover } = label;
    // The consumer starts with the partition that is furthest behind.
    const partition = subject.split('.').at(-2);
    if (subject !== barrierSubject(streams.spans) && position <= replica.progress(Number(partition)).position) return;
    const items: Item[] = [];
    try {
      for (const [traceId, own] of groupBy(storedItems(signal, body), (item) => item.traceId)) {
        for (const piece of piecesOf(position, signal, own))
          for (const item of itemsOf(traceId, piece, body)) items.push(item);
      }
    } catch (error) {
      grading.counters.setAside();
      grading.log.error({ err: error, position }, 'set aside a stored request');
    }
    if (items.length > 0) requests.keep(position, body);
    if (handover)
      await this.live.takeOver([{ trace: relayedTrace(handover, piecesOf(position, signal, items), position), items }]);
    this.#added = position;
    const batch = { signal, items: handover ? [] : items };
    await this.live.add({ position, receivedMs: grading.clock.nowMs(), batch, onProcessed() {} });
    if (label.isUrgent && this.live.lagMs < MAX_LAG_TO_HURRY_MS) void this.live.flush();
  }

  async #advancePositions(stop: AbortSignal): Promise<void> {
    const { streams, replica, spansStats } = this.context;
    const { spans } = streams;
    let barrier = replica.position();
    while (await sleep(HEARTBEAT_MS, stop)) {
      if (this.assignment.partitions.includes(0) && (spansStats()?.last ?? 0) > barrier) {
        barrier = await spans.publish(barrierSubject(spans), { signal: 'traces' }).catch(() => barrier);
      }
      await this.log.flush(2 * HEARTBEAT_MS);
    }
  }

  /** Resolves after a loss in any node's partitions, since only a new grader gives its runs their gaps. */
  async #watchForLoss(atStart: StreamStats, stop: AbortSignal): Promise<void> {
    const { replica, retentionMs, spansStats, streams } = this.context;
    let read = Math.max(this.#added, atStart.first - 1);
    /** No message that has yet to be read is older than this. */
    let upToDateMs = streams.spans.sinceMs;
    while ((await sleep(HEARTBEAT_MS, stop)) && replica.lostMs === this.#lostMs) {
      const stats = spansStats() ?? atStart;
      // An erasure can delete the first message too, but only the limits drop one that has not been graded.
      const mayHaveDropped = stats.isFull || Date.now() - upToDateMs > retentionMs / 2;
      if (mayHaveDropped && (await this.#declareLoss(read, stats))) return;
      read = Math.max(read, this.#added);
      if (read >= stats.last) upToDateMs = Date.now();
    }
  }

  /** Gives true if the stream has dropped something after `read`, once the log says so. */
  async #declareLoss(read: number, stats: StreamStats): Promise<boolean> {
    const { partitions, grading, onLost } = this.context;
    const dropped = stats.first - 1 - read;
    if (dropped <= 0) return false;
    this.live.halt();
    await this.log.seal({ lostMs: grading.clock.nowMs() }, stats.first - 1);
    onLost(Math.ceil((dropped * this.assignment.partitions.length) / partitions), stats);
    return true;
  }

  async #moveStrays(stop: AbortSignal): Promise<void> {
    const { replica } = this.context;
    const { partitions } = this.assignment;
    /** The transfers that the grader has been given, which stay in the index until its next commit. */
    let taken = new Set<string>();
    const nameOf = ({ traceId, place }: Stray): string => `${traceId} ${place}`;
    const leaving = (): Stray[] => replica.placement.strays.filter(({ place }) => partitions.includes(place));
    while (!stop.aborted) {
      const coming = replica.placement.strays.filter((stray) => isTransfer(stray) && partitions.includes(stray.to));
      const fresh = coming.filter((stray) => !taken.has(nameOf(stray))).slice(0, STRAYS_AT_ONCE);
      taken = new Set([...coming.map(nameOf).filter((name) => taken.has(name)), ...fresh.map(nameOf)]);
      const mustLeave = leaving().length > 0;
      if (mustLeave) await this.live.handOver(() => leaving().map(({ traceId, to }) => [traceId, to]));
      if (fresh.length > 0)
        await this.live.takeOver((await Promise.all(fresh.map((stray) => this.#fetch(stray, stop)))).flat());
      await (mustLeave || fresh.length > 0 ? sleep(0, stop) : replica.changed.wait(stop));
    }
  }

  #strayOwnedTwice(): Stray | undefined {
    const { placement } = this.context.replica;
    const isOwn = ({ place }: { readonly place: number }): boolean => this.assignment.partitions.includes(place);
    const ownRows = ({ traceId }: Stray): number => placement.rowsOf([traceId]).get(traceId)?.filter(isOwn).length ?? 0;
    return placement.strays.find((stray) => isOwn(stray) && ownRows(stray) > 1);
  }

  /** Reads the spans of a transfer from the stream. Gives none if it has been erased. */
  async #fetch({ traceId, place }: Stray, stop: AbortSignal): Promise<Transfer[]> {
    const { catalog, requests } = this.context;
    const sent: TraceRecord | undefined = catalog.trace(traceId, place);
    if (!sent) return [];
    const read: (Item[] | undefined)[] = [];
    for (const piece of sent.pieces) read.push(await retry(() => requests.items(traceId, piece), stop));
    const pieces = sent.pieces.map((piece, i) => (read[i] || isLost(piece) ? piece : lostPiece(piece[0])));
    return [{ trace: { ...sent, pieces, replaces: [place] }, items: read.flatMap((items) => items ?? []) }];
  }
}
