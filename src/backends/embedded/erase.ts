/**
 * Overwrites spans and log records in the journal, and leaves the rest of their requests readable.
 *
 * A record's body and its checksum cannot change in one write. So blanks are first written unsealed, which excuses the
 * checksum, then the new checksum is written, and last the blanks are sealed. A crash at any point leaves a sound record.
 */

import { open } from 'node:fs/promises';
import { groupBy } from '../../../processors/util/lists.js';
import { extentsToErase, type Piece } from '../../contracts/pieces.js';
import { blankField, SEALED_TAG } from '../../otlp/blank.js';
import { decodeRequest } from '../../otlp/decode.js';
import type { Journal } from './journal.js';
import { encodeHeader, HEADER_BYTES } from './record.js';
import type { Segments } from './segments.js';

type Patch = readonly [position: number, bytes: Buffer];

/** Pieces that lie in damage are left to `DamageLog.erase`. */
export async function erasePieces(journal: Journal, pieces: readonly Piece[]): Promise<void> {
  const { segments } = journal;
  const blanks: Patch[] = [];
  const checksums: Patch[] = [];
  const seals: Patch[] = [];
  for (const [position, own] of groupBy(pieces, ([position]) => position)) {
    const header = journal.holds(position) ? journal.entryAt(position) : undefined;
    if (!header || header.kind === 'damage') continue;
    const body = segments.body(header);
    const items = header.kind === 'carried' ? [] : decodeRequest(header.kind, 'protobuf', body).items;
    for (const { offset, length } of extentsToErase(own, items)) {
      const blank = Buffer.allocUnsafe(length);
      blankField(blank);
      blanks.push([position + HEADER_BYTES + offset, blank]);
      seals.push([position + HEADER_BYTES + offset, Buffer.of(SEALED_TAG)]);
      blank.copy(body, offset);
      body[offset] = SEALED_TAG;
    }
    checksums.push([position, encodeHeader(header, body)]);
  }
  for (const patches of [blanks, checksums, seals]) await overwrite(segments, patches);
}

/** Resolves once the patches are synced. */
export async function overwrite(segments: Segments, patches: readonly Patch[]): Promise<void> {
  for (const [segment, own] of groupBy(patches, ([position]) => segments.at(position))) {
    if (!segment) continue;
    const file = await open(segments.pathOf(segment), 'r+');
    try {
      for (const [position, bytes] of own) await file.write(bytes, 0, bytes.length, position - segment.position);
      await file.datasync();
    } finally {
      await file.close();
    }
  }
}
