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

const test = inlineRunSchema
  .extend({
    name,
    files: oneOrMore(name).optional().describe('Recorded runs, in place of inline steps'),
    expect: z
      .record(name, expectation)
      .refine((expected) => Object.keys(expected).length > 0, 'must name at least one rule')
      .describe('By rule id, or by RULESET/RULE'),
  })
  .refine((each) => [each.files, each.traces, TRACE_KEYS.some((key) => key in each)].filter(Boolean).length === 1, {
    error: 'a test has one of `steps`, `traces` and `files`; `input`, `output`, `gaps` and `usage` go beside `steps`',
  });

const { tools, error_pattern, applies_to, rules } = ruleSetSchema.shape;

export const INLINE_SET_KEYS = ['tools', 'error_pattern', 'applies_to', 'rules'];

export const testFileSchema = z.strictObject({
  $schema: z.string().optional(),
  rule_files: oneOrMore(name)
    .optional()
    .describe('Files or folders, relative to this file, or pack:NAME. For NAME.test.yaml, NAME.yaml if left out'),
  case_files: oneOrMore(name).optional(),
  config: name.optional().describe("A service's config, whose `assembly` settings are used to read `files`"),
  tools,
  error_pattern,
  applies_to,
  rules: rules.optional(),
  tests: z.array(test).min(1),
});

export type RuleTest = z.output<typeof test>;
