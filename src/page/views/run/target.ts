/** What a link to a run points at. Alerts name a finding, and lists that are about one rule name the rule. */

import type { FindingView, TrajectoryView, VerdictView } from '../../../../processors/views/types.js';
import { gravestFirst } from '../../parts/grade-order.js';

export interface RunLink {
  /** The conversation id or trace id in the address. */
  readonly id: string;
  readonly finding?: string | undefined;
  readonly rule?: string | undefined;
  readonly ruleset?: string | undefined;
}

export interface Target {
  readonly verdict: VerdictView;
  readonly finding: FindingView | undefined;
}

export function targetOf({ verdicts }: Pick<TrajectoryView, 'verdicts'>, link: RunLink): Target | undefined {
  for (const verdict of link.finding ? verdicts : []) {
    const finding = verdict.findings.find(({ id }) => id === link.finding);
    if (finding) return { verdict, finding };
  }
  const named = verdicts.filter(({ rule, ruleset }) => rule === link.rule && ruleset === (link.ruleset ?? ruleset));
  const [verdict] = gravestFirst(named);
  return verdict && { verdict, finding: verdict.findings[0] };
}
