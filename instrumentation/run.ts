import { type Context, context, isSpanContextValid, type Span, trace } from '@opentelemetry/api';
import { captured, message } from './capture.js';
import { follow } from './follow.js';
import { noteInput } from './guard/conversations.js';
import { inScope, isGuardExpected, type RunScope, storedScope } from './guard/scope.js';
import type { GuardSource } from './guard/types.js';
import { written } from './guard/values.js';
import { type Completion, recordError, type SpanRecording } from './recording.js';
import { isObject, RUN_KEY, safely, tracer } from './shared.js';

export interface RunOptions<Result = unknown> {
  readonly agent: string;
  /** Runs that share this id are graded together. A nested run inherits it. */
  readonly conversation?: string;
  /** What the user said. */
  readonly input?: unknown;
  readonly version?: string;
  /** The folder that a coding agent works in. */
  readonly workspace?: string;
  /** These go on the run's span, and to a guard with each call in it, as in `{ 'tenant.id': 'acme' }`. */
  readonly attributes?: GuardSource['attributes'];
  /** The evaluation case that this run attempts, and which attempt it is. */
  readonly case?: string | number;
  readonly trial?: number;
  /** The run's score, 1 being success, or a function that works it out from the result. */
  readonly reward?: number | ((result: Result) => number);
  /** Picks the answer out of the result. By default text and plain data are the answer, and a class instance is not. */
  readonly answer?: (result: Result) => unknown;
}

export interface RunState {
  readonly id: string;
  readonly agent: string;
  readonly conversation: string | undefined;
  readonly waiting: Set<() => void>;
  /** Another copy of this package may have left this out. */
  readonly options?: RunOptions<never>;
  stepCount: number;
}

export const runIn = (where: Context): RunState | undefined => where.getValue(RUN_KEY) as RunState | undefined;

/** Runs `fn` as one request to an agent, and records what it returns as the answer. */
export function run<T>(options: RunOptions<Awaited<T>>, fn: () => T): T {
  if (!isGuardExpected()) return traceRun(options, fn);
  const outer = storedScope();
  const scope = {
    run: scopeOfRun(options, outer?.run.request || crypto.randomUUID(), outer?.run, outer?.call !== undefined),
  };
  safely(() => noteInput(scope.run));
  return inScope(scope, () => traceRun(options, fn));
}

/** What a guard is told of a run. A run in a tool, or in another run of its conversation, is a sub-agent. */
export function scopeOfRun(
  options: RunOptions<never>,
  request: string,
  outer?: Partial<RunScope>,
  isInTool = false,
): RunScope {
  const { agent, version, workspace, input, conversation = outer?.conversation } = options;
  const attributes = {
    ...outer?.attributes,
    ...options.attributes,
    ...(workspace && { 'trailcheck.workspace': workspace }),
  };
  return {
    request,
    agent,
    runAgent: outer?.runAgent ?? agent,
    version: outer?.runAgent === undefined ? version : outer.version,
    conversation: conversation?.toString() || undefined,
    attributes: Object.keys(attributes).length > 0 ? attributes : undefined,
    input: input === undefined || typeof input === 'string' ? input : written(input).text,
    isDelegated: isInTool || (outer?.request !== undefined && conversation === outer.conversation),
  };
}

function traceRun<T>(options: RunOptions<Awaited<T>>, fn: () => T): T {
  const active = context.active();
  const span = safely(() => startSpan(options, active));
  if (!span?.isRecording()) return unrecorded(span, active, fn);
  const recording = safely(() => recordRun(span, options, active));
  return recording ? follow(recording, fn) : fn();
}

/** A span that was sampled out still has to be the parent of what runs under it. */
export function unrecorded<T>(span: Span | undefined, active: Context, fn: () => T): T {
  return span && isSpanContextValid(span.spanContext()) ? context.with(trace.setSpan(active, span), fn) : fn();
}

function startSpan<Result>(options: RunOptions<Result>, active: Context): Span {
  const own = {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': options.agent,
    'gen_ai.agent.version': options.version,
    'gen_ai.conversation.id': options.conversation ?? runIn(active)?.conversation,
    'trailcheck.workspace': options.workspace,
    'trailcheck.case.id': options.case?.toString(),
    'trailcheck.trial': options.trial,
  };
  const attributes = options.attributes ? { ...options.attributes, ...own } : own;
  return tracer().startSpan(`invoke_agent ${options.agent}`, { attributes }, active);
}

function recordRun<Result>(span: Span, options: RunOptions<Result>, active: Context): SpanRecording {
  const { agent, input, reward } = options;
  const outer = runIn(active);
  const state: RunState = {
    id: span.spanContext().spanId,
    agent,
    conversation: options.conversation ?? outer?.conversation,
    waiting: new Set(),
    options,
    stepCount: 0,
  };
  const inputJson = input === undefined ? undefined : captured(input, 'input', agent);
  if (inputJson) span.setAttribute('gen_ai.input.messages', message('user', inputJson));
  if (typeof reward === 'number') span.setAttribute('trailcheck.reward', reward);

  return {
    name: agent,
    field: 'output',
    context: trace.setSpan(active, span).setValue(RUN_KEY, state),
    waiting: outer?.waiting,
    end(completion: Completion, endMs?: number): void {
      for (const giveUp of state.waiting) giveUp();
      safely(() => {
        span.setAttribute('trailcheck.step.count', state.stepCount);
        if (completion.kind === 'error') recordError(span, completion.error, agent);
        const answer = answerOf(completion, options);
        if (answer) span.setAttribute('gen_ai.output.messages', message('assistant', answer));
      });
      if (typeof reward === 'function' && completion.kind === 'value') {
        safely(() => span.setAttribute('trailcheck.reward', reward(completion.value as Result)));
      }
      safely(() => span.end(endMs));
    },
  };
}

function answerOf<Result>(completion: Completion, { agent, answer }: RunOptions<Result>): string | undefined {
  if (completion.kind === 'stream') return completion.chunks.content(completion.finished);
  if (completion.kind !== 'value') return undefined;
  const value = answer ? answer(completion.value as Result) : completion.value;
  // A framework's result object is its whole state rather than an answer, and its getters may start work.
  return value == null || (!answer && isInstance(value)) ? undefined : captured(value, 'output', agent);
}

const isInstance = (value: unknown): boolean =>
  isObject(value) && ![null, Object.prototype, Array.prototype].includes(Object.getPrototypeOf(value));
