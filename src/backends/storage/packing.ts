/**
 * How verdicts are written in the index's rows. Every trace stores a verdict for every rule, and queues it for export.
 * Written in full, their keys and repeated values would be most of the index. So an entry in a row is one of:
 *
 * - a number, which names a stock verdict (see `StockVerdicts`);
 * - an array, which is a verdict's values without their keys;
 * - an object, which is a verdict in full.
 *
 * Each row is tagged with the format of its entries.
 */

import type { Alert, Evaluation, VerdictSummary } from '../../../processors/publishing/notices.js';
import type { PublishedVerdict } from '../../../processors/publishing/state.js';
import type { ConversationRecord, TraceRecord } from '../../contracts/records.js';
import type { Stock } from './stock-verdicts.js';

const ROW_FORMAT = 3;

type ValuesOf<Keys extends readonly (keyof VerdictSummary)[]> = {
  readonly [At in keyof Keys]: VerdictSummary[Keys[At]];
};
/** A plain first revision. Its other fields are those of the last verdict before it that was written in full. */
type Delta = ValuesOf<['rule', 'kind', 'severity', 'grade', 'score', 'explanation']>;
type SummaryTuple = readonly [
  ...ValuesOf<['ruleset', 'rule', 'kind', 'severity', 'scope', 'grade', 'score', 'reason', 'explanation', 'revision']>,
  id?: string,
];

/**
 * Gives a row's entries in the current format. A row with no tag may be of any format up to 3, since a migration leaves
 * rows as they are. Formats 1 and 2 put the verdict's id first, as `[id, stock number]` or `[id, ...values]`.
 */
function upgraded<T>(format: number | undefined, entries: unknown[], values: number): T[] {
  if (format === ROW_FORMAT) return entries as T[];
  return entries.map((entry) => {
    if (!Array.isArray(entry) || entry.length === values) return entry;
    return entry.length === 2 ? entry[1] : entry.slice(1);
  });
}

const isPlain = ({ verdict, findings, counted, consulted, shifted }: PublishedVerdict): boolean =>
  counted && !consulted && !shifted && findings.length === 0 && verdict.id === undefined && !verdict.excepted;

const isDeltaOf = ({ verdict }: PublishedVerdict, { verdict: base }: PublishedVerdict): boolean =>
  verdict.reason === null &&
  verdict.revision === 1 &&
  !verdict.history &&
  !verdict.labels &&
  verdict.ruleset === base.ruleset &&
  verdict.ruleset_hash === base.ruleset_hash &&
  verdict.mode === base.mode &&
  verdict.scope === base.scope &&
  verdict.trace_id === base.trace_id;

type VerdictOwner = TraceRecord | ConversationRecord;

const traceIdOf = (record: VerdictOwner): string | null => ('traceId' in record ? record.traceId : null);

/** Gives what is stored as the row's JSON. Call inside a transaction. */
export function packRecord(record: VerdictOwner, stock: Stock): object {
  const traceId = traceIdOf(record);
  let base: PublishedVerdict | undefined;
  const verdicts = record.verdicts.map((each): number | Delta | PublishedVerdict => {
    const { rule, kind, severity, grade, score, explanation, trace_id } = each.verdict;
    const number = isPlain(each) && trace_id === traceId ? stock.numberOf(each.verdict) : undefined;
    if (number !== undefined) return number;
    if (base && isPlain(each) && isDeltaOf(each, base)) return [rule, kind, severity, grade, score, explanation];
    base = each;
    return each;
  });
  return { ...record, verdicts, format: ROW_FORMAT };
}

export function unpackRecord<T extends VerdictOwner>(row: unknown, stock: Stock): T {
  const { format, ...fields } = row as { format?: number; verdicts: unknown[] };
  const record = fields as unknown as T;
  let base: PublishedVerdict;
  record.verdicts = upgraded<number | Delta | PublishedVerdict>(format, fields.verdicts, 6).map((entry) => {
    if (typeof entry === 'number') {
      const verdict = { ...stock.at(entry), trace_id: traceIdOf(record) } as PublishedVerdict['verdict'];
      return { verdict, findings: [], counted: true };
    }
    if ('verdict' in entry) {
      base = entry;
      return entry;
    }
    const [rule, kind, severity, grade, score, explanation] = entry;
    const { ruleset, ruleset_hash, mode, scope, trace_id } = base.verdict;
    const heading = { ruleset, ruleset_hash, mode, rule, kind, severity, scope, trace_id };
    return {
      verdict: { ...heading, grade, score, reason: null, explanation, revision: 1 },
      findings: [],
      counted: true,
    };
  });
  return record;
}

export interface NoticeCodec<T> {
  pack(notice: T): string;
  unpack(text: string): T;
}

export const ALERT_CODEC: NoticeCodec<Alert> = { pack: JSON.stringify, unpack: JSON.parse };

export function evaluationCodec(stock: Stock): NoticeCodec<Evaluation> {
  const packOne = (summary: VerdictSummary): number | SummaryTuple => {
    const { id, ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision } = summary;
    const values = [ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision] as const;
    return id === undefined ? (stock.numberOf(summary) ?? values) : [...values, id];
  };
  const unpackOne = (entry: number | SummaryTuple): VerdictSummary => {
    if (typeof entry === 'number') return stock.at(entry);
    const [ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision, id] = entry;
    return { ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision, ...(id && { id }) };
  };
  return {
    pack: (notice) => JSON.stringify({ ...notice, outcomes: notice.outcomes.map(packOne), format: ROW_FORMAT }),
    unpack(text) {
      const { format, ...notice } = JSON.parse(text);
      return { ...notice, outcomes: upgraded<number | SummaryTuple>(format, notice.outcomes, 10).map(unpackOne) };
    },
  };
}
