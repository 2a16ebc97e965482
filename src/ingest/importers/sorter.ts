import { Spool } from './spool.js';

const RUN_BYTES = 16 * 2 ** 20;
const STRING_OVERHEAD_BYTES = 64;
const LINES_PER_BLOCK = 512;

type Block = readonly [offset: number, length: number];

/** An external merge sort, for more lines than fit in memory. A line must not contain a line feed. */
export class Sorter {
  readonly #spool = new Spool(0);
  readonly #runs: Block[][] = [];
  #lines: string[] = [];
  #heldBytes = 0;

  constructor(private readonly runBytes = RUN_BYTES) {}

  add(line: string): void {
    this.#lines.push(line);
    this.#heldBytes += line.length + STRING_OVERHEAD_BYTES;
    if (this.#heldBytes > this.runBytes) this.#spill();
  }

  *drain(): Generator<string> {
    const runs = [this.#take().values(), ...this.#runs.splice(0).map((blocks) => this.#reread(blocks))];
    // The runs are kept in descending order of their next lines, so that the smallest is last.
    const heads: { line: string; run: Iterator<string> }[] = [];
    const advance = (run: Iterator<string>): void => {
      const { done, value: line } = run.next();
      if (!done) heads.splice(heads.findLastIndex((head) => head.line > line) + 1, 0, { line, run });
    };
    runs.forEach(advance);
    for (let head = heads.pop(); head; head = heads.pop()) {
      yield head.line;
      advance(head.run);
    }
  }

  #take(): string[] {
    const lines = this.#lines.sort();
    this.#lines = [];
    this.#heldBytes = 0;
    return lines;
  }

  #spill(): void {
    const lines = this.#take();
    const blocks: Block[] = [];
    for (let start = 0; start < lines.length; start += LINES_PER_BLOCK) {
      const bytes = Buffer.from(lines.slice(start, start + LINES_PER_BLOCK).join('\n'));
      blocks.push([this.#spool.append(bytes), bytes.length]);
    }
    this.#runs.push(blocks);
  }

  *#reread(blocks: readonly Block[]): Generator<string> {
    for (const [offset, length] of blocks) yield* this.#spool.read(offset, length).toString().split('\n');
  }
}

/** Gathers the values of sorted `key<TAB>value` lines by their keys. */
export function* grouped(lines: Iterable<string>): Generator<[key: string, values: string[]]> {
  let group: [string, string[]] | undefined;
  for (const line of lines) {
    const [key = '', value = ''] = line.split('\t');
    if (group && group[0] !== key) yield group;
    if (group?.[0] !== key) group = [key, []];
    group[1].push(value);
  }
  if (group) yield group;
}
