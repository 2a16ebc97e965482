/** Turns each call into a step. */

import { StoredContent } from '../dialects/shapes/stored-content.js';
import { asText } from '../dialects/shapes/values.js';
import { equal } from '../json/equality.js';
import { filledIn } from '../json/scrubbed.js';
import { type Json, type JsonObject, member } from '../json/value.js';
import { type Definitions, NOT_CAPTURED, type SpanFacts } from '../model/facts.js';
import type { Deferred } from '../model/telemetry.js';
import type { Anchor, Content, Effect, Step, StepStatus, ToolDefinition } from '../model/trajectory.js';
import { hasLazyFields, type Lazy, peek, setLazy, spread } from '../util/lazy.js';
import { flatMap, mapDefined } from '../util/lists.js';
import type { Call, Execution, Thread, TraceDraft } from './drafts.js';
import { hasKwargs, isPartlyScrubbed, isWhole } from './keys.js';
import { PLACE, type Place, type Placed } from './order.js';
import { resultText } from './result-text.js';
import { ROUNDING_MS } from './trace-summary.js';
import type { SpanNode } from './tree.js';

const STATES: readonly Content['state'][] = ['present', 'truncated', 'redacted', 'not_captured'];
/** This many sets of definitions are searched for a tool that its own turn did not define. */
const DEFINITIONS_SEARCHED = 8;

/** Returns the most complete content, or the first of equally complete ones. */
function fullest(...contents: (Content | undefined)[]): Content {
  if (contents[0]?.state === 'present') return contents[0];
  let best = NOT_CAPTURED;
  for (const content of contents)
    if (content && STATES.indexOf(content.state) < STATES.indexOf(best.state)) best = content;
  return best;
}

/** A scrubber often spares the model's messages, so another record of the call may have what it took out. */
function unscrubbed(content: Content, copies: readonly (Content | undefined)[]): Content {
  if (content.state !== 'present') return content;
  const others = copies.flatMap((copy) => (copy?.state === 'present' && copy !== content ? copy : []));
  if (others.length === 0) return content;
  const read = (): Json => others.reduce((value, copy) => filledIn(value, copy.value), content.value);
  const { storedBytes: sizeBytes } = content;
  return sizeBytes ? new StoredContent({ sizeBytes, read }, (value) => value) : { state: 'present', value: read() };
}

function argsOf(call: Call): Content {
  const args = recordedArgsOf(call);
  if (!isPartlyScrubbed(args)) return args;
  const { run, pause, request, notedArgs } = call;
  return unscrubbed(args, [...(run?.spans ?? []).map(({ span }) => span.args), request?.args, pause?.args, notedArgs]);
}

function resultOf({ run, noted }: Call): Content {
  if (!run?.outcome?.isPartlyScrubbed) return fullest(run?.outcome?.content, noted?.outcome.content);
  return unscrubbed(run.outcome.content, [
    ...run.spans.map(({ span }) => span.outcome?.content),
    noted?.outcome.content,
  ]);
}

function recordedArgsOf({ run, pause, request, notedArgs }: Call): Content {
  // A tool's one argument may be named `kwargs`. On a span that looks like a tracer's wrapper, but not in a request.
  const kwargs =
    request?.args.state === 'present' && hasKwargs(request.args) ? member(request.args.value, 'kwargs') : undefined;
  if (request && kwargs && run?.args?.state === 'present' && equal(kwargs, run.args.value)) return request.args;
  if (run?.args && isWhole(run.args)) return run.args;
  const recorded = [run?.args, request?.args, pause?.args, notedArgs];
  // Arguments that the model garbled are kept as they were, even if a span shows a scrap of them.
  return (
    recorded.find(isWhole) ?? (request?.args.state === 'truncated' ? request.args : fullest(request?.args, ...recorded))
  );
}

type ToolFields = Pick<SpanFacts, 'decision' | 'effectClass' | 'definitions' | 'description' | 'runId' | 'stepIndex'>;

/** Merges the fields of an execution's spans. When two differ, the outer span wins. */
function fieldsOf(execution: Execution | undefined): ToolFields {
  if (!execution) return {};
  const { spans, node } = execution;
  if (spans.length === 1) return node.span;
  const first = <K extends keyof ToolFields>(key: K): ToolFields[K] =>
    spans.find(({ span }) => span[key] !== undefined)?.span[key];
  return {
    decision: first('decision'),
    effectClass: first('effectClass'),
    definitions: first('definitions'),
    description: first('description'),
    runId: first('runId'),
    stepIndex: first('stepIndex'),
  };
}

/** A tool that returns nothing leaves one of these in the history. */
const NOTHING = new Set<Json>([null, '', 'None']);

/** The span has content and no result, so the words that the model got are not the tool's. They may be a person's no. */
function isAnsweredByOthers({ pause, noted }: Call): boolean {
  const content = noted?.outcome.content;
  if (!pause?.node.span.mayNotHaveRun || !pause.args) return false;
  return content?.state === 'present' && (content.storedBytes !== undefined || !NOTHING.has(content.value));
}

