import type { LiveContext } from '../../contracts/partition.js';
import type { Signal } from '../../otlp/batch.js';
import { decodeRequest } from '../../otlp/decode.js';
import type { LiveGrader } from '../../pipeline/live/live-grader.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { KeyValues } from '../storage/key-values.js';
import type { History } from './history.js';
import type { Journal } from './journal.js';
import { JournaledBody } from './journaled-body.js';
import { markBegunEarlier, markLost, ownersOf, traceIdsIn } from './lost-spans.js';
import { HEADER_BYTES, type Header } from './record.js';
import { readDamage, requestsIn } from './scan.js';
import { StrayCopies } from './stray-copies.js';

/** How often a request may take the process down before it is set aside. */
const MAX_ATTEMPTS = 3;
const BYTES_BETWEEN_COMMITS = 2 ** 25;

interface Attempt {
  readonly position: number;
  readonly count: number;
}

export interface RecoveryContext extends LiveContext {
  /** Called before each request is graded, with its time and the share of the journal that lies before it. */
  onReplay(receivedMs: number, share: number): void;
}

/**
 * Grades the requests that were acknowledged and not yet graded when the service last stopped. With a new index, that
 * is all of the journal.
 *
 * A request can end the process in ways that no `catch` sees, such as by exhausting memory. So a recovery that finds
 * the last one unfinished goes a request at a time, records each attempt first, and gives up on one that keeps failing.
 */
export class Recovery {
  /** True from when a new index meets an old journal until it has caught up, across restarts. */
  isRebuilding: boolean;
  readonly #attempts: KeyValues<Attempt>;
  readonly #rebuilding: KeyValues<true>;
  /** The attempt that the last process did not live to finish. */
  readonly #unfinished: Attempt | undefined;
  #hasAttempt: boolean;
  #requests = 0;

  constructor(
    private readonly journal: Journal,
    private readonly catalog: Catalog,
    private readonly context: RecoveryContext,
  ) {
    this.#attempts = new KeyValues(catalog.database, 'recovery');
    this.#unfinished = this.#attempts.get('attempt');
    this.#hasAttempt = this.#unfinished !== undefined;
    this.#rebuilding = new KeyValues(catalog.database, 'recovery');
    const isIndexNew = catalog.position(SOLE_PARTITION) < 0 && journal.sizeBytes > 0;
    this.isRebuilding = isIndexNew || this.#rebuilding.get('rebuilding') === true;
  }

  /** Call inside each commit. After the first, the index no longer looks new, so it must say that it is being rebuilt. */
  onCommit(): void {
    if (this.isRebuilding) this.#rebuilding.set('rebuilding', true);
  }

  /** Call first while `isRebuilding`. */
  async replayHistory(history: History, stop: AbortSignal): Promise<void> {
    this.context.log.warn({ journal_bytes: this.journal.sizeBytes }, 'building the index again from the journal');
    await this.#replayWhile(history.live, stop, (receivedMs) => history.advanceTo(receivedMs));
    if (!stop.aborted) await history.finish();
    history.live.halt();
  }

