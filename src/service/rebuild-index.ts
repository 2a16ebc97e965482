/** Builds a store's index again: the service's own start, with no receivers, and with exporters that send nothing. */

import type { Logger } from 'pino';
import type { Grader } from '../../processors/grading/grader.js';
import { damageFolder } from '../backends/embedded/damage-log.js';
import { Embedded } from '../backends/embedded/embedded.js';
import { Database, setIndexAside } from '../backends/storage/database.js';
import { QuotaTables } from '../backends/storage/quota-tables.js';
import { feedsOf } from '../export/exporters/config.js';
import type { Config } from '../loading/config/config.js';
import { systemClock } from '../util/clock.js';
import { messageOf, UserError } from '../util/errors.js';

export interface Rebuilt {
  readonly trajectories: number;
  /** Where the old index now is, if there was one. */
  readonly oldIndex: string | undefined;
}

/** A quota's sums can be older than the journal, and then only the old index has them. */
function keepQuotaSums(path: string, oldIndex: string, log: Logger): void {
  const database = Database.open(path);
  try {
    new QuotaTables(database).takeOver(oldIndex);
  } catch (error) {
    log.error(`quotas start again from the stored traffic, since the old index cannot be read: ${messageOf(error)}`);
  } finally {
    database.close();
  }
}

export async function rebuildIndex(
  config: Config,
  grader: Grader,
  log: Logger,
  onProgress: (share: number) => void,
): Promise<Rebuilt> {
  const { path } = config.storage;
  const oldIndex = setIndexAside(path, damageFolder(path));
  if (oldIndex && grader.quotas.length > 0) keepQuotaSums(path, oldIndex, log);
  const ignore = (): void => {};
  const failing = new AbortController();
  const backend = await Embedded.open(config.storage, {
    settings: config.assembly,
    clock: systemClock,
    log,
    counters: { published: ignore, duplicate: ignore, late: ignore, setAside: ignore, blindSpot: ignore },
    grader: () => grader,
    onExpired: ignore,
    onCut: ignore,
    onDamaged: ignore,
    onProgress,
    onFailure: (error) => failing.abort(error),
  });
  try {
    // With their queues open, what was never delivered waits for the service's next start.
    for (const exporter of config.exporters) {
      for (const feed of feedsOf(exporter)) backend.outbox.queue(exporter.name, feed, exporter.max_queue, ignore);
    }
    await backend.start(failing.signal);
    await backend.stop();
    failing.signal.throwIfAborted();
    const tallies = await backend.archive.tally({}, Number.MAX_SAFE_INTEGER);
    return { oldIndex, trajectories: tallies.reduce((sum, { trajectories }) => sum + trajectories, 0) };
  } catch (error) {
    throw new UserError(`${path}: cannot build the index: ${messageOf(error)}`);
  } finally {
    await backend.close();
  }
}
