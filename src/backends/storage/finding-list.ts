import { mapDefined } from '../../../processors/util/lists.js';
import {
  type FindingCursor,
  type FindingFilter,
  type FindingList,
  type FindingPage,
  type FindingTally,
  JUDGEMENTS,
} from '../../contracts/findings.js';
import { sleep } from '../../util/async.js';
import { Overloaded, UserError } from '../../util/errors.js';
import type { Catalog } from './catalog.js';
import type { Database } from './database.js';
import { isBackfilling } from './finding-backfill.js';
import { FindingSearch } from './finding-search.js';
import { FORMAT_WITH_FINDINGS } from './migrations.js';

const BACKFILL_POLL_MS = 50;
const BACKFILL_POLLS = 60;

/** A list that lacked some findings would read as good news, so after an upgrade there is none until it is whole. */
export async function untilBackfilled(database: Database): Promise<void> {
  for (let polls = 0; isBackfilling(database); polls++) {
    if (polls === BACKFILL_POLLS) {
      throw new Overloaded(
        'unavailable',
        'the findings of the runs from before the upgrade are still being listed; ask again',
      );
    }
    await sleep(BACKFILL_POLL_MS);
  }
}

/** Reads findings from a catalog. */
export class StoredFindingList implements FindingList {
  constructor(private readonly catalog: Catalog) {}

  async page(filter: FindingFilter, limit: number, after?: FindingCursor): Promise<FindingPage> {
    if (!(await this.#mayHave(filter))) return { findings: [], total: 0, next: null };
    const search = this.#search(filter);
    const ids = search.ids(limit + 1, after);
    const findings = mapDefined(ids.slice(0, limit), (id) => this.catalog.findings.get(id));
    const last = ids.length > limit ? findings.at(-1) : undefined;
    return { findings, total: search.total, next: last ? { atMs: last.atMs, id: last.view.id } : null };
  }

  async tally(filter: FindingFilter): Promise<FindingTally[]> {
    return (await this.#mayHave(filter)) ? this.#search(filter).tallies() : [];
  }

  /** Nothing can be reviewed until a store's upgrade is complete, so a question about reviews always has an answer. */
  async #mayHave({ status }: FindingFilter): Promise<boolean> {
    const { database } = this.catalog;
    const isUpgraded = database.format >= FORMAT_WITH_FINDINGS;
    if (JUDGEMENTS.some((judgement) => judgement === status)) return isUpgraded;
    if (!isUpgraded) throw new UserError('the store has an older format; run "trailcheck serve" once to upgrade it');
    await untilBackfilled(database);
    return true;
  }

  #search({ trajectory, ...filter }: FindingFilter): FindingSearch {
    const { catalog } = this;
    const key = trajectory === undefined ? undefined : (catalog.keyOf(trajectory) ?? '');
    const ids = filter.ids?.map((id) => catalog.findings.get(id)?.view.id ?? id);
    return new FindingSearch(catalog.database, { ...filter, key, ids });
  }
}
