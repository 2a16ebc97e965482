/**
 * Every trace stores a verdict for every rule, and queues it for export. Written out in full, their keys and repeated
 * values are most of what the index holds, so they are stored as tuples, most of them just an id and the number of a wording.
 */

import type { Alert, Evaluation, Outcome } from '../../processors/grading/notices.js';
import type { Grade, Kind } from '../../processors/grading/verdict.js';
import type { Published } from '../../processors/publishing/state.js';
import type { Wordings } from './wordings.js';

type Numbered = readonly [id: string, wording: number];

/** A counted first revision with no findings, which in all else is like the last verdict that was written in full. */
type Brief = readonly [
  id: string,
  rule: string,
  kind: Kind,
  severity: Outcome['severity'],
  grade: Grade,
  score: number | null,
  explanation: string,
];

export type PackedVerdicts = readonly (Published | Brief | Numbered)[];

const isPlain = ({ findings, counted, consulted, shifted }: Published): boolean =>
  counted && !consulted && !shifted && findings.length === 0;

const isLike = ({ verdict }: Published, { verdict: model }: Published): boolean =>
  verdict.reason === null &&
  verdict.revision === 1 &&
  !verdict.history &&
  !verdict.labels &&
  verdict.ruleset === model.ruleset &&
  verdict.ruleset_hash === model.ruleset_hash &&
  verdict.mode === model.mode &&
  verdict.scope === model.scope &&
  verdict.trace_id === model.trace_id;

/** `traceId` is that of the trace whose verdicts these are, and null for a conversation's. */
export function packVerdicts(
  verdicts: readonly Published[],
  traceId: string | null,
  wordings: Wordings,
): PackedVerdicts {
  let model: Published | undefined;
  return verdicts.map((each): PackedVerdicts[number] => {
    const { id, rule, kind, severity, grade, score, explanation, trace_id } = each.verdict;
    const wording = isPlain(each) && trace_id === traceId ? wordings.numberOf(each.verdict) : undefined;
    if (wording !== undefined) return [id, wording];
    if (model && isPlain(each) && isLike(each, model)) return [id, rule, kind, severity, grade, score, explanation];
    model = each;
    return each;
  });
}

export function unpackVerdicts(packed: PackedVerdicts, traceId: string | null, wordings: Wordings): Published[] {
  let model: Published;
  return packed.map((each) => {
    if ('verdict' in each) {
      model = each;
      return each;
    }
    if (each.length === 2) {
      const verdict = { ...wordings.at(each[1]), id: each[0], trace_id: traceId } as Published['verdict'];
      return { verdict, findings: [], counted: true };
    }
    const [id, rule, kind, severity, grade, score, explanation] = each;
    const { ruleset, ruleset_hash, mode, scope, trace_id } = model.verdict;
    return {
      verdict: {
        id,
        ruleset,
        ruleset_hash,
        mode,
        rule,
        kind,
        severity,
        scope,
        trace_id,
        grade,
        score,
        reason: null,
        explanation,
        revision: 1,
      },
      findings: [],
      counted: true,
    };
  });
}

export interface Packing<T> {
  pack(notice: T): string;
  unpack(text: string): T;
}

export const ALERTS: Packing<Alert> = { pack: JSON.stringify, unpack: JSON.parse };

type ValuesOf<Keys extends readonly (keyof Outcome)[]> = { readonly [At in keyof Keys]: Outcome[Keys[At]] };
type Row = ValuesOf<
  ['id', 'ruleset', 'rule', 'kind', 'severity', 'scope', 'grade', 'score', 'reason', 'explanation', 'revision']
>;

function toRow({
  id,
  ruleset,
  rule,
  kind,
  severity,
  scope,
  grade,
  score,
  reason,
  explanation,
  revision,
}: Outcome): Row {
  return [id, ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision];
}

function fromRow([
  id,
  ruleset,
  rule,
  kind,
  severity,
  scope,
  grade,
  score,
  reason,
  explanation,
  revision,
]: Row): Outcome {
  return { id, ruleset, rule, kind, severity, scope, grade, score, reason, explanation, revision };
}

export function evaluationsWith(wordings: Wordings): Packing<Evaluation> {
  const packOne = (outcome: Outcome): Row | Numbered => {
    const wording = wordings.numberOf(outcome);
    return wording === undefined ? toRow(outcome) : [outcome.id, wording];
  };
  const unpackOne = (row: Row | Numbered): Outcome =>
    row.length === 2 ? { ...wordings.at(row[1]), id: row[0] } : fromRow(row);
  return {
    pack: ({ atMs, subject, parent, outcomes, revised, closed }) =>
      JSON.stringify({ atMs, subject, parent, outcomes: outcomes.map(packOne), revised, closed }),
    unpack(text) {
      const evaluation = JSON.parse(text);
      evaluation.outcomes = evaluation.outcomes.map(unpackOne);
      return evaluation;
    },
  };
}
