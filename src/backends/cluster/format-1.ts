/**
 * Streams of format 1 are upgraded in place, and their messages stay as they are. What was different then:
 *
 * - An envelope held one trace or one conversation, which is a batch of one. A claim or a seal named one partition.
 * - A trace changed partition by having its spans published again, under `relayed`, the first time with its findings. The
 *   partition that it left kept a row, with `movedTo`, which lists the first copies of its spans for an erasure.
 */

import type { Piece } from '../../contracts/pieces.js';
import { newTraceRecord, type TraceRecord } from '../../contracts/records.js';
import { sleep } from '../../util/async.js';
import { UserError } from '../../util/errors.js';
import type { Catalog } from '../storage/catalog.js';
import { KeyValues } from '../storage/key-values.js';
import type { LogLabel } from './log.js';
import { MAX_PARTITIONS, partitionOf } from './partitions.js';
import type { Stream } from './stream.js';

/** A node of format 1 sends four heartbeats in this time. */
const LISTEN_MS = 1000;

/**
 * Ends format 1 in the log. To a node of that format it is a seal that counts and lacks its `parts`, so one that was
 * paused through the upgrade fails here, before it has read anything newer or had a seal of its own accepted.
 */
const UPGRADE = { type: 'seal', partition: 0, epoch: Number.MAX_SAFE_INTEGER, format: 2 };

export interface RelayedHandover {
  readonly trace: Pick<TraceRecord, 'traceId' | 'key' | 'verdicts' | 'verdictSpan' | 'countedSteps'>;
  readonly conversationVerdicts: TraceRecord['verdicts'];
}

/** Gives an error while an older node runs. A node of format 1 refuses to start once the spans stream has the new layout. */
export async function upgradeStreams(
  spans: Pick<Stream<object>, 'setLayout' | 'stats'>,
  state: Stream<LogLabel>,
  layout: string,
): Promise<UserError | undefined> {
  const { broker } = state;
  const gossip = broker.connection.subscribe(broker.subject('gossip'), { callback: () => {} });
  await sleep(LISTEN_MS);
  gossip.unsubscribe();
  if (gossip.getReceived() > 0) {
    return new UserError(
      'cluster: the streams have format 1, and an older node is using them; stop every older node first',
    );
  }
  // The position of a partition that got no spans stood still, and must not be taken to have missed what has expired.
  const position = (await spans.stats()).first - 1;
  await state.publish(state.subject('log'), { ...UPGRADE, position } as unknown as LogLabel);
  await state.setLayout(layout);
  await spans.setLayout(layout);
  return undefined;
}

/** Gives an entry of the log as format 2 has it. */
export function upgradedLabel(label: LogLabel): LogLabel | { readonly type: 'upgrade'; readonly position: number } {
  if (!('partition' in label)) return label;
  if ('format' in label && label.type === 'seal') return { type: 'upgrade', position: label.position };
  return { ...label, partitions: [label.partition] } as LogLabel;
}

/** Call in the transaction that reads the upgrade. */
export function upgradeIndex({ database }: Catalog, partitions: number): void {
  // The rows that traces left behind move out of every partition.
  const sql = `
    UPDATE OR REPLACE traces SET partition_id = partition_id + ${MAX_PARTITIONS}
    WHERE partition_id BETWEEN 0 AND ${MAX_PARTITIONS - 1} AND NOT graded_here AND record ->> 'movedTo' IS NOT NULL`;
  database.run(sql);
  // A trace that was relayed after its first spans had expired could be graded outside the partition of its key.
  for (const [key, found] of database.all<[string, number]>(
    'SELECT key, partition_id FROM traces WHERE key = trace_id',
  )) {
    const partition = partitionOf(key, partitions);
    if (found === partition || found < 0 || found >= MAX_PARTITIONS) continue;
    database.run(
      'UPDATE OR REPLACE traces SET partition_id = ? WHERE key = ? AND partition_id = ?',
      partition,
      key,
      found,
    );
    database.run('UPDATE conversations SET partition_id = ? WHERE key = ?', partition, key);
  }
}

/** What an index of format 1 knows of a partition. */
export function formerProgress(
  catalog: Catalog,
  partition: number,
): { epoch: number; serial: number; owed: number[]; position: number } {
  const standings = new KeyValues<{ epoch: number; serial: number; owed: number[] }>(catalog.database, 'standings');
  return { epoch: 0, serial: 0, owed: [], ...standings.get(`${partition}`), position: catalog.position(partition) };
}

export function relayedTrace(
  { trace, conversationVerdicts }: RelayedHandover,
  pieces: Piece[],
  position: number,
): TraceRecord {
  const handover = { verdicts: trace.verdicts, conversationVerdicts };
  return { ...newTraceRecord(trace.traceId), ...trace, verdicts: [], handover, pieces, position };
}
