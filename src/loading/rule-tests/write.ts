/** Writes a trajectory, masked, in the inline form of a rule test. */

import { stringify } from 'yaml';
import type { Masker, Masking } from '../../../processors/detectors/masker.js';
import type { Json } from '../../../processors/json/value.js';
import type { ModelCall, Step, SystemMessage, Trace, Trajectory } from '../../../processors/model/trajectory.js';
import { worstGrade } from '../../../processors/model/verdict.js';
import { capturedValue } from '../../../processors/rules/observations.js';
import { findLastIndexSorted, groupBy } from '../../../processors/util/lists.js';
import { trajectoryView } from '../../../processors/views/trajectory-view.js';
import type { StepView, TrajectoryView, VerdictView } from '../../../processors/views/types.js';

type YamlMap = Record<string, unknown>;

const withoutNulls = (map: YamlMap): YamlMap =>
  Object.fromEntries(Object.entries(map).filter(([, value]) => value !== null && value !== undefined));

function inlineStep(step: StepView, at: string | null, agent: string | null): YamlMap {
  const part = (name: 'args' | 'result'): YamlMap => {
    const state = step[`${name}_state`];
    return {
      ...((state === 'present' || state === 'truncated') && { [name]: step[name] }),
      ...(state !== 'present' && { [`${name}_state`]: state }),
    };
  };
  return {
    tool: step.tool,
    ...part('args'),
    ...part('result'),
    ...withoutNulls({
      status: step.status === 'ok' ? null : step.status,
      error: step.error,
      decision: step.decision,
      agent: step.agent === agent ? null : step.agent,
      turn: step.turn,
      parent: step.parent,
      at,
      duration: at === null || step.duration_ms === null ? null : `${Math.floor(step.duration_ms)}ms`,
    }),
  };
}

/** Rules read these, although the API does not show them. */
const unshownOf = (step: Step, { effects }: StepView, masker: Masking): YamlMap =>
  withoutNulls({
    id: step.callId && masker.text(step.callId),
    paused: step.paused === (step.decision !== null) ? null : step.paused,
    effect: step.effectClass,
    effects: step.effects && effects,
    attributes: Object.keys(step.attributes).length > 0 ? masker.json(step.attributes) : null,
    description: masker.json(step.definition().description ?? null),
    schema: masker.json(step.schema() ?? null),
  });

/** A system message is recorded again with each request, and only the first copy can matter to a rule. */
function systemTextsOf({ traces }: Trajectory): [text: string, message: SystemMessage][] {
  const firsts = new Map<string, SystemMessage>();
  for (const message of traces.flatMap(({ systemMessages = [] }) => systemMessages)) {
    const text = capturedValue(message.content());
    if (typeof text === 'string' && !firsts.has(text)) firsts.set(text, message);
  }
  return [...firsts];
}

/** Lists the events of each trace in order, by trace id. */
function eventsOf(run: Trajectory, view: TrajectoryView, masker: Masking): Map<string, { event: YamlMap }[]> {
  const runStartMs = Date.parse(view.started_at ?? '');
  const since = (instant: string | null): string | null => {
    const ms = Date.parse(instant ?? '') - runStartMs;
    return ms >= 0 ? `${ms}ms` : null;
  };
  const betweenSteps = [
    ...systemTextsOf(run).map(([text, message]) => {
      const at = message.startMs === null ? null : new Date(message.startMs).toISOString();
      return {
        before_step: findLastIndexSorted(run.steps, (step) => run.order(message, step) !== 'before') + 1,
        at,
        trace_id: message.traceId,
        event: { system: masker.text(text), ...withoutNulls({ at: since(at) }) },
      };
    }),
    ...view.messages.map((each) => ({
      ...each,
      event: { [each.role]: each.text, ...withoutNulls({ at: since(each.at) }) },
    })),
    ...view.approvals.map((each, index) => {
      const callId = run.approvals[index]?.callId;
      const { decision: approval, tool, args, approver, at } = each;
      return {
        ...each,
        event: withoutNulls({ approval, tool, args, call_id: callId && masker.text(callId), approver, at: since(at) }),
      };
    }),
    ...run.visits
      .filter(({ kind }) => kind === 'node')
      .map(({ name, startMs, traceId }) => ({
        before_step: findLastIndexSorted(run.steps, (step) => (step.startMs ?? 0) < (startMs ?? 0)) + 1,
        at: startMs === null ? null : new Date(startMs).toISOString(),
        trace_id: traceId,
        event: { node: masker.text(name) },
      })),
  ].map(({ before_step, at, trace_id, event }) => ({ position: before_step - 0.5, at, trace_id, event }));
  const steps = view.steps.map((step, position) => {
    const unshown = unshownOf(run.steps[position] as Step, step, masker);
    const event = { ...inlineStep(step, since(step.started_at), view.agent), ...unshown };
    return { position, at: step.started_at, trace_id: step.trace_id, event };
  });
  const events = [...betweenSteps, ...steps].sort(
    (a, b) => a.position - b.position || (a.at ?? '').localeCompare(b.at ?? ''),
  );
  return groupBy(events, ({ trace_id }) => trace_id);
}