  async run(live: LiveGrader, stop: AbortSignal): Promise<void> {
    // The grader was made before the history was replayed, and must not commit a position from before it.
    const position = this.catalog.position(SOLE_PARTITION);
    if (this.isRebuilding) await skip(live, position);
    await this.#replayWhile(live, stop, () => true);
    this.clearAttempt();
    if (stop.aborted) return;
    if (this.isRebuilding) this.#rebuilding.delete('rebuilding');
    this.isRebuilding = false;
    const figures = { requests: this.#requests, torn_bytes: this.journal.tornBytes };
    if (figures.requests + figures.torn_bytes > 0) this.context.log.info(figures, 'caught up with the journal');
  }

  /** Call when the current request would not be to blame if the process ended, as while we wait for room on the disk. */
  clearAttempt(): void {
    if (this.#hasAttempt) this.#saveAttempt(undefined);
  }

  async #replayWhile(live: LiveGrader, stop: AbortSignal, isWanted: (receivedMs: number) => boolean): Promise<void> {
    const { journal, catalog, context, isRebuilding } = this;
    const { segments } = journal;
    const unfinished = this.#unfinished;
    const graded = catalog.position(SOLE_PARTITION);
    const lose = (position: number, body: Buffer): Promise<void> =>
      inCatalog(live, () => markLost(catalog, position, ownersOf(body, context.settings)));
    let uncommittedBytes = 0;

    for (const entry of journal.from(graded)) {
      if (stop.aborted) break;
      const { position } = entry;
      if (entry.kind === 'damage') {
        const isGraded = position === graded && requestsIn(entry) === 1;
        if (!isGraded) await lose(position, readDamage(segments, entry).subarray(HEADER_BYTES));
      } else if (entry.kind === 'carried') {
        new StrayCopies(journal, catalog, context.settings).note(position);
        // Only the lost index knew which resource each of these spans had.
        if (isRebuilding) await lose(position, segments.body(entry));
      } else if (position > graded) {
        if (!isWanted(entry.receivedMs)) break;
        context.onReplay(entry.receivedMs, (position - segments.start) / journal.sizeBytes);
        // A crash that one conversation caused must not cost the others that came in its request.
        const count = position === unfinished?.position ? unfinished.count + Number(!context.crashLog.hasBlamed) : 1;
        if (unfinished || this.#requests === 0) this.#saveAttempt({ position, count });
        await this.#replay(live, { ...entry, kind: entry.kind }, count);
        uncommittedBytes += entry.length;
        if (!unfinished && uncommittedBytes < BYTES_BETWEEN_COMMITS) continue;
        uncommittedBytes = 0;
        await live.flush();
      }
    }
    await live.flush();
    if (isRebuilding && !stop.aborted)
      await inCatalog(live, () => markBegunEarlier(catalog, segments, context.settings));
  }

  #saveAttempt(attempt: Attempt | undefined): void {
    try {
      if (attempt) this.#attempts.set('attempt', attempt);
      else this.#attempts.delete('attempt');
      this.#hasAttempt = attempt !== undefined;
    } catch {
      // A full disk is no reason not to start. The next commit reports it, and waits for room.
    }
  }

  async #replay(live: LiveGrader, header: Header & { readonly kind: Signal }, attempt: number): Promise<void> {
    const { position, kind, receivedMs } = header;
    const { segments } = this.journal;
    const source = new JournaledBody(segments, position);
    const request = { position, receivedMs, onProcessed: () => source.dropFromMemory() };
    // Failing to read the disk is no fault of the request's, so that is not caught.
    const body = segments.body(header);
    this.#requests++;
    try {
      if (attempt > MAX_ATTEMPTS) throw new Error(`the process ended ${MAX_ATTEMPTS} times while grading it`);
      await live.add({ ...request, batch: decodeRequest(kind, 'protobuf', body, source.keep) });
    } catch (error) {
      this.context.counters.setAside();
      this.context.log.error({ err: error, position }, 'set aside a stored request');
      // A log record may name no trace, so the request is decoded to find its runs. That too gets only one attempt.
      const mayDecode = attempt <= MAX_ATTEMPTS + 1;
      const owners = mayDecode
        ? ownersOf(body, this.context.settings)
        : { traceIds: traceIdsIn(body), conversationKeys: [] };
      await inCatalog(live, () => markLost(this.catalog, position, owners));
      await skip(live, position);
    }
  }
}

/** Changes the catalog while the grader waits, with no conversation in its memory. */
const inCatalog = (live: LiveGrader, change: () => void): Promise<void> =>
  live.exclusively(Infinity, async () => change());

/** Tells the grader that all up to `position` is accounted for. */
const skip = (live: LiveGrader, position: number): Promise<void> =>
  live.add({ position, receivedMs: 0, batch: { signal: 'traces', items: [] }, onProcessed() {} });
