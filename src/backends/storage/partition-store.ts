import type { Partition, PartitionStore } from '../../contracts/partition.js';
import type { RequestStore } from '../../contracts/pieces.js';
import type { Catalog } from './catalog.js';

/** One partition of a catalog. Both backends read it alike, and differ in how a commit gets there. */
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
  position: () => catalog.position(partition.id),
  traces: (ids) => [...catalog.tracesAmong(ids, partition.id)].flatMap((id) => catalog.trace(id, partition.id) ?? []),
  conversations: (keys) => [...catalog.conversationsAmong(keys)].flatMap((key) => catalog.conversation(key) ?? []),
  hasExpired: (key) => catalog.tombstones.has(key),
  due: (nowMs, limit) => catalog.due(partition.id, nowMs, limit),
  unconsulted: (limit) => catalog.unconsulted(partition.id, limit),
});
