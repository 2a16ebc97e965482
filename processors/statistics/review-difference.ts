/** Says what a candidate rule set does to the findings that people have reviewed. */

import type { Finding, RuleInfo, Verdict } from '../model/verdict.js';
import { groupBy } from '../util/lists.js';
import type { FindingView, VerdictView } from '../views/types.js';
import { stableId } from '../views/verdict-view.js';

export interface ReviewedFinding {
  readonly view: FindingView;
  readonly ruleset: string;
  readonly rule: string;
  readonly trajectoryId: string;
  readonly status: 'confirmed' | 'false_alarm' | 'accepted';
  /** Grading its run again by the same rule gives a finding with one of these ids. */
  readonly aliases: readonly string[];
}

/** `undecided` means that the rule was not run, broke or was inconclusive, which does not show that it is gone. */
export type Fate = 'kept' | 'dropped' | 'undecided';

interface LostFinding extends Pick<FindingView, 'id' | 'step' | 'message'> {
  readonly rule: string;
  readonly trajectory_id: string;
  readonly change: Exclude<Fate, 'kept'>;
}

export interface ReviewDifference extends Readonly<Record<ReviewedFinding['status'], Record<Fate, number>>> {
  /** These are the confirmed findings that are not kept. */
  readonly lost: LostFinding[];
}

/** One run, as it was published and as a candidate rule set grades it. */
export interface Regraded {
  readonly published: readonly VerdictView[];
  readonly candidate: readonly Verdict[];
}

const idsOf = (ruleset: string, { id }: RuleInfo, { traceId, identities }: Finding): string[] =>
  identities.map((identity) => stableId(ruleset, id, traceId, identity));

const placeOf = (traceId: string, step: number | null): string => `${step ?? traceId}`;

/**
 * Finds each of `reviewed`, which are of one run and one rule set, among the candidate's findings. A rule that was
 * rewritten or renamed gives its findings other ids. So a finding also counts if it is at the same step, and is new.
 */
export function counterpartsOf(
  reviewed: readonly ReviewedFinding[],
  { published, candidate }: Regraded,
  candidateRules: ReadonlySet<string>,
): Map<ReviewedFinding, Finding | undefined> {
  const ruleset = reviewed[0]?.ruleset ?? '';
  const found = candidate.flatMap(({ rule, findings }) =>
    findings.map((finding) => ({ finding, rule: rule.id, ids: idsOf(ruleset, rule, finding) })),
  );
  const byId = new Map(found.flatMap((each) => each.ids.map((id) => [id, each.finding])));
  const oldIds = new Set([
    ...published.flatMap(({ findings }) => findings.map(({ id }) => id)),
    ...reviewed.flatMap(({ aliases }) => aliases),
  ]);
  const newByPlace = groupBy(
    found.filter(({ ids }) => !ids.some((id) => oldIds.has(id))),
    ({ finding }) => placeOf(finding.traceId, finding.step),
  );
  return new Map(
    reviewed.map((each) => {
      const same = each.aliases.map((id) => byId.get(id)).find(Boolean);
      const inItsPlace = newByPlace
        .get(placeOf(each.view.trace_id, each.view.step))
        ?.find(({ rule }) => rule === each.rule || !candidateRules.has(each.rule));
      return [each, same ?? inItsPlace?.finding];
    }),
  );
}

const noFates = (): Record<Fate, number> => ({ kept: 0, dropped: 0, undecided: 0 });

export class ReviewTally {
  readonly result: ReviewDifference = { confirmed: noFates(), false_alarm: noFates(), accepted: noFates(), lost: [] };

  constructor(private readonly candidateRules: ReadonlySet<string>) {}

  /** `reviewed` are the run's findings of the rules that the candidate replaces. */
  add(reviewed: readonly ReviewedFinding[], run: Regraded): void {
    for (const ofSet of groupBy(reviewed, ({ ruleset }) => ruleset).values()) {
      for (const [each, counterpart] of counterpartsOf(ofSet, run, this.candidateRules)) {
        const change = counterpart ? 'kept' : this.#isDecided(each, run.candidate) ? 'dropped' : 'undecided';
        this.result[each.status][change]++;
        if (each.status !== 'confirmed' || change === 'kept') continue;
        const { id, step, message } = each.view;
        this.result.lost.push({ id, rule: each.rule, trajectory_id: each.trajectoryId, step, message, change });
      }
    }
  }

  #isDecided({ rule, view }: ReviewedFinding, candidate: readonly Verdict[]): boolean {
    if (!this.candidateRules.has(rule)) return candidate.length > 0;
    const verdict = candidate.find(
      (each) => each.rule.id === rule && (each.traceId ?? view.trace_id) === view.trace_id,
    );
    if (!verdict || verdict.grade === 'error') return false;
    if (verdict.exceptedSteps?.has(view.step ?? -1)) return true;
    return verdict.grade !== 'inconclusive' && !verdict.undecidedSteps?.has(view.step ?? -1);
  }
}
