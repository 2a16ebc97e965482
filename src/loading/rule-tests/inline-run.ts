/** Builds a trajectory from an inline run. Its steps are ordered by the same code as real spans. */

import { modelOf, withCacheCounts } from '../../../processors/dialects/shapes/usage.js';
import { stringifyJson } from '../../../processors/json/text.js';
import type { Json } from '../../../processors/json/value.js';
import type { Mutable } from '../../../processors/model/facts.js';
import type {
  Approval,
  Content,
  Message,
  Occurrence,
  Run,
  Step,
  SystemMessage,
  Trace,
  Trajectory,
  Turn,
  Visit,
} from '../../../processors/model/trajectory.js';
import { orderWith, PLACE, type Place, type Placed } from '../../../processors/trajectory/order.js';
import { inputOf, outputOf, totalUsage } from '../../../processors/trajectory/runs.js';
import type { InlineCall, InlineEvent, InlineModelCall, InlineRun, InlineTrace } from './inline-schema.js';

const DEFAULT_CALL_MS = 10;
const PAUSE_MS = 10;

function contentOf(state: Content['state'], value: Json): Content {
  if (state === 'truncated') return { state, text: typeof value === 'string' ? value : stringifyJson(value) };
  return state === 'present' ? { state, value } : { state };
}

type OpenVisit = Mutable<Placed<Visit>>;

/** Builds the traces of a run one after another, on a shared timeline. */
class TraceBuilder {
  readonly steps: Placed<Step>[] = [];
  #nowMs: number;
  #turns = 0;
  #traceId = '';
  #lists = { steps: [] as Step[], messages: [] as Message[], approvals: [] as Approval[], visits: [] as Visit[] };
  #systemMessages: SystemMessage[] = [];
  #openVisits = new Map<Visit['kind'], OpenVisit>();

  constructor(
    private readonly run: InlineRun,
    startMs: number,
  ) {
    this.#nowMs = startMs;
  }

