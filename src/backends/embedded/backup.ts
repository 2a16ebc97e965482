/**
 * Copies a store while its service runs. The parts are taken in the order checkpoint, index, review log, journal, so that
 * each is no further on than those after it. The copy then opens as the store would after a power cut.
 */

import { existsSync } from 'node:fs';
import { copyFile, mkdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { UserError } from '../../util/errors.js';
import { syncFile, syncFolder } from '../../util/files.js';
import { Database, indexFile, withRemedy } from '../storage/database.js';
import { checkpointFile } from './checkpoint.js';
import { reviewLogFile } from './review-log.js';
import { journalFolder, Segments } from './segments.js';

/** `to` gets its name only once the copy is whole, and synced. */
export async function backUpStore(from: string, to: string, onProgress: (share: number) => void): Promise<void> {
  if (`${resolve(to)}${sep}`.startsWith(`${resolve(from)}${sep}`)) {
    throw new UserError(`${to}: a backup must lie outside the store`);
  }
  const partial = `${resolve(to)}.partial`;
  if (existsSync(to)) throw new UserError(`${to}: this exists; name a new folder`);
  if (existsSync(partial)) throw new UserError(`${partial}: another backup is under way, or was cut short; remove it`);
  const database = Database.openToRead(from);
  try {
    await mkdir(journalFolder(partial), { recursive: true, mode: 0o700 });
    await copyIfThere(checkpointFile(from), checkpointFile(partial));
    database.copyTo(indexFile(partial));
    await syncFile(indexFile(partial));
    await copyIfThere(reviewLogFile(from), reviewLogFile(partial));
    await copyJournal(journalFolder(from), journalFolder(partial), onProgress);
    await syncFolder(partial);
    await rename(partial, to);
    await syncFolder(dirname(partial));
  } catch (error) {
    await rm(partial, { recursive: true, force: true }).catch(() => {});
    throw new UserError(`${to}: cannot make the backup: ${withRemedy(error)}`);
  } finally {
    database.close();
  }
}

/** It goes from the newest segment back, so that what retention drops meanwhile leaves no hole in the copy. */
async function copyJournal(from: string, to: string, onProgress: (share: number) => void): Promise<void> {
  const segments = new Segments(from);
  for (const [done, segment] of segments.all.toReversed().entries()) {
    onProgress(done / segments.all.length);
    const path = segments.pathOf(segment);
    if (await copyIfThere(path, join(to, basename(path)))) continue;
    if (done === 0) throw new Error('the whole journal expired meanwhile');
    break;
  }
  await syncFolder(to);
}

async function copyIfThere(from: string, to: string): Promise<boolean> {
  try {
    await copyFile(from, to);
  } catch (error) {
    if (existsSync(from)) throw error;
    return false;
  }
  await syncFile(to);
  return true;
}
