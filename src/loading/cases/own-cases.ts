import { CASES, type Case } from '../../../processors/cases/case.js';
import {
  caseListSchema,
  caseMappingSchema,
  caseSchema,
  criteriaOf,
  type WrittenCase,
} from '../../../processors/cases/own-format.js';
import { type Path, valueAt } from '../../../processors/json/path.js';
import { isList, member } from '../../../processors/json/value.js';
import type { LoadContext } from '../../../processors/rules/define.js';
import { buildRuleSet, type LoadedRule, RuleSetError } from '../../../processors/rules/rule-set.js';
import { ruleSetSchema } from '../../../processors/rules/rule-set-schema.js';
import type { Document } from '../documents/document.js';

export type LocatedCase = readonly [found: Case, place: () => string];

const EMPTY_SET = { ...ruleSetSchema.parse({ rules: [] }), name: CASES };

function writtenIn(document: Document): [Path, WrittenCase][] {
  if (document.value === null) throw document.error([], 'the file is empty');
  if (isList(document.value)) return document.parse(caseListSchema).map((each, at) => [[at], each]);
  if (member(document.value, 'cases') === undefined) return [[[], document.parse(caseSchema)]];
  return document.parse(caseMappingSchema).cases.map((each, at) => [['cases', at], each]);
}

async function rulesOf(
  { rules }: WrittenCase,
  path: Path,
  document: Document,
  context: LoadContext,
): Promise<readonly LoadedRule[]> {
  if (!rules) return [];
  try {
    return (await buildRuleSet({ ...EMPTY_SET, rules }, valueAt(document.value, path) ?? null, context)).rules;
  } catch (error) {
    if (!(error instanceof RuleSetError)) throw error;
    throw document.errors(error.problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] })));
  }
}

/** Throws `UserError`. */
export async function ownCases(document: Document, context: LoadContext): Promise<LocatedCase[]> {
  const located: LocatedCase[] = [];
  for (const [path, written] of writtenIn(document)) {
    const { id, input, expected_tools: calls } = written;
    const criteria = await criteriaOf(written, context);
    const rules = await rulesOf(written, path, document, context);
    const clash = rules.findIndex(({ info }) => criteria.some((criterion) => criterion.id === info.id));
    if (clash >= 0)
      throw document.error([...path, 'rules', clash, 'id'], "this id names one of the case's own verdicts");
    const quota = rules.findIndex(({ definition }) => definition.summing);
    if (quota >= 0)
      throw document.error([...path, 'rules', quota], 'a quota sums over all runs, so it belongs in a rule set');
    const inputs = input ? [input] : [];
    const found = { id: id ?? input ?? '', inputs, expectedCalls: calls ? [calls] : null, criteria, rules };
    located.push([found, () => document.place(path)]);
  }
  return located;
}
