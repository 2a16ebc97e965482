import { z } from 'zod';
import { GRADES } from '../../../processors/model/verdict.js';
import { name, oneOrMore } from '../../../processors/rules/options.js';
import { ruleSetSchema } from '../../../processors/rules/rule-set-schema.js';
import { inlineRunSchema, TRACE_KEYS } from './inline-schema.js';

const grade = z.string().pipe(z.enum(GRADES));

const details = z.strictObject({
  grade,
  at: z.array(z.int().min(0).nullable()).optional().describe('The steps that have findings, counted from 0'),
  score: z.number().optional(),
  reason: name.optional(),
  message: name.optional().describe('Text that a finding or the explanation contains'),
});

export type Expectation = z.output<typeof details>;

const expectation = z.union([grade.transform((only): Expectation => ({ grade: only })), details]);

const expectations = z
  .record(name, expectation)
  .refine((expected) => Object.keys(expected).length > 0, 'must name at least one rule')
  .describe('By rule id, or by RULESET/RULE');

const hasOneTrace = (run: object): boolean => TRACE_KEYS.some((key) => key in run);
const isOneOf = (...forms: readonly unknown[]): boolean => forms.filter(Boolean).length === 1;
const BESIDE_STEPS = '`input`, `output`, `gaps` and `usage` go beside `steps`';

const conversation = inlineRunSchema
  .extend({ expect: expectations.optional() })
  .refine((each) => isOneOf(each.traces, hasOneTrace(each)), {
    error: `a conversation has one of \`steps\` and \`traces\`; ${BESIDE_STEPS}`,
  });

const test = inlineRunSchema
  .extend({
    name,
    files: oneOrMore(name).optional().describe('Recorded runs, in place of inline steps'),
    conversations: z
      .array(conversation)
      .min(1)
      .optional()
      .describe("They follow each other and share the sums of quotas. The test's `expect` is about the last"),
    expect: expectations,
  })
  .refine((each) => isOneOf(each.files, each.traces, each.conversations, hasOneTrace(each)), {
    error: `a test has one of \`steps\`, \`traces\`, \`conversations\` and \`files\`; ${BESIDE_STEPS}`,
  });

const { tools, prices, error_pattern, applies_to, rules } = ruleSetSchema.shape;

export const INLINE_SET_KEYS = ['tools', 'prices', 'error_pattern', 'applies_to', 'rules'];

export const testFileSchema = z.strictObject({
  $schema: z.string().optional(),
  rule_files: oneOrMore(name)
    .optional()
    .describe('Files or folders, relative to this file, or pack:NAME. For NAME.test.yaml, NAME.yaml if left out'),
  case_files: oneOrMore(name).optional(),
  config: name.optional().describe("A service's config, whose `assembly` settings are used to read `files`"),
  tools,
  prices,
  error_pattern,
  applies_to,
  rules: rules.optional(),
  tests: z.array(test).min(1),
});

export type RuleTest = z.output<typeof test>;
