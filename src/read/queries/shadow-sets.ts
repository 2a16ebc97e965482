import type { RuleInfo } from '../../../processors/model/verdict.js';
import { ShadowDifference } from '../../../processors/statistics/shadow-difference.js';
import { groupBy } from '../../../processors/util/lists.js';
import type { SummaryView, VerdictView } from '../../../processors/views/types.js';

interface ShadowSet {
  readonly difference: ShadowDifference;
  verdictsOf(run: SummaryView): VerdictView[];
}

/** Prepares each shadow set among the loaded `rules` to be compared with the active ones on stored runs. */
export function shadowSets(rules: readonly RuleInfo[]): ShadowSet[] {
  const active = rules.filter((rule) => rule.mode === 'active');
  const shadows = rules.filter((rule) => rule.mode === 'shadow');
  return [...groupBy(shadows, (rule) => rule.ruleset)].map(([name, own]) => ({
    difference: new ShadowDifference(name, own[0]?.shadows ?? null, own, active),
    // The verdicts of an earlier edit of the set say nothing about the rules that would go live.
    verdictsOf: (run) =>
      run.verdicts.filter((each) => each.ruleset === name && each.ruleset_hash === own[0]?.rulesetHash),
  }));
}
