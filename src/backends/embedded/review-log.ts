/**
 * The file that keeps reviews. Unlike a verdict, a review cannot be worked out again from the journal.
 *
 * Each entry is a line of a checksum and JSON, with a line break before it as well as after it. So damage to any bytes,
 * or a write that was cut short, costs only the entries that it touches.
 */

import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { FindingRecord } from '../../contracts/findings.js';
import { syncFolder } from '../../util/files.js';
import type { NumberedReview } from '../storage/review-table.js';

const LINE_BREAK = 0x0a;
const CHECKSUM_DIGITS = 8;
const CHUNK_BYTES = 2 ** 20;

/** It has its finding too, so that a review outlives a rebuild under rules which no longer raise that finding. */
export interface ReviewEntry extends NumberedReview {
  readonly finding: FindingRecord;
}

/** A line that is not sound. It is `torn` if the file ends within it, as it does after a write that was cut short. */
type BadLine = 'damaged' | 'torn';

export const reviewLogFile = (storePath: string): string => join(storePath, 'reviews.log');

const checksumOf = (json: string | Buffer): string => crc32(json).toString(16).padStart(CHECKSUM_DIGITS, '0');

function encode(entries: readonly ReviewEntry[]): string {
  return entries
    .map((entry) => JSON.stringify(entry))
    .map((json) => `\n${checksumOf(json)} ${json}\n`)
    .join('');
}

function decode(line: Buffer): ReviewEntry | undefined {
  const json = line.subarray(CHECKSUM_DIGITS + 1);
  const isSound = json.length > 0 && line.toString('latin1', 0, CHECKSUM_DIGITS) === checksumOf(json);
  return isSound ? JSON.parse(json.toString()) : undefined;
}

/** A store in which nothing was ever reviewed has no file. */
export function* readReviewLog(storePath: string): Generator<ReviewEntry | BadLine> {
  if (!existsSync(reviewLogFile(storePath))) return;
  const file = openSync(reviewLogFile(storePath), 'r');
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let rest = Buffer.alloc(0);
    for (let read = readSync(file, chunk); read > 0; read = readSync(file, chunk)) {
      rest = Buffer.concat([rest, chunk.subarray(0, read)]);
      for (let end = rest.indexOf(LINE_BREAK); end >= 0; end = rest.indexOf(LINE_BREAK)) {
        if (end > 0) yield decode(rest.subarray(0, end)) ?? 'damaged';
        rest = rest.subarray(end + 1);
      }
    }
    if (rest.length > 0) yield decode(rest) ?? 'torn';
  } finally {
    closeSync(file);
  }
}

/** One caller at a time may write. */
export class ReviewLog {
  readonly #path: string;
  readonly #draft: string;

  constructor(private readonly storePath: string) {
    this.#path = reviewLogFile(storePath);
    this.#draft = `${this.#path}.new`;
  }

  get sizeBytes(): number {
    return statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Syncs the entries, and then calls `commit`. If either fails, it takes them out again as far as the disk allows. */
  async append(entries: readonly ReviewEntry[], commit: () => void): Promise<void> {
    const { sizeBytes } = this;
    const file = await open(this.#path, 'a', 0o600);
    try {
      await file.appendFile(encode(entries));
      await file.datasync();
      if (sizeBytes === 0) await syncFolder(this.storePath);
      commit();
    } catch (error) {
      await file.truncate(sizeBytes);
      await file.datasync();
      throw error;
    } finally {
      await file.close();
    }
  }

  /** A crash leaves either the old file or the new one. */
  async replace(batches: Iterable<readonly ReviewEntry[]>): Promise<void> {
    try {
      const file = await open(this.#draft, 'w', 0o600);
      try {
        for (const entries of batches) await file.appendFile(encode(entries));
        await file.datasync();
      } finally {
        await file.close();
      }
      await rename(this.#draft, this.#path);
      await syncFolder(this.storePath);
    } finally {
      await this.removeDraft();
    }
  }

  /** A crash in the middle of `replace` leaves a draft, which no erasure would find. */
  removeDraft(): Promise<void> {
    return rm(this.#draft, { force: true });
  }
}
