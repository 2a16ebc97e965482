/**
 * The log is the cluster's only truth about grading. Every node reads all of it, in its one order, into its index.
 *
 * - A node begins with a claim on its partitions, whose sequence number is its epoch.
 * - It commits by publishing its changes, and then a seal that names them. Changes without a seal mean nothing.
 * - A seal counts only if no later claim on any of its partitions comes before it. So a former owner is fenced off by the
 *   order of the log itself, whatever its clock or its lease tells it.
 * - Text from traces is only ever in changes, which an erasure can rewrite, and never in a claim or a seal.
 */

import { parseJson, stringifyJson } from '../../../processors/json/text.js';
import { type ChangeLists, type ConversationRecord, noChanges, type TraceRecord } from '../../contracts/records.js';
import { evaluationCodec, packRecord, unpackRecord } from '../storage/packing.js';
import { listedStock, type StockVerdict } from '../storage/stock-verdicts.js';
import type { Envelope } from './stream.js';

/** A message of the state stream, and a trace that it holds data of. An erasure finds its messages by these. */
export type Mention = readonly [sequence: number, traceId: string];

export interface Claim {
  readonly type: 'claim';
  readonly partitions: readonly number[];
}

/** What a seal may say beside its position. A node passes over a field that it does not know. */
export interface SealContents {
  /** The sequence numbers of the changes that it makes count. */
  readonly parts?: readonly number[];
  /** The notices of the previous seal have been posted, as these messages. */
  readonly posted?: readonly Mention[];
  /** The key of a conversation to forget, and the ids of its traces. */
  readonly erased?: string;
  readonly erasedTraces?: readonly string[];
  /** When it was found that the spans stream had dropped requests which were not yet graded. */
  readonly lostMs?: number;
}

export interface Seal extends SealContents {
  readonly type: 'seal';
  readonly partitions: readonly number[];
  readonly epoch: number;
  /** Rises with each seal of an epoch, so that one which was published twice counts once. */
  readonly serial: number;
  /** Every request for these partitions up to this sequence number of the spans stream is accounted for. */
  readonly position: number;
}

export type LogLabel =
  | Claim
  | Seal
  /** Its body is from `packChanges`. A `part` is from format 1, and is one conversation's `ChangeLists` as plain JSON. */
  | { readonly type: 'changes' | 'part'; readonly traceIds: readonly string[] }
  /** It has a subject of its own, beside the log. Its body is an `Alert` or an `Evaluation`. */
  | { readonly type: 'notice' };

/** An index numbers wordings and grade sets in its own way, so each commit lists those that its rows refer to. */
interface PackedChanges extends Omit<ChangeLists, 'traces' | 'conversations' | 'evaluations'> {
  readonly wordings: StockVerdict[];
  readonly outcomes: readonly string[];
  readonly traces: readonly object[];
  readonly conversations: readonly (readonly [record: object, unconsulted: boolean, outcome: number])[];
  readonly evaluations: readonly string[];
}

/** The fields that it does not name travel as they are. */
export function packChanges(changes: ChangeLists): Envelope<LogLabel> {
  const wordings: StockVerdict[] = [];
  const stock = listedStock(wordings);
  const outcomes = [...new Set(changes.conversations.map(({ outcome }) => outcome))];
  const packed: PackedChanges = {
    ...changes,
    traces: changes.traces.map((trace) => packRecord(trace, stock)),
    conversations: changes.conversations.map(({ record, unconsulted, outcome }) => [
      packRecord(record, stock),
      unconsulted,
      outcomes.indexOf(outcome),
    ]),
    evaluations: changes.evaluations.map(evaluationCodec(stock).pack),
    wordings,
    outcomes,
  };
  const traceIds = new Set([
    ...changes.traces.map((trace) => trace.traceId),
    ...changes.conversations.flatMap(({ record }) => record.summary?.trace_ids.slice(-1) ?? []),
    ...[...changes.alerts, ...changes.evaluations].map((notice) => notice.parent.traceId),
  ]);
  return { label: { type: 'changes', traceIds: [...traceIds] }, body: Buffer.from(stringifyJson(packed)) };
}

/** Gives no changes for an envelope that has expired or been erased. */
export function unpackChanges(envelope: Envelope<LogLabel> | undefined): ChangeLists {
  if (!envelope) return noChanges();
  const parsed: unknown = parseJson(envelope.body.toString());
  if (envelope.label.type === 'part') return parsed as ChangeLists;
  const { wordings, outcomes, ...packed } = parsed as PackedChanges;
  const stock = listedStock(wordings);
  return {
    ...packed,
    traces: packed.traces.map((row) => unpackRecord<TraceRecord>(row, stock)),
    conversations: packed.conversations.map(([row, unconsulted, outcome]) => ({
      record: unpackRecord<ConversationRecord>(row, stock),
      unconsulted,
      outcome: outcomes[outcome] as string,
    })),
    evaluations: packed.evaluations.map(evaluationCodec(stock).unpack),
  };
}
