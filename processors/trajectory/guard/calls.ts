/**
 * Follows a checked call through its records. Assembly, the history in memory and the decision all go through `advance`.
 *
 *     check ─ allow ─▶ running ─ result ─▶ ended
 *           ─ deny ──▶ blocked
 *           ─ ask ───▶ held ─ a later check, a refusal or a result ─▶ running, blocked or ended
 */

import { NOT_CAPTURED, type SpanFacts } from '../../model/facts.js';
import type { GuardDecision } from '../../model/guard.js';
import { type GuardedCall, type GuardState, type ToolDefinition, UNKNOWN_TOOL } from '../../model/trajectory.js';
import { peek, spread } from '../../util/lazy.js';

export const STATE_AFTER: Readonly<Record<GuardDecision, GuardState>> = {
  allow: 'running',
  deny: 'blocked',
  ask: 'held',
};

/** Gives the agent whose run a record says that it is part of. */
export const runAgentOf = (record: SpanFacts | undefined): string | null =>
  (record?.guard?.kind === 'check' ? record.guard.runAgent : undefined) ?? record?.agent ?? null;

/** This is a separate function so that its closure keeps the definitions and nothing else. */
const definitionFinder = (tool: string, definitions: SpanFacts['definitions']) => (): ToolDefinition =>
  definitions?.of(tool) ?? {};

function checked(earlier: GuardedCall | undefined, span: SpanFacts, traceId: string): GuardedCall | undefined {
  const { guard: record, tool = UNKNOWN_TOOL, origin } = span;
  if (record?.kind !== 'check') return earlier;
  // A repeat changes a call only by releasing or refusing it.
  if (earlier && (earlier.state !== 'held' || record.decision === 'ask')) return earlier;
  return {
    key: record.call,
    state: STATE_AFTER[record.decision],
    traceId,
    spanId: span.spanId,
    callId: span.callId ?? null,
    tool,
    args: span.args ?? NOT_CAPTURED,
    firstCheckMs: earlier?.firstCheckMs ?? span.startMs,
    firstTraceId: earlier?.firstTraceId ?? traceId,
    checkMs: span.startMs,
    outcome: undefined,
    answer: earlier?.answer,
    wasApproved: span.decision === 'approved',
    findings: earlier && record.decision === 'allow' ? earlier.findings : record.findings,
    knowsMessages: record.messages !== undefined,
    service: origin.service,
    version: origin.version,
    environment: origin.environment,
    agent: span.agent ?? null,
    runAgent: runAgentOf(span),
    effectClass: span.effectClass ?? null,
    attributes: origin.kept && span.kept ? spread(origin.kept, span.kept) : (span.kept ?? origin.kept),
    namespace: span.namespace,
    definition: definitionFinder(tool, span.definitions),
  };
}

function answered(call: GuardedCall, { decision = 'denied', approver }: SpanFacts): GuardedCall {
  if (call.state !== 'held') return call;
  return {
    ...call,
    state: decision === 'denied' ? 'blocked' : 'held',
    answer: { decision, approver: approver ?? null },
  };
}

function ended(call: GuardedCall, span: SpanFacts): GuardedCall {
  if (call.state !== 'running' && call.state !== 'held') return call;
  const { outcome, signal, endMs } = span;
  return {
    ...call,
    state: 'ended',
    // An agent that asks its user by itself tells only how the call went.
    answer: call.answer ?? (call.state === 'held' ? { decision: 'approved', approver: null } : undefined),
    outcome: {
      endMs,
      hasFailed: signal === 'error' || outcome?.signal === 'error',
      result: outcome?.content ?? NOT_CAPTURED,
      errorText: peek(span, 'errorText') ?? peek(outcome, 'errorText'),
    },
  };
}

/** Gives the call after one more of its records. Without its check, the others say nothing. */
export function advance(call: GuardedCall | undefined, span: SpanFacts, traceId: string): GuardedCall | undefined {
  if (span.guard?.kind === 'check') return checked(call, span, traceId);
  return call && (span.guard?.kind === 'result' ? ended(call, span) : answered(call, span));
}
