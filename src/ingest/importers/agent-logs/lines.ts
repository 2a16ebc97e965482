import { isList, isObject, type Json } from '../../../../processors/json/value.js';
import { damage, type FileEntry } from '../entry.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { geminiCli } from './gemini-cli.js';
import type { LineFormat, LineReader } from './line-format.js';

const FORMATS: readonly LineFormat[] = [claudeCode, codex, geminiCli];

/** Finds the logs among the top-level values of one file, in the formats whose lines mean nothing alone. */
export class LogLines {
  #open: { readonly format: LineFormat; readonly reader: LineReader } | undefined;
  #hasLostHead = false;

  /** Returns undefined for a value that is neither a line of a log, nor a list of its lines, as `jq -s` makes. */
  read(value: Json): FileEntry[] | undefined {
    if (!isList(value)) return this.#readLine(value);
    const [first] = value;
    if (!isObject(first) || !FORMATS.some(({ opens }) => opens(first))) return undefined;
    return value.flatMap((line, i) => this.#readLine(line) ?? this.#damaged(`[${i}] is no line of an agent's log`));
  }

  #damaged(problem: string): FileEntry[] {
    this.lose();
    return [damage(problem)];
  }

  #readLine(line: Json): FileEntry[] | undefined {
    if (!isObject(line)) return undefined;
    const entries: FileEntry[] = [];
    const format = FORMATS.find(({ opens }) => opens(line));
    if (format && (format !== this.#open?.format || this.#open.reader.isOfAnotherLog(line))) {
      entries.push(...this.end());
      this.#open = { format, reader: format.create() };
      if (this.#hasLostHead) this.lose();
      this.#hasLostHead = false;
    }
    if (!this.#open?.format.mayHold(line)) return undefined;
    const problem = this.#open.reader.read(line);
    return problem === undefined ? entries : [...entries, ...this.#damaged(problem)];
  }

  /** Records that a line could not be read, so that no rule passes on the rest. */
  lose(): void {
    if (this.#open) this.#open.reader.lose();
    else this.#hasLostHead = true;
  }

  end(): FileEntry[] {
    const log = this.#open?.reader.finish();
    this.#open = undefined;
    return log ? [{ type: 'log', log }] : [];
  }
}
