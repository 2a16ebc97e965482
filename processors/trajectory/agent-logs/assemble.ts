/** Makes a trajectory of the logs of one conversation, with a trace for each of the user's requests. */

import { createHash } from 'node:crypto';
import { definitionsOf } from '../../dialects/shapes/definitions.js';
import { type Definitions, NOT_CAPTURED } from '../../model/facts.js';
import type { AssemblySettings } from '../../model/settings.js';
import {
  GAPS,
  type Gap,
  type Message,
  type Occurrence,
  type Step,
  type SystemMessage,
  type Trace,
  type Trajectory,
  type Turn,
} from '../../model/trajectory.js';
import { getOrCreate } from '../../util/lists.js';
import { orderWith, PLACE, type Place, type Placed } from '../order.js';
import { conversationOf, inputOf, totalUsage } from '../runs.js';
import type { AgentLog, LoggedReply } from './log.js';
import { type Branch, mergeLogs } from './merge.js';
import { type InRequest, type Moment, type Request, type TimedCall, type TimedEntry, timelineOf } from './timeline.js';

/** Ranks stand in for times, this far apart, because a log gives the same time to things that had an order. */
const TICK_MS = 10;

interface TraceParts {
  readonly traceId: string;
  readonly steps: Step[];
  readonly turns: Turn[];
  readonly messages: Message[];
  readonly systemMessages: SystemMessage[];
  readonly gaps: Set<Gap>;
  startMs: number | null;
  endMs: number | null;
}

/** The agent's shell may have moved down into a folder before a later log began. That does not narrow the workspace. */
function workspaceOf({ workspace, branch: { log } }: Request, { workspace: first }: AgentLog): string | null {
  const isBelow = first !== null && ['/', '\\'].some((separator) => log.workspace?.startsWith(first + separator));
  return workspace ?? (isBelow ? first : (log.workspace ?? first));
}

class RunBuilder {
  readonly steps: Step[] = [];
  readonly turns: Turn[] = [];
  readonly messages: Message[] = [];
  readonly #parts = new Map<Request, TraceParts>();
  readonly #turnOf = new Map<LoggedReply | undefined, number>();
  readonly #stepOf = new Map<TimedCall | undefined, Placed<Step>>();
  readonly #definitions: Definitions | undefined;

  constructor(
    private readonly id: string,
    private readonly lead: AgentLog,
  ) {
    const { tools } = lead;
    this.#definitions = definitionsOf(tools === undefined ? undefined : { sizeBytes: 0, read: () => tools });
  }

