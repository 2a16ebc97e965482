/** Finds the tool names and keys that rules mention and no run has. Its memory does not grow with the runs. */

import type { Masker } from '../detectors/masker.js';
import { valueAt } from '../json/path.js';
import { isObject, type Json } from '../json/value.js';
import type { RuleInfo } from '../model/verdict.js';
import { capturedValue } from '../rules/observations.js';
import type { LoadedRule, RuleSet } from '../rules/rule-set.js';
import type { Selector } from '../rules/selector.js';
import { globs } from '../util/glob.js';
import { nearest } from '../util/nearest.js';
import { plural } from '../util/text.js';
import { BlindSpotCounts } from './blind-spots.js';
import type { Audit, AuditedStep, Warning } from './grader.js';

const MAX_NAMES = 1000;
const MAX_NAME_CHARACTERS = 200;

interface UnseenName {
  readonly rule: RuleInfo;
  readonly kind: Warning['kind'];
  readonly name: string;
  /** These were seen where `last`, the end of `name`, was expected. It is null until a step has such a place. */
  others: Set<string> | null;
  readonly last: string;
  isSeenIn(step: AuditedStep): boolean;
}

function addNames(names: Set<string>, more: readonly string[]): Set<string> {
  for (const name of more) if (names.size < MAX_NAMES && name.length <= MAX_NAME_CHARACTERS) names.add(name);
  return names;
}

const contentOf = (step: AuditedStep, variable: string | undefined): Json | undefined =>
  variable === 'attributes' ? step.attributes : capturedValue(variable === 'args' ? step.args : step.result);

function unseenKey(rule: RuleInfo, selector: Selector, [variable, ...path]: readonly string[]): UnseenName {
  const unseen: UnseenName = {
    rule,
    kind: 'key',
    name: [variable, ...path].join('.'),
    others: null,
    last: path.at(-1) ?? '',
    isSeenIn(step: AuditedStep): boolean {
      if (!selector.matchesTool(step.tool)) return false;
      if (step.shortened?.some((field) => field === variable)) return true;
      const holder = valueAt(contentOf(step, variable), path.slice(0, -1));
      if (holder === undefined) return false;
      unseen.others = addNames(unseen.others ?? new Set(), isObject(holder) ? Object.keys(holder) : []);
      return valueAt(holder, path.slice(-1)) !== undefined;
    },
  };
  return unseen;
}

function namesOf({ info, selectors, conditions }: LoadedRule, tools: Set<string>): UnseenName[] {
  const names = new Set([
    ...selectors.flatMap(({ parts }) => [...(parts.tools ?? []), ...(parts.where?.toolNames ?? [])]),
    ...conditions.flatMap(({ toolNames }) => toolNames),
  ]);
  const ofTools = [...names].map((name): UnseenName => {
    const fits = globs([name]);
    return { rule: info, kind: 'tool', name, others: tools, last: name, isSeenIn: (step) => fits(step.tool) };
  });
  const ofKeys = selectors.flatMap((selector) => {
    const keys = new Map(selector.parts.where?.keys.map((key) => [key.join('.'), key]));
    return [...keys.values()].map((key) => unseenKey(info, selector, key));
  });
  return [...ofTools, ...ofKeys];
}

/** A gap makes only its own run inconclusive, though the sums of a quota are short in the others too. */
const describeShortSums = (runs: number): string =>
  `${plural(runs, 'run')} may have lost steps. Quotas cannot count those, so other runs may pass on sums that are too low`;

export function createAudit(sets: readonly RuleSet[], masker: Masker): Audit {
  const tools = new Set<string>();
  const blindSpots = new BlindSpotCounts();
  const hasQuota = sets.some(({ rules }) => rules.some(({ definition }) => definition.summing));
  let runsWithGaps = 0;
  let remaining = sets.flatMap(({ rules }) => rules.flatMap((rule) => namesOf(rule, tools)));
  return {
    add(run) {
      const { steps } = run;
      if ('turns' in run) blindSpots.add(run);
      if (hasQuota && 'gaps' in run && run.gaps.length > 0) runsWithGaps++;
      if (remaining.length === 0) return;
      const called = steps.map((step) => step.tool);
      addNames(tools, called);
      remaining = remaining.filter((unseen) => !steps.some(unseen.isSeenIn));
    },
    blindSpots: () => [...blindSpots.messages(), ...(runsWithGaps > 0 ? [describeShortSums(runsWithGaps)] : [])],
    warnings: () =>
      remaining.flatMap(({ rule, kind, name, others, last }): Warning[] => {
        if (others === null) return [];
        const printable = [...others].filter((other) => masker.text(other) === other);
        const close = nearest(last, printable);
        const hint = close === undefined ? '' : `; did you mean "${close}"?`;
        return [{ rule, kind, name, message: `the ${kind} "${name}" was never seen${hint}` }];
      }),
  };
}
