import type { Grader } from '../../processors/grading/grader.js';
import { plural } from '../../processors/util/text.js';
import type { SummaryView } from '../../processors/views/types.js';
import { openArchive } from '../backends/open.js';
import type { Archive, Filter } from '../contracts/archive.js';
import type { Config } from '../loading/config/config.js';
import type { Preview } from '../pipeline/offline.js';
import { scan } from '../read/queries/scan.js';
import { parseTimeBound, TIME_BOUND_EXPECTED } from '../read/queries/time-bound.js';
import { UserError } from '../util/errors.js';
import type { StoredOptions } from './options.js';
import { ProgressBar } from './progress.js';

const YEAR_MS = 365 * 86_400_000;
/** Without a terminal, as in a CI log, progress is printed as a line this often. */
const LOG_EVERY_MS = 10_000;

function timeBoundOf(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ms = parseTimeBound(text);
  if (ms === undefined) throw new UserError(`${flag}: expected ${TIME_BOUND_EXPECTED}, got "${text}"`);
  return ms;
}

export const storedFilter = ({ since, until, service, agent }: StoredOptions): Filter => ({
  sinceMs: timeBoundOf('--since', since),
  untilMs: timeBoundOf('--until', until),
  service,
  agent,
});

/** The archive's runs have the attributes that the rules of `grader` name. */
export async function withArchive<T>(
  config: Config,
  grader: Grader,
  read: (archive: Archive) => Promise<T>,
): Promise<T> {
  const archive = await openArchive(config, grader.attributes);
  try {
    return await read(archive);
  } finally {
    await archive.close();
  }
}

/** Reads the stored runs that match `filter` ahead of grading, and gives each to the preview that it has, if any. */
export async function previewStored(
  archive: Archive,
  filter: Filter,
  previewOf: (run: SummaryView) => Preview | undefined,
): Promise<void> {
  process.stderr.write('Summing the stored runs for quotas; those that have expired are not counted\n');
  for await (const run of scan(archive, filter)) {
    const preview = previewOf(run);
    const found = preview && (await archive.get(run.trace_ids[0] ?? run.id));
    if (found) preview(found.trajectory);
  }
}

export async function countRuns(archive: Archive, filter: Filter): Promise<{ total: number; activeSets: Set<string> }> {
  const tallies = await archive.tally(filter, YEAR_MS);
  const active = tallies.flatMap(({ grades }) => grades.filter(({ mode }) => mode === 'active'));
  return {
    total: tallies.reduce((sum, { trajectories }) => sum + trajectories, 0),
    activeSets: new Set(active.map(({ ruleset }) => ruleset)),
  };
}

export async function* scanWithProgress(archive: Archive, filter: Filter, total: number): AsyncGenerator<SummaryView> {
  process.stderr.write(`Going through ${plural(total, 'stored run')}\n`);
  const bar = new ProgressBar(process.stderr);
  let done = 0;
  let nextLogMs = Date.now() + LOG_EVERY_MS;
  try {
    for await (const run of scan(archive, filter)) {
      yield run;
      bar.update({ stage: 'assembling', share: ++done / total, bytesRead: 0 });
      if (process.stderr.isTTY || Date.now() < nextLogMs) continue;
      nextLogMs = Date.now() + LOG_EVERY_MS;
      process.stderr.write(`${plural(done, 'run')} done\n`);
    }
  } finally {
    bar.clear();
  }
}
