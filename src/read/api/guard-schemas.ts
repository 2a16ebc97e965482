/** The JSON of the routes under `/guard`. */

import { z } from 'zod';
import { isScrubbed } from '../../../processors/json/scrubbed.js';
import { type Json, MAX_DEPTH, nestsTooDeep } from '../../../processors/json/value.js';
import { GUARD_DECISIONS } from '../../../processors/model/guard.js';
import { named, text } from './view-schemas.js';

const nameError = 'expected text that is not empty';
const name = z.string(nameError).min(1, nameError);

/** Many languages write `null` for a value that they do not have. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => value ?? undefined);

/** Past `MAX_DEPTH` a value only counts as truncated, as in a span. This limit is what we can still write down. */
const MAX_RECORDED_DEPTH = 10 * MAX_DEPTH;

const json = z
  .unknown()
  .refine((value) => !nestsTooDeep(value as Json, MAX_RECORDED_DEPTH), `nests over ${MAX_RECORDED_DEPTH} levels deep`);

const attribute = z.preprocess(
  (value) => (typeof value === 'bigint' ? String(value) : value),
  z.union([z.string(), z.number(), z.boolean()], 'expected each value to be text, a number or a boolean'),
);

/** A result or an approval needs the optional ones only to name its `assembly.conversation_namespace`. */
const call = {
  conversation: name.refine((id) => !isScrubbed(id), 'this was scrubbed, so it could be that of any conversation'),
  call_id: name,
  service: optional(z.string()),
  agent: optional(z.string()),
  version: optional(z.string()),
  environment: optional(z.string()),
  attributes: optional(z.record(z.string(), attribute)).describe("They are read as those of the call's span are."),
};

const message = z.object({
  role: z.enum(['user', 'system'], 'expected the role of each to be "user" or "system"'),
  content: z.string('expected the content of each to be text'),
});

export const checkRequest = z.strictObject({
  ...call,
  tool: name,
  args: json.optional().describe('Any JSON. Large integers stay exact.'),
  messages: optional(z.array(message)).describe("The user's and system messages so far, matched by position."),
  trace: optional(z.string()).describe('Which request this is, for rules of trace scope. Give the trace id, if any.'),
});

export const resultRequest = z.strictObject({
  ...call,
  result: json.optional().describe('Any JSON. Without it, the result counts as not captured.'),
  error: optional(json).describe('The call failed, with this message.'),
});

export const approvalRequest = z.strictObject({
  ...call,
  decision: z.enum(['approved', 'denied']),
  approver: optional(z.string()),
});

export const decisionReply = named(
  'GuardDecision',
  z.object({
    decision: z.enum(GUARD_DECISIONS),
    reason: text.describe('It is written for the model, and is null on `allow`.'),
    findings: z.array(z.object({ ruleset: z.string(), rule: z.string(), message: z.string() })),
  }),
);

export const receiptReply = named(
  'GuardReceipt',
  z.object({ recorded: z.boolean(), reason: text.describe('Why it was not recorded. Nothing has changed then.') }),
);
