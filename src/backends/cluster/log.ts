/**
 * The log is the cluster's source of truth about grading. Every node reads all of it, in its one order, into its index.
 *
 * - A node begins with a claim on its partitions, whose sequence number is its epoch.
 * - It commits by publishing its changes, and then a *seal*: a commit marker that names them. Changes without one are ignored.
 * - A seal counts only if no later claim on any of its partitions comes before it. So a former owner is fenced off by the
 *   order of the log itself, whatever its clock or its lease tells it.
 * - A review is published in the same two steps, by any node, and always counts.
 * - Text from traces and reviewers is only ever in changes and reviews, which an erasure can rewrite, and never in a claim or a seal.
 */

import { parseJson, stringifyJson } from '../../../processors/json/text.js';
import type { Review } from '../../contracts/findings.js';
import type { QuotaChanges } from '../../contracts/quotas.js';
import { type ChangeLists, type ConversationRecord, noChanges, type TraceRecord } from '../../contracts/records.js';
import { evaluationCodec, packRecord, unpackRecord } from '../storage/packing.js';
import { type ContributionRow, contributionOf, rowOf } from '../storage/quota-tables.js';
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
  /** Asks for a lock, which is granted once no earlier one has any of its names. A claim on its partitions ends it. */
  readonly lock?: Lock;
  /** The id of a lock that is given up. */
  readonly unlock?: string;
}

export interface Lock {
  readonly id: string;
  readonly names: readonly string[];
}

export interface ReviewEntry {
  readonly review: Review;
  readonly findings: readonly { readonly id: string; readonly traceId: string; readonly key: string }[];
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
  /** Its body is a `ReviewEntry`. It counts where `reviewed` names it, so that a reader finds an erasure's copy of it. */
  | { readonly type: 'review'; readonly traceIds: readonly string[] }
  | { readonly type: 'reviewed'; readonly part: number }
  /** It has a subject of its own, beside the log. Its body is an `Alert` or an `Evaluation`. */
  | { readonly type: 'notice' };

/** Each index numbers the verdicts' shared wordings and the grade sets in its own way, so each commit lists those that its rows refer to. */
interface PackedChanges extends Omit<ChangeLists, 'traces' | 'conversations' | 'evaluations' | 'quotas'> {
  readonly wordings: StockVerdict[];
  readonly outcomes: readonly string[];
  readonly traces: readonly object[];
  readonly conversations: readonly (readonly [record: object, unconsulted: boolean, outcome: number])[];
  readonly evaluations: readonly string[];
  /** `PackedQuotas` as plain JSON, in which large times stay numbers. */
  readonly quotas?: string | undefined;
}

type PackedQuotas = Omit<QuotaChanges, 'saved' | 'removed'> & Record<'saved' | 'removed', ContributionRow[]>;

const packQuotas = ({ saved, removed, ...rest }: QuotaChanges): string =>
  JSON.stringify({ ...rest, saved: saved.map(rowOf), removed: removed.map(rowOf) } satisfies PackedQuotas);

function unpackQuotas(text: string): QuotaChanges {
  const { saved, removed, ...rest }: PackedQuotas = JSON.parse(text);
  return { ...rest, saved: saved.map(contributionOf), removed: removed.map(contributionOf) };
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
    quotas: changes.quotas && packQuotas(changes.quotas),
    wordings,
    outcomes,
  };
  const traceIds = new Set([
    ...changes.traces.map((trace) => trace.traceId),
    ...changes.conversations.flatMap(({ record }) => record.summary?.trace_ids.slice(-1) ?? []),
    ...[...changes.alerts, ...changes.evaluations].map((notice) => notice.parent.traceId),
    ...(changes.quotas ? [...changes.quotas.saved, ...changes.quotas.removed].map(({ traceId }) => traceId) : []),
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
    quotas: packed.quotas === undefined ? undefined : unpackQuotas(packed.quotas),
  };
}

/** A finding can outlast its trace, so an erasure finds the entry by its conversation's key too. */
export function packReview(entry: ReviewEntry): Envelope<LogLabel> {
  const traceIds = [...new Set(entry.findings.flatMap(({ traceId, key }) => [traceId, key]))];
  return { label: { type: 'review', traceIds }, body: Buffer.from(JSON.stringify(entry)) };
}

export const unpackReview = ({ body }: Envelope<LogLabel>): ReviewEntry => JSON.parse(body.toString());

/** `erased` has trace ids and keys. Gives undefined if no finding is left. */
export function withoutReviewed(
  envelope: Envelope<LogLabel>,
  erased: ReadonlySet<string>,
): Envelope<LogLabel> | undefined {
  const { review, findings } = unpackReview(envelope);
  const rest = findings.filter(({ traceId, key }) => !erased.has(traceId) && !erased.has(key));
  return rest.length > 0 ? packReview({ review, findings: rest }) : undefined;
}
