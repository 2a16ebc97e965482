/**
 * Puts all that happened in a conversation's logs into one order, and into requests. Within a thread the log's own order
 * holds, whatever its clock says. Between threads the clock decides, and without times a sub-agent works inside its call.
 */

import { type LogEntry, type LoggedCall, type LoggedReply, repliesOf } from './log.js';
import type { Branch, MergedLogs } from './merge.js';

/** A request is a message from the user, and the work on it. It becomes a trace. */
export interface Request {
  readonly key: string;
  readonly branch: Branch;
  lastReply?: LoggedReply;
  workspace?: string | undefined;
  /** A log that ends in it may be outdated by one that goes on, so `true` is never taken back. */
  hasEnded?: boolean;
}

export interface Moment {
  /** This is the recorded time, moved forward where the clock went back. */
  readonly atMs: number | null;
  /** The position among all moments, once they are sorted. */
  rank: number;
}

interface Context {
  readonly branch: Branch;
  request: Request | undefined;
  readonly agent: string;
  readonly parent?: TimedCall | undefined;
  readonly depth: number;
  clockMs: number;
}

interface Timed {
  readonly start: Moment;
  /** It is undefined for a sub-agent that no call is known to have started. */
  readonly request: Request | undefined;
}

export interface TimedEntry extends Timed {
  readonly type: 'entry';
  readonly entry: LogEntry;
  readonly isOutermost: boolean;
}

export interface TimedCall extends Timed {
  readonly type: 'call';
  readonly call: LoggedCall;
  /** A call that a script made has no reply. */
  readonly reply: LoggedReply | undefined;
  readonly agent: string;
  readonly parent: TimedCall | undefined;
  end: Moment;
  hasChildren?: true;
  /** It started a sub-agent, and the logs do not hold all of that one's calls. */
  lacksSubagent?: boolean;
}

/** Deeper sub-agents are still read, as if no call had started them. */
const MAX_DEPTH = 100;
const UNNAMED = 'subagent';

class Walker {
  readonly requests: Request[] = [];
  readonly items: (TimedEntry | TimedCall)[] = [];
  readonly moments: { readonly moment: Moment; readonly sortMs: number }[] = [];
  readonly #walked = new Set<Branch>();
  readonly #requestOf = new Map<LogEntry, Request | undefined>();
  #latest: Request | undefined;

  constructor(private readonly startedBy: MergedLogs['startedBy']) {}

  walk(branch: Branch): void {
    const { log, isSubagent } = branch;
    const request = !isSubagent && log.isContinuation && !log.isFork ? this.#latest : undefined;
    const agent = isSubagent ? (branch.name ?? UNNAMED) : log.agent;
    const context: Context = { branch, request, agent, depth: 0, clockMs: 0 };
    this.#thread(context);
    if (!context.request) return;
    context.request.hasEnded ||= log.hasEnded;
    this.#latest = context.request;
  }

  #thread(context: Context): void {
    const { branch } = context;
    if (this.#walked.has(branch)) return;
    this.#walked.add(branch);
    for (const entry of branch.entries) {
      // A sub-agent's "user" is only a model.
      if (branch.isSubagent && (entry.type === 'user' || entry.type === 'system')) continue;
      if (!branch.isSubagent) this.#enterRequest(entry, context);
      if (this.#requestOf.has(entry)) continue;
      const { request } = context;
      this.#requestOf.set(entry, request);
      const start = this.#moment(entry.type === 'loss' ? null : entry.atMs, context);
      this.items.push({ type: 'entry', entry, start, request, isOutermost: !branch.isSubagent });
      if (entry.type === 'reply') this.#calls(entry, context);
    }
  }

  #enterRequest(entry: LogEntry, context: Context): void {
    const current = context.request;
    const isNext = entry.type === 'user' && current?.lastReply !== undefined;
    let request = this.#requestOf.get(entry) ?? (isNext ? undefined : current);
    if (!request) {
      request = { key: entry.type === 'loss' ? `${this.requests.length}` : entry.key, branch: context.branch };
      this.requests.push(request);
    }
    if (current && current !== request) current.hasEnded = true;
    if (entry.type === 'reply' && !this.#requestOf.has(entry)) {
      request.lastReply = entry;
      request.workspace ??= entry.workspace;
    }
    context.request = request;
  }

  #calls(reply: LoggedReply, context: Context): void {
    let answeredMs = 0;
    for (const call of reply.calls) {
      const { end } = this.#call(call, reply, context);
      if (!call.isBackground) answeredMs = Math.max(answeredMs, end.atMs ?? 0);
    }
    context.clockMs = Math.max(context.clockMs, answeredMs);
  }

  #call(call: LoggedCall, reply: LoggedReply | undefined, context: Context): TimedCall {
    const { request, agent, parent, depth } = context;
    const start = this.#moment(call.atMs, context);
    const timed: TimedCall = { type: 'call', call, reply, request, agent, parent, start, end: start };
    this.items.push(timed);
    if (parent) parent.hasChildren = true;
    const inside = (): Context => ({ ...context, parent: timed, depth: depth + 1 });
    for (const nested of call.nested ?? []) this.#call(nested, undefined, inside());
    const subagents = this.startedBy.get(call);
    for (const branch of (depth < MAX_DEPTH && subagents) || []) {
      this.#thread({ ...inside(), branch, agent: call.delegation?.name ?? branch.name ?? UNNAMED });
    }
    timed.lacksSubagent = subagents && lacksCalls(call, subagents);
    timed.end = this.#moment(call.result?.atMs ?? null, { clockMs: context.clockMs });
    return timed;
  }

  #moment(atMs: number | null, clock: Pick<Context, 'clockMs'>): Moment {
    clock.clockMs = Math.max(clock.clockMs, atMs ?? 0);
    const moment = { atMs: atMs === null ? null : clock.clockMs, rank: 0 };
    this.moments.push({ moment, sortMs: clock.clockMs });
    return moment;
  }
}

function lacksCalls({ delegation, result }: LoggedCall, subagents: readonly Branch[]): boolean {
  if (delegation?.callCount === undefined) {
    return subagents.length === 0 && (result?.status === 'ok' || Boolean(delegation?.ids.length));
  }
  return new Set(subagents.flatMap(repliesOf).flatMap(({ calls }) => calls)).size < delegation.callCount;
}

export type InRequest<T extends Timed> = T & { readonly request: Request };

export interface Timeline {
  /** Both lists are in the order of their starts. */
  readonly requests: readonly Request[];
  readonly items: readonly InRequest<TimedEntry | TimedCall>[];
}

/** `lead` is the first branch. Work that belongs to no known request joins the one that was under way. */
export function timelineOf({ branches, startedBy }: MergedLogs, lead: Branch): Timeline {
  const walker = new Walker(startedBy);
  const started = new Set([...startedBy.values()].flat());
  for (const branch of branches) if (!started.has(branch)) walker.walk(branch);
  for (const branch of started) walker.walk(branch);
  for (const [rank, { moment }] of walker.moments.sort((a, b) => a.sortMs - b.sortMs).entries()) moment.rank = rank;
  let current = walker.requests[0] ?? { key: '', branch: lead, hasEnded: lead.log.hasEnded };
  const items = walker.items
    .sort((a, b) => a.start.rank - b.start.rank)
    .map((item) => {
      current = item.request ?? current;
      return Object.assign(item, { request: current });
    });
  return { requests: [...new Set(items.map(({ request }) => request))], items };
}
