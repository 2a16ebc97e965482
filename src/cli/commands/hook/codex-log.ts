/**
 * Codex does not tell a hook that a command failed, and tells it nothing of a patch that failed or a call that the user
 * turned down. The end of the session's log does. A log that cannot be read says nothing.
 */

import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { codexSignal } from '../../../../processors/dialects/shapes/codex-output.js';
import { tryParseRounded } from '../../../../processors/json/text.js';
import { type Json, type JsonObject, member } from '../../../../processors/json/value.js';

const TAIL_BYTES = 4 * 2 ** 20;

function tailOf(path: Json | undefined): string {
  try {
    if (typeof path !== 'string' || !statSync(path).isFile()) return '';
    const file = openSync(path, 'r');
    const { size } = fstatSync(file);
    const tail = Buffer.allocUnsafe(Math.min(size, TAIL_BYTES));
    const length = readSync(file, tail, 0, tail.length, size - tail.length);
    closeSync(file);
    return tail.toString('utf8', 0, length);
  } catch {
    return '';
  }
}

export class CodexLog {
  readonly #lines: readonly string[];

  constructor(event: JsonObject) {
    this.#lines = tailOf(event.transcript_path).split('\n');
  }

  exitCodeOf(callId: string): number | undefined {
    return this.#payloadsOf(callId)
      .map((payload) => member(payload, 'item'))
      .map((item) => (member(item, 'id') === callId ? member(item, 'exit_code') : undefined))
      .findLast((code) => typeof code === 'number');
  }

  /** Gives what the model was told of a call that failed or was turned down. */
  failureOf(callId: string, tool: string): string | undefined {
    const output = this.#payloadsOf(callId)
      .map((payload) => (member(payload, 'call_id') === callId ? member(payload, 'output') : undefined))
      .findLast((text) => typeof text === 'string');
    // A patch that worked has this header, and a result that is on its way to the guard.
    return output && !output.startsWith('Exit code: 0\n') && codexSignal(tool, output) ? output : undefined;
  }

  #payloadsOf(callId: string): (Json | undefined)[] {
    return this.#lines.filter((line) => line.includes(callId)).map((line) => member(tryParseRounded(line), 'payload'));
  }
}
