/** Finds the quotas among loaded rules, and what a run contributes to each. */

import { canonical } from '../json/equality.js';
import { type Json, member } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import { isJudged, type Quota, type StepContribution } from '../quotas/contribution.js';
import type { LoadedRule, RuleSet } from '../rules/rule-set.js';
import { stableId } from '../views/verdict-view.js';
import type { RuleTask } from './evidence.js';
import { gateOf, versionFilterOf } from './gate.js';

const hashOf = (...parts: readonly Json[]): string => stableId(canonical(parts));

export function quotasOf(sets: readonly RuleSet[]): Map<LoadedRule, Quota> {
  const quotas = new Map<LoadedRule, Quota>();
  for (const { rules, restrictions, errorPattern } of sets) {
    for (const rule of rules) {
      const { info, definition, prepared, when, written, selectors } = rule;
      const { summing } = definition;
      if (!summing) continue;
      const runs = [when?.source ?? null, restrictions.map(({ field, wanted }) => [field, wanted])];
      // The hash of the set stands for its catalogue, which decides a step's effect and whether its tool is trusted.
      const readsCatalogue = selectors.some(({ parts }) => parts.effect || parts.trusted !== undefined);
      const catalogue = readsCatalogue ? info.rulesetHash : null;
      quotas.set(rule, {
        ...summing.limitOf(prepared),
        rule: info,
        series: hashOf(info.ruleset, info.id, summing.subjectOf(prepared), runs),
        edition: hashOf(member(written, 'except') ?? null, errorPattern?.pattern() ?? null, catalogue),
      });
    }
  }
  return quotas;
}

/** A run contributes only what the rule would judge in it. */
function judgedContributions(task: RuleTask): StepContribution[] {
  const { rule, evidence } = task;
  const { truth } = gateOf(task);
  if (truth === false) return [];
  const isOfVersion = versionFilterOf(task);
  const all = rule.definition.summing?.contributionsOf(evidence, rule.prepared) ?? [];
  const stepOf = ({ step }: StepContribution): Step => evidence.trajectory.steps[step] as Step;
  // A call counts from the moment that the guard lets it through, or calls at once could overrun the quota.
  const guardedCallOf = (each: StepContribution): Step['guard'] => rule.guarding && stepOf(each).guard;
  // Most doubts about a running trace end with its next spans, and must not unsettle other conversations meanwhile.
  const isSettled = (each: StepContribution): boolean =>
    !evidence.traceOf(each.traceId)?.running || (each.isSure && !task.mayYetBeExcepted?.(stepOf(each)));
  return all
    .map((each) => (guardedCallOf(each)?.state === 'running' ? { ...each, isSure: isJudged(each) } : each))
    .map((each) => (truth === true ? each : { ...each, isSure: false }))
    .filter((each) => (isOfVersion?.(each.traceId) ?? true) && (guardedCallOf(each) || isSettled(each)));
}

export function contributionsTo(task: RuleTask): StepContribution[] {
  try {
    return judgedContributions(task);
  } catch {
    // The rule's check reads the same steps, and reports the fault with the grade `error`.
    return [];
  }
}
