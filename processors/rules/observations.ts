/**
 * A rule reports observations: what it saw, and what that rests on. The engine then decides, for all rules, what gaps
 * in the evidence do to the grade and when a finding may be published.
 */

import { formatPath, type Path } from '../json/path.js';
import { isScrubbed, isScrubbedAt } from '../json/scrubbed.js';
import { isList, isObject, type Json } from '../json/value.js';
import { type Anchor, type Content, GAPS, type Gap, type Step, UNKNOWN_TOOL } from '../model/trajectory.js';
import type { Due } from '../model/verdict.js';
import { getOrCreate } from '../util/lists.js';
import { isSlowToRead } from './large-results.js';

/** An `Unknown` says why the evidence cannot answer a question. */
export interface Unknown {
  /** The reason is a code, such as `not_captured`, `unknown_order` or `expression_error`. */
  readonly reason: string;
  readonly message: string;
}

/** An expression used up its budget. This is the rule's fault and not the evidence's, so its grade is `error`. */
export const WORK_LIMIT = 'work_limit';

/** Rules reason in three-valued logic. */
export type Truth = boolean | Unknown;

export const isUnknown = (truth: Truth): truth is Unknown => typeof truth === 'object';

/** This is three-valued AND: false wins over unknown, and unknown wins over true. */
export const both = (a: Truth, b: Truth): Truth => (a === false || b === false ? false : a === true ? b : a);

export const not = (truth: Truth): Truth => (typeof truth === 'boolean' ? !truth : truth);

export const either = (a: Truth, b: Truth): Truth => not(both(not(a), not(b)));

const UNREADABLE = { not_captured: 'not captured', redacted: 'redacted', truncated: 'cut off or too deeply nested' };

export const capturedValue = (content: Content | null | undefined): Json | undefined =>
  content?.state === 'present' ? content.value : undefined;

/** `what` is a phrase such as "the result of step 3". */
export function unreadable(state: Content['state'], what: string): Unknown {
  const reason = state === 'present' ? 'not_captured' : state;
  return { reason, message: `cannot read ${what}: ${UNREADABLE[reason]}` };
}

export const cite = (step: Step): string => `step ${step.index} (${step.tool})`;

/** Says why the step could be a call of any tool, if that is so. */
export function unreadableName({ tool, index }: Step): Unknown | undefined {
  if (tool !== UNKNOWN_TOOL && !isScrubbed(tool)) return undefined;
  return unreadable(tool === UNKNOWN_TOOL ? 'not_captured' : 'redacted', `the name of the tool of step ${index}`);
}

export const unreadablePart = (step: Step, part: 'args' | 'result'): Unknown =>
  unreadable(step[part].state, `the ${part === 'args' ? 'arguments' : part} of ${cite(step)}`);

/**
 * A tracer records `pay(500)` as `500`, and then any name may be that of an argument. This cannot be so when a model's
 * request is known, since that has the names.
 */
export function unnamedArguments(step: Step): Unknown | undefined {
  const args = capturedValue(step.args) ?? {};
  if (step.turn !== null || isObject(args) || (isList(args) && args.length === 0)) return undefined;
  return unreadable('not_captured', `the names of the arguments of ${cite(step)}`);
}

/** A run is graded many times, and this saves reading each large result again. */
const holdsScrubbedPart = new WeakMap<Content, boolean>();

/** Says whether the whole value at `path` is known. A path that leads nowhere is known to hold nothing. */
export function readableAt(step: Step, part: 'args' | 'result', path: Path = []): true | Unknown {
  const content = step[part];
  if (content.state !== 'present') return unreadablePart(step, part);
  const unnamed = part === 'args' && typeof path[0] === 'string' && unnamedArguments(step);
  if (unnamed) return unnamed;
  const isHidden = (): boolean => isScrubbedAt(content.value, path);
  const isCached = path.length === 0 && isSlowToRead(content);
  if (!(isCached ? getOrCreate(holdsScrubbedPart, content, isHidden) : isHidden())) return true;
  return unreadable(
    'redacted',
    `${path.length === 0 ? 'all the ' : ''}${formatPath([part, ...path])} of ${cite(step)}`,
  );
}

const GAP_MEANINGS: Readonly<Record<Gap, string>> = {
  no_end: 'the trace has not ended',
  missing_steps: 'some steps were lost',
  missing_traces: 'other traces of the conversation may be lost',
  overflow: 'the oldest steps were let go',
  unread_spans: 'some spans look like tool calls and could not be read',
};

