/** Parsing a rule file with this schema also compiles its patterns, expressions and JSON Schemas. */

import { z } from 'zod';
import { GUARD_ACTIONS } from '../model/guard.js';
import { SEVERITIES } from '../model/verdict.js';
import { toolsSchema } from './catalogue.js';
import { runCondition } from './cel/condition.js';
import { stepExpression } from './cel/expression.js';
import { exceptionsSchema } from './exceptions.js';
import { RULE_TYPES } from './index.js';
import { name, oneOrMore } from './options.js';
import { pattern } from './pattern.js';
import { pricesSchema } from './spending/prices.js';

/** YAML reads `version: 2` and `tier: 1` as numbers. */
const text = z.union([z.string(), z.number(), z.boolean()], { error: 'expected text' }).transform(String);

export const commonOptions = z.object({
  id: name.describe('Unique within the rule set'),
  description: z.string().optional(),
  severity: z.enum(SEVERITIES).default('warning'),
  labels: z.record(name, text).default({}).describe('Passed on to alerts'),
  when: runCondition().optional(),
  except: exceptionsSchema,
  on_inconclusive: z.enum(['inconclusive', 'fail']).default('inconclusive').describe('`fail` fails closed'),
  guard: z
    .enum(GUARD_ACTIONS)
    .optional()
    .describe('Also asks the rule before a call runs. Without it, it only watches'),
  scope: z.enum(['trace', 'conversation']).optional(),
});

export type ParsedRule = z.output<typeof commonOptions> & { readonly type: string } & Record<string, unknown>;

const variants = RULE_TYPES.map(({ type, options }) =>
  options.safeExtend({ type: z.literal(type), ...commonOptions.shape } as z.core.$ZodLooseShape),
);

export const ruleSchema = z.discriminatedUnion('type', variants as [z.ZodObject]) as z.ZodType as z.ZodType<ParsedRule>;

const MAX_ALERT_LABELS = 20;

/** The API's filter is written KEY:VALUE, so a name cannot hold a colon. */
const alertLabels = z
  .record(name, stepExpression)
  .superRefine((labels, context) => {
    const keys = Object.keys(labels);
    if (keys.length > MAX_ALERT_LABELS) context.addIssue(`expected at most ${MAX_ALERT_LABELS} labels`);
    for (const key of keys.filter((each) => !/^[^:]{1,100}$/.test(each))) {
      context.addIssue({ code: 'custom', path: [key], message: 'a name has at most 100 characters, and no ":"' });
    }
  })
  .describe("Labels for findings and their alerts, each an expression on the finding's step");

const names = oneOrMore(text).optional();

export const ruleSetSchema = z.strictObject({
  $schema: z.string().optional(),
  name: name.optional().describe("The file's name, if left out"),
  description: z.string().optional(),
  mode: z.enum(['active', 'shadow']).default('active').describe('A shadow set is graded and stored, but sends nothing'),
  shadows: name.optional().describe('The rule set that this shadow set would replace'),
  applies_to: z.strictObject({ service: names, agent: names, version: names, environment: names }).default({}),
  error_pattern: pattern.optional().describe('A result text that matches is a failed call'),
  alert_labels: alertLabels.default({}),
  prices: pricesSchema.optional(),
  tools: toolsSchema.default({}),
  rules: z.array(ruleSchema),
});

export type ParsedRuleSet = z.output<typeof ruleSetSchema>;
