import { z } from 'zod';
import { createMasker } from '../detectors/masker.js';
import { createGrader } from '../grading/engine.js';
import type { Grader } from '../grading/grader.js';
import type { Trajectory } from '../model/trajectory.js';
import type { RuleInfo } from '../model/verdict.js';
import { catalogueOf } from '../rules/catalogue.js';
import { undecided } from '../rules/observations.js';
import { attributesNamedBy, detectorsOf, type LoadedRule, pricesOf, type RuleSet } from '../rules/rule-set.js';
import type { PriceList } from '../rules/spending/prices.js';
import { getOrCreate } from '../util/lists.js';
import { CASES, type Case, type Criterion } from './case.js';
import { caseFinder, withCase } from './join.js';

const NO_OPTIONS = z.strictObject({});
const NO_CATALOGUE = catalogueOf({});

const AMBIGUOUS: Criterion = {
  id: 'case',
  kind: 'outcome',
  check() {
    const message = 'several cases open with this message; set trailcheck.case.id to say which one the run is';
    return [undecided(null, { reason: 'ambiguous_case', message })];
  },
};

/** Equal rules of different cases share one `RuleInfo` object, because reports count verdicts by it. */
function ruleSetMaker(
  prices: PriceList,
  rulesetHash: string,
): (expecting: Pick<Case, 'criteria' | 'rules'>) => RuleSet {
  const infos = new Map<string, RuleInfo>();
  const shared = (info: RuleInfo): RuleInfo => {
    const own = { ...info, rulesetHash };
    return getOrCreate(infos, JSON.stringify(own), () => own);
  };
  const common = { ruleset: CASES, rulesetHash, mode: 'active', shadows: null, description: null, labels: {} } as const;
  const ruleOf = ({ id, kind, check }: Criterion): LoadedRule => ({
    info: { ...common, id, type: 'case', kind, severity: 'warning', scope: 'conversation' },
    written: { id },
    definition: { type: 'case', kind, options: NO_OPTIONS, check },
    prepared: null,
    when: undefined,
    exceptions: [],
    failsClosed: false,
    selectors: [],
    conditions: [],
  });
  return ({ criteria, rules = [] }) => ({
    name: CASES,
    mode: 'active',
    restrictions: [],
    errorPattern: undefined,
    prices,
    hasOwnPrices: false,
    catalogue: NO_CATALOGUE,
    catalogueAttributes: [],
    alertLabels: new Map(),
    rules: [...criteria.map(ruleOf), ...rules].map((rule) => ({ ...rule, info: shared(rule.info) })),
  });
}

/** Grades by `sets`, and each run also by its own case. Cases see the statuses and effects that `sets` give to steps. */
export function createCaseGrader(
  sets: readonly RuleSet[],
  cases: readonly Case[],
  casesHash: string,
  priceList: PriceList,
): Grader {
  const prices = pricesOf(sets) ?? priceList;
  const setOf = ruleSetMaker(prices, casesHash);
  const caseSets = new Map(cases.map((each) => [each, setOf(each)]));
  const masker = createMasker(detectorsOf([...sets, ...caseSets.values()]));
  const general = createGrader(sets, masker, prices);
  const graders = new Map([...caseSets].map(([each, set]) => [each, createGrader([set], masker)]));
  const ambiguous = createGrader([setOf({ criteria: [AMBIGUOUS] })], masker);
  const { find, mayBeAmbiguous } = caseFinder(cases);

  function join(original: Trajectory): { trajectory: Trajectory; own?: Grader } {
    const [only, another] = find(original);
    if (!only || another) return { trajectory: original, own: another && ambiguous };
    return { trajectory: withCase(original, only), own: graders.get(only) };
  }

  const caseRules = [...graders.values(), ...(mayBeAmbiguous ? [ambiguous] : [])].flatMap(({ rules }) => rules);
  return {
    rules: [...general.rules, ...new Map(caseRules.map((rule) => [rule.id, rule])).values()],
    exceptions: general.exceptions,
    caseIds: cases.map(({ id }) => id),
    masker,
    attributes: attributesNamedBy([...sets, ...caseSets.values()]),
    consults: general.consults || [...graders.values()].some(({ consults }) => consults),
    quotas: general.quotas,
    guards: general.guards,
    contributionsOf: (original) => general.contributionsOf(join(original).trajectory),
    grade(original, standings) {
      const { trajectory, own } = join(original);
      // The general grader alone reports what the guard blocked.
      return [
        ...general.grade(trajectory, standings),
        ...(own?.grade({ ...general.annotate(trajectory), guard: undefined }) ?? []),
      ];
    },
    gradeAsGuard: (original, standings) => general.gradeAsGuard(join(original).trajectory, standings),
    async consult(original, graded, traceIds) {
      const { trajectory, own } = join(original);
      const ofCase = own?.consults ? own.consult(general.annotate(trajectory), graded, traceIds) : [];
      return (await Promise.all([general.consult(trajectory, graded, traceIds), ofCase])).flat();
    },
    annotate: (original) => general.annotate(join(original).trajectory),
    audit: () => general.audit(),
  };
}
