import type { Masker } from '../../../processors/detectors/masker.js';
import { masksOf } from '../../../processors/detectors/masks.js';
import type { Grader } from '../../../processors/grading/grader.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import type { RuleInfo, Verdict } from '../../../processors/model/verdict.js';
import { ruleKey, worstBy } from '../../../processors/statistics/rule-grades.js';
import type { VerdictView } from '../../../processors/views/types.js';
import { verdictView } from '../../../processors/views/verdict-view.js';
import { Document } from '../../loading/documents/document.js';
import { inlineTrajectory } from '../../loading/rule-tests/inline-run.js';
import { testFileSchema } from '../../loading/rule-tests/schema.js';
import { expectationsOf, testFileOf, testOf } from '../../loading/rule-tests/write.js';
import { UserError } from '../../util/errors.js';

/** A file for `trailcheck test`, with what to warn its user of. */
export interface Fixture {
  readonly text: string;
  readonly changes: readonly string[];
}

interface MaskedCopy {
  /** The run in the form of a rule test, which expects nothing yet. */
  readonly test: Record<string, unknown>;
  /** The verdicts on the stored run, and those on the copy. */
  readonly stored: readonly Verdict[];
  readonly verdicts: readonly Verdict[];
  /** A rule may read more of a value than its mask keeps, or other runs. This describes each grade that may not be the stored run's. */
  readonly changes: readonly string[];
}

const viewsOf = (verdicts: readonly Verdict[]): VerdictView[] => verdicts.map((each) => verdictView(each, ''));

/** If the test is to be about `only` one rule, nothing is said of the others. */
export function maskedCopyOf(trajectory: Trajectory, grader: Grader, masker: Masker, only?: RuleInfo): MaskedCopy {
  const stored = grader.grade(trajectory);
  const before = worstBy(viewsOf(stored), ruleKey);
  const test = testOf(grader.annotate(trajectory), masker);
  // The copy is read back as `trailcheck test` will read it, and that refuses a test which expects nothing.
  const draft = testFileOf({ ...test, expect: { any: 'pass' } }, []);
  const { tests } = new Document('the fixture', draft).parse(testFileSchema);

  const verdictsWith = (masked: string[]): Verdict[] =>
    tests.flatMap((each) => grader.grade(inlineTrajectory({ ...each, masked })));
  const changesIn = (verdicts: readonly Verdict[]): string[] =>
    [...worstBy(viewsOf(verdicts), ruleKey)].flatMap(([key, { rule, grade }]) => {
      const was = before.get(key)?.grade;
      return was === grade ? [] : `${rule} gives ${was} on the stored run, but ${grade} on the masked copy`;
    });

  // The masks of a kind count as its values, unless those were no finding, as when `allow` covers them.
  const kinds = new Set([...draft.matchAll(masksOf(masker.detectors))].map(([, kind]) => kind as string));
  const changedByMasking = changesIn(verdictsWith([]));
  const masked = [...kinds].filter((kind) =>
    changesIn(verdictsWith([kind])).every((change) => changedByMasking.includes(change)),
  );
  const verdicts = verdictsWith(masked);
  const tested = verdicts.filter(({ rule }) => rule === (only ?? rule));
  const summed = grader.quotas.filter(({ rule }) =>
    tested.some((verdict) => verdict.rule === rule && verdict.grade !== 'not_applicable'),
  );
  const alone = summed.map(
    ({ rule }) => `${rule.id} is a quota, and the test sums only this run; add the others under \`conversations\``,
  );
  const changes = [...changesIn(tested), ...alone];
  return { test: { ...test, ...(masked.length > 0 && { masked }) }, stored, verdicts, changes };
}

/** Turns a stored run into a rule test. It expects the grades that the masked copy gets, so it passes. */
export function fixtureOf(
  trajectory: Trajectory,
  { grader, files }: { readonly grader: Grader; readonly files: readonly string[] },
  masker: Masker,
): Fixture {
  const { test, verdicts, changes } = maskedCopyOf(trajectory, grader, masker);
  if (verdicts.length === 0)
    throw new UserError('a saved run needs a rule other than verify or judge to expect a grade of');
  return { text: testFileOf({ ...test, expect: expectationsOf(viewsOf(verdicts)) }, files), changes };
}
