/**
 * What a coding agent wrote in one of its own logs, with the format's peculiarities removed. It is plain JSON, so that it
 * can wait on disk until the other logs of its conversation have been read.
 *
 * Resuming or forking a session copies its history into another log. So each entry and each call has a `key`, which is the
 * same in every copy and differs between any two others of one conversation.
 */

import type { Json } from '../../json/value.js';
import type { Content, Model, StepStatus, Usage } from '../../model/trajectory.js';

export interface LoggedResult {
  readonly status: Exclude<StepStatus, 'pending'>;
  readonly content: Content;
  readonly errorText?: string | undefined;
  readonly atMs: number | null;
}

/** What a call says of the sub-agent that it started. */
export interface Delegation {
  /** The call started each thread that has one of these ids. */
  readonly ids: string[];
  /** Failing that, it started a thread that opens with this message. */
  readonly prompt?: string | undefined;
  readonly name?: string | undefined;
  /** How many calls the sub-agent made, if the result says so. */
  callCount?: number | undefined;
}

export interface LoggedCall {
  readonly key: string;
  readonly callId: string | null;
  readonly tool: string;
  readonly args: Content;
  readonly atMs: number | null;
  result?: LoggedResult | undefined;
  /** The agent went on while it ran, so its result may be later than the next reply. */
  isBackground?: boolean;
  /** The log gives the same result to a call that was refused and to one that was stopped as it ran. */
  mayHaveRun?: boolean;
  /** The call ran a script, which made these calls. */
  nested?: LoggedCall[];
  /** The script may have made calls that the log does not show. */
  hidesCalls?: boolean;
  delegation?: Delegation | undefined;
}

export interface LoggedReply {
  readonly type: 'reply';
  key: string;
  readonly atMs: number | null;
  readonly calls: LoggedCall[];
  text?: string | undefined;
  usage?: Usage | undefined;
  model?: Model | undefined;
  /** This is set where the folder can change from one request to the next. */
  readonly workspace?: string | undefined;
  /** The model stopped in order to call tools. */
  wantsTools?: boolean;
}

export interface LoggedMessage {
  readonly type: 'user' | 'system';
  readonly key: string;
  readonly atMs: number | null;
  readonly text: string | null;
}

/** Something here could not be read, and may have been a call. */
export interface LoggedLoss {
  readonly type: 'loss';
}

export type LogEntry = LoggedReply | LoggedMessage | LoggedLoss;

/** A thread is the exchange of one agent with its model, in order. */
export interface LoggedThread {
  readonly ids: string[];
  /** A thread is also a sub-agent's if another log says that it started it. */
  readonly isSubagent: boolean;
  readonly name?: string | undefined;
  readonly entries: LogEntry[];
}

export interface AgentLog {
  readonly agent: string;
  readonly version: string | null;
  readonly id: string | null;
  /** Logs that share a link are of one conversation. */
  readonly links: readonly string[];
  /** These paths, from the log's folder, are logs of the same conversation. A thread has its file's name as an id. */
  readonly files?: readonly string[];
  /** These are the ids of sub-agents' threads that no call started. */
  readonly helpers?: readonly string[];
  readonly workspace: string | null;
  /** The agent had finished its last request, or been stopped. */
  readonly hasEnded: boolean;
  /** The conversation began in another log, and this one has no copy of that beginning. */
  readonly isContinuation?: boolean;
  readonly isFork?: boolean;
  readonly tools?: Json | undefined;
  readonly threads: readonly LoggedThread[];
}

export const repliesOf = ({ entries }: LoggedThread): LoggedReply[] =>
  entries.filter((entry) => entry.type === 'reply');

export const hasReply = ({ threads }: AgentLog): boolean => threads.some((thread) => repliesOf(thread).length > 0);
