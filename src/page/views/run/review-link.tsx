import { createContext, type VNode } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import type { TrajectoryView } from '../../../../processors/views/types.js';
import type { FindingsPage, ListedFinding } from '../../../read/api/finding-schemas.js';
import { dateTime } from '../../parts/format.js';
import { STATUS_TONES, STATUS_WORDS } from '../../parts/status.js';
import { useResource } from '../../state/resource.js';
import { href, withQuery } from '../../state/router.js';

type ListedFindings = ReadonlyMap<string, ListedFinding>;

/** The run's findings as the inbox has them, by id. */
export const Listed = createContext<ListedFindings>(new Map());

export function useListedFindings({ verdicts, trace_ids }: TrajectoryView): ListedFindings {
  const hasFindings = verdicts.some(({ findings }) => findings.length > 0);
  const path = hasFindings ? withQuery('/findings', { trajectory: trace_ids[0], limit: '1000' }) : null;
  const { data } = useResource<FindingsPage>(path, { live: true });
  return useMemo(() => new Map(data?.findings.map((finding) => [finding.id, finding])), [data]);
}

/** Says what a reviewer made of a finding, and leads to it in the inbox. */
export function ReviewLink({ id }: { id: string }): VNode | null {
  const listed = useContext(Listed).get(id);
  if (!listed) return null;
  const { ruleset, rule, status, reviews } = listed;
  const latest = reviews.at(-1);
  const review = latest?.status === status && status !== 'open' ? latest : undefined;
  return (
    <span class="review small">
      <a
        class={`chip ${STATUS_TONES[status]}`}
        href={href('/inbox', { ruleset, rule, status, finding: id, since: 'all' })}
      >
        {status === 'open' ? 'Review in the inbox' : STATUS_WORDS[status]}
      </a>
      {review && (
        <span class="quiet">
          {' '}
          by {review.by}, {dateTime(review.at)}
          {review.note && `: ${review.note}`}
        </span>
      )}
    </span>
  );
}
