/**
 * Reports damage to the journal, and keeps a copy of its bytes in `damaged/<position>-<length>-<counted>.bin`, for
 * someone to look into. A copy is also the note of how many lost requests were counted for it, so that they are not
 * counted again after a restart, or when the damage grows.
 */

import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Piece } from '../../contracts/pieces.js';
import { messageOf } from '../../util/errors.js';
import { overwrite } from './erase.js';
import type { Journal } from './journal.js';
import { bytesIn, covers, type Damage, describeDamage, readDamage } from './scan.js';
import type { Segments } from './segments.js';

interface Copy {
  readonly path: string;
  readonly position: number;
  readonly length: number;
  readonly counted: number;
}

export const damageFolder = (storePath: string): string => join(storePath, 'damaged');

export class DamageLog {
  readonly #folder: string;

  constructor(
    storePath: string,
    private readonly log: Logger,
    private readonly onLoss: (requests: number) => void,
  ) {
    this.#folder = damageFolder(storePath);
  }

  report(damage: Damage, segments: Segments): void {
    const earlier = this.#copies().filter(({ position }) => covers(damage, position));
    if (earlier.some(({ position, length }) => position === damage.position && length === bytesIn(damage))) return;
    const report = describeDamage(segments, damage);
    const uncounted = Math.max(0, report.requests - earlier.reduce((sum, { counted }) => sum + counted, 0));
    const copy = join(this.#folder, `${damage.position}-${bytesIn(damage)}-${uncounted}.bin`);
    this.log.error({ ...report, copy }, 'lost stored requests to damage in the journal');
    this.onLoss(uncounted);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(copy, readDamage(segments, damage), { mode: 0o600 });
    } catch (error) {
      this.log.error(`cannot keep a copy of the damaged bytes: ${messageOf(error)}`);
    }
  }

  /**
   * Damaged bytes cannot be erased span by span. So a stretch goes whole, from the journal and from its copy, if one of
   * `pieces` lies in it or it holds one of `ids`. Gives whether any did.
   */
  async erase(journal: Journal, pieces: readonly Piece[], ids: readonly Buffer[]): Promise<boolean> {
    const isHit = (position: number, bytes: Buffer): boolean =>
      pieces.some(([at]) => at >= position && at < position + bytes.length) || ids.some((id) => bytes.includes(id));
    // A copy may be missing, or its part of the journal mended from a backup. So the journal says what is damaged in it.
    for (const { position } of this.#copies()) if (journal.holds(position)) journal.entryAt(position);
    const stretches = journal.damage.filter((damage) => isHit(damage.position, readDamage(journal.segments, damage)));
    for (const damage of stretches) {
      await overwrite(journal.segments, [[damage.position, readDamage(journal.segments, damage).fill(0)]]);
    }
    const copies = this.#copies().filter(({ path, position }) => isHit(position, readFileSync(path)));
    for (const { path } of copies) truncateSync(path);
    return stretches.length + copies.length > 0;
  }

  /** Gives the path of the copy, unless there is no room for one. */
  keepReviewLog(path: string): string | undefined {
    const copy = join(this.#folder, `reviews-${Date.now()}.log`);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      copyFileSync(path, copy);
      return copy;
    } catch {
      return undefined;
    }
  }

  /** An index that a rebuild set aside cannot be erased in, nor can a damaged review log. So an erasure deletes them. */
  deleteWholeFiles(): void {
    for (const path of this.#wholeFiles()) rmSync(path);
  }

  /** Deletes the copies that were made before `beforeMs`, of damage that has left the journal. */
  expire(journalStart: number, beforeMs: number): void {
    for (const { path, position } of this.#copies()) {
      if (position < journalStart && statSync(path).mtimeMs < beforeMs) rmSync(path);
    }
    for (const path of this.#wholeFiles()) if (statSync(path).mtimeMs < beforeMs) rmSync(path);
  }

  #names(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder) : [];
  }

  #wholeFiles(): string[] {
    return this.#names()
      .filter((name) => /^(index|reviews)/.test(name))
      .map((name) => join(this.#folder, name));
  }

  #copies(): Copy[] {
    return this.#names().flatMap((name) => {
      const [, position, length, counted] = /^(\d+)-(\d+)-(\d+)\.bin$/.exec(name) ?? [];
      const path = join(this.#folder, name);
      return position ? [{ path, position: Number(position), length: Number(length), counted: Number(counted) }] : [];
    });
  }
}