const inlineUsage = ({ usage, model }: Omit<ModelCall, 'startMs'>, masker: Masking): YamlMap =>
  withoutNulls({
    model: model && masker.text(model.name),
    requested_model: model?.requested && masker.text(model.requested),
    provider: model?.provider && masker.text(model.provider),
    input_tokens: usage?.inputTokens,
    output_tokens: usage?.outputTokens,
    cached_input_tokens: usage?.cacheReadTokens || null,
    cache_write_tokens: usage?.cacheWriteTokens || null,
  });

/** Each model call has its own price, so they are listed one by one if their models are known. */
function usageOf({ usage, turns, agentTotals }: Trace, masker: Masking): YamlMap | YamlMap[] | null {
  if (usage.inputTokens + usage.outputTokens === 0) return null;
  const calls = (agentTotals ?? turns).filter((call) => !call.usage?.isCountedEarlier);
  const isPlain = calls.every((call) => call.usage && !call.model);
  return isPlain ? inlineUsage({ usage }, masker) : calls.map((call) => inlineUsage(call, masker));
}

const totalsOf = (trace: Trace, masker: Masking): YamlMap =>
  withoutNulls({ gaps: trace.gaps.length > 0 ? trace.gaps : null, usage: usageOf(trace, masker) });

export function expectationsOf(verdicts: readonly VerdictView[]): YamlMap {
  const isQualified = new Set(verdicts.map(({ ruleset }) => ruleset)).size > 1;
  const byRule = groupBy(verdicts, ({ ruleset, rule }) => (isQualified ? `${ruleset}/${rule}` : rule));
  return Object.fromEntries([...byRule].map(([name, own]) => [name, worstGrade(own.map(({ grade }) => grade))]));
}

/** Gives a test that expects nothing yet. */
export function testOf(run: Trajectory, plainMasker: Masker): YamlMap {
  const view = trajectoryView(run, [], plainMasker);
  const masker = plainMasker.within(run);
  const events = eventsOf(run, view, masker);
  const traces = run.traces.map((trace) => ({
    steps: events.get(trace.traceId)?.map(({ event }) => event) ?? [],
    ...totalsOf(trace, masker),
  }));
  const { service, agent, version, reward, started_at } = view;
  const [environment, workspace, expected_calls] = [run.environment, run.workspace, run.expectedCalls].map((each) =>
    masker.json(each as Json),
  );
  return {
    name: view.id,
    ...withoutNulls({
      started_at,
      service,
      agent,
      version,
      environment,
      workspace,
      case: view.case,
      reward,
      expected_calls,
    }),
    ...(run.conversationId === null && { conversation: null }),
    ...(traces.length === 1 ? traces[0] : { traces }),
  };
}

/** `ruleFiles` are relative to where the file will be saved. */
export const testFileOf = (test: YamlMap, ruleFiles: readonly string[]): string =>
  stringify(
    { ...(ruleFiles.length > 0 && { rule_files: ruleFiles }), tests: [test] },
    { aliasDuplicateObjects: false },
  );
