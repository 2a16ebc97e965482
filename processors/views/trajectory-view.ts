import type { Masker, Masking } from '../detectors/masker.js';
import { stringifyJson } from '../json/text.js';
import type { Json, JsonObject } from '../json/value.js';
import {
  type Content,
  type GuardedCall,
  lengthMs,
  type Occurrence,
  type Step,
  type Trajectory,
} from '../model/trajectory.js';
import { type Grade, type Kind, worstGrade } from '../model/verdict.js';
import { mixedValues } from './trace-values.js';
import type { StepView, SummaryView, TrajectoryView, VerdictView } from './types.js';

const isoTime = (ms: number | null): string | null => (ms === null ? null : new Date(ms).toISOString());

const masked = (text: string | null, masker: Masking): string | null => (text === null ? null : masker.text(text));

function contentView(content: Content | null, masker: Masking): Json {
  if (content?.state === 'present') return masker.json(content.value);
  return content?.state === 'truncated' ? masker.text(content.text) : null;
}

export function gradesByKind(verdicts: readonly VerdictView[]): SummaryView['grades'] {
  const of = (kind: Kind): Grade | null =>
    worstGrade(verdicts.filter((each) => each.kind === kind && each.mode === 'active').map((each) => each.grade));
  return { invariant: of('invariant'), trajectory: of('trajectory'), outcome: of('outcome') };
}

function toolCounts(steps: readonly Step[], masker: Masking): Record<string, number> {
  const counts = new Map<string, number>();
  for (const step of steps) {
    const tool = masker.text(step.tool);
    counts.set(tool, (counts.get(tool) ?? 0) + 1);
  }
  return Object.fromEntries(counts);
}

/** Names are masked by themselves, because they are compared across trajectories. */
function summaryWith(
  trajectory: Trajectory,
  verdicts: readonly VerdictView[],
  masker: Masker,
  content: Masking,
): SummaryView {
  const mixed = mixedValues(trajectory, masker);
  return {
    id: masker.text(trajectory.id),
    trace_ids: trajectory.traces.map((trace) => trace.traceId),
    service: masked(trajectory.service, masker),
    agent: masked(trajectory.agent, masker),
    version: masked(trajectory.version, masker),
    case: masked(trajectory.caseId, masker),
    trial: trajectory.trial,
    reward: trajectory.reward,
    input: masked(trajectory.input, content),
    output: masked(trajectory.output, content),
    started_at: isoTime(trajectory.startMs),
    duration_ms: lengthMs(trajectory),
    usage: {
      input_tokens: trajectory.usage.inputTokens,
      output_tokens: trajectory.usage.outputTokens,
      cost: trajectory.cost ?? null,
    },
    attributes: content.json(trajectory.attributes) as JsonObject,
    ...(mixed && { mixed }),
    gaps: trajectory.gaps,
    step_count: trajectory.steps.length,
    tool_counts: toolCounts(trajectory.steps, masker),
    grades: gradesByKind(verdicts),
    verdicts,
  };
}

/** An SSN, a generated key or a password has one of these shapes in it. Most order numbers and dates have none. */
const MAY_BE_REPEATED = /(?<!\d)\d{9}(?!\d)|[a-z]\S?\d|\d\S?[a-z]|[A-Za-z\d]{16}/;

const mayBeRepeated = (value: Json): boolean =>
  MAY_BE_REPEATED.test(typeof value === 'string' ? value : stringifyJson(value));

/** Every live run gets a summary, so its steps are read only if the summary looks as if it holds a value. */
export function summaryView(trajectory: Trajectory, verdicts: readonly VerdictView[], masker: Masker): SummaryView {
  const plain = summaryWith(trajectory, verdicts, masker, masker);
  const isClean =
    (['input', 'output', 'attributes'] as const).every((key) => plain[key] === trajectory[key]) &&
    ![plain.input, plain.output, ...Object.values(plain.attributes)].some(mayBeRepeated);
  return isClean ? plain : summaryWith(trajectory, verdicts, masker, masker.within(trajectory));
}