function statusOf(call: Call): StepStatus {
  const { run, pause, noted, decision, refused } = call;
  const reported = noted?.outcome.signal;
  // A call that ran in spite of a refusal is not excused by it.
  if (run?.signal === 'denied' && run.spans.some(({ span }) => span.effects?.length)) return 'ok';
  const wentAhead = run !== undefined && run.signal === undefined && reported !== 'denied';
  if (run?.signal === 'denied' || (reported === 'denied' && !(run?.outcome && !run.signal))) return 'denied';
  if (!wentAhead && (decision === 'denied' || fieldsOf(run).decision === 'denied')) return 'denied';
  if (refused && (!noted || reported)) return 'denied';
  // Without its result, the refusal of a held call can look like its failure.
  if (pause && run?.signal === 'error' && run.node.span.mayNotHaveRun && !noted) return 'pending';
  if (run?.signal === 'error' || (reported === 'error' && run?.outcome?.content.state !== 'present')) return 'error';
  const hasEnded = run && (run.outcome || !run.node.span.isUnfinished);
  return hasEnded || (noted && !isAnsweredByOthers(call)) ? 'ok' : 'pending';
}

const mayHaveIgnoredRefusal = (run: Execution | undefined): boolean =>
  run?.spans.some(({ span }) => span.mayHaveIgnoredRefusal) === true && run.spans.every(({ span }) => !span.effects);

function errorTextOf({ run, noted }: Call, result: Content): Lazy<string | null> {
  for (const holder of [...(run?.spans ?? []).map(({ span }) => span), run?.outcome, noted?.outcome]) {
    const text = peek<{ readonly errorText?: string | undefined }, 'errorText'>(holder, 'errorText');
    if (text !== undefined) return text as Lazy<string>;
  }
  return resultText(result) ?? null;
}

function decisionOf(call: Call, status: StepStatus, paused: boolean): Step['decision'] {
  const recorded = call.decision ?? fieldsOf(call.run).decision;
  if (recorded) return recorded;
  if (status === 'denied') return call.refused || call.run?.spans.some(({ span }) => span.wasBlocked) ? null : 'denied';
  if (status === 'pending') return null;
  if (!paused) return call.run?.spans.some(({ span }) => span.mayHaveBeenApproved) ? 'unrecorded' : null;
  return call.pause?.signal === 'held' ? 'approved' : 'unrecorded';
}

function isProvisional({ request, isSecondHand, turn, notedArgs }: Call, execution: Execution | undefined): boolean {
  if (isSecondHand) return !execution || turn?.spans.length === 0;
  if (request || !execution) return false;
  const hasRepairedArgs = execution.args !== undefined && !isWhole(execution.args) && notedArgs !== undefined;
  return execution.tool === undefined || hasRepairedArgs;
}

function lazyEffectsOf(run: Execution | undefined): Lazy<Step['effects']> {
  if (!run?.spans.some(({ span }) => hasLazyFields(span))) return effectsOf(run);
  const declared = mapDefined(run.spans, ({ span }) => peek(span, 'effects'));
  if (declared.length > 1 || run.observed.length > 0) return () => effectsOf(run);
  return (declared[0] ?? null) as Lazy<Step['effects']>;
}

function effectsOf(run: Execution | undefined): readonly Effect[] | null {
  const declared = mapDefined(run?.spans ?? [], ({ span }) => span.effects);
  if (!run?.observed.length) return declared.length > 1 ? declared.flat() : (declared[0] ?? null);
  // An ORM and its driver each record the same write.
  const observed = new Map(run.observed.map((effect) => [`${effect.action} ${effect.target}`, effect]));
  return [...declared.flat(), ...observed.values()];
}

export const anchorOf = ({ facts }: TraceDraft, { spanId, endNs, sentTraceId }: SpanFacts): Anchor => ({
  traceId: sentTraceId || facts.traceId,
  spanId,
  endNs,
});

/** A tool's definition is looked for on its own span, then on its turn's, and then in the others, in order. */
interface DefinitionSources {
  readonly description: Deferred | undefined;
  readonly own: Definitions | undefined;
  readonly turn: Definitions | undefined;
  readonly ofTrace: readonly Definitions[];
  readonly ofConversation: readonly Definitions[];
}

function defined<Field extends keyof ToolDefinition>(
  tool: string,
  field: Field,
  { own, turn }: DefinitionSources,
  others: readonly Definitions[],
): ToolDefinition[Field] {
  let found = own?.of(tool)?.[field] ?? turn?.of(tool)?.[field];
  for (const definitions of others) found ??= definitions.of(tool)?.[field];
  return found;
}

/** These two are separate functions so that a step's closures keep the definitions and nothing else. */
const schemaFinder = (tool: string, sources: DefinitionSources) => (): Json | undefined =>
  defined(tool, 'schema', sources, sources.ofTrace) ?? defined(tool, 'schema', sources, sources.ofConversation);

const definitionFinder = (tool: string, sources: DefinitionSources) => (): ToolDefinition => ({
  description: asText(sources.description?.read()) ?? defined(tool, 'description', sources, sources.ofTrace),
  schema: defined(tool, 'schema', sources, sources.ofTrace),
});

