import type { ReviewedFinding } from '../../../processors/statistics/review-difference.js';
import { type FindingCursor, type FindingFilter, type FindingList, JUDGEMENTS } from '../../contracts/findings.js';

const PAGE_SIZE = 500;

/** Reads every finding that matches `filter` and has been judged. It keeps of each only what finds it again. */
export async function reviewedFindings(list: FindingList, filter: FindingFilter): Promise<ReviewedFinding[]> {
  const reviewed: ReviewedFinding[] = [];
  for (const status of JUDGEMENTS) {
    let after: FindingCursor | undefined;
    do {
      const { findings, next } = await list.page({ ...filter, status }, PAGE_SIZE, after);
      for (const { view, ruleset, rule, subject, aliases } of findings) {
        reviewed.push({ view, ruleset, rule, trajectoryId: subject.trajectoryId, status, aliases });
      }
      after = next ?? undefined;
    } while (after);
  }
  return reviewed;
}
