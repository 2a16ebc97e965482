/** An expression is compiled CEL, with all that can be known of it before it runs. A condition is one kind. */

import type { ASTNode, ParseResult } from '@marcbachmann/cel-js';
import { z } from 'zod';
import type { Json } from '../../json/value.js';
import type { Step } from '../../model/trajectory.js';
import { suggestion } from '../../util/nearest.js';
import { cite, type Unknown, unknownFromGap, unnamedArguments, WORK_LIMIT } from '../observations.js';
import { compiledBy } from '../pattern.js';
import { CONTEXT_VARIABLES, FIELDS, type StepContext, unrecorded } from './context.js';
import { compileValue, summaryOf } from './environment.js';
import {
  attributesOf,
  chainsOf,
  type FieldRead,
  fieldReadsOf,
  nullTestsOf,
  stepFieldsOf,
  toolNamesOf,
  variablesOf,
} from './syntax.js';
import {
  fromCel,
  preferringUnreadable,
  STEP_VARIABLES,
  stepVariables,
  UnreadableError,
  type Variables,
  type Wanted,
} from './variables.js';
import { stepBudget, WorkLimitError, withinBudget } from './work.js';

export const unknownOf = (error: unknown, subject: string): Unknown =>
  error instanceof UnreadableError
    ? error.unknown
    : {
        reason: error instanceof WorkLimitError ? WORK_LIMIT : 'expression_error',
        message: `cannot evaluate ${subject}: ${summaryOf(error)}`,
      };

const isMissingKey = (error: unknown): boolean =>
  ['no_such_key', 'index_out_of_bounds'].includes((error as { code?: string }).code ?? '');

/** A program is a whole expression, or a part of one, that can be evaluated by itself. */
export interface Program<T> {
  readonly reads: ReadonlySet<string>;
  /** The program reads an argument by its name. */
  readonly namesArgument: boolean;
  evaluate(variables: Variables): T;
}

export const programOf = <T>(node: ASTNode, evaluate: (variables: Variables) => T): Program<T> => ({
  reads: variablesOf(node),
  namesArgument: chainsOf(node).some(([name, key = '']) => name === 'args' && /\D/.test(key)),
  evaluate,
});

export class Expression implements Wanted {
  readonly reads: ReadonlySet<string>;
  /** These are the chains of keys that the expression reads, such as `['args', 'amount']`. */
  readonly keys: readonly (readonly string[])[];
  readonly toolNames: readonly string[];
  /** These are the attributes that it names by a literal key. */
  readonly attributes: readonly string[];
  readonly context: Wanted['context'];
  readonly nullable: ReadonlySet<string>;
  /** This is the description of the rule that holds the expression. Findings quote it in place of the source. */
  meaning: string | null = null;
  readonly #fieldReads: ReadonlyMap<ASTNode | undefined, FieldRead>;

  /** Throws an `Error` if the expression names a field that does not exist. */
  constructor(
    readonly source: string,
    root: ASTNode,
  ) {
    this.reads = variablesOf(root);
    this.keys = chainsOf(root).filter(([name = '', key]) => key && ['args', 'result', 'attributes'].includes(name));
    this.toolNames = toolNamesOf(root);
    this.nullable = nullTestsOf(root);
    this.attributes = attributesOf(root);
    const named = stepFieldsOf(root);
    this.context = CONTEXT_VARIABLES.filter((name) => named.has(name));
    this.#fieldReads = fieldReadsOf(root, ['attributes', ...FIELDS.keys()]);
    for (const { variable, key, isCertain } of this.#fieldReads.values()) {
      const fields = FIELDS.get(variable);
      if (!fields || !isCertain || key === undefined || fields.includes(key)) continue;
      throw new Error(`${variable} has no field "${key}"${suggestion(key, fields)}`);
    }
  }

  /** Messages cite the expression by this text. */
  get quoted(): string {
    return this.meaning === null ? `\`${this.source}\`` : `"${this.meaning}"`;
  }

  /** Gives the field or attribute that was missing, if that is what `error` is about. */
  protected failedRead(error: unknown): FieldRead | undefined {
    return isMissingKey(error) ? this.#fieldReads.get((error as { node?: ASTNode }).node) : undefined;
  }

  /** Says what was not recorded, if that is what `error` is about. `owner` is a phrase such as "step 3". */
  protected unrecordedIn(error: unknown, owner: string): Unknown | undefined {
    const read = this.failedRead(error);
    if (!read) return undefined;
    const { variable, key } = read;
    if (variable !== 'attributes') return unrecorded(`${variable}.${key ?? '*'}`, owner);
    if (key !== undefined) return unrecorded(`the attribute "${key}"`, owner);
    const message = `\`${this.source}\` computes the key of an attribute that ${owner} lacks; is it in assembly.keep_attributes?`;
    return { reason: 'not_captured', message };
  }

  /** Runs a program on a step. A missing key gives no value, but what was not recorded is unknown. */
  protected runOn<T>(
    { reads, namesArgument, evaluate }: Program<T>,
    variables: Variables,
    step: Step,
    context: StepContext,
  ): { readonly value: T | undefined } | Unknown {
    const unnamed = namesArgument && unnamedArguments(step);
    if (unnamed) return unnamed;
    // Until the trace has ended, an agent, an attribute or a field that is missing may still come.
    const isRunning = (): boolean => !context.hasEnded(step.traceId);
    if (reads.has('agent') && step.agent === null && isRunning()) return unknownFromGap('no_end');
    try {
      return { value: withinBudget(stepBudget(step), () => preferringUnreadable(evaluate, variables)) };
    } catch (error) {
      if (!isMissingKey(error)) return unknownOf(error, `\`${this.source}\` on ${cite(step)}`);
      const unknown = this.unrecordedIn(error, cite(step));
      if ((unknown || reads.has('attributes')) && isRunning()) return unknownFromGap('no_end');
      return unknown ?? { value: undefined };
    }
  }
}

/** This is an expression on a step that gives any value. */
export class StepExpression extends Expression {
  readonly #program: Program<Json>;

  constructor(source: string, compiled: ParseResult = compileValue(source, STEP_VARIABLES)) {
    super(source, compiled.ast);
    this.#program = programOf(compiled.ast, (variables) => fromCel(compiled(variables)));
  }

  /** The value is undefined when the expression reads a key that the step's arguments or result lack. */
  valueOn(step: Step, context: StepContext): { readonly value: Json | undefined } | Unknown {
    return this.runOn(this.#program, stepVariables(step, context, this), step, context);
  }
}

export const stepExpression = z
  .string()
  .min(1)
  .describe(`A CEL expression on ${STEP_VARIABLES.join(', ')}`)
  .transform(compiledBy((source) => new StepExpression(source)));
