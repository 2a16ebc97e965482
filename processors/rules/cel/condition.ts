/**
 * A CEL condition is true, false or unknown. `&&`, `||` and `!` are evaluated here because the library keeps only one
 * of two errors: a missing key on one side would hide unreadable content on the other.
 */

import type { ASTNode } from '@marcbachmann/cel-js';
import { z } from 'zod';
import { stringifyJson } from '../../json/text.js';
import type { Json } from '../../json/value.js';
import type { Content, Gap, Run, Step, StepStatus } from '../../model/trajectory.js';
import { shortKey } from '../../trajectory/keys.js';
import { peek } from '../../util/lazy.js';
import { isSlowToRead } from '../large-results.js';
import { isKnownByCheck, type Truth, unknownFromGap } from '../observations.js';
import { compiledBy } from '../pattern.js';
import { type RunContext, readContext, readUsage, type StepContext } from './context.js';
import { compileParts } from './environment.js';
import { Expression, type Program, programOf, unknownOf } from './expression.js';
import { keyTestOf, stableValueOf } from './syntax.js';
import {
  hasKey,
  preferringUnreadable,
  RUN_VARIABLES,
  runVariables,
  STEP_VARIABLES,
  setVariable,
  stepVariables,
} from './variables.js';
import { runBudget, withinBudget } from './work.js';

/** A clause is a part of a condition with no `&&`, `||` or `!` at its top. */
interface Clause extends Program<boolean> {
  readonly stable: boolean | undefined;
}

/** Null stands for a missing key, which is not true, false or unknown. */
type ClauseTruth = Truth | null;
type Logic = (test: (clause: Clause) => ClauseTruth) => ClauseTruth;

/** The library reads a value to see whether it is there, which throws if it is scrubbed. */
function withKeyTest(node: ASTNode, evaluate: Clause['evaluate']): Clause['evaluate'] {
  const test = keyTestOf(node);
  return test ? (variables) => hasKey(variables, test.chain, test.key) ?? evaluate(variables) : evaluate;
}

function logicOf(node: ASTNode, compile: (node: ASTNode) => Clause['evaluate']): Logic {
  if (node.op === '!_') {
    const operand = logicOf(node.args, compile);
    return (test) => {
      const truth = operand(test);
      return typeof truth === 'boolean' ? !truth : truth;
    };
  }
  if (node.op === '&&' || node.op === '||') {
    const decisive = node.op === '||';
    const [left, right] = [logicOf(node.args[0], compile), logicOf(node.args[1], compile)];
    return (test) => {
      const a = left(test);
      if (a === decisive) return a;
      const b = right(test);
      return b === decisive || a === !decisive ? b : b === !decisive ? a : (a ?? b);
    };
  }
  const clause = { ...programOf(node, withKeyTest(node, compile(node))), stable: stableValueOf(node) };
  return (test) => test(clause);
}

export class Condition extends Expression {
  protected readonly logic: Logic;

  constructor(source: string, variables: readonly string[]) {
    const parts = compileParts(source, variables);
    super(source, parts.root);
    this.logic = logicOf(parts.root, parts.programOf);
  }
}

export class StepCondition extends Condition {
  /** A run is graded many times. The truth on a large result is kept, with all else that it rests on. */
  readonly #known = new WeakMap<Content, { readonly inputs: readonly unknown[]; readonly truth: Truth }>();

  /** A missing key is no match, but what was not recorded is unknown. */
  holds(step: Step, context: StepContext, status = step.status): Truth {
    if (!this.reads.has('result') || !isSlowToRead(step.result)) return this.#evaluate(step, context, status);
    // A step's lists and functions are made anew at each assembly, so only its plain fields are compared.
    const fields = (Object.keys(step) as (keyof Step)[])
      .map((key) => peek(step, key))
      .map((field) => (field instanceof Object ? null : field));
    const maps = this.context.map((name) => readContext(name, step, context) as unknown as Json);
    if (this.reads.has('attributes')) maps.push(step.attributes);
    const awaited = [context.hasEnded(step.traceId), isKnownByCheck(step, context)];
    const inputs = [...awaited, status, step.args, shortKey(stringifyJson(maps)), ...fields];
    const known = this.#known.get(step.result);
    if (known?.inputs.every((input, at) => input === inputs[at])) return known.truth;
    const truth = this.#evaluate(step, context, status);
    this.#known.set(step.result, { inputs, truth });
    return truth;
  }

  #evaluate(step: Step, context: StepContext, status: StepStatus): Truth {
    const variables = stepVariables(step, context, this);
    variables.status = status;
    const truth = this.logic((clause) => {
      const found = this.runOn(clause, variables, step, context);
      return 'reason' in found ? found : (found.value ?? null);
    });
    return truth ?? false;
  }
}

/** Whether what `gap` hides could change a variable other than `steps`. */
function couldChange(gap: Gap, name: string, run: Run): boolean {
  if (name === 'usage') return true;
  if (name === 'output') return gap === 'no_end' || gap === 'missing_traces';
  if (name === 'input' && gap === 'missing_traces') return true;
  return (
    gap === 'no_end' &&
    name !== 'steps' &&
    RUN_VARIABLES.includes(name) &&
    run[name === 'case' ? 'caseId' : (name as 'input')] === null
  );
}

export class RunCondition extends Condition {
  /** The result is unknown when one of `gaps` could change it, so true and false need no further check. */
  holds(run: RunContext, extra: Readonly<Record<string, Json>> = {}, gaps = run.gaps): Truth {
    const variables = runVariables(run, this);
    for (const [name, value] of Object.entries(extra)) setVariable(variables, name, value);
    const truth = this.logic(({ reads, stable, evaluate }) => {
      const hiding = gaps.find((gap) => [...reads].some((name) => couldChange(gap, name, run)));
      if (hiding) return unknownFromGap(hiding);
      try {
        const value = withinBudget(runBudget(run), () => preferringUnreadable(evaluate, variables));
        return gaps[0] && reads.has('steps') && value !== stable ? unknownFromGap(gaps[0]) : value;
      } catch (error) {
        const { variable, key = '' } = this.failedRead(error) ?? {};
        const cause = variable === 'usage' ? readUsage(run).why?.[key] : this.unrecordedIn(error, 'a step');
        return cause ?? unknownOf(error, `\`${this.source}\``);
      }
    });
    return truth ?? false;
  }
}

/** YAML reads a bare `true` as a boolean, and it is still a valid expression. */
const source = z.union([z.string().min(1), z.boolean()], { error: 'expected a CEL expression, as text' });

export const stepCondition = source
  .describe(`A CEL condition on ${STEP_VARIABLES.join(', ')}`)
  .transform(compiledBy((text) => new StepCondition(String(text), STEP_VARIABLES)));

/** `extra` names variables that the rule supplies, beside the run's own. */
export const runCondition = (...extra: readonly string[]): z.ZodType<RunCondition, string | boolean> =>
  source
    .describe(`A CEL condition on ${[...RUN_VARIABLES, ...extra].join(', ')}`)
    .transform(compiledBy((text) => new RunCondition(String(text), [...RUN_VARIABLES, ...extra])));
