/** Users write custom rules against these types. They are plain data, and independent of the engine's contract. */

import type { JsonObject } from '../json/value.js';
import type { Gap, Message, ToolDefinition } from '../model/trajectory.js';
import type { Kind, Scope } from '../model/verdict.js';
import type { StepView } from '../views/types.js';

/** A step as the JSON output has it, but unmasked, and with all that an expression sees of it. */
export interface CustomStep extends StepView {
  /** The index counts over the whole trajectory. */
  readonly index: number;
  readonly service: string | null;
  readonly conversation: string | null;
  /** These three leave out what was not recorded. To ask without making a pass `inconclusive`, use `in`. */
  readonly attributes: JsonObject;
  readonly approval: { readonly approver?: string; readonly decision?: 'approved' | 'denied' };
  readonly definition: ToolDefinition;
  readonly workspace: string | null;
  /** These two hold what could be read. If there may be more, reading them turns a pass into `inconclusive`. */
  readonly commands: readonly {
    readonly program: string;
    readonly args: readonly string[];
    readonly subcommand: string | null;
  }[];
  readonly writes: readonly string[];
  /** A field is left out when the step does not show it. */
  readonly tests: { readonly ran?: boolean; readonly passed?: boolean; readonly failed?: boolean };
}

/** One trace, or one conversation. Reading content that was not recorded turns a pass into `inconclusive`. */
export interface CustomRun {
  readonly steps: readonly CustomStep[];
  readonly messages: readonly Pick<Message, 'role' | 'text'>[];
  readonly input: string | null;
  readonly output: string | null;
  readonly service: string | null;
  readonly agent: string | null;
  readonly version: string | null;
  readonly case: string | null;
  readonly reward: number | null;
  readonly workspace: string | null;
  /** `cost` is in US dollars. A field is left out unless it covers every model call. */
  readonly usage: { readonly input_tokens?: number; readonly output_tokens?: number; readonly cost?: number };
  readonly gaps: readonly Gap[];
  /** Whether `b` could have depended on the result of `a`; null if that is not known. */
  before(a: CustomStep, b: CustomStep): boolean | null;
}

export interface CustomFinding {
  readonly message: string;
  /** A step of the run, or its `index`. */
  readonly step?: CustomStep | number | null;
  readonly path?: string;
  /**
   * The basis decides whether lost spans could clear the finding: something `seen` (the default with a step),
   * or something `missing_before` the step or `missing_by_end` (the default without). `unknown` is `inconclusive`.
   */
  readonly basis?: 'seen' | 'missing_before' | 'missing_by_end' | 'unknown';
}

export interface CustomReport {
  readonly findings?: readonly CustomFinding[];
  /** False gives `not_applicable`. */
  readonly applies?: boolean;
  readonly score?: number;
  readonly explanation?: string;
}

export interface CustomRule<Options = JsonObject> {
  /** The default is `outcome`. */
  readonly kind?: Kind;
  /** The default is `trace`. */
  readonly scope?: Scope;
  /** The keys that `check` reads of a step's `attributes`. Others are there only if something else keeps them. */
  readonly attributes?: readonly string[];
  /** Checks the rule file's `options` at load: a zod schema, or anything else with a `parse` that throws. */
  readonly options?: { parse(written: unknown): Options };
  /** `check` must be pure and synchronous. It runs again as more spans arrive. */
  check(run: CustomRun, options: Options): readonly CustomFinding[] | CustomReport;
}

/** Gives a rule its types. Export the result as a module's default, and name the module in a `custom` rule. */
export const defineRule = <Options = JsonObject>(rule: CustomRule<Options>): CustomRule<Options> => rule;