function guardView({ state, answer }: GuardedCall): StepView['guard'] {
  if (state === 'blocked') return state;
  return answer?.decision === 'approved' ? 'approved' : state === 'held' ? 'asked' : 'allowed';
}

export const stepView = (step: Step, masker: Masking): StepView => ({
  tool: masker.text(step.tool),
  status: step.status,
  agent: masked(step.agent, masker),
  turn: step.turn,
  parent: step.parent,
  args: contentView(step.args, masker),
  args_state: step.args.state,
  result: contentView(step.result, masker),
  result_state: step.result.state,
  error: masked(step.errorText, masker),
  decision: step.decision,
  ...(step.guard && { guard: guardView(step.guard) }),
  effects: (step.effects ?? []).map(({ action, target, after }) => ({
    action,
    target: masker.text(target),
    ...(after !== undefined && { after: masker.json(after) }),
  })),
  started_at: isoTime(step.startMs),
  duration_ms: lengthMs(step),
  trace_id: step.traceId,
  span_id: step.spanId,
});

/** Says which step each of `events`, which are in order, comes before. */
function* placed<T extends Occurrence, View>(
  trajectory: Trajectory,
  events: readonly T[],
  view: (event: T) => View,
): Generator<View & { before_step: number; at: string | null; trace_id: string }> {
  let next = 0;
  for (const event of events) {
    for (let step = trajectory.steps[next]; step; step = trajectory.steps[++next]) {
      if (trajectory.order(event, step) === 'before') break;
    }
    yield { ...view(event), before_step: next, at: isoTime(event.startMs), trace_id: event.traceId };
  }
}

/** These two make their views one at a time, so that a caller can shorten each before the next is read. */
export const messageViews = (trajectory: Trajectory, masker: Masking): Iterable<TrajectoryView['messages'][number]> =>
  placed(trajectory, trajectory.messages, ({ role, text }) => ({ role, text: masked(text, masker) }));

export const approvalViews = (trajectory: Trajectory, masker: Masking): Iterable<TrajectoryView['approvals'][number]> =>
  placed(trajectory, trajectory.approvals, ({ decision, tool, args, approver }) => ({
    decision,
    tool: masked(tool, masker),
    args: contentView(args, masker),
    approver: masked(approver, masker),
  }));

/** Gives the view of a trajectory whose lists have been made into views already. `content` masks all but names. */
export const viewAround = (
  trajectory: Trajectory,
  lists: Pick<TrajectoryView, 'steps' | 'messages' | 'approvals'>,
  verdicts: readonly VerdictView[],
  masker: Masker,
  content: Masking,
): TrajectoryView => ({
  ...summaryWith(trajectory, verdicts, masker, content),
  telemetry: {
    frameworks: trajectory.telemetry.frameworks,
    spans: trajectory.telemetry.spans,
    spans_with_dropped_attributes: trajectory.telemetry.droppedAttributes,
  },
  ...lists,
});

/** Masks as `masker` does, and notes whether there was anything to mask. */
export class CleanCheck implements Masking {
  isClean = true;

  constructor(private readonly masker: Masking) {}

  text(text: string): string {
    return this.#noting(text, this.masker.text(text));
  }

  json(value: Json): Json {
    return this.#noting(value, this.masker.json(value));
  }

  #noting<T>(given: T, shown: T): T {
    this.isClean &&= Object.is(given, shown);
    return shown;
  }
}

/** Most runs hold nothing to mask. One pass shows that, and only the others are masked again with numbers. */
export function trajectoryView(
  trajectory: Trajectory,
  verdicts: readonly VerdictView[],
  masker: Masker,
): TrajectoryView {
  const viewWith = (content: Masking): TrajectoryView => {
    const steps = trajectory.steps.map((step) => stepView(step, content));
    const messages = [...messageViews(trajectory, content)];
    const approvals = [...approvalViews(trajectory, content)];
    return viewAround(trajectory, { steps, messages, approvals }, verdicts, masker, content);
  };
  const check = new CleanCheck(masker);
  const plain = viewWith(check);
  return check.isClean ? plain : viewWith(masker.within(trajectory));
}
