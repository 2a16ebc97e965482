/**
 * What becomes of a published finding when its rule changes and no longer finds it. The answer is the same whether the
 * run is graded again for the reload, or later because it went on.
 *
 * A retraction cannot be undone, so a finding goes only if the new rule could judge its step. One that was reviewed or
 * blocked is a record of what happened, and stays.
 */

import { FAILING_CLOSED } from '../grading/decide.js';
import { GAPS } from '../model/trajectory.js';
import type { RuleInfo, Verdict } from '../model/verdict.js';
import type { FindingView } from '../views/types.js';
import type { PublishedFinding, PublishedVerdict } from './state.js';

export type Judgement = 'confirmed' | 'false_alarm' | 'accepted';
/** Gives the last review of a finding, unless it has none or that was undone. */
export type JudgementOf = (findingId: string) => Judgement | undefined;

/** Gives a verdict's findings as `rule` takes them over. They are unchanged if `rule` is the one that published them. */
export function inheritedBy(rule: RuleInfo, { verdict, findings }: PublishedVerdict): readonly PublishedFinding[] {
  if (verdict.ruleset_hash === rule.rulesetHash) return findings;
  const alertSeverity = verdict.severity === rule.severity ? undefined : verdict.severity;
  return findings.map((finding) => ({
    ...(finding.alerted && alertSeverity && { alertSeverity }),
    ...finding,
    inherited: true,
  }));
}

/** Whether a verdict that lacks this finding has failed to show that it is wrong. */
export function leavesInDoubt(verdict: Verdict, { step, message }: FindingView): boolean {
  const { grade, reason, exceptedSteps, undecidedSteps } = verdict;
  if (grade === 'error') return true;
  // A finding that failed closed was in doubt all along, and the new rule no longer reports doubt.
  if (message.startsWith(FAILING_CLOSED) || (step !== null && exceptedSteps?.has(step))) return false;
  if (step !== null && undecidedSteps?.has(step)) return true;
  // A gap was there for the old rule too, so it does not explain why the new one finds nothing.
  return grade === 'inconclusive' && !GAPS.some((gap) => gap === reason);
}

export const isOnRecord = ({ view }: PublishedFinding, judgementOf: JudgementOf): boolean =>
  view.blocked === true || judgementOf(view.id) !== undefined;
