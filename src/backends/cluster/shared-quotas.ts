/**
 * Quotas across a cluster. Commits carry contributions, so every index has them all, and each term's ledger judges its
 * own steps against them. Two nodes may judge at once, each without the other's step. So every commit asks all ledgers
 * for a sweep after its changes, and the later step is revised.
 *
 * - How far a quota has been counted is stored for each partition. A pass is provisional until all have counted the same
 *   edition, so nodes may reload at different moments, and partitions may move between them meanwhile.
 * - Sweeps are not stored. A term begins with one over all steps, in place of those that its predecessors left.
 */

import { mapDefined } from '../../../processors/util/lists.js';
import type {
  CommittedChanges,
  QuotaChanges,
  QuotaRecord,
  QuotaStore,
  StoredContribution,
} from '../../contracts/quotas.js';
import { haveSameShare, idOf } from '../../pipeline/quotas/stored-sums.js';
import { fullSweep } from '../../pipeline/quotas/sweeper.js';
import type { Catalog } from '../storage/catalog.js';
import { KeyValues } from '../storage/key-values.js';
import { type Assignment, everyPartition } from './partitions.js';
import type { Placement } from './placement.js';

type Progress = Omit<QuotaRecord, 'id' | 'salt'>;

/** As a record, it stands for all partitions together. */
interface SharedRecord extends QuotaRecord {
  readonly partitions: readonly Progress[];
}

const UNCOUNTED: Progress = { edition: '', knownSinceUs: 0, isLoaded: false, gapSinceMs: -1, backfillAfter: '' };

/** Gives the progress of several partitions as that of one, which is only as far as the last of them. */
function merged(all: readonly Progress[]): Progress {
  const [{ edition } = UNCOUNTED] = all;
  const agree = all.every((each) => each.isLoaded && each.edition === edition);
  const gaps = all.flatMap(({ gapSinceMs }) => gapSinceMs ?? []);
  return {
    edition: agree ? edition : '',
    knownSinceUs: Math.max(...all.map(({ knownSinceUs }) => knownSinceUs)),
    isLoaded: all.some(({ isLoaded }) => isLoaded),
    gapSinceMs: gaps.length > 0 ? Math.min(...gaps) : null,
    backfillAfter: agree ? (all.flatMap(({ backfillAfter }) => backfillAfter ?? []).sort()[0] ?? null) : '',
  };
}

export class SharedQuotas {
  readonly #marks: KeyValues<number>;
  #records = new Map<number, SharedRecord>();
  #unknownBeforeMs = 0;
  /** These are the commits that the running term's ledger has not taken yet. */
  #committed: CommittedChanges[] | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly placement: Pick<Placement, 'rowsOf'>,
    private readonly partitions: number,
  ) {
    this.#marks = new KeyValues(catalog.database, 'quotas');
    this.#reload();
  }

  /** This index may lack any contribution from before this time. The passes that reach back there say so. */
  get unknownBeforeMs(): number {
    return this.#unknownBeforeMs;
  }

  /** Call after the tables have been filled from another index. */
  noteCopy(unknownBeforeMs: number): void {
    this.#marks.set('unknownBeforeMs', unknownBeforeMs);
    this.#reload();
  }

  /** Applies the changes of a commit for these partitions. Call inside its transaction. */
  apply(changes: QuotaChanges, partitions: readonly number[]): void {
    const quotas = changes.quotas.map((record) => this.#updated(record, partitions));
    const counted = quotas.filter(
      ({ id, backfillAfter }) => backfillAfter === null && this.#records.get(id)?.backfillAfter !== null,
    );
    const sweeps = [...changes.sweeps, ...counted.map(({ id }) => fullSweep(id))];
    this.#committed?.push({ ...this.#effectOf(changes), sweeps });
    this.catalog.quotas.apply({ ...changes, quotas, sweeps: [] });
    if (quotas.length + changes.droppedQuotaIds.length > 0) this.#reload();
  }

  /** Call inside the transaction of an erasure, which has left its sweeps in the store. */
  followErasure(): void {
    const sweeps = this.catalog.quotas.takeSweeps();
    this.#committed?.push({ added: [], removed: [], sweeps });
  }

  /** Gives the store of one term's ledger. `key` is the cluster's secret, with which groups are hashed. */
  storeFor(assignment: Assignment, key: string, over: AbortSignal): QuotaStore {
    const committed: CommittedChanges[] = [
      { added: [], removed: [], sweeps: [...this.#records.keys()].map(fullSweep) },
    ];
    this.#committed = committed;
    over.addEventListener('abort', () => {
      if (this.#committed === committed) this.#committed = undefined;
    });
    const tables = this.catalog.quotas;
    const known = (record: QuotaRecord): QuotaRecord => ({
      ...record,
      knownSinceUs: Math.max(record.knownSinceUs, this.#unknownBeforeMs * 1000),
    });
    const isOwn = (place: number): boolean => assignment.partitions.includes(place);
    return {
      get erasures() {
        return tables.erasures;
      },
      quotas: () =>
        [...this.#records.values()].map(({ id, salt, partitions }) =>
          known({ id, salt, ...merged(partitions.filter((_, place) => isOwn(place))) }),
        ),
      sweeps: () => [],
      ofTraces: (traceIds) => tables.ofTraces(traceIds),
      total: (stretch) => tables.total(stretch),
      list: (...query) => tables.list(...query),
      listUnexpired: (...query) => tables.listUnexpired(...query),
      listExpired: (...query) => tables.listExpired(...query),
      conversationKeys: (after, limit) => tables.conversationKeys(after, limit, assignment.partitions),
      peers: {
        isPruner: isOwn(0),
        saltOf: (quotaId) => `${key} ${quotaId}`,
        overall: (quotaId) => {
          const record = this.#records.get(quotaId);
          // It has no gap to be dropped for while any node still has it loaded.
          return record && known(record.isLoaded ? { ...record, gapSinceMs: null } : record);
        },
        owns: assignment.owns,
        isSplit: (traceId, joined) =>
          (this.placement.rowsOf([traceId]).get(traceId) ?? []).some(
            ({ place }) => !isOwn(place) && !joined.includes(place),
          ),
        takeCommitted: () => committed.splice(0),
      },
    };
  }

  #reload(): void {
    this.#records = new Map((this.catalog.quotas.quotas() as SharedRecord[]).map((record) => [record.id, record]));
    this.#unknownBeforeMs = this.#marks.get('unknownBeforeMs') ?? 0;
  }

  #updated({ id, salt, ...progress }: QuotaRecord, changed: readonly number[]): SharedRecord {
    const before = this.#records.get(id)?.partitions;
    const partitions = everyPartition(this.partitions).map((at) =>
      changed.includes(at) ? progress : (before?.[at] ?? UNCOUNTED),
    );
    return { id, salt, ...merged(partitions), partitions };
  }

  /** Call before the changes are applied. */
  #effectOf({ saved, removed }: QuotaChanges): Omit<CommittedChanges, 'sweeps'> {
    const traceIds = new Set([...saved, ...removed].map(({ traceId }) => traceId));
    const stored = new Map(this.catalog.quotas.ofTraces([...traceIds]).map((row) => [idOf(row), row]));
    const before = (row: StoredContribution): StoredContribution | undefined => stored.get(idOf(row));
    const added = saved.filter((row) => {
      const old = before(row);
      return !old || !haveSameShare(old, row);
    });
    return { added, removed: mapDefined([...added, ...removed], before) };
  }
}
