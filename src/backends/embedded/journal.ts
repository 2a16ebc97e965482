/**
 * Every accepted request, in order of arrival.
 *
 * - `append` resolves only once its record is synced. Records that wait together share one sync.
 * - A failed or torn write lies past `end`, and is cut off. Nothing that may have been acknowledged ever is.
 * - Readers get only sound records. Damage stays where it is, is passed over, and is reported to `onDamage`.
 * - Only whole segments are dropped, oldest first, and never the one being written.
 */

import { existsSync } from 'node:fs';
import { type FileHandle, mkdir, open, rm } from 'node:fs/promises';
import type { RequestStore } from '../../contracts/pieces.js';
import { type Clock, systemClock } from '../../util/clock.js';
import { syncFolder } from '../../util/files.js';
import { Mutex } from '../../util/mutex.js';
import { encodeHeader, type Header, type Offset, offsetAfter, type RecordKind } from './record.js';
import { covers, type Damage, endOf, scanLastSegment, scanSegment } from './scan.js';
import { BRIEF_TRUST_MS, type Segment, Segments } from './segments.js';

interface JournalOptions {
  readonly segmentBytes: number;
  /** How far the journal is known to have reached. If it now ends sooner, that is damage and no torn write. */
  readonly knownEnd?: Offset | undefined;
  /** The segment that was last given to `saveStart`. If the journal now starts later, that is damage and no expiry. */
  readonly knownStart?: Segment | undefined;
  /** Called with the oldest segment that is to stay: at opening, and before any is dropped. */
  saveStart?(oldest: Segment): Promise<void>;
  readonly clock?: Clock;
  /** Called once for each stretch of damage, when it is first come across. */
  onDamage?(damage: Damage, segments: Segments): void;
}

interface ActiveSegment {
  readonly segment: Segment;
  readonly file: FileHandle;
}

interface PendingWrite {
  readonly kind: RecordKind;
  readonly body: Buffer;
  readonly receivedMs: number;
  resolve(header: Header): void;
  reject(error: unknown): void;
}

export class Journal {
  /** Why the last write failed, if it did. */
  writeError: unknown;
  #pending: PendingWrite[] = [];
  #writing: readonly PendingWrite[] = [];
  #damage: Damage[] = [];
  readonly #mutex = new Mutex();

  private constructor(
    readonly segments: Segments,
    private readonly options: JournalOptions & { readonly clock: Clock },
    private active: ActiveSegment,
    /** Where the next record goes. */
    public end: Offset,
    /** The size of the torn write that was cut off at opening. It was never acknowledged. */
    readonly tornBytes: number,
  ) {}

  static async open(folder: string, options: JournalOptions): Promise<Journal> {
    const { knownEnd = { position: 0, sequence: 0 }, clock = systemClock } = options;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const segments = new Segments(folder);
    // With every file gone, an empty one stands for them, so that their loss is reported like any other.
    if (segments.all.length === 0)
      await (await createSegment(segments, options.knownStart ?? { position: 0, sequence: 0 }, clock)).file.close();
    segments.expectOldest(options.knownStart);
    // A full disk is no reason not to start. The next drop tries again.
    await options.saveStart?.(segments.all[0] as Segment).catch(() => {});
    const segment = segments.all.at(-1) as Segment;
    const { end, tornBytes, damage } = scanLastSegment(segments, segment, knownEnd);

    // Where damage reaches the end, a new segment's name records the place at which the journal goes on.
    const active =
      damage.at(-1)?.end.position === end.position
        ? await createSegment(segments, end, clock)
        : { segment, file: await open(segments.pathOf(segment), 'r+') };
    await active.file.truncate(end.position - active.segment.position);
    await active.file.datasync();
    const journal = new Journal(segments, { ...options, clock }, active, end, tornBytes);
    for (const each of damage) journal.#found(each);
    journal.#findMissingBytes();
    return journal;
  }

  /** The damage that has been come across since opening. */
  get damage(): readonly Damage[] {
    return this.#damage;
  }

  holds(position: number): boolean {
    return position >= this.segments.start && position < this.end.position;
  }

  get sizeBytes(): number {
    return this.end.position - this.segments.start;
  }

