/**
 * Chooses a partition for each trace of a request. Any choice is right, since a trace finds its way from there (see
 * `placement.ts`). A good one has its spans read once, by the node that will grade them.
 */

import { randomInt } from 'node:crypto';
import type { AssemblySettings } from '../../../processors/model/settings.js';
import { TraceFacts } from '../../../processors/trajectory/trace-facts.js';
import { groupBy } from '../../../processors/util/lists.js';
import { conversationKey } from '../../contracts/records.js';
import type { Batch, Item } from '../../otlp/batch.js';
import { regroup } from '../../otlp/encode.js';
import { partitionOf } from './partitions.js';
import type { Placement } from './placement.js';

/** Where spans carry their conversation id at all, one of the first few does. */
const ITEMS_TO_READ = 3;

/** The root is passed over: if it alone has the id, the trace's earlier spans have gone by their trace id. */
function keyOf(traceId: string, items: readonly Item[], settings: AssemblySettings): string {
  const facts = new TraceFacts(traceId, settings);
  try {
    for (const { telemetry } of items.slice(0, ITEMS_TO_READ)) {
      if (telemetry.type !== 'span' || telemetry.parentSpanId !== null) facts.add(telemetry);
      if (facts.gradable && facts.conversationId !== null) return conversationKey(facts.conversationId);
    }
  } catch {
    // The node that grades the span will set it aside, and count it.
  }
  return traceId;
}

/** Gives a request for each partition. What belongs in no trace is only forwarded, and gets a request of its own. */
export function shard(
  batch: Batch,
  partitions: number,
  placement: Pick<Placement, 'rowsOf'>,
  settings: AssemblySettings,
): [partition: number, body: Buffer][] {
  const traces = groupBy(batch.items, (item) => item.traceId);
  const known = placement.rowsOf([...traces.keys()]);
  const chosen = new Map<string, string>();
  for (const [traceId, items] of traces) {
    chosen.set(traceId, `${known.get(traceId)?.[0]?.to ?? partitionOf(keyOf(traceId, items, settings), partitions)}`);
  }
  const shares = regroup(batch, (item) => chosen.get(item.traceId) as string);
  return [...shares].map(([partition, body]) => [partition ? Number(partition) : randomInt(partitions), body]);
}
