/**
 * After a change to the rules, goes through the open findings of the sets that changed, newest first, and has the live
 * grader retract those that no longer hold. It takes one conversation at a time, and rests for twice as long as it works.
 *
 * The store has, for each rule set, the hash with which this was last finished. So a sweep that a crash cut short is
 * begun again, and rules that changed while the service was down count as a reload. A whole set that is missing at a
 * start does not count as removed, since a forgotten flag looks just the same.
 */

import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Publication } from '../../../processors/publishing/publication.js';
import { type PublishInput, publishRechecked } from '../../../processors/publishing/publish.js';
import type { FindingCursor } from '../../contracts/findings.js';
import type { LiveContext } from '../../contracts/partition.js';
import { Notifier, pacer, sleep } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import type { Catalog } from './catalog.js';
import { StoredFindingList } from './finding-list.js';
import { FindingSearch } from './finding-search.js';
import { KeyValues } from './key-values.js';

const FINDINGS_PER_PAGE = 100;
const MAX_REMEMBERED_KEYS = 10_000;
const WORK_BETWEEN_RESTS_MS = 10;
const MAX_REST_MS = 1000;
const RETRY_MS = 5000;
const BACKFILL_POLL_MS = 100;
/** Stands in the store for the hash of a set that a reload removed, until its findings have been gone through. */
const REMOVED = 'removed';
/** Follows `REMOVED` if rules of another set's name still support open findings. Any reload may change those rules. */
const RENAMED = 'renamed';

/** As `LiveGrader.amend`. */
type Amend = (keys: readonly string[], publishWith: (input: PublishInput) => Publication) => Promise<unknown>;

export class Rechecker {
  /** By rule set. */
  readonly #checkedHashes: KeyValues<string>;
  readonly #changed = new Notifier();
  #hashes: ReadonlyMap<string, string>;
  /** The sets that reloads have removed, until the store knows of it. */
  readonly #removed = new Set<string>();
  #isDue = false;
  #hasReloaded = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly context: Pick<LiveContext, 'grader' | 'log'>,
    private readonly amend: Amend,
  ) {
    this.#checkedHashes = new KeyValues(catalog.database, 'rechecked');
    this.#hashes = this.#loadedHashes();
  }

  /** Call when the rules may have changed. */
  wake(): void {
    const hashes = this.#loadedHashes();
    for (const ruleset of this.#hashes.keys()) if (!hashes.has(ruleset)) this.#removed.add(ruleset);
    this.#hasReloaded ||= !isDeepStrictEqual(hashes, this.#hashes);
    this.#hashes = hashes;
    this.#isDue = true;
    this.#changed.notify();
  }

  /** Call when a node of a cluster has new partitions, whose last owner may not have finished with them. */
  beginAgain(): void {
    for (const ruleset of this.#hashes.keys()) this.#checkedHashes.delete(ruleset);
    this.wake();
  }

  async run(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      if (!this.#isDue) await this.#changed.wait(stop);
      if (stop.aborted) return;
      this.#isDue = false;
      try {
        await this.#sweep(() => stop.aborted || this.#isDue, stop);
      } catch (error) {
        if (stop.aborted) return;
        this.context.log.error(
          `cannot check open findings against the new rules, and will try again: ${messageOf(error)}`,
        );
        this.#isDue = await sleep(RETRY_MS, stop);
      }
    }
  }

  #loadedHashes(): Map<string, string> {
    return new Map(this.context.grader().rules.map(({ ruleset, rulesetHash }) => [ruleset, rulesetHash]));
  }

  #changedSets(): Set<string> {
    for (const ruleset of this.#removed) this.#checkedHashes.set(ruleset, REMOVED);
    this.#removed.clear();
    const checked = this.#checkedHashes.entries();
    const marks = this.#hasReloaded ? [REMOVED, RENAMED] : [REMOVED];
    const removed = [...checked].filter(([, mark]) => marks.includes(mark)).map(([ruleset]) => ruleset);
    const changed = [...this.#hashes.keys()].filter((ruleset) => checked.get(ruleset) !== this.#hashes.get(ruleset));
    return new Set([...removed, ...changed]);
  }

  async #sweep(isOutdated: () => boolean, stop: AbortSignal): Promise<void> {
    const rulesets = this.#changedSets();
    if (rulesets.size === 0) return;
    const figures = { runs: 0, retracted: 0 };
    const publishWith = (input: PublishInput): Publication => {
      const { publication, retracted } = publishRechecked(input, rulesets);
      figures.retracted += retracted;
      return publication;
    };
    // This waits for what the old rules have graded to be committed.
    await this.amend([], publishWith);
    // Until a changed quota has counted the stored traffic, it would seem not to support its findings.
    while (this.catalog.quotas.isBackfilling && !isOutdated()) await sleep(BACKFILL_POLL_MS, stop);
    let restedMs = performance.now();
    for await (const key of this.#staleConversations(rulesets, stop)) {
      if (isOutdated()) return;
      await this.amend([key], publishWith);
      figures.runs++;
      const workedMs = performance.now() - restedMs;
      if (workedMs < WORK_BETWEEN_RESTS_MS) continue;
      await sleep(Math.min(2 * workedMs, MAX_REST_MS), stop);
      restedMs = performance.now();
    }
    if (isOutdated()) return;
    for (const ruleset of rulesets) {
      const hasOpen = (): boolean => new FindingSearch(this.catalog.database, { ruleset, status: 'open' }).total > 0;
      const mark = this.#hashes.get(ruleset) ?? (hasOpen() ? RENAMED : undefined);
      if (mark === undefined) this.#checkedHashes.delete(ruleset);
      else this.#checkedHashes.set(ruleset, mark);
    }
    if (figures.runs > 0) this.context.log.info(figures, 'checked the open findings against the new rules');
  }

  /** Gives the keys of the conversations with an open finding that an earlier form of these sets raised. */
  async *#staleConversations(rulesets: ReadonlySet<string>, stop: AbortSignal): AsyncGenerator<string> {
    const list = new StoredFindingList(this.catalog);
    const given = new LRUCache<string, true>({ max: MAX_REMEMBERED_KEYS });
    const pace = pacer(stop);
    for (const ruleset of rulesets) {
      let after: FindingCursor | undefined;
      do {
        const { findings, next } = await list.page({ ruleset, status: 'open' }, FINDINGS_PER_PAGE, after);
        for (const { key, rulesetHash } of findings) {
          if (rulesetHash === this.#hashes.get(ruleset) || given.get(key)) continue;
          given.set(key, true);
          yield key;
        }
        after = next ?? undefined;
        await pace();
      } while (after);
    }
  }
}