  /** When the oldest request that waits for the disk was received. */
  get waitingSinceMs(): number | undefined {
    return (this.#writing[0] ?? this.#pending[0])?.receivedMs;
  }

  append(kind: RecordKind, body: Buffer, receivedMs: number = this.options.clock.nowMs()): Promise<Header> {
    return new Promise((resolve, reject) => {
      const waiting = this.#pending.push({ kind, body, receivedMs, resolve, reject });
      if (waiting === 1) void this.#mutex.run(() => this.#writePending());
    });
  }

  /** The records from `position` to the end, and the damage between them. */
  *from(position: number): Generator<Header | Damage> {
    let next = Math.max(position, this.segments.start);
    while (next < this.end.position) {
      const entry = this.entryAt(next, BRIEF_TRUST_MS);
      if (entry.kind === 'damage' || entry.position === next) yield entry;
      next = Math.max(endOf(entry).position, this.segments.start);
    }
  }

  /** The record or the damage that holds `position`, which must lie in the journal. */
  entryAt(position: number, trustMs = 0): Header | Damage {
    const known = this.#damage.find((damage) => covers(damage, position));
    return known ?? this.segments.soundHeader(position, trustMs) ?? this.#scanFor(position);
  }

  requests(trustMs: number): RequestStore {
    const holdsRecord = (position: number): boolean =>
      this.holds(position) && this.entryAt(position, trustMs).kind !== 'damage';
    return {
      open: (position) => (holdsRecord(position) ? this.segments.open(position, Infinity) : undefined),
      sinceMs: () => (this.segments.all[0] ?? this.active.segment).createdMs,
    };
  }

  /** Starts a new segment if the present one was begun before `beforeMs`, so that a quiet journal can expire too. */
  rollIfBegunBefore(beforeMs: number): Promise<void> {
    return this.#mutex.run(async () => {
      const { segment } = this.active;
      if (segment.createdMs < beforeMs && this.end.position > segment.position) await this.#roll();
    });
  }

  async dropBefore(position: number): Promise<void> {
    const kept = this.segments.at(position);
    // Making room matters more. At worst, the next start reports these segments as lost.
    if (kept && kept.position > this.segments.start) await this.options.saveStart?.(kept).catch(() => {});
    while ((this.segments.all[1]?.position ?? Number.POSITIVE_INFINITY) <= position) {
      const oldest = this.segments.shift();
      if (oldest) await rm(this.segments.pathOf(oldest), { force: true });
    }
    this.#damage = this.#damage.filter((damage) => damage.position >= this.segments.start);
  }

  close(): Promise<void> {
    return this.#mutex.run(() => {
      this.segments.close();
      return this.active.file.close();
    });
  }

  /** A file that is gone or cut short shows in the sizes alone, so it need not wait for a reader to come across it. */
  #findMissingBytes(): void {
    const { segments } = this;
    for (const [before, { position }] of segments.all.slice(1).entries()) {
      if (segments.fileEnd(segments.all[before] as Segment) < position) this.entryAt(position - 1);
    }
  }

  /** Only a scan from the segment's start can tell where damage begins, and how many requests it took. */
  #scanFor(position: number): Header | Damage {
    const { segments } = this;
    const end = segments.all.find((segment) => segment.position > position) ?? this.end;
    let holder: Header | Damage | undefined;
    for (const entry of scanSegment(segments, segments.at(position) as Segment, end)) {
      if (entry.kind === 'damage') this.#found(entry);
      if (entry.position <= position) holder = entry;
    }
    return holder as Header | Damage;
  }

  #found(damage: Damage): void {
    const inside = this.#damage.filter((known) => covers(damage, known.position));
    if (inside[0]?.position === damage.position && inside[0].end.position === damage.end.position) return;
    this.#damage = [...this.#damage.filter((known) => !inside.includes(known)), damage];
    this.options.onDamage?.(damage, this.segments);
  }

  async #writePending(): Promise<void> {
    const group = this.#pending;
    [this.#writing, this.#pending] = [group, []];
    try {
      const isFull = this.end.position - this.active.segment.position >= this.options.segmentBytes;
      // A file that has been deleted still takes writes, and each would be acknowledged and lost.
      if (isFull || !existsSync(this.segments.pathOf(this.active.segment))) await this.#roll();
      let end = this.end;
      const records = group.map((write) => {
        const { kind, body, receivedMs } = write;
        const header = { ...end, length: body.length, kind, receivedMs };
        end = offsetAfter(header);
        return { write, header };
      });
      const buffers = records.flatMap(({ write, header }) => [encodeHeader(header, write.body), write.body]);
      const { file, segment } = this.active;
      const { bytesWritten } = await file.writev(buffers, this.end.position - segment.position);
      if (bytesWritten < end.position - this.end.position) throw new Error('the disk took only part of a write');
      await file.datasync();
      this.end = end;
      this.writeError = undefined;
      for (const { write, header } of records) {
        this.segments.trust(header);
        write.resolve(header);
      }
    } catch (error) {
      this.writeError = error;
      // Should this fail too, the next write covers the remains, or the next opening cuts them off.
      await this.active.file.truncate(this.end.position - this.active.segment.position).catch(() => {});
      for (const write of group) write.reject(error);
    }
    this.#writing = [];
  }

  async #roll(): Promise<void> {
    const full = this.active.file;
    this.active = await createSegment(this.segments, this.end, this.options.clock);
    await full.close();
  }
}

async function createSegment(segments: Segments, { position, sequence }: Offset, clock: Clock): Promise<ActiveSegment> {
  const segment = { position, sequence, createdMs: clock.nowMs() };
  const file = await open(segments.pathOf(segment), 'w+', 0o600);
  try {
    await syncFolder(segments.folder);
  } catch (error) {
    await file.close();
    await rm(segments.pathOf(segment), { force: true });
    throw error;
  }
  segments.all.push(segment);
  return { segment, file };
}
