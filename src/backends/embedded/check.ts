/** Reads all of a store and says what is damaged. It changes nothing, and is safe beside a running service. */

import { existsSync, statSync } from 'node:fs';
import { plural } from '../../../processors/util/text.js';
import { messageOf, UserError } from '../../util/errors.js';
import { Catalog } from '../storage/catalog.js';
import { Database, indexFile, isCorruption } from '../storage/database.js';
import { readJournalStart } from './journal-start.js';
import { readProgress } from './progress.js';
import type { Offset } from './record.js';
import { readReviewLog } from './review-log.js';
import { type DamageReport, describeDamage, scanLastSegment, scanSegment } from './scan.js';
import { journalFolder, Segments } from './segments.js';

const MAX_INDEX_PROBLEMS = 10;
/** By table. An older format lacks some of these. */
const JSON_COLUMNS = {
  traces: 'record',
  conversations: 'record',
  outcomes: 'grades',
  outbox: 'notice',
  marks: 'value',
  findings: 'record',
  reviews: 'record',
};

export interface StoreReport {
  /** How many sound requests the journal holds. */
  readonly requests: number;
  readonly bytes: number;
  readonly damage: readonly DamageReport[];
  readonly index_problems: readonly string[];
  /** How many sound entries the review log holds. */
  readonly reviews: number;
  readonly review_problems: readonly string[];
}

export function requireStore(path: string): void {
  if (existsSync(journalFolder(path)) || existsSync(indexFile(path))) return;
  throw new UserError(`${path}: no store here; name the service's config with --config`);
}

export function checkStore(path: string, onProgress: (share: number) => void): StoreReport {
  requireStore(path);
  // The index is read first, so that the journal and the review log have reached all that it knows of.
  const { problems, knownEnd, knownReviews = [] } = checkIndex(path);
  const segments = new Segments(journalFolder(path));
  if (segments.all.length === 0 && knownEnd.position > 0)
    problems.push('it knows of requests, and the journal has no files');
  // This is read after the segments are listed, since a running service moves it on before it drops one.
  const lostOldest = segments.expectOldest(readJournalStart(path)) ? segments.all[0] : undefined;
  const report = {
    requests: 0,
    bytes: 0,
    damage: [] as DamageReport[],
    index_problems: problems,
    ...checkReviews(path, knownReviews),
  };
  try {
    for (const [done, segment] of segments.all.entries()) {
      onProgress(done / segments.all.length);
      const next = segments.all[done + 1];
      const { end, damage } = next
        ? { end: next, damage: [...scanSegment(segments, segment, next)].filter((each) => each.kind === 'damage') }
        : scanLastSegment(segments, segment, knownEnd);
      // A running service may have dropped the segment meanwhile.
      if (damage.length > 0 && segment !== lostOldest && !existsSync(segments.pathOf(segment))) continue;
      report.requests += end.sequence - segment.sequence;
      report.bytes += end.position - segment.position;
      for (const each of damage) {
        report.requests -= each.end.sequence - each.sequence;
        report.damage.push(describeDamage(segments, each));
      }
    }
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new UserError(`${path}: cannot read the journal: ${messageOf(error)}`);
  } finally {
    segments.close();
  }
  return report;
}

/** A torn last entry that the index does not know of was never answered, or is being written just now. */
function checkReviews(path: string, known: readonly number[]): Pick<StoreReport, 'reviews' | 'review_problems'> {
  const missing = new Set(known);
  const lines = { sound: 0, damaged: 0, torn: 0 };
  for (const line of readReviewLog(path)) {
    lines[typeof line === 'string' ? line : 'sound']++;
    if (typeof line !== 'string') missing.delete(line.sequence);
  }
  const problems = [
    ...(lines.damaged > 0 ? [`${plural(lines.damaged, 'entry', 'entries')} cannot be read`] : []),
    ...(missing.size > 0 ? [`it lacks ${plural(missing.size, 'review')} that the index has`] : []),
  ];
  return { reviews: lines.sound, review_problems: problems };
}

/** `knownReviews` has their sequence numbers. */
function checkIndex(path: string): { problems: string[]; knownEnd: Offset; knownReviews?: number[] } {
  const knownEnd = { position: 0, sequence: 0 };
  if (!statSync(indexFile(path), { throwIfNoEntry: false })?.size) return { problems: ['it is missing'], knownEnd };
  let database: Database | undefined;
  try {
    database = Database.openToRead(path);
    const messages = database.all<[string]>(`PRAGMA integrity_check(${MAX_INDEX_PROBLEMS})`).flat();
    const problems = messages.filter((message) => message !== 'ok');
    const tables = database.all<[string]>('SELECT name FROM sqlite_schema').flat();
    for (const [table, column] of Object.entries(JSON_COLUMNS).filter(([name]) => tables.includes(name))) {
      const rows = database.get<[number]>(`SELECT count(*) FROM ${table} WHERE NOT json_valid(${column})`)?.[0];
      if (rows) problems.push(`${plural(rows, 'row')} of its table ${table} cannot be read`);
    }
    const knownReviews = tables.includes('reviews')
      ? database.all<[number]>('SELECT sequence FROM reviews').flat()
      : [];
    return { problems, knownEnd: readProgress(new Catalog(database)).end, knownReviews };
  } catch (error) {
    if (!isCorruption(error)) throw error;
    return { problems: ['SQLite cannot read it'], knownEnd };
  } finally {
    database?.close();
  }
}