  partsOf(request: Request): TraceParts {
    return getOrCreate(this.#parts, request, () => {
      const traceId = createHash('sha256').update(`${this.id} ${request.key}`).digest('hex').slice(0, 32);
      const lists = { steps: [], turns: [], messages: [], systemMessages: [] };
      return { traceId, ...lists, gaps: new Set<Gap>(), startMs: null, endMs: null };
    });
  }

  addEntry({ entry, request, start, isOutermost }: InRequest<TimedEntry>): void {
    const parts = this.partsOf(request);
    const placed = this.#placed(parts, start, start);
    const say = (role: Message['role'], text: string | null): void => {
      const message = { role, text, ...placed };
      parts.messages.push(message);
      this.messages.push(message);
    };
    if (entry.type === 'loss') {
      parts.gaps.add('missing_steps');
    } else if (entry.type === 'reply') {
      const { text, usage = null, model, wantsTools, calls } = entry;
      const turn = { index: this.turns.length, usage, model, lacksCalls: wantsTools && calls.length === 0, ...placed };
      this.#turnOf.set(entry, turn.index);
      parts.turns.push(turn);
      this.turns.push(turn);
      if (turn.lacksCalls) parts.gaps.add('missing_steps');
      if (text !== undefined && isOutermost) say('assistant', text);
    } else if (entry.type === 'user') {
      say('user', entry.text);
    } else {
      parts.systemMessages.push({ content: () => ({ state: 'present', value: entry.text }), ...placed });
    }
  }

  addCall(timed: InRequest<TimedCall>): void {
    const { call, request, agent, start, end, hasChildren, lacksSubagent } = timed;
    const { tool, args, result, callId } = call;
    const parts = this.partsOf(request);
    const parent = this.#stepOf.get(timed.parent);
    const turn = this.#turnOf.get(timed.reply);
    // A sub-agent that the user stops is reported as refused, but its call did run.
    const status = result?.status === 'denied' && hasChildren ? 'error' : (result?.status ?? 'pending');
    const definition: Step['definition'] = () => this.#definitions?.of(tool) ?? {};
    const step: Placed<Step> = {
      index: this.steps.length,
      tool,
      status,
      args,
      result: result?.content ?? NOT_CAPTURED,
      errorText: (status === 'error' && result?.errorText) || null,
      agent,
      service: this.lead.agent,
      turn: turn ?? parent?.turn ?? null,
      parent: parent?.index ?? null,
      callId,
      spanId: null,
      anchor: null,
      identities: [`call:${call.key}`],
      paused: false,
      decision: status === 'denied' ? 'denied' : null,
      mayHaveIgnoredRefusal: status === 'denied' && call.mayHaveRun,
      effectClass: null,
      effects: null,
      attributes: {},
      schema: () => definition().schema,
      definition,
      ...this.#placed(parts, start, end, { turn, within: parent?.[PLACE] }),
    };
    this.#stepOf.set(timed, step);
    parts.steps.push(step);
    this.steps.push(step);
    if (lacksSubagent || call.hidesCalls) parts.gaps.add('missing_steps');
  }

  traceOf(request: Request): Trace {
    const { gaps, ...parts } = this.partsOf(request);
    const { branch, lastReply, hasEnded = false } = request;
    if (!hasEnded) gaps.add('no_end');
    return {
      ...parts,
      ended: hasEnded,
      running: false,
      anchor: null,
      service: this.lead.agent,
      agent: this.lead.agent,
      version: branch.log.version,
      environment: null,
      workspace: workspaceOf(request, this.lead),
      caseId: null,
      trial: null,
      reward: null,
      expectedCalls: null,
      input: inputOf(parts.messages),
      // What the agent said before it went on working is no answer.
      output: lastReply?.text ?? null,
      usage: totalUsage(parts.turns.map(({ usage }) => usage)),
      attributes: {},
      telemetry: { frameworks: [], spans: 0, droppedAttributes: 0 },
      gaps: GAPS.filter((gap) => gaps.has(gap)),
      approvals: [],
      visits: [],
    };
  }

  #placed(parts: TraceParts, start: Moment, end: Moment, more?: Partial<Place>): Placed<Occurrence> {
    parts.startMs ??= start.atMs;
    const lastMs = end.atMs ?? start.atMs;
    if (lastMs !== null) parts.endMs = Math.max(parts.endMs ?? 0, lastMs);
    const place = { service: this.lead.agent, startMs: start.rank * TICK_MS, endMs: end.rank * TICK_MS, ...more };
    return { traceId: parts.traceId, startMs: start.atMs, endMs: end.atMs, [PLACE]: place };
  }
}

export interface LoggedRun {
  readonly trajectory: Trajectory;
  /** The log that the conversation began in, as far as is known. */
  readonly lead: AgentLog;
  readonly lacksSubagent: boolean;
}

/** `logs` hold at least one reply, and are changed. `unnamed` gives an id to a conversation that has none. */
export function assembleLogs(logs: readonly AgentLog[], settings: AssemblySettings, unnamed: () => string): LoggedRun {
  const merged = mergeLogs(logs);
  const lead = merged.branches[0] as Branch;
  const { requests, items } = timelineOf(merged, lead);
  const id = lead.log.id ?? unnamed();
  const builder = new RunBuilder(id, lead.log);
  const calls = items.filter((item) => item.type === 'call');
  let excess = calls.length - settings.maxSteps;
  for (const item of items) {
    if (item.type === 'entry') builder.addEntry(item);
    else if (excess-- > 0) builder.partsOf(item.request).gaps.add('overflow');
    else builder.addCall(item);
  }
  const traces = requests.map((request) => builder.traceOf(request));
  const lacksStart = lead.isSubagent || lead.log.isContinuation;
  const run = conversationOf(traces, builder.steps, builder.turns);
  const trajectory: Trajectory = {
    ...run,
    id,
    conversationId: id,
    messages: builder.messages,
    output: traces.findLast(({ turns }) => turns.length > 0)?.output ?? null,
    endMs: run.endMs || null,
    gaps: GAPS.filter((gap) => (gap === 'missing_traces' ? lacksStart : traces.some(({ gaps }) => gaps.includes(gap)))),
    traces,
    order: orderWith(0),
  };
  return { trajectory, lead: lead.log, lacksSubagent: calls.some(({ lacksSubagent }) => lacksSubagent) };
}
