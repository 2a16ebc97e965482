import type { AssemblySettings } from '../model/settings.js';
import { globs } from '../util/glob.js';
import { getOrCreate } from '../util/lists.js';
import type { TraceDraft } from './drafts.js';

/** Tells whether a run's step indices skip a number or are fewer than its step count, or its tracer gave up. */
export function lacksSteps({ nodes, executions }: TraceDraft): boolean {
  if (nodes.every(({ span }) => (span.stepIndex ?? span.stepCount ?? span.endsRecording) === undefined)) return false;
  if (nodes.some(({ span }) => span.endsRecording)) return true;
  const runs = new Map<string | undefined, { readonly indices: Set<number>; highest: number }>();
  for (const { span, agentSpan } of nodes) {
    if (span.stepIndex === undefined) continue;
    const runId = span.runId ?? agentSpan?.span.spanId;
    const run = getOrCreate(runs, runId, () => ({ indices: new Set<number>(), highest: 0 }));
    run.indices.add(span.stepIndex);
    run.highest = Math.max(run.highest, span.stepIndex);
  }
  for (const { indices, highest } of runs.values()) if (highest >= indices.size) return true;
  const unindexed = executions.filter(({ spans }) => spans.every(({ span }) => span.stepIndex === undefined)).length;
  return nodes.some(({ span }) => (span.stepCount ?? 0) > (runs.get(span.spanId)?.indices.size ?? unindexed));
}

const sampledServices = new WeakMap<AssemblySettings, (service: string) => boolean>();

/** Tells whether a sampler may have dropped other traces like this one. */
export function wasSampled({ nodes }: TraceDraft, settings: AssemblySettings): boolean {
  const isSampled = getOrCreate(sampledServices, settings, () => globs(settings.sampledServices));
  return nodes.some(({ span }) => span.isSampled || (span.origin.service !== null && isSampled(span.origin.service)));
}
