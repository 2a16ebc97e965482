/** Joins the logs of one conversation: each copy gives way to its original, and each sub-agent finds its call. */

import { append, compareText, getOrCreate } from '../../util/lists.js';
import {
  type AgentLog,
  type LogEntry,
  type LoggedCall,
  type LoggedReply,
  type LoggedThread,
  repliesOf,
} from './log.js';

/** A branch is one thread of one log. An entry that several branches have is the same object in each. */
export interface Branch extends LoggedThread {
  readonly log: AgentLog;
}

export interface MergedLogs {
  /** The outermost agent's branches come first, and an original before its copies. */
  readonly branches: readonly Branch[];
  readonly startedBy: ReadonlyMap<LoggedCall, readonly Branch[]>;
}

function byOrigin(branches: Branch[]): Branch[] {
  const ranked = branches.map((branch) => {
    const { isSubagent, log, entries } = branch;
    const times = entries.flatMap((entry) => (entry.type === 'loss' ? [] : (entry.atMs ?? [])));
    // A copy may keep the times of its original, and then it is the one that goes on for longer.
    const rank = [isSubagent, log.isContinuation, times[0], log.isFork, times.at(-1)].map((each) => Number(each ?? 0));
    return { branch, rank };
  });
  ranked.sort(
    (a, b) =>
      a.rank.map((each, i) => each - (b.rank[i] ?? 0)).find(Boolean) ??
      (a.branch.log.isContinuation ? 0 : compareText(a.branch.log.id ?? '', b.branch.log.id ?? '')),
  );
  return ranked.map(({ branch }) => branch);
}

function branchesOf(logs: readonly AgentLog[]): Branch[] {
  const threads = logs.flatMap((log) => log.threads.map((thread) => ({ ...thread, log })));
  const calls = threads.flatMap(repliesOf).flatMap((reply) => reply.calls);
  const started = new Set([
    ...calls.flatMap(({ delegation }) => delegation?.ids ?? []),
    ...logs.flatMap(({ helpers }) => helpers ?? []),
  ]);
  return byOrigin(
    threads
      .filter(({ entries }) => entries.length > 0)
      .map((thread) => ({ ...thread, isSubagent: thread.isSubagent || thread.ids.some((id) => started.has(id)) })),
  );
}

/** A copy may have been made before the original was complete, or the other way round, so each fills in the other. */
class Originals {
  readonly #entries = new Map<string, LogEntry>();
  readonly #calls = new Map<string, LoggedCall>();

  of(entry: LogEntry): LogEntry {
    if (entry.type === 'loss') return entry;
    const original = getOrCreate(this.#entries, `${entry.type} ${entry.key}`, () => entry);
    if (original.type === 'reply' && entry.type === 'reply') this.#mergeReply(original, entry);
    return original;
  }

  get calls(): Iterable<LoggedCall> {
    return this.#calls.values();
  }

  #mergeReply(original: LoggedReply, copy: LoggedReply): void {
    if ((copy.text?.length ?? 0) > (original.text?.length ?? 0)) original.text = copy.text;
    if ((copy.usage?.outputTokens ?? -1) > (original.usage?.outputTokens ?? -1)) original.usage = copy.usage;
    for (const call of copy.calls.splice(0)) {
      const known = getOrCreate(this.#calls, call.key, () => call);
      if (known === call) original.calls.push(call);
      else if (!known.result && call.result) Object.assign(known, call, { atMs: known.atMs });
    }
  }
}

function matchSubagents(calls: Iterable<LoggedCall>, subagents: readonly Branch[]): MergedLogs['startedBy'] {
  const byId = new Map<string, Branch[]>();
  for (const branch of subagents) for (const id of branch.ids) append(byId, id, branch);
  const startedBy = new Map<LoggedCall, Branch[]>();
  for (const call of calls) {
    if (call.delegation) startedBy.set(call, [...new Set(call.delegation.ids.flatMap((id) => byId.get(id) ?? []))]);
  }
  const matched = new Set([...startedBy.values()].flat());
  const byPrompt = new Map<string | null | undefined, Branch[]>();
  for (const branch of subagents.toReversed()) {
    const [first] = branch.entries;
    if (!matched.has(branch) && first?.type === 'user') append(byPrompt, first.text, branch);
  }
  for (const [{ delegation }, branches] of startedBy) {
    const branch = branches.length === 0 && byPrompt.get(delegation?.prompt)?.pop();
    if (branch) branches.push(branch);
  }
  return startedBy;
}

/** This changes the entries of `logs`. */
export function mergeLogs(logs: readonly AgentLog[]): MergedLogs {
  const originals = new Originals();
  const branches = branchesOf(logs).map((branch) => ({
    ...branch,
    entries: branch.entries.map((entry) => originals.of(entry)),
  }));
  const subagents = branches.filter(({ isSubagent }) => isSubagent);
  return { branches, startedBy: matchSubagents(originals.calls, subagents) };
}
