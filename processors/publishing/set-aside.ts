/** What is published in place of the grades of a conversation that cannot be graded. It reads none of its steps. */

import type { Grader } from '../grading/grader.js';
import type { RuleInfo, Verdict } from '../model/verdict.js';
import { gradesByKind } from '../views/trajectory-view.js';
import type { SummaryView } from '../views/types.js';
import { type GradedRun, listed, subjectIn } from './graded.js';

export interface SetAsideRun {
  /** Its conversation id, else the id of its trace. */
  readonly id: string;
  readonly hasConversationId: boolean;
  readonly service: string | null;
  /** This is from its last grading, if it has had one. */
  readonly summary: SummaryView | null;
  readonly traceIds: readonly string[];
  /** The traces whose own verdicts may no longer hold. The others keep theirs. */
  readonly ungradedTraceIds: readonly string[];
  readonly atMs: number;
}

/** Every rule gets the grade `error`, so that nothing which went unchecked reads as a pass. */
export function setAsideVerdicts(rules: readonly RuleInfo[], traceIds: readonly string[]): Verdict[] {
  const explanation = 'the conversation was set aside, because grading it broke or kept ending the process';
  return rules.flatMap((rule) =>
    (rule.scope === 'trace' ? traceIds : [null]).map(
      (traceId): Verdict => ({
        rule,
        traceId,
        grade: 'error',
        score: null,
        reason: 'set_aside',
        explanation,
        findings: [],
      }),
    ),
  );
}

const blankSummary = (id: string, service: string | null): SummaryView => ({
  id,
  trace_ids: [],
  service,
  agent: null,
  version: null,
  case: null,
  trial: null,
  reward: null,
  input: null,
  output: null,
  started_at: null,
  duration_ms: null,
  usage: { input_tokens: 0, output_tokens: 0 },
  attributes: {},
  gaps: [],
  step_count: 0,
  tool_counts: {},
  grades: gradesByKind([]),
  verdicts: [],
});

/** It counts as partial evidence, so the findings that were published before are kept and not retracted. */
export function setAsideForPublishing(run: SetAsideRun, { rules, masker }: Grader): GradedRun {
  const known = run.summary ?? blankSummary(masker.text(run.id), run.service && listed(masker.text(run.service)));
  const summary = { ...known, trace_ids: run.traceIds };
  const subject = subjectIn(summary);
  const endNs = `${BigInt(Math.floor(run.atMs)) * 1_000_000n}`;
  const usage = { inputTokens: 0, outputTokens: 0 };
  return {
    rules,
    quotas: [],
    verdicts: setAsideVerdicts(rules, run.ungradedTraceIds),
    subject,
    summary,
    startMs: null,
    hasConversationId: run.hasConversationId,
    unmaskedId: summary.id === run.id ? null : run.id,
    partial: true,
    traces: new Map(
      run.traceIds.map((traceId) => [
        traceId,
        { subject, parent: { traceId, spanId: '', endNs }, steps: 0, usage, partial: true },
      ]),
    ),
  };
}
