/**
 * This node's copy of the whole cluster's index. It can be deleted at any time, and is then read in again.
 *
 * - Only the log changes it, and in one transaction with the sequence number that has been read.
 * - So all nodes agree on which seals count, on how far each partition has come, and on where each trace is.
 */

import { LRUCache } from 'lru-cache';
import type { Alert } from '../../../processors/publishing/notices.js';
import { type ChangeLists, type ConversationRecord, noChanges, type TraceRecord } from '../../contracts/records.js';
import { Notifier } from '../../util/async.js';
import { retry } from '../../util/retry.js';
import type { Catalog } from '../storage/catalog.js';
import { KeyValues } from '../storage/key-values.js';
import { isMuted } from '../storage/review-notices.js';
import type { Watchers } from '../storage/watchers.js';
import { formerProgress, upgradedLabel, upgradeIndex } from './format-1.js';
import { type Lock, type LogLabel, type Seal, unpackChanges, unpackReview } from './log.js';
import { Mentions } from './mentions.js';
import { OrderedConsumer } from './ordered-consumer.js';
import { everyPartition, partitionOf } from './partitions.js';
import { Placement } from './placement.js';
import { SharedQuotas } from './shared-quotas.js';
import type { Envelope, Stream } from './stream.js';
import { Watermark } from './watermark.js';

/** The last claim and seal that count for one partition. */
interface PartitionProgress {
  readonly epoch: number;
  readonly serial: number;
  readonly position: number;
  /** The changes of the last seal, if their notices are not known to be posted. */
  readonly owed: readonly number[];
  /** The alerts in those changes that must not be sent, because a review came first. They are by `nameOfAlert`. */
  readonly muted?: readonly string[];
}

/** This is stored under one key. */
interface Progress {
  /** The last claim or seal that has been read. */
  readonly sequence: number;
  readonly partitions: readonly PartitionProgress[];
  /** When the spans stream was last found to have dropped ungraded requests, or 0 if it never was. */
  readonly lostMs: number;
  /** The locks that are held or waited for, oldest first, each with the partitions of its seal. */
  readonly locks?: readonly (Lock & Pick<Seal, 'partitions'>)[];
}

export const nameOfAlert = ({ finding, status }: Alert): string => `${finding.id} ${status}`;

const MAX_UNSEALED_BYTES = 2 ** 26;
/** An entry that changes no row is not worth a transaction of its own, since it can be read again after a restart. */
const MAX_UNSAVED_MS = 1000;

/** The sequence number up to which an index has read the log, also one of format 1. It is 0 in a new one. */
export function sequenceIn({ database }: Catalog): number {
  const stored = new KeyValues<Progress>(database, 'replica').get('progress');
  return stored?.sequence ?? new KeyValues<number>(database, 'replica').get('sequence') ?? 0;
}

