import type { ExpiryReason } from '../../contracts/backend.js';
import { bytesOf, extentsOf, lostPiece, type Piece } from '../../contracts/pieces.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import { expireBefore, type StorageLimits } from '../storage/expiry.js';
import type { Journal } from './journal.js';
import { firstUngraded } from './progress.js';
import { BRIEF_TRUST_MS, type Segment } from './segments.js';

const MAX_CARRIED_TRACES = 10_000;

const clamp = (value: number, low: number, high: number): number => Math.min(Math.max(value, low), high);

/** Space is freed a segment at a time, so a segment is a small share of either limit. */
export const segmentBytes = ({ maxBytes }: StorageLimits): number => clamp(maxBytes / 16, 2 ** 16, 2 ** 27);
export const segmentAgeMs = ({ retentionMs }: StorageLimits): number => clamp(retentionMs / 8, 250, 3_600_000);

/** Keeps the embedded store within its age and its size. */
export class Retention {
  constructor(
    private readonly journal: Journal,
    private readonly catalog: Catalog,
    private readonly reviewLog: { readonly sizeBytes: number },
    private readonly limits: StorageLimits,
    /** Called with the number of open traces that have lost their first spans. */
    private readonly onCut: (traces: number, reason: ExpiryReason) => void,
  ) {}

  get sizeBytes(): number {
    return this.journal.sizeBytes + this.catalog.database.sizeBytes() + this.reviewLog.sizeBytes;
  }

  /** Whether a segment is too old or the store too large, even if that segment is not graded yet. */
  isDue(nowMs: number): boolean {
    const second = this.journal.segments.all[1];
    const { retentionMs, maxBytes } = this.limits;
    return second !== undefined && (second.createdMs < nowMs - retentionMs || this.sizeBytes > maxBytes);
  }

  /** Where the journal should now begin, if anything is to go. What has not been graded yet always stays. */
  cutoff(nowMs: number): { readonly position: number; readonly reason: ExpiryReason } | undefined {
    const { start } = this.journal.segments;
    const later = this.isDue(nowMs) ? this.#possibleStarts() : [];

    // A segment was last written to when the next was created.
    const aged = later.findLast((segment) => segment.createdMs < nowMs - this.limits.retentionMs);
    if (aged) return { position: aged.position, reason: 'retention' };

    // The index shrinks with the journal, so each gives up the same share.
    const excessBytes = (1 - this.limits.maxBytes / this.sizeBytes) * this.journal.sizeBytes;
    const fitting = later.find((segment) => segment.position - start >= excessBytes) ?? later.at(-1);
    if (excessBytes > 0 && fitting) return { position: fitting.position, reason: 'max_size' };

    // A trace that lost its first spans while it was open goes once it has closed.
    return this.catalog.hasClosedBefore(start) ? { position: start, reason: 'retention' } : undefined;
  }

  /** Gives the number of conversations that went. None with spans before `position` may be in memory meanwhile. */
  async drop(position: number, reason: ExpiryReason): Promise<number> {
    // With no room even for the copies, open traces are cut short rather than the store left full.
    if (reason === 'max_size') await this.#carryOpenTraces(position).catch(() => {});
    try {
      // After a power cut, the index must not ask for requests that are gone.
      this.catalog.database.checkpoint();
    } finally {
      await this.dropSegments(position, reason);
    }
    const gone = await expireBefore(this.catalog, position, this.limits);
    this.#forgetPieces(position);
    this.catalog.database.compact();
    return gone;
  }

  /** This much writes nothing, so it works on a full disk. A later `drop` brings the catalog up to date. */
  async dropSegments(position: number, reason: ExpiryReason): Promise<void> {
    const { start } = this.journal.segments;
    await this.journal.dropBefore(position);
    const cut = this.catalog.countOpenBetween(start, position);
    if (cut > 0) this.onCut(cut, reason);
  }

  /** The segments that the journal could begin with. Finding them reads and checks a request, which may be large. */
  #possibleStarts(): Segment[] {
    const gradedEnd = (firstUngraded(this.journal, this.catalog) ?? this.journal.end).position;
    return this.journal.segments.all.slice(1).filter(({ position }) => position <= gradedEnd);
  }

  /** A trace that never closes would otherwise list its expired pieces for ever. One stays, to show that it was cut. */
  #forgetPieces(position: number): void {
    this.catalog.database.transaction(() => {
      for (const trace of this.catalog.openBefore(position, MAX_CARRIED_TRACES)) {
        const marker = trace.pieces.find(([at]) => at < position);
        const pieces = trace.pieces.filter((piece) => piece === marker || piece[0] >= position);
        if (pieces.length < trace.pieces.length) this.catalog.saveTraces([{ ...trace, pieces }], SOLE_PARTITION);
      }
    });
  }

  /** Closed trajectories must go first, so open traces are copied to the journal's end in up to half of the freed space. */
  async #carryOpenTraces(position: number): Promise<void> {
    const { segments } = this.journal;
    const requests = this.journal.requests(BRIEF_TRUST_MS);
    const traces = this.catalog.openBefore(position, MAX_CARRIED_TRACES);
    const isDropped = ([at]: Piece): boolean => at < position && at >= segments.start;
    const copies: Buffer[] = [];
    const extentsInCopy = new Map<Piece, number[]>();
    let offset = 0;
    for (const trace of traces) {
      const pieces = trace.pieces.filter(isDropped);
      if (offset + bytesOf(pieces) > (position - segments.start) / 2) continue;
      for (const piece of pieces) {
        const source = await requests.open(piece[0]);
        // What is damaged is not copied, and its trace keeps a piece that stands for it.
        const extents = extentsOf(source ? piece : lostPiece(piece[0])).flatMap((extent) => {
          if (source) copies.push(source.read(extent.offset, extent.length));
          offset += extent.length;
          return [offset - extent.length, extent.length];
        });
        extentsInCopy.set(piece, extents);
      }
    }
    if (offset === 0) return;
    const copy = await this.journal.append('carried', Buffer.concat(copies));
    this.catalog.database.transaction(() => {
      for (const trace of traces) {
        const pieces = trace.pieces.map((piece): Piece => {
          const extents = extentsInCopy.get(piece);
          return extents ? [copy.position, piece[1], ...extents] : piece;
        });
        this.catalog.saveTraces([{ ...trace, pieces }], SOLE_PARTITION);
      }
    });
  }
}
