/** Which runs a list holds. The index answers most filters, and the rest are tests of each run that it finds. */

import { z } from 'zod';
import type { RuleInfo } from '../../../processors/model/verdict.js';
import { CHANGES } from '../../../processors/statistics/shadow-difference.js';
import { valueText } from '../../../processors/views/trace-values.js';
import type { SummaryView } from '../../../processors/views/types.js';
import type { Archive, Filter } from '../../contracts/archive.js';
import { UserError } from '../../util/errors.js';
import { scan } from '../queries/scan.js';
import { shadowSets } from '../queries/shadow-sets.js';
import { filterOf, filterParameters } from './parameters.js';

export const selectionParameters = {
  ...filterParameters,
  attribute: z
    .string()
    .includes(':', 'expected KEY:VALUE, such as prompt.variant:terse')
    .optional()
    .describe('A kept attribute and its value, as `KEY:VALUE`.'),
  change: z
    .enum(CHANGES)
    .optional()
    .describe('With a shadow `ruleset` and a `rule`: the runs that `/shadow` counts under this change.'),
};

type SelectionQuery = z.output<z.ZodObject<typeof selectionParameters>>;
type RunTest = (run: SummaryView) => boolean;

interface Selection {
  readonly filter: Filter;
  readonly tests: readonly RunTest[];
}

/** Keys and values may both hold a colon, so the pair is compared whole and never split. */
const hasAttribute =
  (pair: string): RunTest =>
  ({ attributes }) =>
    Object.entries(attributes).some(([key, value]) => value !== null && `${key}:${valueText(value)}` === pair);

/** Throws a `UserError` if the parameters do not fit together. */
export function selectionOf(query: SelectionQuery, rules: readonly RuleInfo[]): Selection {
  const { attribute, change, ruleset, rule } = query;
  const tests = attribute === undefined ? [] : [hasAttribute(attribute)];
  if (change === undefined) return { filter: filterOf(query), tests };

  const set = shadowSets(rules).find(({ difference }) => difference.ruleset === ruleset);
  if (!set || rule === undefined)
    throw new UserError('change: needs a rule, and a ruleset that is a loaded shadow set');
  if (query.grade ?? query.worst_grade) throw new UserError('change: cannot be given with a grade');
  return {
    // Every change has a failure of the rule on one side, which may be the side that the shadow set replaces.
    filter: filterOf({ ...query, ruleset: undefined, grade: 'fail' }),
    tests: [...tests, (run) => set.difference.changeOf(run, set.verdictsOf(run), rule) === change],
  };
}

export const isSelected = (run: SummaryView, { tests }: Selection): boolean => tests.every((test) => test(run));

export async function countRuns(archive: Archive, selection: Selection, signal: AbortSignal): Promise<number> {
  if (selection.tests.length === 0) {
    const tallies = await archive.tally(selection.filter, Number.MAX_SAFE_INTEGER);
    return tallies.reduce((sum, { trajectories }) => sum + trajectories, 0);
  }
  let count = 0;
  for await (const run of scan(archive, selection.filter, signal)) if (isSelected(run, selection)) count++;
  return count;
}
