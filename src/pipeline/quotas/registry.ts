/** Matches the quotas in force with those that the store has sums for. */

import { createHmac, randomBytes } from 'node:crypto';
import { ANY_GROUP, type Quota } from '../../../processors/quotas/contribution.js';
import type { QuotaChanges, QuotaRecord, QuotaStore } from '../../contracts/quotas.js';

/** So many hexadecimal digits fit a double. */
const ID_DIGITS = 13;
const GROUP_CHARACTERS = 16;
const SALT_BYTES = 16;

const quotaIdOf = ({ series }: Quota): number => Number.parseInt(series.slice(0, ID_DIGITS), 16);

/** The salt keeps a table of hashed vendor ids from fitting any other quota or store. */
export const hashGroup = (group: string, { salt }: QuotaRecord): string =>
  group === ANY_GROUP ? group : createHmac('sha256', salt).update(group).digest('base64').slice(0, GROUP_CHARACTERS);

export class QuotaRegistry {
  readonly #records: Map<number, QuotaRecord>;
  readonly #unsaved = new Set<number>();
  #loaded = new Map<number, Quota>();

  constructor(private readonly store: QuotaStore) {
    this.#records = new Map(store.quotas().map((record) => [record.id, record]));
    // This node's partitions may have had several owners with different rules, so every record is saved again.
    if (store.peers) for (const id of this.#records.keys()) this.#unsaved.add(id);
  }

  /** It has no quota, and no change to commit. */
  get isEmpty(): boolean {
    return this.#records.size + this.#unsaved.size === 0;
  }

  get records(): QuotaRecord[] {
    return [...this.#records.values()];
  }

  /** The quotas in force that have yet to count some of the stored conversations. */
  get backfilling(): QuotaRecord[] {
    return this.records.filter(({ isLoaded, backfillAfter }) => isLoaded && backfillAfter !== null);
  }

  quota(id: number): Quota | undefined {
    return this.#loaded.get(id);
  }

  recordOf(quota: Quota): QuotaRecord {
    return this.#records.get(quotaIdOf(quota)) as QuotaRecord;
  }

  /** Says whether all stored conversations have been counted, those of other nodes too, and from when the sums are known. */
  coverageOf(quota: Quota): { readonly isCounted: boolean; readonly knownSinceUs: number } {
    const own = this.recordOf(quota);
    const all = this.store.peers ? this.store.peers.overall(own.id) : own;
    return {
      isCounted: own.backfillAfter === null && all?.backfillAfter === null && all.edition === quota.edition,
      knownSinceUs: Math.max(own.knownSinceUs, all?.knownSinceUs ?? 0),
    };
  }

  /** A quota that is new, has come back or has a new edition must count the stored conversations. Gives true if any must. */
  load(quotas: readonly Quota[], nowMs: number): boolean {
    this.#loaded = new Map(quotas.map((quota) => [quotaIdOf(quota), quota]));
    for (const { id, isLoaded, gapSinceMs } of this.records) {
      if (isLoaded && !this.#loaded.has(id)) this.update(id, { isLoaded: false, gapSinceMs: gapSinceMs ?? nowMs });
    }
    let hasBegun = false;
    for (const [id, { edition }] of this.#loaded) {
      const record = this.#records.get(id);
      if (record?.isLoaded && record.edition === edition) continue;
      const salt = this.store.peers?.saltOf(id) ?? randomBytes(SALT_BYTES).toString('hex');
      const known = record ?? { id, salt, knownSinceUs: 0, gapSinceMs: -1 };
      this.#records.set(id, { ...known, edition, isLoaded: true, backfillAfter: '' });
      this.#unsaved.add(id);
      hasBegun = true;
    }
    return hasBegun;
  }

  update(id: number, fields: Partial<QuotaRecord>): void {
    this.#records.set(id, { ...(this.#records.get(id) as QuotaRecord), ...fields });
    this.#unsaved.add(id);
  }

  /** If the stored traffic does not cover the whole of a quota's gap, its sums are known only from where that begins. */
  finishBackfill({ id, gapSinceMs, knownSinceUs }: QuotaRecord, storedSinceMs: number): void {
    const isCovered = gapSinceMs === null || gapSinceMs >= storedSinceMs;
    const sinceUs = isCovered ? knownSinceUs : Math.max(knownSinceUs, storedSinceMs * 1000);
    this.update(id, { backfillAfter: null, gapSinceMs: null, knownSinceUs: sinceUs });
  }

  drop(id: number): void {
    this.#records.delete(id);
    this.#unsaved.add(id);
  }

  takeChanges(): Pick<QuotaChanges, 'quotas' | 'droppedQuotaIds'> {
    const ids = [...this.#unsaved];
    this.#unsaved.clear();
    return {
      quotas: ids.flatMap((id) => this.#records.get(id) ?? []),
      droppedQuotaIds: ids.filter((id) => !this.#records.has(id)),
    };
  }
}
