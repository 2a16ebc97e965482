/** Brings a trace up to date with one more record, as assembling it again would. */

import type { SpanFacts } from '../model/facts.js';
import type { Trace } from '../model/trajectory.js';
import { runAgentOf } from '../trajectory/guard/calls.js';
import { spread } from '../util/lazy.js';

function newTrace(traceId: string, { origin, spanId, startMs, endNs, dialects }: SpanFacts): Trace {
  return {
    traceId,
    ended: false,
    running: true,
    anchor: { traceId, spanId, endNs },
    service: origin.service,
    agent: null,
    version: origin.version,
    environment: origin.environment,
    workspace: null,
    caseId: null,
    trial: null,
    reward: null,
    expectedCalls: null,
    input: null,
    output: null,
    startMs,
    endMs: startMs,
    usage: { inputTokens: 0, outputTokens: 0 },
    attributes: {},
    telemetry: { frameworks: dialects, spans: 0, droppedAttributes: 0 },
    gaps: ['no_end'],
    steps: [],
    turns: [],
    messages: [],
    systemMessages: [],
    approvals: [],
    visits: [],
  };
}

/** This leaves the trace's lists as they are. */
export function withRecord(known: Trace | undefined, traceId: string, span: SpanFacts): Trace {
  const trace = known ?? newTrace(traceId, span);
  return spread(trace, {
    agent: trace.agent ?? runAgentOf(span),
    workspace: trace.workspace ?? span.workspace ?? null,
    endMs: Math.max(trace.endMs ?? 0, span.endMs),
    attributes: span.kept ? spread(span.kept, trace.attributes) : trace.attributes,
    telemetry: { ...trace.telemetry, spans: trace.telemetry.spans + 1 },
  });
}
