/** In this CEL environment integers and doubles mix, `matches` runs on RE2, and no time depends on the machine. */

import { type ASTNode, Environment, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../util/lists.js';
import { suggestion } from '../../util/nearest.js';
import { compilePattern, type Pattern } from '../pattern.js';
import { nodesOf } from './syntax.js';
import { TIME_FIELDS, timestamp, wallClock } from './time.js';
import { markScans, metered, spendOnText } from './work.js';

/** The library's functions cannot be replaced. Ours have this suffix, which calls are given after parsing. */
const OURS = '__trailcheck';
const TIMESTAMP = 'google.protobuf.Timestamp';

/** Without a time zone, the library's accessors are right, and serve durations too. Its `getDayOfYear` is not. */
const isReplaced = (name: string, argumentCount: number): boolean =>
  ['matches', 'timestamp', 'getDayOfYear'].includes(name) || (Object.hasOwn(TIME_FIELDS, name) && argumentCount > 0);

/** Finding one more match takes about as long as copying this many characters. */
const MATCH_CHARACTERS = 160;

const patterns = new LRUCache<string, Pattern>({
  max: 256,
  maxSize: 2 ** 18,
  sizeCalculation: (_pattern, source) => source.length || 1,
  memoMethod: (source) => compilePattern(source),
});
const matches = (text: string, source: string): boolean => patterns.memo(source).test(text);

/** The replacement is plain text. Each copy of it counts as work, so that the result cannot fill the memory. */
function replaceMatches(text: string, source: string, replacement: string): string {
  const matcher = patterns.memo(source).matcher(text);
  let [replaced, copied] = ['', 0];
  while (matcher.find()) {
    spendOnText(replacement.length + MATCH_CHARACTERS);
    replaced += text.slice(copied, matcher.start()) + replacement;
    copied = matcher.end();
  }
  return replaced + text.slice(copied);
}

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

function baseEnvironment(): Environment {
  const base = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerFunction(`string.matches${OURS}(string): bool`, matches)
    .registerFunction(`matches${OURS}(string, string): bool`, matches)
    .registerFunction('string.replaceMatches(string, string): string', replaceMatches)
    .registerOperator('double % double', (a, b) => a % b)
    .registerOperator('double == int', (a, b) => a <= b && a >= b);
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    base.registerOperator(`double ${operator} int: double`, (a, b) => apply(a, Number(b)));
    base.registerOperator(`int ${operator} double: double`, (a, b) => apply(Number(a), b));
  }
  for (const type of ['string', 'int', 'double']) {
    base.registerFunction(`timestamp${OURS}(${type}): ${TIMESTAMP}`, timestamp);
  }
  for (const [name, read] of Object.entries(TIME_FIELDS)) {
    const inZone = (time: Date, zone = '+00:00'): bigint => BigInt(read(wallClock(time, zone)));
    for (const zone of ['', 'string']) base.registerFunction(`${TIMESTAMP}.${name}${OURS}(${zone}): int`, inZone);
  }
  return base;
}

const BASE = baseEnvironment();
const environments = new Map<string, Environment>();

const environmentOf = (variables: readonly string[]): Environment =>
  getOrCreate(environments, variables.join(), () => {
    const environment = BASE.clone();
    for (const name of variables) environment.registerVariable(name, 'dyn');
    return metered(environment);
  });

export const summaryOf = (error: unknown): string =>
  ((error as { summary?: string }).summary ?? (error as Error).message).replaceAll(OURS, '');

function parse(source: string, variables: readonly string[]): ParseResult {
  const program = environmentOf(variables).parse(source);
  for (const node of nodesOf(program.ast)) {
    if (node.op !== 'call' && node.op !== 'rcall') continue;
    const [name, args] = [node.args[0], node.op === 'call' ? node.args[1] : node.args[2]];
    if (isReplaced(name, args.length)) node.args[0] += OURS;
    const pattern = name === 'matches' ? args.at(-1) : name === 'replaceMatches' ? args[0] : undefined;
    if (pattern?.op === 'value' && typeof pattern.args === 'string') compilePattern(pattern.args);
  }
  markScans(program.ast);
  return program;
}

/** People write these SQL and Python operators by mistake. Each is matched where parsing stopped. */
const OTHER_SPELLINGS: readonly (readonly [RegExp, string])[] = [
  [/^=(?!=)/, '=='],
  [/^and\b/i, '&&'],
  [/^or\b/i, '||'],
];

/** Throws an `Error` that says what is wrong with `source`. */
export function compileValue(source: string, variables: readonly string[]): ParseResult {
  try {
    const program = parse(source, variables);
    const { error } = program.check();
    if (!error) return program;
    const name = error.code === 'unknown_variable' ? String((error.node as ASTNode).args) : undefined;
    throw name ? new Error(`unknown variable "${name}"${suggestion(name, variables)}`) : error;
  } catch (error) {
    const at = (error as { range?: { start: number } }).range?.start;
    if (at === undefined) throw new Error(summaryOf(error));
    const meant = OTHER_SPELLINGS.find(([written]) => written.test(source.slice(at)))?.[1];
    throw new Error(`${summaryOf(error)} (at character ${at + 1})${meant ? `; did you mean "${meant}"?` : ''}`);
  }
}

/** Parses a condition. `programOf` compiles any boolean node of its tree. Throws as `compileValue` does. */
export function compileParts(
  source: string,
  variables: readonly string[],
): { root: ASTNode; programOf(node: ASTNode): ParseResult } {
  const type = compileValue(source, variables).check().type;
  if (type !== 'bool' && type !== 'dyn') throw new Error(`the expression must be true or false, but it gives ${type}`);
  return {
    root: parse(source, variables).ast,
    programOf(node: ASTNode): ParseResult {
      // The library evaluates only whole programs, so the node replaces an operand of a dummy one.
      const dummy = environmentOf(variables).parse('true && true');
      (dummy.ast.args as ASTNode[])[1] = node;
      return dummy;
    },
  };
}
