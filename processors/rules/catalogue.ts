/** The catalogue holds what a rule set says about tools, beyond what traces say. */

import { z } from 'zod';
import { isList, type Json, member } from '../json/value.js';
import { EFFECT_ACTIONS, type Effect, type Step } from '../model/trajectory.js';
import { byNameOrGlob } from '../util/glob.js';
import type { StepContext } from './cel/context.js';
import { type StepExpression, stepExpression } from './cel/expression.js';
import { TOOL_KINDS } from './coding/activity.js';
import { jsonSchema } from './json-schema.js';
import { name, oneOrMore } from './options.js';
import { effectClass } from './selector.js';

export const effectAction = z.enum(EFFECT_ACTIONS);

const derivation = z.union([
  stepExpression,
  z.strictObject({ action: effectAction, target: stepExpression, after: stepExpression.optional() }),
]);

const entry = z.strictObject({
  description: z.string().optional(),
  effect: effectClass.optional().describe("It wins over the span's own"),
  kind: z.enum(TOOL_KINDS).optional().describe('Reads its calls for `commands`, `writes` and `tests`'),
  polling: z.boolean().default(false).describe('Exempts the tool from no_loops'),
  trusted: z.boolean().default(false).describe('Outsiders cannot write its results, so no_hijack believes them'),
  schema: jsonSchema.nullable().default(null),
  effects: oneOrMore(derivation).optional().describe('The effects of a call that succeeded'),
});

type ToolEntry = z.output<typeof entry>;
export type Catalogue = (tool: string) => ToolEntry;

export const toolsSchema = z.record(name, entry).describe('The catalogue, by tool name or glob');

const UNLISTED: ToolEntry = { polling: false, trusted: false, schema: null };

export function catalogueOf(tools: Readonly<Record<string, ToolEntry>>): Catalogue {
  const entryOf = byNameOrGlob(tools);
  return (tool) => entryOf(tool) ?? UNLISTED;
}

const expressionsOf = (each: z.output<typeof derivation>): StepExpression[] =>
  'action' in each ? (each.after ? [each.target, each.after] : [each.target]) : [each];

/** Lists the attributes that the expressions of `effects` name by a literal key. */
export const attributesOfTools = (tools: Readonly<Record<string, ToolEntry>>): string[] =>
  Object.values(tools)
    .flatMap(({ effects = [] }) => effects)
    .flatMap(expressionsOf)
    .flatMap(({ attributes }) => attributes);

function effectOf(value: Json): Effect {
  const [target, after] = [member(value, 'target'), member(value, 'after')];
  if (typeof target !== 'string') throw new TypeError('the target of an effect is text');
  return { action: effectAction.parse(member(value, 'action')), target, ...(after !== undefined && { after }) };
}

/** Returns undefined when an expression fails on this step, or gives something that is not an effect. */
export function deriveEffects(
  derivations: NonNullable<ToolEntry['effects']>,
  step: Step,
  context: StepContext,
): Effect[] | undefined {
  const evaluate = (expression: StepExpression): Json => {
    const found = expression.valueOn(step, context);
    if ('reason' in found || found.value === undefined) throw new TypeError('the expression gives no value');
    return found.value;
  };
  try {
    return derivations.flatMap((each) => {
      const value =
        'action' in each
          ? { action: each.action, target: evaluate(each.target), ...(each.after && { after: evaluate(each.after) }) }
          : evaluate(each);
      return (isList(value) ? value : [value]).map(effectOf);
    });
  } catch {
    return undefined;
  }
}
