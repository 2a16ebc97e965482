/** The schemas of the views, for OpenAPI. The compiler checks each against its view's type. */

import { z } from 'zod';
import type { Json } from '../../../processors/json/value.js';
import { CONTENT_STATES, EFFECT_ACTIONS, GAPS, STEP_STATUSES } from '../../../processors/model/trajectory.js';
import { GRADES, KINDS, SEVERITIES } from '../../../processors/model/verdict.js';
import type { Alert } from '../../../processors/publishing/notices.js';
import type { FindingView, TrajectoryView, VerdictView } from '../../../processors/views/types.js';
import type { ListedSummary } from './listed-summary.js';

/** Schemas that get a name of their own in the description. */
export const components = z.registry<{ id: string }>();

export function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  components.add(schema, { id });
  return schema;
}

export const text = z.string().nullable();
export const count = z.int().nonnegative();
export const instant = z.iso.datetime();
export const grade = named('Grade', z.enum(GRADES));
export const kind = z.enum(KINDS);
export const mode = z.enum(['active', 'shadow']);
export const severity = z.enum(SEVERITIES);
export const scope = z.enum(['trace', 'conversation']);

export const json = z
  .unknown()
  .describe('Any JSON, masked. Integers above 2^53 are written exactly.') as z.ZodType<Json>;
const contentState = z.enum(CONTENT_STATES);

const finding: z.ZodType<FindingView> = named(
  'Finding',
  z.object({
    id: z.string(),
    message: z.string(),
    step: count.nullable().describe('An index into `steps`.'),
    trace_id: z.string(),
    span_id: text,
    path: text.describe('The place of the offending value, such as `args.rows[0].note`.'),
    source: z
      .object({ step: count, quote: text.describe('The sentence that gave the order. `message` ends with it.') })
      .optional()
      .describe('The step whose result the order or the value came from.'),
    labels: z.record(z.string(), z.string()).optional().describe("The values of the rule set's `alert_labels`."),
    blocked: z.literal(true).optional().describe('The guard refused the call for this.'),
    approved: z.literal(true).optional().describe('The guard asked a person about this, who let the call run.'),
  }),
);

const verdict: z.ZodType<VerdictView> = named(
  'Verdict',
  z.object({
    id: z.string(),
    ruleset: z.string(),
    ruleset_hash: z.string(),
    mode,
    rule: z.string(),
    kind,
    severity,
    scope,
    trace_id: text.describe('Set for trace scope.'),
    grade,
    score: z.number().nullable(),
    reason: text.describe('A code that says why the grade is `inconclusive` or `error`.'),
    explanation: z.string(),
    revision: count,
    findings: z.array(finding),
    excepted: count.optional().describe("The number of steps that the rule's `except` excused, if any."),
    labels: z.record(z.string(), z.string()).optional(),
    history: z
      .array(z.object({ revision: count, grade, explanation: z.string(), replaced_at: instant }))
      .optional()
      .describe('The latest earlier revisions, oldest first.'),
  }),
);

const summaryShape = {
  id: z.string().describe('The conversation id, else the trace id.'),
  trace_ids: z.array(z.string()),
  service: text,
  agent: text,
  version: text,
  case: text,
  trial: z.number().nullable(),
  reward: z.number().nullable(),
  input: text.describe('The first user message.'),
  output: text.describe('The last answer.'),
  started_at: instant.nullable(),
  duration_ms: z.number().nullable(),
  usage: z.object({ input_tokens: z.number(), output_tokens: z.number(), cost: z.number().nullable().optional() }),
  attributes: z.record(z.string(), json).describe('Those that a rule or `keep_attributes` names.'),
  mixed: z
    .record(z.string(), z.array(z.string()))
    .exactOptional()
    .describe('The values of `service`, `agent`, `version` or a kept attribute, where its traces differ.'),
  gaps: z.array(z.enum(GAPS)),
  step_count: count,
  tool_counts: z.record(z.string(), count),
  grades: z.record(kind, grade.nullable()).describe('The worst of each kind, over active rules.'),
  verdicts: z.array(verdict),
};

const omitted = z
  .object({
    trace_ids: count,
    verdicts: z.partialRecord(grade, count),
    findings: count,
    tool_counts: count,
    attributes: z.boolean().describe('Whether `attributes` holds only its start.'),
  })
  .describe('What a large summary leaves out. Each grade that a rule gave still has a verdict.');

export const summary: z.ZodType<ListedSummary> = named(
  'Summary',
  z.object({ ...summaryShape, omitted: omitted.exactOptional() }),
);

const step = named(
  'Step',
  z.object({
    tool: z.string(),
    status: z.enum(STEP_STATUSES),
    agent: text,
    turn: count.nullable(),
    parent: count.nullable().describe("The step whose tool ran this step's agent."),
    args: json,
    args_state: contentState,
    result: json,
    result_state: contentState,
    error: text,
    decision: z.enum(['approved', 'denied', 'unrecorded']).nullable(),
    guard: z
      .enum(['allowed', 'asked', 'approved', 'blocked'])
      .optional()
      .describe('Absent if the guard was not asked.'),
    effects: z.array(z.object({ action: z.enum(EFFECT_ACTIONS), target: z.string(), after: json.optional() })),
    started_at: instant.nullable(),
    duration_ms: z.number().nullable(),
    trace_id: z.string(),
    span_id: text,
  }),
);

const betweenSteps = {
  before_step: count.describe('The first step listed after it; the number of steps if there is none.'),
  at: instant.nullable(),
  trace_id: z.string(),
};

export const trajectory: z.ZodType<TrajectoryView> = named(
  'Trajectory',
  z.object({
    ...summaryShape,
    steps: z.array(step),
    telemetry: z.object({ frameworks: z.array(z.string()), spans: count, spans_with_dropped_attributes: count }),
    messages: z.array(z.object({ role: z.enum(['user', 'assistant']), text, ...betweenSteps })),
    approvals: z.array(
      z.object({ decision: z.enum(['approved', 'denied']), tool: text, args: json, approver: text, ...betweenSteps }),
    ),
    shortened: z
      .record(z.string(), count)
      .exactOptional()
      .describe('The values that hold only their start, by path, each with the characters of its whole JSON.'),
  }),
);

export const alert: z.ZodType<Alert> = named(
  'Alert',
  z.object({
    status: z.enum(['firing', 'retracted']),
    atMs: z.number(),
    subject: z.object({ trajectoryId: z.string(), service: text, agent: text, version: text }),
    finding,
    verdict,
    parent: z.object({ traceId: z.string(), spanId: z.string(), endNs: z.string() }),
    review: z
      .object({ status: z.enum(['false_alarm', 'accepted']), by: z.string(), note: text, at: instant })
      .optional()
      .describe('The review that ended the alert, if one did.'),
  }),
);
