/** Checks what a caller hands the guard, and copies it, so that a later change to it cannot alter the history. */

import { z } from 'zod';
import type { GuardApproval, GuardCheck, GuardResult } from '../../instrumentation/guard/types.js';
import { JsonWriter, REDACTED } from '../../instrumentation/json-writer.js';
import { parseJson } from '../../processors/json/text.js';
import type { Json } from '../../processors/json/value.js';

const name = z.string().min(1).max(1024);
const optional = <T extends z.ZodType>(schema: T) => schema.nullish().transform((value) => value ?? undefined);
const origin = {
  service: optional(name),
  agent: optional(name),
  version: optional(name),
  environment: optional(name),
  attributes: optional(z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))),
};
const reference = z.strictObject({ conversation: name, callId: name, ...origin });

const checkSchema = reference.extend({
  tool: name,
  args: z.unknown().optional(),
  messages: optional(z.array(z.object({ role: z.enum(['user', 'system']), content: z.string() }))),
  trace: optional(name),
});
const resultSchema = reference.extend({ result: z.unknown().optional(), error: z.unknown().optional() });
const approvalSchema = reference.extend({ decision: z.enum(['approved', 'denied']), approver: optional(name) });

function parse<T>(schema: z.ZodType<T>, method: string, request: unknown): T {
  const { success, data, error } = schema.safeParse(request);
  if (success) return data;
  const mistakes = error.issues.slice(0, 5).map(({ path, message }) => [path.join('.'), message].filter(Boolean));
  throw new TypeError(`guard.${method}: ${mistakes.map((parts) => parts.join(': ')).join('; ')}`);
}

/** A value that JSON cannot hold whole is hidden, so that a rule which reads it cannot pass on a part of it. */
function copyOf(value: unknown, maxLength: number): Json {
  const writer = new JsonWriter(maxLength).write(value);
  return writer.whole ? parseJson(writer.text) : REDACTED;
}

/** Throws `TypeError`, as the others here do. */
export function checkOf(request: unknown, maxLength: number): GuardCheck {
  const check = parse(checkSchema, 'check', request);
  return { ...check, args: copyOf(check.args, maxLength) };
}

export function resultOf(request: unknown, maxLength: number): GuardResult {
  const { conversation, callId, result, error } = parse(resultSchema, 'result', request);
  if (error == null) return { conversation, callId, result: copyOf(result, maxLength) };
  return { conversation, callId, error: copyOf((error as Partial<Error>).message ?? error, maxLength) };
}

export const approvalOf = (request: unknown): GuardApproval => parse(approvalSchema, 'approval', request);
