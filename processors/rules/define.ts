/** Every rule type is written against this contract. */

import type { z } from 'zod';
import type { Detector } from '../detectors/detector.js';
import type { RunMasking } from '../detectors/masker.js';
import type { Path } from '../json/path.js';
import type { Json } from '../json/value.js';
import type { Gap, Occurrence, Precedence, Run, Step, Trace, Trajectory } from '../model/trajectory.js';
import type { Kind, RuleInfo, Scope, Verdict } from '../model/verdict.js';
import type { Limit, StepContribution } from '../quotas/contribution.js';
import type { Standing } from '../quotas/total.js';
import type { StepContext } from './cel/context.js';
import type { ToolKind } from './coding/activity.js';
import type { Schema } from './json-schema.js';
import type { Assessment, Observation, Truth } from './observations.js';
import type { Ports } from './ports.js';
import type { PriceList } from './spending/prices.js';

/** The catalogue also says this about a tool. Its effects are already on the tool's steps. */
interface ToolFacts {
  readonly kind?: ToolKind | undefined;
  readonly polling: boolean;
  /** Outsiders cannot write the tool's results. */
  readonly trusted: boolean;
  readonly schema: Schema | null;
}

/** A rule grades one trace or one conversation, with its set's catalogue and `error_pattern` applied. */
export interface Evidence extends Run, StepContext {
  /** This is the whole conversation, even when the scope is one of its traces. */
  readonly trajectory: Trajectory;
  /** This is null for conversation scope. */
  readonly traceId: string | null;
  /** These are the traces in scope: that one, or all. */
  readonly traces: readonly Trace[];
  readonly masker: RunMasking;
  readonly prices: PriceList;
  /** A rule that reports only the first call beyond a limit must then report each one. */
  readonly reportsEach?: boolean;
  order(a: Occurrence, b: Occurrence): Precedence;
  tool(name: string): ToolFacts;
  /** Whether the step counts as `ok` although `error_pattern` could not be tried on its result. */
  mayHaveFailed(step: Step): boolean;
  /** Whether the catalogue should derive the step's effects, and could not. */
  mayHaveOtherEffects(step: Step): boolean;
  /**
   * Whether the rule's `except` covers the step. The engine takes away the findings at such a step by itself. A rule
   * asks only before it counts a step toward a limit, and the verdict then reports the step as `excepted`.
   */
  isExcepted(step: Step): boolean;
  /** Formats a value for a message: masked, then shortened. A key in `path` may be what marks it as secret. */
  quote(value: Json | undefined, path?: Path): string;
}

/** A rule that does I/O gets these as well. */
export interface Consultation extends Evidence {
  readonly rule: RuleInfo;
  /** These are the other rules of its set, each with its entry in the rule file. */
  readonly siblings: readonly { readonly info: RuleInfo; readonly written: Json }[];
  /** These are the verdicts of all rules that do no I/O, on the whole trajectory. */
  readonly graded: readonly Verdict[];
}

export interface LoadContext {
  readonly ports: Ports;
  /** This has the prices of the models that a rule set does not price itself. */
  readonly priceList: PriceList;
  /** Imports a user's module, relative to the file that names it. */
  importModule(specifier: string): Promise<Readonly<Record<string, unknown>>>;
}

/** `prepare` throws this to point at one of the rule's options. */
export class OptionError extends Error {
  constructor(
    readonly path: Path,
    message: string,
  ) {
    super(message);
  }
}

/** A rule throws this to give the grade `error` a reason code other than `rule_error`. */
export class RuleError extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export type RuleResult = Assessment | readonly Observation[];

/** A rule that sums over all conversations says what each run adds, and a ledger does the summing. */
interface Summing<Prepared> {
  limitOf(prepared: Prepared): Limit;
  /** Describes what is summed. Stored sums begin anew when this changes. */
  subjectOf(prepared: Prepared): Json;
  contributionsOf(evidence: Evidence, prepared: Prepared): StepContribution[];
}

/** A rule that can be decided before a call says here how. */
export interface Guarding {
  /** The rule judges only these calls. By default it judges all. */
  readonly calls?: { test(step: Step, evidence: Evidence): Truth };
  /** It can judge a call from this many of the steps before it, though older ones are gone. With 0, no gap matters. */
  readonly lookBack: number;
  /** These gaps cannot hide a step that would count against a call. */
  readonly despite?: readonly Gap[];
  /**
   * Tells the model what would make the call acceptable. It may quote the rule and the call's own arguments, but never a
   * result, which could plant an order, nor anything of another conversation.
   */
  advice(step: Step, evidence: Evidence, observation: Observation): string;
}

/** A rule has one of `check`, `consult` and `delegate`. */
export interface RuleDefinition<Options extends z.ZodObject = z.ZodObject, Prepared = z.output<Options>> {
  readonly type: string;
  readonly kind: Kind;
  /** The default is `trace`. A rule file can override the scope. */
  readonly scope?: Scope;
  /** The schema is a strict object. It may have refinements, but no transform of the whole. */
  readonly options: Options;
  /** Runs once, at load. Without it, the other members get the parsed options. */
  prepare?(options: z.output<Options>, setup: LoadContext): Prepared | Promise<Prepared>;
  /** Whatever these detectors find is masked in all output. */
  detectors?(prepared: Prepared): readonly Detector[];
  /** The rule reads these attributes other than by an expression, so they must be kept. */
  readonly attributes?: readonly string[];
  readonly summing?: Summing<Prepared>;
  /** A rule without this cannot guard. It returns text to say why these options cannot. */
  guarding?(prepared: Prepared): Guarding | string;
  /** `check` must be pure. A rule with `summing` is given the standing of each step that it counts, by the step's index. */
  check?(evidence: Evidence, prepared: Prepared, standings?: ReadonlyMap<number, Standing>): RuleResult;
  /** Grades with I/O. Null leaves the run without a verdict, as when it is not sampled. */
  consult?(evidence: Consultation, prepared: Prepared): Promise<RuleResult | null>;
  /** Returns a rule to load in place of this one, with options that its own schema has parsed. */
  delegate?(prepared: Prepared): { readonly definition: AnyRule; readonly options: Record<string, unknown> };
}

export type AnyRule = RuleDefinition<z.ZodObject, unknown>;

export const defineRule = <Options extends z.ZodObject, Prepared = z.output<Options>>(
  definition: RuleDefinition<Options, Prepared>,
): RuleDefinition<Options, Prepared> => definition;
