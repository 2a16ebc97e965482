/**
 * Each evaluation has a budget of work, because nested macros take time that grows faster than the run. Work is
 * counted and never timed, so a run gets the same grade on every machine. A unit is about one operation.
 */

import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import type { Run, Step } from '../../model/trajectory.js';
import { contentBytes, storedBytes } from '../large-results.js';
import { LIST_MACROS, nodesOf } from './syntax.js';

/** An expression on a step is evaluated for every step, so it gets less than one on the run. */
const STEP_UNITS = 2_000_000;
const RUN_UNITS = 10_000_000;
/** A budget grows with the results, so that one pass over them fits however large they are. */
const RESULT_BYTES_PER_UNIT = 2;

export const stepBudget = ({ result }: Step): number =>
  STEP_UNITS + Math.floor(storedBytes(result) / RESULT_BYTES_PER_UNIT);
export const runBudget = ({ steps }: Run): number =>
  RUN_UNITS + Math.floor(contentBytes(steps) / RESULT_BYTES_PER_UNIT);

const CHARACTERS_PER_UNIT = 16;
/** An error captures a stack trace, which takes about as long as this many operations. */
const ERROR_UNITS = 100;

export class WorkLimitError extends Error {
  constructor(budget: number) {
    super(`it takes more than its budget of ${budget.toLocaleString('en-US')} operations`);
  }
}

let unitsLeft = Number.POSITIVE_INFINITY;
/** The library drops some errors and goes on. From then on every operation throws this, so its loops soon end. */
const STOP = new Error('the budget is used up');

function spend(units: number): void {
  unitsLeft -= units;
  if (unitsLeft < 0) throw STOP;
}

export const spendOnText = (length: number): void => spend(length / CHARACTERS_PER_UNIT);

/** Runs `evaluate`, and throws a `WorkLimitError` if it takes more than `budget`, whatever it gave. */
export function withinBudget<T>(budget: number, evaluate: () => T): T {
  unitsLeft = budget;
  try {
    const value = evaluate();
    if (unitsLeft >= 0) return value;
  } catch (error) {
    if (unitsLeft >= 0) throw error;
  } finally {
    unitsLeft = Number.POSITIVE_INFINITY;
  }
  throw new WorkLimitError(budget);
}

/** Says when an operation goes through all of an operand. The library always lists the keys of a map. */
type Scan = 'all' | 'unless_list' | 'only_map';
type ScannedNode = ASTNode & { scan?: Scan; isMeasured?: boolean };

function scansOf(node: ASTNode): [readonly ASTNode[], Scan] {
  switch (node.op) {
    case 'in':
      return [[node.args[1]], 'all'];
    case 'call':
      return [node.args[1], node.args[0] === 'size' ? 'unless_list' : 'all'];
    case 'rcall': {
      const [name, receiver, args] = node.args;
      // A macro pays for each item of a list as it comes to it.
      if (name === 'size' || LIST_MACROS.includes(name)) return [[receiver], 'unless_list'];
      return [name === 'bind' ? [] : [receiver, ...args], 'all'];
    }
    case '+':
      return [node.args, 'all'];
    case '==':
    case '!=':
    case '<':
    case '<=':
    case '>':
    case '>=':
      return [node.args, node.args.some(({ op }) => op === 'value') ? 'only_map' : 'all'];
    default:
      return [[], 'all'];
  }
}

/** Marks the operands that cost as much as they are long. */
export function markScans(root: ASTNode): void {
  for (const [operands, scan] of nodesOf(root).map(scansOf)) {
    for (const operand of operands as ScannedNode[]) operand.scan = scan;
  }
  for (const node of nodesOf(root)) {
    if ((node.op !== 'call' && node.op !== 'rcall') || node.args[0] !== 'size') continue;
    for (const operand of scansOf(node)[0] as ScannedNode[]) operand.isMeasured = true;
  }
}

const openEndedLists = new WeakSet<object>();

/** The last entry of such a list stands for any number, and throws when it is read. Taking the list's size reads it. */
export function markOpenEnded<T>(list: T[]): T[] {
  openEndedLists.add(list);
  return list;
}

function spendOnScan(value: unknown, scan: Scan): void {
  if (typeof value === 'string' || value instanceof Uint8Array) spendOnText(scan === 'only_map' ? 0 : value.length);
  else if (Array.isArray(value)) spend(scan === 'all' ? value.length : 0);
  else if (typeof value === 'object' && value !== null) {
    spend(value instanceof Map ? value.size : Object.keys(value).length);
  }
}

/** The library's evaluator. It runs every node, and asks the type of every list and map that it compares. */
interface Evaluator {
  run(node: ScannedNode, context: unknown): unknown;
  tryEval(node: ASTNode, context: unknown): unknown;
  debugType(value: unknown): unknown;
}

/** Makes `environment` count its work. The library has no option for that, but gives functions its evaluator as `this`. */
export function metered(environment: Environment): Environment {
  let evaluator!: Evaluator;
  environment.registerFunction('evaluator__trailcheck(): bool', function (this: Evaluator) {
    evaluator ??= this;
    return true;
  });
  environment.evaluate('evaluator__trailcheck()');
  const { run, tryEval, debugType } = evaluator;
  evaluator.run = (node, context) => {
    spend(1);
    const value = run.call(evaluator, node, context);
    if (node.scan) spendOnScan(value, node.scan);
    if (node.isMeasured && Array.isArray(value) && openEndedLists.has(value)) value.at(-1);
    return value;
  };
  evaluator.tryEval = (node, context) => {
    const value = tryEval.call(evaluator, node, context);
    if (value instanceof Error) spend(ERROR_UNITS);
    return value;
  };
  evaluator.debugType = (value) => {
    if (typeof value === 'object') spend(1);
    return debugType.call(evaluator, value);
  };
  return environment;
}
