/** Codex tells a hook what a command printed, but not whether it failed. By then it has written that to the session's log. */

import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { tryParseRounded } from '../../../../processors/json/text.js';
import { type JsonObject, member } from '../../../../processors/json/value.js';

const TAIL_BYTES = 4 * 2 ** 20;

function tailOf(path: string): string {
  if (!statSync(path).isFile()) return '';
  const file = openSync(path, 'r');
  try {
    const { size } = fstatSync(file);
    const tail = Buffer.allocUnsafe(Math.min(size, TAIL_BYTES));
    return tail.toString('utf8', 0, readSync(file, tail, 0, tail.length, size - tail.length));
  } finally {
    closeSync(file);
  }
}

/** Gives undefined if the log cannot be read, or does not say. */
export function exitCodeOf({ transcript_path: path, tool_use_id: id }: JsonObject): number | undefined {
  if (typeof path !== 'string' || typeof id !== 'string') return undefined;
  try {
    const exitCode = tailOf(path)
      .split('\n')
      .filter((line) => line.includes(id))
      .map((line) => member(member(tryParseRounded(line), 'payload'), 'item'))
      .map((item) => (member(item, 'id') === id ? member(item, 'exit_code') : undefined))
      .findLast((code) => code !== undefined);
    return typeof exitCode === 'number' ? exitCode : undefined;
  } catch {
    return undefined;
  }
}
