/** Reads the guard's own records. No other dialect reads them, since a check brings along any attributes it likes. */

import { z } from 'zod';
import { tryParseRounded } from '../json/text.js';
import type { Origin, SpanFacts, SpanFields } from '../model/facts.js';
import { GUARD_DECISIONS, RECORD_KEYS as KEYS, RECORD_NAMES } from '../model/guard.js';
import type { AssemblySettings } from '../model/settings.js';
import type { Attributes, Span } from '../model/telemetry.js';
import { EFFECT_CLASSES } from '../model/trajectory.js';
import { SEVERITIES } from '../model/verdict.js';
import { namespacedId } from './conversation-keys.js';
import { recordedArguments } from './shapes/content.js';
import { definitionsOf } from './shapes/definitions.js';
import { storedResult } from './shapes/results.js';
import { oneOf, textAt } from './shapes/values.js';
import { workspaceIn } from './trailcheck.js';

const labels = z.record(z.string(), z.string()).optional();

const findings = z.array(
  z.object({
    ruleset: z.string(),
    rule: z.string(),
    message: z.string(),
    type: z.string(),
    severity: z.enum(SEVERITIES),
    scope: z.enum(['trace', 'conversation']),
    path: z.string().optional(),
    source: z.object({ step: z.string(), quote: z.string().nullable() }).optional(),
    rule_labels: labels,
    labels,
  }),
);

const messages = z.array(z.object({ position: z.int().min(0), role: z.enum(['user', 'system']), text: z.string() }));

function listAt<T>(attributes: Attributes, key: string, schema: z.ZodType<T[]>): T[] | undefined {
  const text = textAt(attributes, key);
  return text === undefined ? undefined : schema.safeParse(tryParseRounded(text)).data;
}

function check(attributes: Attributes, call: string): SpanFields | undefined {
  const decision = oneOf(GUARD_DECISIONS, attributes.get(KEYS.decision));
  if (!decision) return undefined;
  return {
    guard: {
      kind: 'check',
      call,
      decision,
      isUntraced: attributes.get(KEYS.untraced) === true,
      runAgent: textAt(attributes, KEYS.runAgent),
      findings: listAt(attributes, KEYS.findings, findings) ?? [],
      messages: listAt(attributes, KEYS.messages, messages),
    },
    tool: textAt(attributes, KEYS.tool),
    args: recordedArguments(attributes.get(KEYS.args)),
    decision: oneOf(['approved'] as const, attributes.get('trailcheck.approval.decision')),
    effectClass: oneOf(EFFECT_CLASSES, attributes.get('trailcheck.tool.effect')),
    definitions: definitionsOf(attributes.defer('gen_ai.tool.definitions')),
    workspace: workspaceIn(attributes),
  };
}

function result(attributes: Attributes, call: string): SpanFields {
  return {
    guard: { kind: 'result', call },
    outcome: storedResult(attributes.defer(KEYS.result))?.outcome,
    signal: attributes.get(KEYS.failed) === true ? 'error' : undefined,
    errorText: textAt(attributes, KEYS.error),
  };
}

function approval(attributes: Attributes, call: string | undefined): SpanFields | undefined {
  const decision = oneOf(['approved', 'denied'] as const, attributes.get(KEYS.decision));
  if (!decision) return undefined;
  return {
    guard: { kind: 'approval', call },
    role: call === undefined ? 'approval' : 'other',
    decision,
    approver: textAt(attributes, KEYS.approver),
    tool: textAt(attributes, KEYS.tool),
    args: recordedArguments(attributes.get(KEYS.args)),
  };
}

function ownFieldsOf({ name, attributes }: Span): SpanFields | undefined {
  const call = textAt(attributes, KEYS.call);
  if (name === RECORD_NAMES.approval) return approval(attributes, call);
  if (call === undefined) return undefined;
  if (name === RECORD_NAMES.check) return check(attributes, call);
  return name === RECORD_NAMES.result ? result(attributes, call) : undefined;
}

/** A record is never the root of its trace, so one with no parent is given a parent that no span has. */
export function readRecord(
  span: Span,
  origin: Origin,
): (SpanFields & { parentId: string; origin: Origin }) | undefined {
  const own = ownFieldsOf(span);
  if (!own) return undefined;
  const { attributes } = span;
  return {
    role: 'other',
    ...own,
    parentId: span.parentSpanId ?? '',
    conversationId: textAt(attributes, KEYS.conversation),
    callId: textAt(attributes, KEYS.callId),
    agent: textAt(attributes, KEYS.agent),
    origin: {
      ...origin,
      service: textAt(attributes, KEYS.service) ?? origin.service,
      version: textAt(attributes, KEYS.version) ?? origin.version,
      environment: textAt(attributes, KEYS.environment) ?? origin.environment,
    },
  };
}

/**
 * A record says by itself which conversation it is of, since the guard has decided on that conversation already. No
 * later span may add to its namespace.
 */
export function conversationIdOf(record: SpanFacts, { conversationNamespace }: AssemblySettings): string | undefined {
  const { conversationId, namespace, origin } = record;
  const values = conversationNamespace.map((_, at) => namespace?.[at] ?? origin.namespace?.[at] ?? '');
  return conversationId === undefined ? undefined : namespacedId(values, conversationId);
}