  build({ input, steps = [], output, gaps = [], usage = [] }: InlineTrace, number: number): Trace {
    this.#traceId = (number + 1).toString(16).padStart(32, '0');
    this.#lists = { steps: [], messages: [], approvals: [], visits: [] };
    this.#systemMessages = [];
    this.#openVisits.clear();
    const startMs = this.#nowMs;
    if (input !== undefined) this.#addEvent({ user: input });
    for (const event of steps) this.#addEvent(event);
    if (output !== undefined) this.#addEvent({ assistant: output });
    const turns = usage.map((call) => this.#turnOf(call));
    const counts = totalUsage(turns.map((turn) => turn.usage));
    const whole = { ...this.#lists, turns, usage: counts, gaps, startMs, endMs: this.#nowMs };
    const ended = !gaps.includes('no_end');
    return {
      ...runOf(this.run, whole),
      systemMessages: this.#systemMessages,
      traceId: this.#traceId,
      ended,
      running: false,
      anchor: null,
    };
  }

  #turnOf(call: InlineModelCall): Turn {
    const counts = { inputTokens: call.input_tokens, outputTokens: call.output_tokens };
    return {
      ...this.#place(undefined, 0),
      index: this.#turns++,
      usage: withCacheCounts(counts, call.cached_input_tokens, call.cache_write_tokens, false),
      model: modelOf(call.model, call.requested_model, call.provider),
    };
  }

  #addEvent(event: InlineEvent): void {
    const { messages, approvals } = this.#lists;
    if ('wait' in event) this.#nowMs += event.wait;
    else if ('node' in event) this.#startVisit('node', event.node);
    else if ('system' in event) {
      const content = contentOf('present', event.system);
      this.#systemMessages.push({ ...this.#place(event.at, 0), content: () => content });
    } else if ('user' in event) messages.push({ ...this.#place(event.at, 0), role: 'user', text: event.user });
    else if ('assistant' in event)
      messages.push({ ...this.#place(event.at, 0), role: 'assistant', text: event.assistant });
    else if ('approval' in event) {
      const { approval: decision, tool = null, call_id: callId = null, args, approver = null } = event;
      const content = args ? contentOf('present', args) : null;
      approvals.push({ ...this.#place(event.at, 0), decision, tool, callId, args: content, approver });
    } else {
      const turn = this.#turns++;
      for (const call of 'parallel' in event ? event.parallel : [event])
        this.#addCall(call, 'parallel' in event ? turn : undefined);
    }
  }

  #addCall(call: InlineCall, sharedTurn: number | undefined): void {
    const { tool, error, decision = null, agent = this.run.agent } = call;
    const status = call.status ?? (decision === 'denied' ? 'denied' : error ? 'error' : 'ok');
    const hasNoResult = call.result === undefined && status !== 'ok';
    if (agent !== undefined && agent !== this.#openVisits.get('agent')?.name) this.#startVisit('agent', agent);
    const index = this.steps.length;
    const turn = call.turn ?? sharedTurn;
    const parentPlace = call.parent === undefined ? undefined : this.steps[call.parent]?.[PLACE];
    const step: Placed<Step> = {
      index,
      tool,
      status,
      args: contentOf(call.args_state, call.args),
      result: contentOf(hasNoResult ? 'not_captured' : call.result_state, call.result === undefined ? {} : call.result),
      errorText: typeof error === 'string' ? error : null,
      agent: agent ?? null,
      service: this.run.service ?? null,
      turn: turn ?? null,
      parent: call.parent ?? null,
      callId: call.id ?? null,
      spanId: null,
      anchor: null,
      identities: [`step ${index}`],
      paused: call.paused ?? decision !== null,
      decision,
      effectClass: call.effect ?? null,
      effects: call.effects ?? null,
      attributes: call.attributes,
      schema: () => call.schema,
      definition: () => ({ description: call.description, schema: call.schema }),
      ...this.#place(call.at, call.duration ?? DEFAULT_CALL_MS, { turn, within: parentPlace, stepIndex: index }),
    };
    this.steps.push(step);
    this.#lists.steps.push(step);
    for (const visit of this.#openVisits.values()) {
      visit.endMs = this.#nowMs;
      visit[PLACE] = { ...visit[PLACE], endMs: this.#nowMs };
    }
  }

  /** A visit lasts until the end of the last step before the next visit of its kind. */
  #startVisit(kind: Visit['kind'], name: string): void {
    const spanId = this.#lists.visits.length.toString(16).padStart(16, '0');
    const anchor = { traceId: this.#traceId, spanId, endNs: 0n };
    const visit = { ...this.#place(undefined, 0), kind, name, anchor };
    this.#openVisits.set(kind, visit);
    this.#lists.visits.push(visit);
  }

  #place(atMs: number | undefined, lengthMs: number, more?: Partial<Place>): Placed<Occurrence> {
    const startMs = atMs === undefined ? this.#nowMs + PAUSE_MS : (this.run.started_at ?? 0) + atMs;
    const endMs = startMs + lengthMs;
    this.#nowMs = Math.max(this.#nowMs, endMs);
    return { traceId: this.#traceId, startMs, endMs, [PLACE]: { service: null, startMs, endMs, ...more } };
  }
}

type Parts = Pick<
  Run,
  'steps' | 'turns' | 'messages' | 'approvals' | 'visits' | 'usage' | 'gaps' | 'startMs' | 'endMs'
>;

const runOf = (run: InlineRun, parts: Parts): Run => ({
  ...parts,
  service: run.service ?? null,
  agent: run.agent ?? null,
  version: run.version ?? null,
  environment: run.environment ?? null,
  workspace: run.workspace ?? null,
  caseId: run.case ?? null,
  trial: null,
  reward: run.reward ?? null,
  expectedCalls: run.expected_calls ?? null,
  input: inputOf(parts.messages),
  output: outputOf(parts.messages),
  attributes: {},
  telemetry: { frameworks: [], spans: 0, droppedAttributes: 0 },
});

/** The run begins at `startMs`, and its trace ids follow those of `earlierTraces` others. */
export function inlineTrajectory(
  run: InlineRun,
  { startMs = run.started_at ?? 0, earlierTraces = 0 } = {},
): Trajectory {
  const builder = new TraceBuilder(run, startMs);
  const traces = (run.traces ?? [run]).map((trace, number) => builder.build(trace, earlierTraces + number));
  const conversationId = run.conversation === undefined ? 'conversation' : run.conversation;
  return {
    ...runOf(run, {
      steps: builder.steps,
      turns: traces.flatMap(({ turns }) => turns),
      messages: traces.flatMap(({ messages }) => messages),
      approvals: traces.flatMap(({ approvals }) => approvals),
      visits: traces.flatMap(({ visits }) => visits),
      usage: totalUsage(traces.map(({ usage }) => usage)),
      gaps: [...new Set(traces.flatMap(({ gaps }) => gaps))],
      startMs,
      endMs: traces.at(-1)?.endMs ?? 0,
    }),
    id: conversationId ?? traces[0]?.traceId ?? '',
    conversationId,
    traces,
    maskedKinds: run.masked,
    order: orderWith(0),
  };
}

/** Builds conversations one after another, on a shared timeline. Each has the facts of `shared` that it does not set. */
export function inlineConversations(runs: readonly InlineRun[], shared: InlineRun): Trajectory[] {
  const next = { startMs: shared.started_at ?? 0, earlierTraces: 0 };
  return runs.map((run, number) => {
    next.startMs = run.started_at ?? next.startMs;
    const trajectory = inlineTrajectory({ conversation: `conversation ${number}`, ...shared, ...run }, next);
    next.startMs = trajectory.endMs ?? next.startMs;
    next.earlierTraces += trajectory.traces.length;
    return trajectory;
  });
}
