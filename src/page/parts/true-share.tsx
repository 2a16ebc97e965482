import type { VNode } from 'preact';
import type { z } from 'zod';
import { ruleKey } from '../../../processors/statistics/rule-grades.js';
import type { reviewCounts } from '../../read/api/finding-schemas.js';
import { useResource } from '../state/resource.js';
import { integer } from './format.js';

export type ReviewCounts = z.output<typeof reviewCounts>;

interface RuleList {
  readonly rules: readonly { ruleset: string; rule: string; reviews: ReviewCounts }[];
}

/** Gives the reviews of each loaded rule, by its `ruleKey`. They are of all that is stored, whatever the filters. */
export function useReviewCounts(): ReadonlyMap<string, ReviewCounts> {
  const { data } = useResource<RuleList>('/rules', { live: true });
  return new Map(data?.rules.map((rule) => [ruleKey(rule), rule.reviews]));
}

/** An accepted finding was true as well: it was only allowed that once. */
export function trueShare({ confirmed, accepted, false_alarm }: ReviewCounts): string | undefined {
  const reviewed = confirmed + accepted + false_alarm;
  return reviewed === 0 ? undefined : `${integer(confirmed + accepted)} of ${integer(reviewed)}`;
}

export const reviewsInFull = ({ confirmed, accepted, false_alarm }: ReviewCounts): string =>
  `Confirmed: ${integer(confirmed)}, accepted: ${integer(accepted)}, false alarms: ${integer(false_alarm)}`;

export function TrueShare({ counts }: { counts: ReviewCounts }): VNode {
  const share = trueShare(counts);
  return (
    <span class="quiet" title={reviewsInFull(counts)}>
      {share ? `${share} reviewed true` : 'none reviewed yet'}
    </span>
  );
}
