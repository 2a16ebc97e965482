/**
 * The backend of a single process. It appends each request to its journal, acknowledges it, and then grades it.
 * The store's folder holds:
 *
 *     journal/*.seg    requests as protobuf, each with a checksum, in segments that are dropped whole
 *     index.db         SQLite: where each trace's spans lie, verdicts, findings, the outbox, the exporters' offsets
 *     reviews.log      each review with its finding, since no grading could give it again
 *     delivered.json   the checkpoint: how far the exporters have come, for when the index is lost
 *     damaged/         copies of what could not be read
 *     in-progress      the conversations that are being graded, for the start after a crash
 *     lock             held by the one process that writes
 */

import type { LiveArchive } from '../../contracts/archive.js';
import type { Backend, BackendOptions, Health } from '../../contracts/backend.js';
import type { GuardService } from '../../contracts/guard.js';
import type { Partition } from '../../contracts/partition.js';
import type { Config } from '../../loading/config/config.js';
import type { Batch, Encoding, Signal } from '../../otlp/batch.js';
import { LiveGuard } from '../../pipeline/guard/live-guard.js';
import { LiveGrader } from '../../pipeline/live/live-grader.js';
import { waitAtMost } from '../../util/async.js';
import { Overloaded, UserError } from '../../util/errors.js';
import { Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { StoredCrashLog } from '../storage/crash-log.js';
import { Database, isCorruption, withRemedy } from '../storage/database.js';
import { backfillFindings } from '../storage/finding-backfill.js';
import { clusterOf } from '../storage/key-values.js';
import { Outage } from '../storage/outage.js';
import { partitionStore } from '../storage/partition-store.js';
import { Rechecker } from '../storage/rechecker.js';
import { StoredArchive } from '../storage/stored-archive.js';
import { Watchers } from '../storage/watchers.js';
import { CheckpointWriter, readCheckpoint } from './checkpoint.js';
import { DamageLog } from './damage-log.js';
import { DiskReserve } from './disk-reserve.js';
import { Eraser } from './eraser.js';
import { JournalFeed } from './feeds.js';
import { History } from './history.js';
import { IndexWriter } from './index-writer.js';
import { Journal } from './journal.js';
import { JournalIntake } from './journal-intake.js';
import { readJournalStart, saveJournalStart } from './journal-start.js';
import { MAX_FLUSH_WAIT_MS, Maintenance } from './maintenance.js';
import { readProgress, saveProgress } from './progress.js';
import { Recovery, type RecoveryContext } from './recovery.js';
import { segmentBytes } from './retention.js';
import { Reviews } from './reviews.js';
import { RunningClock } from './running-clock.js';
import { BRIEF_TRUST_MS, journalFolder } from './segments.js';
import { StoredOutbox } from './stored-outbox.js';
import { UploadPacer } from './upload-pacer.js';
import { WriteBehind } from './write-behind.js';

/**
 * The grader reads a conversation's earlier traces whenever it goes on, a few spans from each of many requests. To check
 * all of those each time would cost more than the grading, and bytes this fresh come from the page cache.
 */
const GRADER_TRUST_MS = 300_000;

export class Embedded implements Backend {
  readonly outbox: StoredOutbox;
  readonly archive: LiveArchive;
  readonly pace: Backend['pace'];
  readonly guard: GuardService;
  readonly #clock: RunningClock;
  readonly #live: LiveGrader;
  readonly #intake: JournalIntake;
  readonly #index: IndexWriter;
  readonly #history: History | undefined;
  readonly #recovery: Recovery;
  readonly #crashLog: StoredCrashLog;
  readonly #writeBehind: WriteBehind;
  readonly #reviews: Reviews;
  readonly #rechecker: Rechecker;
  readonly #maintenance: Maintenance;
  readonly #checkpoints: CheckpointWriter;
  readonly #watchers = new Watchers();
  readonly #stopping = new AbortController();
  #maintaining: Promise<unknown> | undefined;
  #startedMs: number | undefined;
  #refusedMs = 0;

  private constructor(
    storage: Config['storage'],
    private readonly catalog: Catalog,
    private readonly journal: Journal,
    damageLog: DamageLog,
    private readonly options: BackendOptions,
  ) {
    const { path } = storage;
    const checkpoint = readCheckpoint(path);
    const clock = new RunningClock(options.clock);
    const lastRanMs = Math.max(readProgress(catalog).clockMs, checkpoint.deliveredMs);
    clock.advanceTo(lastRanMs);
    const outage = new Outage(lastRanMs, options.settings.idleMs, options.clock);
    this.#crashLog = new StoredCrashLog(catalog.database, storage, options.clock.nowMs());
    const context: RecoveryContext = {
      ...options,
      clock,
      crashLog: this.#crashLog,
      wallMs: () => options.clock.nowMs(),
      refusedMs: () => this.#refusedMs,
      judgementsIn: (key) => catalog.findings.judgementsIn(key),
      onReplay(receivedMs, share) {
        clock.advanceTo(receivedMs);
        options.onProgress?.(share);
      },
    };
    const onFailure = (error: unknown): void =>
      options.onFailure(isCorruption(error) ? new Error(withRemedy(error)) : error);
    const uploads = new UploadPacer(clock);
    this.pace = (beforeBytes, sizeBytes) => uploads.pace(beforeBytes, sizeBytes);
    const partition: Partition = {
      watermarkMs: (nowMs) => Math.min(journal.waitingSinceMs ?? nowMs, uploads.watermarkMs(nowMs)),
    };
    const store = partitionStore(catalog, partition, journal.requests(GRADER_TRUST_MS), (each) => index.commit(each));
    this.#clock = clock;
    this.#recovery = new Recovery(journal, catalog, context);
    const { isRebuilding } = this.#recovery;
    this.#history = isRebuilding ? new History(store, context, checkpoint.deliveredMs, onFailure) : undefined;
    const writeBehind = new WriteBehind(store, catalog, context, () => this.#watchers.areWatching);
    this.#writeBehind = writeBehind;
    this.#live = new LiveGrader(writeBehind, context, onFailure);
    this.#rechecker = new Rechecker(catalog, options, (...amendment) => this.#live.amend(...amendment));
    const received = new JournalFeed(journal, (receivedMs) => clock.toTimeOfDay(receivedMs));
    const outbox = new StoredOutbox(catalog.database, received, isRebuilding ? checkpoint.forwarded : undefined);
    this.outbox = outbox;
    const index = this.#openIndexWriter();
    this.#index = index;
    const disk = new DiskReserve(path);
    this.#intake = new JournalIntake({
      journal,
      index,
      disk,
      clock,
      backlogMs: (service) => this.#live.backlogMs(service),
      onStored: (request, accepted) => {
        // The sender queued this during an outage and may have more, so the waits for missing spans begin again.
        if (!request.isGuardRecord && outage.wasQueued(request.batch)) this.noteRefusal();
        writeBehind.countTraffic(accepted);
        void this.#live.add(request);
        outbox.wake('received');
      },
    });
    this.guard = new LiveGuard(this.#live, context, {
      checkWritable: () => this.#checkWritable(),
      append: (body, onStored) => this.#intake.acceptRecord(body, onStored),
    });
    this.#checkpoints = new CheckpointWriter({ path, journal, catalog, outbox }, options.settings);
    const deliveredMs = clock.toTimeOfDay(checkpoint.deliveredMs);
    const reviews = new Reviews(
      { path, catalog, damageLog, deliveredMs, commit: (change) => index.commitReviews(change) },
      options,
    );
    this.#reviews = reviews;
    const parts = { journal, catalog, outbox, reviews, damageLog, exclusively: this.#exclusively.bind(this) };
    const saveCheckpoint = (): void => this.#saveCheckpoint();
    this.#maintenance = new Maintenance({ ...parts, limits: storage, writeBehind, disk, saveCheckpoint }, options);
    const eraser = new Eraser({ ...parts, watchers: this.#watchers }, options.settings);
    const requests = journal.requests(BRIEF_TRUST_MS);
    const stored = new StoredArchive(catalog, requests, options.settings, () => options.grader().attributes);
    this.archive = {
      get: (id) => this.#flush().then(() => stored.get(id)),
      sizeBytes: (id) => this.#flush().then(() => stored.sizeBytes(id)),
      list: (...query) => this.#flush().then(() => stored.list(...query)),
      tally: (...query) => this.#flush().then(() => stored.tally(...query)),
      watch: (listener) => this.#watchers.add(listener),
      erase: (id) => this.#ifWritable(() => eraser.erase(id)),
      findings: stored.findings,
      review: (...review) => this.#ifWritable(() => reviews.add(...review)),
    };
  }

  static async open(storage: Config['storage'], options: BackendOptions): Promise<Embedded> {
    const catalog = new Catalog(Database.open(storage.path));
    try {
      if (clusterOf(catalog.database)) throw new Error("it belongs to a cluster's node; set another storage.path");
      const damageLog = new DamageLog(storage.path, options.log, options.onDamaged);
      const journal = await Journal.open(journalFolder(storage.path), {
        segmentBytes: segmentBytes(storage),
        knownEnd: readProgress(catalog).end,
        knownStart: readJournalStart(storage.path),
        saveStart: (oldest) => saveJournalStart(storage.path, oldest),
        clock: options.clock,
        onDamage: (damage, segments) => damageLog.report(damage, segments),
      });
      return new Embedded(storage, catalog, journal, damageLog, options);
    } catch (error) {
      catalog.database.close();
      throw new UserError(`${storage.path}: cannot open the store: ${withRemedy(error)}`);
    }
  }

  accept(signal: Signal, encoding: Encoding, bytes: Buffer): Promise<Batch> {
    return this.#intake.accept(signal, encoding, bytes);
  }

  async start(stop: AbortSignal): Promise<void> {
    const giveUp = (): void => this.#stopping.abort();
    if (stop.aborted) return;
    stop.addEventListener('abort', giveUp);
    try {
      await this.#reviews.restore(stop);
      if (this.#history) await this.#recovery.replayHistory(this.#history, stop);
      await this.#recovery.run(this.#live, stop);
    } finally {
      stop.removeEventListener('abort', giveUp);
    }
    if (stop.aborted) return;
    // If this fails, as on a full disk, maintenance tries again and says why.
    await this.#writeBehind
      .flush()
      .then(() => this.#reviews.tidy())
      .catch(() => {});
    this.#live.start();
    this.#startedMs = this.#clock.nowMs();
    this.#saveCheckpoint();
    const { signal } = this.#stopping;
    const backfill = backfillFindings(this.catalog, this.journal.requests(BRIEF_TRUST_MS), this.options, signal);
    this.#rechecker.wake();
    this.#maintaining = Promise.all([this.#maintenance.run(signal), backfill.then(() => this.#rechecker.run(signal))]);
  }

  isReady(): boolean {
    return true;
  }

  /** A disk that is down to its reserve is not broken. Requests are refused, and all that was accepted is still served. */
  isBroken(): boolean {
    return (this.#index.error ?? this.journal.writeError) !== undefined;
  }

  noteRefusal(): void {
    this.#refusedMs = this.#clock.nowMs();
  }

  noteReload(): void {
    this.#rechecker.wake();
  }

  health(): Health {
    const open = this.catalog.countOpen(SOLE_PARTITION);
    const { heldRuns } = this.#writeBehind;
    return {
      openTraces: open.traces + heldRuns,
      openConversations: open.conversations + heldRuns,
      lagMs: this.#live.lagMs,
      memoryBytes: this.#live.memoryBytes,
      storageBytes: this.#maintenance.sizeBytes,
      partitions: 1,
    };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    if (this.#index.error) this.#live.halt();
    await this.#maintaining;
    await this.#live.stop();
    // If the store cannot be written, the next start grades these runs from the journal.
    await this.#writeBehind.flush().catch(() => {});
  }

  async close(): Promise<void> {
    this.outbox.saveOffsets();
    this.#saveCheckpoint();
    this.#crashLog.close();
    await this.journal.close();
    this.catalog.database.close();
  }

  #openIndexWriter(): IndexWriter {
    const { catalog, journal, outbox } = this;
    const { signal: stopping } = this.#stopping;
    return new IndexWriter({
      catalog,
      outbox,
      watchers: this.#watchers,
      log: this.options.log,
      stopping,
      saveProgress: () => {
        this.#recovery.onCommit();
        saveProgress(catalog, { end: journal.end, clockMs: this.#clock.nowMs() });
      },
      onFailedAttempt: () => {
        this.#recovery.clearAttempt();
        if (!stopping.aborted) return;
        // Not a failure: the next start grades this from the journal.
        this.#history?.live.halt();
        this.#live.halt();
      },
      makeRoom: () => this.#maintenance.makeRoom(),
    });
  }

  #saveCheckpoint(): void {
    if (this.#startedMs === undefined) return;
    try {
      this.#checkpoints.save({ nowMs: this.#clock.nowMs(), startedMs: this.#startedMs, refusedMs: this.#refusedMs });
    } catch {
      // The old one stays, as on a full disk. A rebuild would then only deliver more twice.
    }
  }

  #flush(): Promise<unknown> {
    return waitAtMost(MAX_FLUSH_WAIT_MS, this.#writeBehind.flush());
  }

  /** Runs `job` while grading waits, with every change in the catalog. */
  #exclusively<T>(position: number, job: () => Promise<T>): Promise<T> {
    return this.#live.exclusively(position, () => this.#writeBehind.flush().then(job));
  }

  async #ifWritable<T>(write: () => Promise<T>): Promise<T> {
    this.#checkWritable();
    return write();
  }

  #checkWritable(): void {
    this.#index.checkWritable();
    if (this.#startedMs === undefined) throw new Overloaded('unavailable', 'the journal is being read back; ask again');
  }
}