export class Replica {
  readonly placement: Placement;
  readonly quotas: SharedQuotas;
  readonly watermark = new Watermark();
  /** The sequence number of the last review that has been read since the start. */
  reviewedAt = 0;
  /** Notified after each claim or seal, and when the watermark moves. */
  readonly changed = new Notifier();
  #progress: Progress;
  readonly #stored: KeyValues<Progress>;
  readonly #consumer: OrderedConsumer<LogLabel>;
  readonly #unsealed = new LRUCache<number, Envelope<LogLabel>>({
    maxSize: MAX_UNSEALED_BYTES,
    sizeCalculation: ({ body }) => body.length,
  });
  readonly #mentions: Mentions;
  #savedMs = 0;

  constructor(
    private readonly state: Stream<LogLabel>,
    private readonly catalog: Catalog,
    private readonly partitions: number,
    private readonly watchers: Watchers,
    /** Called after a conversation has been erased from the index. */
    private readonly onErased: () => void,
  ) {
    this.#stored = new KeyValues(catalog.database, 'replica');
    this.#progress = this.#stored.get('progress') ?? {
      sequence: sequenceIn(catalog),
      partitions: everyPartition(partitions).map((partition) => formerProgress(catalog, partition)),
      lostMs: 0,
    };
    this.#mentions = new Mentions(catalog.database);
    this.placement = new Placement(catalog.database);
    this.placement.scan();
    this.quotas = new SharedQuotas(catalog, this.placement, partitions);
    this.#consumer = new OrderedConsumer(state, [state.subject('log')], this.#progress.sequence);
  }

  get lostMs(): number {
    return this.#progress.lostMs;
  }

  /** Rejects if the index cannot be written. */
  async run(stop: AbortSignal): Promise<void> {
    await this.#consumer.run((envelope, sequence) => this.#take(envelope, sequence, stop), stop);
    this.#save(this.#progress);
  }

  catchUp(stop: AbortSignal): Promise<boolean> {
    return this.#consumer.catchUp(stop);
  }

  /** Call when the spans stream, asked at `atMs`, has said where it ends. */
  noteEnd(atMs: number, last: number): void {
    this.watermark.noteEnd(atMs, last);
    this.#announce();
  }

  /** Throws once `stop` is aborted. */
  async waitUntil(holds: () => boolean, stop: AbortSignal): Promise<void> {
    while (!holds()) {
      stop.throwIfAborted();
      await this.changed.wait(stop);
    }
  }

  /** Waits until the claim or seal at `sequence` has been read. */
  waitFor(sequence: number, stop: AbortSignal): Promise<void> {
    return this.waitUntil(() => this.#progress.sequence >= sequence, stop);
  }

  progress(partition: number): PartitionProgress {
    return this.#progress.partitions[partition] as PartitionProgress;
  }

  /** Every request for these partitions up to this sequence number is in the index. */
  position(partitions: readonly number[] = everyPartition(this.partitions)): number {
    return Math.max(0, Math.min(...partitions.map((partition) => this.progress(partition).position)));
  }

  isGranted(lockId: string): boolean {
    const { locks = [] } = this.#progress;
    const own = locks.find(({ id }) => id === lockId);
    return own !== undefined && locks.find(({ names }) => names.some((name) => own.names.includes(name))) === own;
  }

  /** Empty if they have expired or been erased. */
  async changesAt(sequence: number): Promise<ChangeLists> {
    return unpackChanges(await this.#envelopeAt(sequence));
  }

  /** The messages of the state stream that hold data of these traces. */
  mentionsOf(traceIds: readonly string[]): number[] {
    this.#save(this.#progress);
    return this.#mentions.of(traceIds);
  }

  forgetMentionsBefore(sequence: number): void {
    this.#mentions.forgetBefore(sequence);
  }

  async #envelopeAt(sequence: number): Promise<Envelope<LogLabel> | undefined> {
    const read = this.#unsealed.get(sequence);
    this.#unsealed.delete(sequence);
    if (read) return read;
    // The consumer has skipped it if an erasure rewrote it, and a later erasure must still find it.
    const envelope = await this.state.get(sequence);
    if (envelope) this.#mentions.addMessage(envelope.label, sequence);
    return envelope;
  }

  async #take(envelope: Envelope<LogLabel>, sequence: number, stop: AbortSignal): Promise<void> {
    const label = upgradedLabel(envelope.label);
    if ('traceIds' in label) {
      this.#unsealed.set(sequence, envelope);
      this.#mentions.addMessage(label, sequence);
      return;
    }
    const fence = (): Partial<PartitionProgress> => ({ epoch: sequence, serial: 0 });
    if (label.type === 'seal' && this.#counts(label)) await this.#apply(label, sequence, stop);
    else if (label.type === 'reviewed') await this.#review(label.part, sequence, stop);
    else if (label.type === 'claim') {
      const locks = this.#progress.locks?.filter(
        ({ partitions }) => !partitions.some((id) => label.partitions.includes(id)),
      );
      if (locks) this.#progress = { ...this.#progress, locks };
      this.#advance(sequence, label.partitions, fence);
    } else if (label.type === 'upgrade') {
      const update = ({ position }: PartitionProgress): Partial<PartitionProgress> => ({
        ...fence(),
        position: Math.max(position, label.position),
      });
      this.#advance(sequence, everyPartition(this.partitions), update, () =>
        upgradeIndex(this.catalog, this.partitions),
      );
      this.placement.scan();
    } else this.#progress = { ...this.#progress, sequence };
    this.#announce();
  }

  #announce(): void {
    this.watermark.advance(this.position(), this.placement.strays);
    this.changed.notify();
  }

  /** A seal's epoch is above the one known here when its claim expired before this node first read the log. */
  #counts(seal: Seal): boolean {
    return seal.partitions.every((partition) => {
      const { epoch, serial } = this.progress(partition);
      return (seal.epoch - epoch || seal.serial - serial) > 0;
    });
  }

  async #apply(seal: Seal, sequence: number, stop: AbortSignal): Promise<void> {
    const { catalog, placement, watermark } = this;
    const { epoch, serial, erased, erasedTraces = [], parts = [] } = seal;
    const all: ChangeLists[] = [];
    for (const part of parts) all.push(await retry(() => this.changesAt(part), stop));
    const owed = parts.filter((_, i) => all[i]?.alerts.length || all[i]?.evaluations.length);
    const { quotas, ...changes } = joined(all);
    const muted: string[] = [];
    const formerPartition = 'partition' in seal ? seal.partitions[0] : undefined;
    const placeOf = (record: TraceRecord | ConversationRecord): number =>
      formerPartition ??
      ('movedTo' in record && record.movedTo !== null ? -sequence : partitionOf(record.key, this.partitions));
    this.#mentions.add(seal.posted ?? []);

    const update = ({ position }: PartitionProgress): Partial<PartitionProgress> => ({
      epoch,
      serial,
      owed,
      muted,
      position: Math.max(position, seal.position),
    });
    this.#progress = { ...this.#progress, lostMs: seal.lostMs ?? this.lostMs };
    if (seal.lock || seal.unlock) this.#followLocks(seal);
    const write = (): void => {
      this.#deleteReplaced(changes.traces, placeOf);
      catalog.write(changes, placeOf);
      if (quotas) this.quotas.apply(quotas, seal.partitions);
      for (const alert of changes.alerts) if (isMuted(alert, catalog)) muted.push(nameOfAlert(alert));
      if (erased) this.#erase(erased, erasedTraces);
    };
    this.#advance(sequence, seal.partitions, update, parts.length > 0 || erased ? write : undefined);
    // Until the upgrade, a trace may have the rows of format 1, which are not strays.
    if (formerPartition === undefined) {
      placement.update(
        changes.traces.map(({ traceId }) => traceId),
        watermark.committedMs,
      );
    }
    if (erased) {
      placement.recheck(watermark.committedMs);
      catalog.database.compact();
      this.onErased();
    }
    const alerts = changes.alerts.filter((alert) => !muted.includes(nameOfAlert(alert)));
    this.watchers.notify({ ...changes, alerts, removed: erased ? [erased] : changes.removed });
  }

  #followLocks({ lock, unlock, partitions }: Seal): void {
    const others = this.#progress.locks?.filter(({ id }) => id !== unlock) ?? [];
    this.#progress = { ...this.#progress, locks: lock ? [...others, { ...lock, partitions }] : others };
  }

  /** A finding that has expired or been erased since is passed over. */
  async #review(part: number, sequence: number, stop: AbortSignal): Promise<void> {
    const { findings } = this.catalog;
    const envelope = await retry(() => this.#envelopeAt(part), stop);
    const entry = envelope && unpackReview(envelope);
    this.#save({ ...this.#progress, sequence }, () => {
      for (const { id } of entry?.findings ?? []) {
        const finding = findings.get(id);
        if (!entry || !finding) continue;
        const numbered = { sequence: findings.reviews.lastSequence + 1, review: entry.review };
        findings.addReview(finding, numbered, finding.holds && finding.alerted);
      }
    });
    this.reviewedAt = sequence;
    this.watchers.notifyOfReviews([]);
  }

  /** A node that was behind has missed the erased changes, and may have the traces under the keys that they had before. */
  #erase(key: string, traceIds: readonly string[]): void {
    for (const each of [key, ...traceIds]) this.catalog.remove(each);
    const sql = 'DELETE FROM traces WHERE trace_id IN (SELECT value FROM json_each(?))';
    this.catalog.database.run(sql, JSON.stringify(traceIds));
    this.quotas.followErasure();
  }

  #deleteReplaced(traces: readonly TraceRecord[], placeOf: (trace: TraceRecord) => number): void {
    const replaced = traces.flatMap((trace) => {
      const places = trace.replaces?.filter((place) => place !== placeOf(trace)) ?? [];
      trace.replaces = undefined;
      return places.map((place) => [trace.traceId, place]);
    });
    const sql =
      'DELETE FROM traces WHERE (trace_id, partition_id) IN (SELECT value ->> 0, value ->> 1 FROM json_each(?))';
    if (replaced.length > 0) this.catalog.database.run(sql, JSON.stringify(replaced));
  }

  #advance(
    sequence: number,
    changed: readonly number[],
    update: (before: PartitionProgress) => Partial<PartitionProgress>,
    alongside?: () => void,
  ): void {
    const partitions = this.#progress.partitions.map((each, id) =>
      changed.includes(id) ? { ...each, ...update(each) } : each,
    );
    const progress = { ...this.#progress, sequence, partitions };
    if (alongside || performance.now() - this.#savedMs > MAX_UNSAVED_MS) this.#save(progress, alongside);
    else this.#progress = progress;
  }

  #save(progress: Progress, alongside?: () => void): void {
    this.#mentions.saveWith(() => {
      alongside?.();
      this.#stored.set('progress', progress);
    });
    [this.#progress, this.#savedMs] = [progress, performance.now()];
  }
}

/** Only a seal of format 1 has several parts. */
function joined(parts: readonly ChangeLists[]): ChangeLists {
  if (parts.length <= 1) return parts[0] ?? noChanges();
  return {
    traces: parts.flatMap((part) => part.traces),
    conversations: parts.flatMap((part) => part.conversations),
    removed: parts.flatMap((part) => part.removed),
    alerts: parts.flatMap((part) => part.alerts),
    evaluations: [],
  };
}
