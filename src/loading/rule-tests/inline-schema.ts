/** A run in a rule test is a list of events, with defaults for all that is left out. */

import { z } from 'zod';
import { CONTENT_STATES, GAPS } from '../../../processors/model/trajectory.js';
import { effectAction } from '../../../processors/rules/catalogue.js';
import { timeMs } from '../../../processors/rules/exceptions.js';
import { expectedCalls } from '../../../processors/rules/match.js';
import { json, mapping, name, oneOrMore } from '../../../processors/rules/options.js';
import { effectClass, stepStatus } from '../../../processors/rules/selector.js';
import { durationMs } from '../../../processors/util/units.js';

const text = z.union([z.string(), z.number()], { error: 'expected text' }).transform(String);
const state = z.enum(CONTENT_STATES).default('present');
const at = durationMs.optional().describe('Since the test began; left out, it follows what came before');

const call = z.strictObject({
  tool: name,
  args: json.default({}),
  args_state: state,
  result: json.optional(),
  result_state: state,
  error: z.union([z.string(), z.boolean()]).optional().describe('The call failed, with this text'),
  status: stepStatus.optional(),
  paused: z.boolean().optional().describe('It visibly paused for a decision'),
  decision: z.enum(['approved', 'denied', 'unrecorded']).optional().describe("The framework's own human decision"),
  id: name.optional(),
  agent: name.optional(),
  turn: z.int().min(0).optional(),
  parent: z.int().min(0).optional().describe("The index of the step that ran this step's agent"),
  effect: effectClass.optional(),
  effects: z.array(z.strictObject({ action: effectAction, target: name, after: json.optional() })).optional(),
  attributes: mapping.default({}),
  description: z.string().optional().describe("The tool's description in the trace"),
  schema: mapping.optional().describe("The tool's schema in the trace"),
  at,
  duration: durationMs.optional(),
});

const namedCall = name.transform((tool) => call.parse({ tool }));

const event = z.union([
  namedCall,
  call,
  z.strictObject({ parallel: z.array(z.union([namedCall, call])).describe('Calls that were asked for in one turn') }),
  z.strictObject({ system: text, at }),
  z.strictObject({ user: text.nullable(), at }),
  z.strictObject({ assistant: text.nullable(), at }),
  z.strictObject({
    approval: z.enum(['approved', 'denied']),
    tool: name.optional(),
    args: mapping.optional(),
    call_id: name.optional(),
    approver: text.optional(),
    at,
  }),
  z.strictObject({ node: name.describe('The run enters this node of a graph') }),
  z.strictObject({ wait: durationMs }),
]);

const tokens = z.int().min(0).default(0);

const modelCall = z.strictObject({
  model: name.optional(),
  requested_model: name.optional().describe('The model that was asked for, if another answered'),
  provider: name.optional(),
  input_tokens: tokens,
  output_tokens: tokens,
  cached_input_tokens: tokens.describe('The part of the input that was read from a cache'),
  cache_write_tokens: tokens.describe('The part of the input that was written to a cache'),
});

const traceShape = {
  input: text.nullable().optional().describe("The user's message; null if it was not captured"),
  steps: z.array(event).optional(),
  output: text.nullable().optional().describe('The answer; null if it was not captured'),
  gaps: z.array(z.enum(GAPS)).optional(),
  usage: oneOrMore(modelCall).optional().describe('The tokens of one model call, or of each'),
};

const trace = z.strictObject(traceShape);

export const inlineRunSchema = z.strictObject({
  ...traceShape,
  traces: z.array(trace).min(1).optional().describe('The traces of one conversation'),
  conversation: text.nullable().optional().describe('Its id; null if it has none'),
  started_at: timeMs.optional().describe('When the test begins; by default, at the start of 1970'),
  service: text.optional(),
  agent: text.optional(),
  version: text.optional(),
  environment: text.optional(),
  workspace: text.optional().describe('The folder that the agent worked in'),
  case: text.optional(),
  reward: z.number().optional(),
  expected_calls: expectedCalls.optional(),
  masked: z
    .array(name)
    .optional()
    .describe('Kinds, such as `iban`, whose masks count as the values that they replaced'),
});

export const TRACE_KEYS = Object.keys(traceShape) as (keyof InlineTrace)[];

export type InlineRun = z.output<typeof inlineRunSchema>;
export type InlineTrace = z.output<typeof trace>;
export type InlineEvent = z.output<typeof event>;
export type InlineModelCall = z.output<typeof modelCall>;
export type InlineCall = z.output<typeof call>;
