import type { Audit, Grader } from '../../processors/grading/grader.js';
import type { Trajectory } from '../../processors/model/trajectory.js';
import { MemoryLedger, type Standings } from '../../processors/quotas/memory-ledger.js';
import { Totals } from '../../processors/statistics/totals.js';
import { trajectoryView } from '../../processors/views/trajectory-view.js';
import type { TrajectoryView } from '../../processors/views/types.js';
import { verdictView } from '../../processors/views/verdict-view.js';

const MAX_CONCURRENT_CONSULTS = 8;

async function gradeOne(trajectory: Trajectory, grader: Grader): Promise<TrajectoryView> {
  const graded = grader.grade(trajectory);
  const consulted = grader.consults ? await grader.consult(trajectory, graded) : [];
  const verdicts = [...graded, ...consulted].map((verdict) => verdictView(verdict, trajectory.id));
  return trajectoryView(grader.annotate(trajectory), verdicts, grader.masker);
}

/** A batch is the runs that share the sums of quotas. Each must be given to `preview` before any is graded. */
export interface Batch {
  readonly grader: Grader;
  /** This is undefined if there is no quota, and the runs then need to be read only once. */
  readonly preview: Preview | undefined;
}

export type Preview = (trajectory: Trajectory) => void;

/** A batch keeps only the contributions of its runs in memory. */
export function batchFor(grader: Grader): Batch {
  if (grader.quotas.length === 0) return { grader, preview: undefined };
  const ledger = new MemoryLedger();
  const standingsOf = (run: Trajectory): Standings => ledger.standingsOf(grader.contributionsOf(run));
  return {
    grader: {
      ...grader,
      grade: (run) => grader.grade(run, standingsOf(run)),
      gradeAsGuard: (run) => grader.gradeAsGuard(run, standingsOf(run)),
    },
    preview: (run) => void ledger.add(grader.contributionsOf(run)),
  };
}

/** Grades the runs that `read` gives as one batch. */
export function gradeBatch(
  read: (preview?: Preview) => AsyncIterable<Trajectory>,
  rules: Grader,
  audit?: Audit,
): AsyncGenerator<TrajectoryView> {
  const { grader, preview } = batchFor(rules);
  return gradeAll(read(preview), grader, audit);
}

/** Grades finished runs in order, with every rule, including those that do I/O. */
export async function* gradeAll(
  trajectories: AsyncIterable<Trajectory> | Iterable<Trajectory>,
  grader: Grader,
  audit?: Audit,
): AsyncGenerator<TrajectoryView> {
  const waiting: Promise<TrajectoryView>[] = [];
  for await (const trajectory of trajectories) {
    audit?.add(trajectory);
    waiting.push(gradeOne(trajectory, grader));
    if (!grader.consults || waiting.length === MAX_CONCURRENT_CONSULTS) yield* waiting.splice(0, 1);
  }
  yield* waiting;
}

/** These warn of tool names and keys that rules mention and no run had. */
export const unseenNamesOf = (audit: Audit): string[] =>
  audit.warnings().map(({ rule, message }) => `${rule.ruleset}/${rule.id}: ${message}`);

/** A blind spot comes first, since it is often why a name was never seen. */
export const warningsOf = (audit: Audit): string[] => [...audit.blindSpots(), ...unseenNamesOf(audit)];

export function totalsFor({ rules, caseIds = [], masker }: Grader): Totals {
  const maskedIds = caseIds.map((id) => masker.text(id));
  return new Totals(rules, maskedIds);
}
