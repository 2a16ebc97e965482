import type { JsonObject } from '../../../../processors/json/value.js';
import type { AgentLog } from '../../../../processors/trajectory/agent-logs/log.js';

/** Reads the lines of one log, in order. */
export interface LineReader {
  /** Logs may have been joined into one stream. This is asked of each line that could open a log of the same format. */
  isOfAnotherLog(line: JsonObject): boolean;
  /** Returns what is wrong with the line, if it should hold a call and that cannot be read. */
  read(line: JsonObject): string | undefined;
  /** Records that a line could not be read at this point. */
  lose(): void;
  finish(): AgentLog;
}

/** A format in which an agent appends a line for each thing that happens. */
export interface LineFormat {
  /** Tells whether the line could be of no other format. */
  opens(line: JsonObject): boolean;
  /** Tells whether the line may be part of an open log. Agents keep adding kinds of line, so this is lenient. */
  mayHold(line: JsonObject): boolean;
  create(): LineReader;
}

export const UNREADABLE_CALL = 'a tool call has no name, or is in a form that is not known';
