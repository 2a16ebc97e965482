import { createHash } from 'node:crypto';
import type { Detector } from '../detectors/detector.js';
import { canonical } from '../json/equality.js';
import { type Path, valueAt } from '../json/path.js';
import type { Json } from '../json/value.js';
import type { Mode, RuleInfo } from '../model/verdict.js';
import { globs } from '../util/glob.js';
import { attributesOfTools, type Catalogue, catalogueOf } from './catalogue.js';
import type { RunCondition } from './cel/condition.js';
import { Expression, type StepExpression } from './cel/expression.js';
import { type AnyRule, type Guarding, type LoadContext, OptionError } from './define.js';
import type { Exception } from './exceptions.js';
import { guardingOf } from './guarding.js';
import { RULE_TYPES } from './index.js';
import type { Pattern } from './pattern.js';
import { commonOptions, type ParsedRule, type ParsedRuleSet } from './rule-set-schema.js';
import { Selector } from './selector.js';
import { type PriceList, withOwnPrices } from './spending/prices.js';

export interface LoadedRule {
  readonly info: RuleInfo;
  /** This is the rule's entry in the rule file. */
  readonly written: Json;
  readonly definition: AnyRule;
  readonly prepared: unknown;
  readonly when: RunCondition | undefined;
  readonly exceptions: readonly Exception[];
  readonly failsClosed: boolean;
  /** Only a rule with the key `guard` has this. */
  readonly guarding?: Guarding | undefined;
  /** These two lists have every selector and expression in the rule's options, at any depth. */
  readonly selectors: readonly Selector[];
  readonly conditions: readonly Expression[];
}

interface Restriction {
  readonly field: 'service' | 'agent' | 'version' | 'environment';
  readonly wanted: readonly string[];
  fits(value: string): boolean;
}

export interface RuleSet {
  readonly name: string;
  readonly mode: Mode;
  readonly restrictions: readonly Restriction[];
  readonly errorPattern: Pattern | undefined;
  readonly prices: PriceList;
  readonly hasOwnPrices: boolean;
  readonly catalogue: Catalogue;
  /** These are the attributes that the catalogue's expressions name. */
  readonly catalogueAttributes: readonly string[];
  readonly alertLabels: ReadonlyMap<string, StepExpression>;
  readonly rules: readonly LoadedRule[];
}

/** This error lists the mistakes that the schema could not find. Paths start at the rule set. */
export class RuleSetError extends Error {
  constructor(readonly problems: readonly { readonly path: Path; readonly message: string }[]) {
    super(problems.map(({ message }) => message).join('\n'));
  }
}

type SetInfo = Pick<RuleInfo, 'ruleset' | 'rulesetHash' | 'mode' | 'shadows'>;

/** Collects the class instances in `options`, looking inside plain lists and objects. */
function instancesIn(options: unknown): unknown[] {
  const isPlain = Array.isArray(options) || (options && Object.getPrototypeOf(options) === Object.prototype);
  return isPlain ? Object.values(options).flatMap(instancesIn) : [options];
}

/** Has findings quote the rule's description in place of the source of its expressions. */
function describeExpressions(options: unknown, description: string | null): void {
  for (const each of instancesIn(options)) {
    const expression = each instanceof Selector ? each.parts.where : each;
    if (expression instanceof Expression) expression.meaning = description?.replace(/\s+/g, ' ').trim() || null;
  }
}

async function loadRule(entry: ParsedRule, written: Json, set: SetInfo, setup: LoadContext): Promise<LoadedRule> {
  const { id, type, description = null, severity, labels, when, except, scope, guard } = entry;
  let definition = RULE_TYPES.find((each) => each.type === type) as AnyRule;
  let options = Object.fromEntries(
    Object.entries(entry).filter(([key]) => key !== 'type' && !Object.hasOwn(commonOptions.shape, key)),
  );
  describeExpressions(options, description);
  const prepare = async (): Promise<unknown> => (definition.prepare ? definition.prepare(options, setup) : options);
  let prepared = await prepare();
  if (definition.delegate) {
    ({ definition, options } = definition.delegate(prepared));
    prepared = await prepare();
  }
  const held = instancesIn([options, when, except]);
  const { kind } = definition;
  return {
    info: {
      ...set,
      id,
      type,
      kind,
      severity,
      scope: scope ?? definition.scope ?? 'trace',
      description,
      labels,
      ...(guard && { guard }),
    },
    guarding: guard && guardingOf(definition, prepared, entry),
    written,
    definition,
    prepared,
    when,
    exceptions: except,
    failsClosed: entry.on_inconclusive === 'fail',
    selectors: held.filter((each) => each instanceof Selector),
    conditions: held.filter((each) => each instanceof Expression),
  };
}