export const unknownFromGap = (gap: Gap): Unknown => ({ reason: gap, message: GAP_MEANINGS[gap] });

export const UNNAMED = 'unnamed';

/** A check may leave out its service, agent, version or environment, and the spans that would say have yet to come. */
export const unnamed = (field: string): Unknown => ({
  reason: UNNAMED,
  message: `the guard was not told the ${field}`,
});

/** Whether the guard is deciding, and knows the step from its check alone. */
export const isKnownByCheck = (step: Step, { asked }: { readonly asked?: Step }): boolean =>
  asked !== undefined && step.guard !== undefined && step.spanId === null;

export interface Details {
  /** The offending value is here, as in `args.rows[0].note` or `output`. */
  readonly path?: string;
  /** This identifies the finding in place of `path`, if the rule has masked that. Masks can change as spans arrive. */
  readonly stablePath?: string;
  /** The key tells apart findings with the same step and path. It is hashed, and must not change as spans arrive. */
  readonly key?: string;
  /** An older store may know the finding by this key or path. It then keeps its id, and does not alert again. */
  readonly formerly?: Pick<Details, 'key' | 'path'>;
  /** The finding keeps its identity if its path changes. This suits a rule that gives one finding for each step. */
  readonly anyPath?: boolean;
  /** The finding is identified by `key` alone, and keeps its identity if its step changes. */
  readonly anyStep?: boolean;
  /** A finding with no step names its trace and its offending span here. */
  readonly traceId?: string;
  readonly anchor?: Anchor | null;
  /**
   * The offending value or order came from this step's result. `quote` is masked text from there, which the engine
   * adds to the finding's message. The rule's own message must quote no result.
   */
  readonly source?: { readonly step: Step; readonly quote?: string };
  /** The finding waits until then, if that is later than its basis requires. */
  readonly due?: Due;
  /** These gaps could clear the finding. They replace the default for its basis. */
  readonly clearedBy?: readonly Gap[];
  /** What is unknown at this step could hide a finding at any other, so an exception for the step does not settle it. */
  readonly bearsOnRun?: boolean;
  /** A `custom` rule says here whether it has read any result, which its message may then quote. */
  readonly mayQuoteResult?: boolean;
  /** The engine sets this while a span that is still to come could bring the finding under an exception. */
  readonly awaitsException?: boolean;
}

export interface Violation extends Details {
  readonly basis: 'seen' | 'missing_before' | 'missing_by_end';
  readonly step: Step | null;
  readonly message: string;
}

export interface Undecided extends Unknown, Details {
  readonly basis: 'undecided';
  readonly step: Step | null;
}

export type Observation = Violation | Undecided;

const violation =
  (basis: Violation['basis']) =>
  (step: Step | null, message: string, details?: Details): Violation => ({ basis, step, message, ...details });

/** The evidence shows this violation, and no further span could clear it. */
export const seen = violation('seen');

/** A lost or late span from before the step could clear this violation. */
export const missingBefore = violation('missing_before');

/** This violation rests on the run as a whole, so any gap could clear it. */
export const missingByEnd = violation('missing_by_end');

/** There may be a violation here, and the evidence does not say. */
export const undecided = (step: Step | null, { reason, message }: Unknown, details?: Details): Undecided => ({
  basis: 'undecided',
  step,
  reason,
  message,
  ...details,
});

/** Makes a violation undecided when its `premise` is unknown. */
export function assuming(premise: true | Unknown, observation: Observation): Observation {
  if (premise === true || observation.basis === 'undecided') return observation;
  const message = `${premise.message}, so this is unconfirmed: ${observation.message}`;
  return { ...observation, basis: 'undecided', reason: premise.reason, message };
}

export interface Assessment {
  readonly observations?: readonly Observation[];
  /** This is false when there was nothing to grade. */
  readonly applies?: boolean;
  /** Scores run from 0 to 1. By default a pass is 1 and a failure 0. */
  readonly score?: number;
  /** The default is the first finding's message, or a stock phrase. */
  readonly explanation?: string;
  /** These gaps could not turn this pass, or `not_applicable`, into a failure. By default, any gap could. */
  readonly despite?: readonly Gap[];
  /** The engine sets this to the number of steps that the rule's exceptions excused. */
  readonly excepted?: number;
  /** And this to their indexes. */
  readonly exceptedSteps?: ReadonlySet<number>;
}

export const assessmentOf = (result: Assessment | readonly Observation[]): Assessment =>
  (Array.isArray(result) ? { observations: result } : result) as Assessment;

export const ANY_GAP: readonly Gap[] = GAPS;
