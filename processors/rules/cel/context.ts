/**
 * Some of what a rule sees of a step lies outside the step: its conversation, its approval and its tool's definition.
 * What a coding agent's step ran and wrote, and a run's usage, are likewise worked out from their parts.
 * Expressions and `custom` rules both read them here, so that the two cannot differ.
 */

import type { Json, JsonObject } from '../../json/value.js';
import type { Approval, Run, Step } from '../../model/trajectory.js';
import { type CodingContext, commandsOf, type Listing, testsOf, workspaceOf, writesOf } from '../coding/activity.js';
import { cite, isUnknown, type Unknown, unknownFromGap } from '../observations.js';
import type { PriceList } from '../spending/prices.js';
import { inDollars, inTokens, type SpendingRun, spendingOf } from '../spending/spending.js';

/** A rule's evidence is one of these. */
export interface StepContext extends CodingContext {
  /**
   * The guard is asking about this call, which is the last step and is presented as if it had succeeded. Only what a rule
   * reports at this step counts, so the rule may skip the others.
   */
  readonly asked?: Step;
  /** Whether the trace's agent span, and all that it carries, has arrived. */
  hasEnded(traceId: string): boolean;
  /** Finds the approval span that decided on the step, anywhere in the conversation. Null means that none fits it. */
  approvalOf(step: Step): Approval | null | Unknown;
}

export type RunContext = Run & StepContext & SpendingRun & { readonly prices: PriceList };

interface Recorded {
  /** This is null when nothing of it was recorded. A map leaves out each field that was not. */
  readonly value: Json;
  /** This may say why a field of a map is left out. */
  readonly why?: Readonly<Record<string, Unknown | undefined>>;
  /** The value is a list that may have more entries, for this reason. */
  readonly unread?: Unknown | undefined;
}

export type Reading = Recorded | Unknown;

function recordedFields(fields: Readonly<Record<string, Json | undefined>>): JsonObject | null {
  const recorded = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  return recorded.length > 0 ? (Object.fromEntries(recorded) as JsonObject) : null;
}

function approval(step: Step, context: StepContext): Reading {
  if (step.guard?.answer) return { value: recordedFields(step.guard.answer) };
  const found = context.approvalOf(step);
  if (found && 'reason' in found) return found;
  // The framework's own decision is about this very call, so a span that says otherwise is about another.
  const own = step.decision === 'unrecorded' ? null : step.decision;
  if (found && (own ?? found.decision) === found.decision) {
    return { value: recordedFields({ approver: found.approver, decision: found.decision }) };
  }
  if (own) return { value: { decision: own } };
  if (step.decision === 'unrecorded') {
    return {
      reason: 'decision_unrecorded',
      message: `${cite(step)} paused and resumed, and the answer was not recorded`,
    };
  }
  // An approval that was lost is not the same as none.
  const gap = context.trajectory.gaps.find((each) => each !== 'no_end');
  return gap ? unknownFromGap(gap) : { value: null };
}

const listed = ({ items, unread }: Listing<Json>): Reading =>
  unread && items.length === 0 ? unread : { value: items, unread };

function tests(step: Step, context: StepContext): Reading {
  const value: Record<string, boolean> = {};
  const why: Record<string, Unknown> = {};
  for (const [field, truth] of Object.entries(testsOf(step, context))) {
    if (isUnknown(truth)) why[field] = truth;
    else value[field] = truth;
  }
  return { value, why };
}

export const readWorkspace = (context: StepContext): Reading => ({ value: workspaceOf(context) });

const COMMAND_READERS = {
  commands: (step: Step, context: StepContext): Reading => listed(commandsOf(step, context)),
  writes: (step: Step, context: StepContext): Reading => listed(writesOf(step, context)),
  tests,
};

const READERS = {
  conversation: (_step: Step, { trajectory }: StepContext): Reading => ({ value: trajectory.conversationId }),
  approval,
  definition: (step: Step): Reading => ({ value: recordedFields({ ...step.definition() }) }),
  workspace: (_step: Step, context: StepContext): Reading => readWorkspace(context),
  ...COMMAND_READERS,
};

export const isOfCommands = (name: string): boolean => Object.hasOwn(COMMAND_READERS, name);

/** A finding that rests on such a variable waits for the spans around its step. A workspace, once known, will do. */
export const restsOnOtherSpans = (name: string): boolean => !isOfCommands(name) && name !== 'workspace';

export type ContextVariable = keyof typeof READERS;
export const CONTEXT_VARIABLES = Object.keys(READERS) as ContextVariable[];

/** These variables are maps with fixed fields, any of which may not have been recorded. */
export const FIELDS: ReadonlyMap<string, readonly string[]> = new Map([
  ['approval', ['approver', 'decision']],
  ['definition', ['description', 'schema']],
  ['tests', ['ran', 'passed', 'failed']],
  ['usage', ['input_tokens', 'output_tokens', 'cost']],
]);

/** Until its trace has ended, what a step lacks may still come. */
export function readContext(name: ContextVariable, step: Step, context: StepContext): Reading {
  const reading = READERS[name](step, context);
  const mayStillCome = 'value' in reading && reading.value === null && !context.hasEnded(step.traceId);
  return mayStillCome ? unknownFromGap('no_end') : reading;
}

/** A count that leaves out some model call is not given at all. */
export function readUsage(run: RunContext): Recorded {
  const [tokens, cost] = [spendingOf(run, inTokens), spendingOf(run, inDollars(run.prices))];
  const counts = { input_tokens: run.usage.inputTokens, output_tokens: run.usage.outputTokens };
  return {
    value: recordedFields({ ...(!tokens.unknown && counts), ...(!cost.unknown && { cost: cost.amount }) }),
    why: { input_tokens: tokens.unknown, output_tokens: tokens.unknown, cost: cost.unknown },
  };
}

/** `what` is a name such as `approval.approver`, and `owner` a phrase such as "step 3". */
export const unrecorded = (what: string, owner: string): Unknown => ({
  reason: 'not_captured',
  message: `${what} was not recorded for ${owner}`,
});
