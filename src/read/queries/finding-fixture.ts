/** Turns a reviewed finding into a rule test. It expects what the reviews say, whatever the rule does today. */

import type { Masker } from '../../../processors/detectors/masker.js';
import type { Grader } from '../../../processors/grading/grader.js';
import { unblocked } from '../../../processors/guard/unblocked.js';
import { type RuleInfo, type Verdict, worstGrade } from '../../../processors/model/verdict.js';
import { counterpartsOf, type ReviewedFinding } from '../../../processors/statistics/review-difference.js';
import type { Archive } from '../../contracts/archive.js';
import type { StoredFinding } from '../../contracts/findings.js';
import { testFileOf } from '../../loading/rule-tests/write.js';
import { UserError } from '../../util/errors.js';
import { type Fixture, maskedCopyOf } from './fixture.js';
import { reviewedFindings } from './reviewed.js';

interface Rules {
  readonly grader: Grader;
  readonly files: readonly string[];
}

function ruleFor({ ruleset, rule: id }: StoredFinding, { rules }: Grader): RuleInfo {
  const named = rules.filter((each) => each.id === id);
  const rule = named.find((each) => each.ruleset === ruleset || each.shadows === ruleset) ?? named[0];
  if (!rule) throw new UserError(`the finding is of ${ruleset}/${id}, and the rules given have no rule "${id}"`);
  return rule;
}

const inOrder = (steps: readonly (number | null)[]): (number | null)[] =>
  [...new Set(steps)].sort((a, b) => (a ?? -1) - (b ?? -1));

/** A test names every step that has a finding, so it also heeds the run's other reviews, and keeps what has none. */
function expectedSteps(
  reviewed: readonly ReviewedFinding[],
  run: Parameters<typeof counterpartsOf>[1],
  rule: RuleInfo,
): (number | null)[] {
  const counterparts = counterpartsOf(reviewed, run, new Set([rule.id]));
  const judged = new Set(counterparts.values());
  const unreviewed = run.candidate.flatMap(({ findings }) => findings).filter((each) => !judged.has(each));
  const trueOnes = reviewed.filter(({ status }) => status !== 'false_alarm');
  return inOrder(
    [...unreviewed, ...trueOnes.map((each) => counterparts.get(each) ?? each.view)].map(({ step }) => step),
  );
}

export async function findingFixtureOf(
  finding: StoredFinding,
  archive: Archive,
  { grader, files }: Rules,
  masker: Masker,
): Promise<Fixture> {
  const { view, status, ruleset } = finding;
  if (status === 'open' || status === 'retracted') {
    throw new UserError(`the finding ${view.id} is ${status}; review it first, so that the test knows what to expect`);
  }
  const rule = ruleFor(finding, grader);
  const found = await archive.get(view.trace_id);
  if (!found) throw new UserError(`the run of the finding ${view.id} is no longer stored`);
  const own = (verdicts: readonly Verdict[]): Verdict[] => verdicts.filter((each) => each.rule === rule);
  const reviewed = await reviewedFindings(archive.findings, { trajectory: view.trace_id, ruleset, rule: rule.id });
  const run = view.blocked ? unblocked(found.trajectory, ruleset, finding.rule) : found.trajectory;
  const copy = maskedCopyOf(run, grader, masker, rule);
  const at = expectedSteps(reviewed, { published: found.verdicts, candidate: own(copy.stored) }, rule);

  const got = worstGrade(own(copy.verdicts).map(({ grade }) => grade));
  const gotAt = inOrder(own(copy.verdicts).flatMap(({ findings }) => findings.map(({ step }) => step)));
  const grade = at.length > 0 ? 'fail' : got === 'not_applicable' ? got : 'pass';
  const said = (each: string, steps: typeof at): string =>
    steps.length > 0 ? `${each} at ${JSON.stringify(steps)}` : each;
  // A rule that does I/O has not been run, so nothing is known of what it would give.
  const isUnmet = got !== null && said(got, gotAt) !== said(grade, at);
  const unmet = `this test fails for now: it expects ${said(grade, at)}, and ${rule.id} gives ${said(`${got}`, gotAt)}`;

  const isAmbiguous = grader.rules.some((each) => each !== rule && each.id === rule.id);
  const expect = { [isAmbiguous ? `${rule.ruleset}/${rule.id}` : rule.id]: at.length > 0 ? { grade, at } : grade };
  const name = masker.text(`${status} ${view.id}: ${view.message}`);
  return {
    text: testFileOf({ ...copy.test, name, expect }, files),
    changes: [...copy.changes, ...(isUnmet ? [unmet] : [])],
  };
}
