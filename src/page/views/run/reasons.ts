/** Chooses what the top of a run's page explains, and in which order. */

import { isUndecided } from '../../../../processors/model/verdict.js';
import { groupBy } from '../../../../processors/util/lists.js';
import type { FindingView, TrajectoryView, VerdictView } from '../../../../processors/views/types.js';
import { gravestFirst } from '../../parts/grade-order.js';
import type { Target } from './target.js';

/** A rule of trace scope has a verdict for each request of a conversation. Those that say the same are one reason. */
export interface Reason {
  readonly verdicts: readonly [VerdictView, ...VerdictView[]];
  readonly findings: readonly FindingView[];
}

export const retractedFailure = ({
  grade,
  history,
}: VerdictView): NonNullable<VerdictView['history']>[number] | undefined =>
  grade === 'fail' ? undefined : history?.findLast((earlier) => earlier.grade === 'fail');

const kindOf = (verdict: VerdictView): string =>
  JSON.stringify([verdict.ruleset, verdict.rule, verdict.grade, verdict.reason, !retractedFailure(verdict)]);

/**
 * What the link points at leads, even from a shadow set, and then the findings in the trace that the address names. A
 * verdict that no longer fails follows those that do, since its alert still links here. `minor` are the undecided
 * rules of a run that has a failure to show first.
 */
export function reasonsOf(
  { verdicts }: Pick<TrajectoryView, 'verdicts'>,
  linkedId: string,
  target: Target | undefined,
): { major: Reason[]; minor: Reason[] } {
  const active = gravestFirst(verdicts.filter(({ mode }) => mode === 'active'));
  const nearness = (finding: FindingView): number =>
    finding === target?.finding ? 2 : Number(finding.trace_id === linkedId);
  const linked = target && (target.finding || isUndecided(target.verdict)) ? [target.verdict] : [];
  const chosen = new Set([
    ...linked,
    ...verdicts.filter((verdict) => linked.some((each) => kindOf(each) === kindOf(verdict))),
    ...active.filter(({ findings }) => findings.some(nearness)),
    ...active.filter(({ grade }) => grade === 'fail'),
    ...active.filter(retractedFailure),
    ...active.filter(isUndecided),
  ]);
  const reasons = [...groupBy([...chosen], kindOf).values()].map((alike) => ({
    verdicts: alike as [VerdictView, ...VerdictView[]],
    findings: alike.flatMap(({ findings }) => findings).sort((a, b) => nearness(b) - nearness(a)),
  }));
  const fails = reasons.some(({ verdicts: [first] }) => first.grade === 'fail');
  const isMinor = ({ verdicts: [first] }: Reason): boolean =>
    fails && isUndecided(first) && !retractedFailure(first) && first !== target?.verdict;
  return { major: reasons.filter((each) => !isMinor(each)), minor: reasons.filter(isMinor) };
}
