import { basename, dirname, resolve } from 'node:path';
import { parseJson, stringifyJson } from '../../../processors/json/text.js';
import type { AssemblySettings } from '../../../processors/model/settings.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import { assembleLogs, type LoggedRun } from '../../../processors/trajectory/agent-logs/assemble.js';
import { type AgentLog, hasReply, type LogEntry } from '../../../processors/trajectory/agent-logs/log.js';
import { groupBy } from '../../../processors/util/lists.js';
import { keyOf } from './agent-logs/values.js';
import type { Doubts } from './doubts.js';
import { grouped, Sorter } from './sorter.js';
import { Spool } from './spool.js';
import type { MemoryLimits } from './trace-grouper.js';

const NO_REPLY = "an agent's log with no reply of a model, so it was not graded";
const NO_STEPS = "an agent's log with no tool call, so rules on calls had nothing to judge";
const NO_SUBAGENT =
  "a sub-agent's calls are in no file that was read (missing_steps). Name the folder that holds its log";
const NO_START = 'the conversation began in a log that was not read (missing_traces). Name the folder that holds it';

const LINE_FEED = 0x0a;

interface SpooledLog {
  readonly file: string;
  readonly offset: number;
  readonly length: number;
  readonly hasReply: boolean;
  /** Following these leads to the first log of the conversation, as in a union-find. */
  joined?: SpooledLog | undefined;
}

function firstOf(log: SpooledLog): SpooledLog {
  let first = log;
  while (first.joined) {
    first.joined = first.joined.joined ?? first.joined;
    first = first.joined;
  }
  return first;
}

/**
 * Turns any number of agents' logs into trajectories, with one conversation in memory at a time. A log goes to a spool, and
 * its links to a sorter, which brings together the logs that share one. Only a few numbers for each log stay in memory.
 */
export class LogGrouper {
  readonly #spool: Spool;
  readonly #byLink: Sorter;
  readonly #logs: SpooledLog[] = [];

  constructor(
    private readonly settings: AssemblySettings,
    private readonly doubts: Doubts,
    limits: MemoryLimits = {},
  ) {
    this.#spool = new Spool(limits.spoolBytes);
    this.#byLink = new Sorter(limits.sortBytes);
  }

  add(log: AgentLog, file: string): void {
    // Another log can refer to this one by its path, unless it shares its file with an earlier one.
    const paths = this.#logs.at(-1)?.file === file ? [] : [resolve(file)];
    if (paths.length > 0) log.threads[0]?.ids.push(basename(file));
    const links = [...paths, ...(log.files ?? []).map((path) => resolve(dirname(file), path)), ...log.links];
    for (const link of links) this.#byLink.add(`${keyOf(link)}\t${this.#logs.length}`);
    const offset = this.#spool.sizeBytes;
    this.#write({ ...log, links: [], threads: log.threads.map((thread) => ({ ...thread, entries: [] })) });
    // Each entry is a line of its own, because a whole log may be longer than a string can be.
    for (const [at, { entries }] of log.threads.entries()) for (const entry of entries) this.#write([at, entry]);
    this.#logs.push({ file, offset, length: this.#spool.sizeBytes - offset, hasReply: hasReply(log) });
  }

  get isEmpty(): boolean {
    return !this.#logs.some((log) => log.hasReply);
  }

  /** Yields the conversations in the order of their first files, each with the share done. Call it after the last `add`. */
  *trajectories(unnamed: () => string): Generator<[Trajectory, number]> {
    for (const [, numbers] of grouped(this.#byLink.drain())) {
      const [first, ...others] = new Set(numbers.map((number) => firstOf(this.#logs[Number(number)] as SpooledLog)));
      for (const other of others) other.joined = first;
    }
    let done = 0;
    for (const group of groupBy(this.#logs, firstOf).values()) {
      done += group.length;
      if (group.some((log) => log.hasReply)) yield [this.#assemble(group, unnamed), done / this.#logs.length];
      else for (const { file } of group) this.doubts.add(NO_REPLY, file);
    }
  }

  #assemble(group: readonly SpooledLog[], unnamed: () => string): Trajectory {
    const files = new Map(group.map((spooled) => [this.#read(spooled), spooled.file]));
    const run = assembleLogs([...files.keys()], this.settings, unnamed);
    for (const doubt of doubtsAbout(run)) this.doubts.add(doubt, files.get(run.lead) ?? '');
    return run.trajectory;
  }

  #write(value: unknown): void {
    this.#spool.append(Buffer.from(`${stringifyJson(value)}\n`));
  }

  #read({ offset, length }: SpooledLog): AgentLog {
    const bytes = this.#spool.read(offset, length);
    let start = 0;
    const next = (): unknown => {
      const end = bytes.indexOf(LINE_FEED, start);
      const value = parseJson(bytes.toString('utf8', start, end));
      start = end + 1;
      return value;
    };
    const log = next() as AgentLog;
    while (start < length) {
      const [at, entry] = next() as [number, LogEntry];
      log.threads[at]?.entries.push(entry);
    }
    return log;
  }
}

function* doubtsAbout({ trajectory, lacksSubagent }: LoggedRun): Generator<string> {
  if (trajectory.steps.length === 0) yield NO_STEPS;
  if (lacksSubagent) yield NO_SUBAGENT;
  if (trajectory.gaps.includes('missing_traces')) yield NO_START;
}
