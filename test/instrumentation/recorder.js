import { context, propagation, trace } from '@opentelemetry/api';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { node, tracing } from '@opentelemetry/sdk-node';
import { afterAll, beforeEach, expect } from 'vitest';
import { setCapture } from '../../instrumentation/index.js';
import { REVEAL } from '../../processors/detectors/masker.js';
import { DEFAULT_ASSEMBLY } from '../../processors/model/settings.js';
import { trajectoryView } from '../../processors/views/trajectory-view.js';
import { createGrader } from '../../src/index.js';
import { readTrajectories } from '../../src/ingest/importers/read.js';
import { scratch } from '../support/scratch.js';

/** Registers a real SDK for the tests of one file, and keeps the spans of each test in memory. */
export function recordSpans(options = {}) {
  const exporter = new tracing.InMemorySpanExporter();
  const provider = new node.NodeTracerProvider({
    spanProcessors: [new tracing.SimpleSpanProcessor(exporter)],
    ...options,
  });
  provider.register();
  beforeEach(() => {
    exporter.reset();
    setCapture({ enabled: true });
  });
  afterAll(() => {
    for (const api of [trace, context, propagation]) api.disable();
    setCapture({});
  });
  const all = () => exporter.getFinishedSpans();
  const named = (name) => all().filter((span) => span.name === name);
  const otlp = () => Buffer.from(JsonTraceSerializer.serializeRequest(all()));
  const tool = (name) => named(`execute_tool ${name}`).at(-1);
  return { all, named, otlp, tool, shown: () => shown(otlp()), grade: (rule) => gradeOf(rule, otlp()) };
}

/** The one trajectory in these requests, as `show` gives it. */
export async function shown(...requests) {
  const file = scratch().write('traces.jsonl', requests.join('\n'));
  const views = [];
  for await (const trajectory of readTrajectories([file], DEFAULT_ASSEMBLY, { onProblem: expect.unreachable })) {
    views.push(trajectoryView(trajectory, [], REVEAL));
  }
  expect(views).toHaveLength(1);
  return views[0];
}

async function gradeOf(rule, request) {
  const grader = await createGrader({ rules: { rules: [{ id: 'rule', ...rule }] } });
  const { trajectories } = await grader.grade(JSON.parse(request));
  return trajectories.flatMap(({ verdicts }) => verdicts.map(({ grade }) => grade)).join();
}

export const argsOf = (span) => span.attributes['gen_ai.tool.call.arguments'];
export const resultOf = (span) => span.attributes['gen_ai.tool.call.result'];
export const idOf = (span) => span.spanContext().spanId;
export const parentOf = (span) => span.parentSpanContext?.spanId;