/** `written` is the value that `parsed` came from, and gives the hash. Throws `RuleSetError`. */
export async function buildRuleSet(
  parsed: ParsedRuleSet & { name: string },
  written: Json,
  setup: LoadContext,
): Promise<RuleSet> {
  const { name, mode, shadows = null } = parsed;
  const rulesetHash = createHash('sha256').update(canonical(written)).digest('hex').slice(0, 12);
  const problems: { path: Path; message: string }[] = [];
  if (shadows !== null && (mode !== 'shadow' || shadows === name)) {
    problems.push({ path: ['shadows'], message: 'only a set with `mode: shadow` shadows, and never itself' });
  }
  const rules: LoadedRule[] = [];
  const ids = new Set<string>();
  for (const [i, entry] of parsed.rules.entries()) {
    if (ids.has(entry.id))
      problems.push({ path: ['rules', i, 'id'], message: `an earlier rule has the id "${entry.id}"` });
    ids.add(entry.id);
    try {
      const own = valueAt(written, ['rules', i]) ?? null;
      rules.push(await loadRule(entry, own, { ruleset: name, rulesetHash, mode, shadows }, setup));
    } catch (error) {
      const path = error instanceof OptionError ? error.path : [];
      problems.push({ path: ['rules', i, ...path], message: error instanceof Error ? error.message : String(error) });
    }
  }
  if (problems.length > 0) throw new RuleSetError(problems);
  const restrictions = Object.entries(parsed.applies_to).flatMap(([field, wanted]) =>
    wanted ? [{ field: field as Restriction['field'], wanted, fits: globs(wanted) }] : [],
  );
  const [catalogue, catalogueAttributes] = [catalogueOf(parsed.tools), attributesOfTools(parsed.tools)];
  return {
    name,
    mode,
    restrictions,
    errorPattern: parsed.error_pattern,
    prices: parsed.prices ? withOwnPrices(parsed.prices, setup.priceList) : setup.priceList,
    hasOwnPrices: parsed.prices !== undefined,
    catalogue,
    catalogueAttributes,
    alertLabels: new Map(Object.entries(parsed.alert_labels)),
    rules,
  };
}

/** Lists, in order, the attributes that any expression in `sets` names by a literal key. */
export function attributesNamedBy(sets: readonly RuleSet[]): string[] {
  const rules = sets.flatMap((set) => set.rules);
  const conditions = rules.flatMap((rule) => [...rule.conditions, ...rule.selectors.map(({ parts }) => parts.where)]);
  const labels = sets.flatMap((set) => [...set.alertLabels.values()]);
  const ofExpressions = [...conditions, ...labels].flatMap((expression) => expression?.attributes ?? []);
  const declared = rules.flatMap(({ definition }) => definition.attributes ?? []);
  return [...new Set([...ofExpressions, ...declared, ...sets.flatMap((set) => set.catalogueAttributes)])].sort();
}

export const detectorsOf = (sets: readonly RuleSet[]): Detector[] =>
  sets.flatMap(({ rules }) => rules.flatMap(({ definition, prepared }) => definition.detectors?.(prepared) ?? []));

/** A run has one cost in reports. It is by the first set that has `prices`, and else by the price list alone. */
export const pricesOf = (sets: readonly RuleSet[]): PriceList | undefined =>
  (sets.find(({ hasOwnPrices }) => hasOwnPrices) ?? sets[0])?.prices;
