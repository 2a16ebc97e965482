import type { Grader } from '../../../processors/grading/grader.js';
import { stoppedCalls } from '../../../processors/guard/stopped.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import type { Verdict } from '../../../processors/model/verdict.js';
import {
  type ReviewDifference,
  type ReviewedFinding,
  ReviewTally,
} from '../../../processors/statistics/review-difference.js';
import { type SetDifference, ShadowDifference } from '../../../processors/statistics/shadow-difference.js';
import { groupBy } from '../../../processors/util/lists.js';
import type { SummaryView } from '../../../processors/views/types.js';
import { verdictView } from '../../../processors/views/verdict-view.js';
import type { Archive, StoredTrajectory } from '../../contracts/archive.js';
import { reviewedFindings } from './reviewed.js';
import { type Stops, StopTally } from './stops.js';

interface Replay {
  /** The candidate rules. */
  readonly grader: Grader;
  /** The names of the active rule sets that graded the runs. */
  readonly activeSets: ReadonlySet<string>;
  readonly consult: boolean;
  readonly settleMs: number;
  readonly conversationIdleMs: number;
  onGraded(trajectory: Trajectory): void;
}

const endedWithin = ({ endMs }: Trajectory, ms: number): boolean => endMs !== null && Date.now() - endMs < ms;

/** An open run lacks some of its published verdicts, so even an unchanged rule would seem to be newly failing. */
const isOpen = ({ trajectory, verdicts }: StoredTrajectory, { settleMs }: Replay): boolean =>
  verdicts.length === 0 || trajectory.traces.some((trace) => trace.running) || endedWithin(trajectory, settleMs);

/** A verdict is premature if it only misses things that the conversation may still do. Live, it would still wait. */
const isPremature = ({ findings }: Verdict, trajectory: Trajectory, { conversationIdleMs }: Replay): boolean =>
  findings.length > 0 &&
  findings.every(({ due }) => due === 'conversation_over') &&
  endedWithin(trajectory, conversationIdleMs);

async function candidateVerdicts(trajectory: Trajectory, replay: Replay): Promise<Verdict[]> {
  const graded = replay.grader.grade(trajectory);
  const consulted = replay.consult ? await replay.grader.consult(trajectory, graded) : [];
  replay.onGraded(trajectory);
  return [...graded, ...consulted].map((verdict) =>
    isPremature(verdict, trajectory, replay)
      ? { ...verdict, grade: 'inconclusive', explanation: 'the conversation may not be over', findings: [] }
      : verdict,
  );
}

export interface ReplayedSet extends SetDifference {
  readonly reviews: ReviewDifference;
  readonly guard: Stops;
}

/** A candidate answers for the findings of the set that it replaces, and for its own if it has run as a shadow set. */
async function reviewedByTrace(
  archive: Archive,
  difference: ShadowDifference,
): Promise<Map<string, ReviewedFinding[]>> {
  const active = await reviewedFindings(archive.findings, { ruleset: difference.shadows ?? undefined });
  const replaced = active.filter(({ ruleset, rule }) => difference.replaces(ruleset, rule));
  const own = await reviewedFindings(archive.findings, { ruleset: difference.ruleset });
  const byId = new Map([...replaced, ...own].map((each) => [each.view.id, each]));
  return groupBy([...byId.values()], ({ view }) => view.trace_id);
}

/** Grades each of `runs` again, and compares each candidate rule set with what was published and reviewed. */
export async function replayRuns(
  archive: Archive,
  runs: AsyncIterable<SummaryView>,
  replay: Replay,
): Promise<ReplayedSet[]> {
  const bySet = groupBy(replay.grader.rules, (rule) => rule.ruleset);
  const candidates = await Promise.all(
    [...bySet].map(async ([name, rules]) => {
      const shadows = rules[0]?.shadows ?? (replay.activeSets.has(name) ? name : null);
      const difference = new ShadowDifference(name, shadows, rules);
      const reviews = new ReviewTally(new Set(rules.map(({ id }) => id)));
      return { difference, reviews, stops: new StopTally(rules), reviewed: await reviewedByTrace(archive, difference) };
    }),
  );
  for await (const run of runs) {
    const found = await archive.get(run.trace_ids[0] ?? run.id);
    const published = found?.verdicts ?? [];
    const finished = found && !isOpen(found, replay) ? found.trajectory : undefined;
    const verdicts = finished ? await candidateVerdicts(finished, replay) : [];
    if (finished) {
      const stopped = stoppedCalls(replay.grader, finished);
      for (const { stops } of candidates) stops.add(finished.steps.length, stopped);
    }
    for (const { difference, reviews, reviewed } of candidates) {
      const candidate = verdicts.filter(({ rule }) => rule.ruleset === difference.ruleset);
      difference.add(
        { ...run, verdicts: published },
        candidate.map((verdict) => verdictView(verdict, run.id)),
      );
      reviews.add(
        run.trace_ids.flatMap((traceId) => reviewed.get(traceId) ?? []),
        { published, candidate },
      );
    }
  }
  return candidates.map(({ difference, reviews, stops }) => ({
    ...difference.result(),
    reviews: reviews.result,
    guard: stops.result,
  }));
}