const offeredIn = ({ nodes }: TraceDraft): Definitions[] =>
  mapDefined(nodes, ({ span }) => (span.role === 'tool' || span.guard ? undefined : span.definitions)).slice(
    0,
    DEFINITIONS_SEARCHED,
  );

class StepMaker {
  readonly #threads = new Map<Thread | undefined, number>();
  readonly #offeredByTrace = new Map<TraceDraft, readonly Definitions[]>();
  readonly #offered: readonly Definitions[];
  #bySpan: Map<SpanNode, Call> | undefined;

  constructor(
    traces: readonly TraceDraft[],
    private readonly calls: readonly Call[],
  ) {
    for (const trace of traces) this.#offeredByTrace.set(trace, offeredIn(trace));
    this.#offered = flatMap(this.#offeredByTrace.values(), (offered) => offered).slice(0, DEFINITIONS_SEARCHED);
  }

  step(call: Call, index: number): Placed<Step> {
    const { run, turn, noted, tool } = call;
    const execution = run ?? call.pause;
    const { trace, node } = execution ?? call;
    const status = statusOf(call);
    const resumed = run
      ? run.trace !== call.trace
      : noted?.by !== undefined && noted.by.trace !== call.trace && status === 'ok';
    const mayHaveRun = status === 'pending' && execution?.node.span.mayNotHaveRun;
    const paused = call.paused || call.decision !== undefined || (!mayHaveRun && (call.pause !== undefined || resumed));
    const result = resultOf(call);
    const place = this.#place(call, execution);
    call.place = place;
    const { effectClass = null, description, definitions } = fieldsOf(execution);
    const ofTrace = this.#offeredByTrace.get(trace) ?? [];
    const sources = { description, own: definitions, turn: turn?.definitions, ofTrace, ofConversation: this.#offered };
    const step: Placed<Step> = {
      index,
      tool,
      status,
      args: argsOf(call),
      result,
      errorText: null,
      agent: node.agent ?? turn?.node.agent ?? null,
      service: node.span.origin.service,
      turn: turn?.index ?? null,
      parent: execution?.outer?.call?.index ?? this.#callAround(call)?.index ?? null,
      callId: call.callId ?? null,
      traceId: trace.facts.traceId,
      spanId: execution ? node.span.spanId : null,
      startMs: execution ? node.span.startMs : null,
      endMs: execution ? node.span.endMs : null,
      anchor: anchorOf(trace, node.span),
      identities: call.identities,
      provisional: isProvisional(call, execution),
      paused,
      decision: decisionOf(call, status, paused),
      mayHaveIgnoredRefusal: status === 'denied' && mayHaveIgnoredRefusal(run),
      effectClass,
      effects: null,
      attributes:
        execution && execution.spans.length > 1
          ? execution.spans.reduce<JsonObject>((all, each) => spread(all, each.attributes), {})
          : node.attributes,
      schema: schemaFinder(tool, sources),
      definition: definitionFinder(tool, sources),
      [PLACE]: place,
    };
    if (status === 'error') setLazy(step, 'errorText', errorTextOf(call, result));
    const effects = lazyEffectsOf(run);
    return effects ? setLazy(step, 'effects', effects) : step;
  }

  /** Finds the call whose tool ran the agent of a call with no span. */
  #callAround({ node, run, pause }: Call): Call | undefined {
    if (run || pause || !node.tool) return undefined;
    this.#bySpan ??= new Map(this.calls.flatMap((call) => call.run?.spans.map((each) => [each, call] as const) ?? []));
    return this.#bySpan.get(node.tool);
  }

  #place(call: Call, execution: Execution | undefined): Place {
    const { turn, noted, run } = call;
    const { span } = (execution ?? call).node;
    const next = turn?.next;
    const askedMs = Math.min(turn?.endMs ?? call.askedMs, next?.startMs ?? Number.POSITIVE_INFINITY);
    // A provider's call may get its span only after the response that holds its result.
    const knownMs = Math.min(span.endMs, noted?.atMs ?? span.endMs);
    const isSeenByNext = next && (!run || noted?.by === next || knownMs <= next.startMs + ROUNDING_MS);
    if (!this.#threads.has(turn?.thread)) this.#threads.set(turn?.thread, this.#threads.size);
    return {
      service: span.origin.service,
      startMs: execution ? span.startMs : askedMs,
      endMs: execution ? span.endMs : Math.max(askedMs, noted?.atMs ?? askedMs),
      isVague: !execution,
      turn: turn?.index,
      thread: this.#threads.get(turn?.thread),
      seenByTurn: isSeenByNext ? next.index : undefined,
      runId: fieldsOf(run).runId,
      stepIndex: fieldsOf(run).stepIndex,
      within: execution?.outer?.call?.place,
    };
  }
}

export function stepsOf(traces: readonly TraceDraft[], calls: readonly Call[]): Step[] {
  calls.forEach((call, index) => {
    call.index = index;
  });
  const maker = new StepMaker(traces, calls);
  return calls.map((call, index) => maker.step(call, index));
}
