import type { Partition, PartitionStore } from '../../contracts/partition.js';
import type { RequestStore } from '../../contracts/pieces.js';
import { type Catalog, SOLE_PARTITION } from './catalog.js';

/** The catalog of a single process, as its live grader reads it. */
export const partitionStore = (
  catalog: Catalog,
  partition: Partition,
  requests: RequestStore,
  commit: PartitionStore['commit'],
): PartitionStore => ({
  partition,
  requests,
  quotas: catalog.quotas,
  commit,
  position: () => catalog.position(SOLE_PARTITION),
  traces: (ids) =>
    [...catalog.tracesAmong(ids, SOLE_PARTITION)].flatMap((id) => catalog.trace(id, SOLE_PARTITION) ?? []),
  conversations: (keys) => [...catalog.conversationsAmong(keys)].flatMap((key) => catalog.conversation(key) ?? []),
  hasExpired: (key) => catalog.tombstones.has(key),
  due: (nowMs, limit) => catalog.due(SOLE_PARTITION, nowMs, limit),
  unconsulted: (limit) => catalog.unconsulted(SOLE_PARTITION, limit),
});
