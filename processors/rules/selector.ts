import { z } from 'zod';
import { EFFECT_CLASSES, STEP_STATUSES, type Step, type StepStatus } from '../model/trajectory.js';
import { globs } from '../util/glob.js';
import { stepCondition } from './cel/condition.js';
import { isOfCommands, restsOnOtherSpans } from './cel/context.js';
import type { Evidence } from './define.js';
import {
  type Assessment,
  assuming,
  both,
  cite,
  isKnownByCheck,
  type Observation,
  type Truth,
  type Unknown,
  undecided,
  unknownFromGap,
  unnamed,
  unreadablePart,
} from './observations.js';
import { name, oneOrMore } from './options.js';
import { GAVE_UP, SearchLimitError } from './search-limit.js';

export const effectClass = z.enum(EFFECT_CLASSES);
export const stepStatus = z.enum(STEP_STATUSES);

const parts = z.strictObject({
  tools: oneOrMore(name).optional().describe('Tool names or globs'),
  agent: oneOrMore(name).optional().describe("Names or globs of the step's nearest agent"),
  effect: oneOrMore(effectClass).optional(),
  trusted: z.boolean().optional().describe("Whether the catalogue says that the step's tool is trusted"),
  status: oneOrMore(stepStatus).optional(),
  where: stepCondition.optional(),
});

/** A selector matched this step, or may have. */
export interface Selected {
  readonly step: Step;
  readonly matched: true | Unknown;
}

export const selectAll = (steps: readonly Step[]): Selected[] => steps.map((step) => ({ step, matched: true }));

/** Whether the step was asked for and shows no sign of running or pausing, so that its span may be lost. */
export const mayHaveRun = (step: Step): boolean => step.status === 'pending' && !step.paused;

/** A message must not say that a call ran while the guard is still deciding on it. */
export const hasRun = (step: Step, { asked }: Evidence): boolean =>
  step !== asked && (step.status === 'ok' || step.status === 'error');

export const unknownIfRan = (step: Step): Unknown => ({
  reason: 'pending_step',
  message: `${cite(step)} was asked for, and nothing shows whether it ran`,
});

export const unknownIfStopped = (step: Step): Unknown => ({
  reason: 'no_effects',
  message: `the user said no to ${cite(step)}, and nothing shows whether its tool stopped`,
});

/** Messages use these words for a call of the right tool that a selector of `ok` steps did not match. */
export const WHY_UNSELECTED = { ok: 'did not match', error: 'failed', denied: 'was denied', pending: 'did not run' };

const MAX_TERMS_LENGTH = 160;

export class Selector {
  readonly matchesTool: (tool: string) => boolean;
  readonly #matchesAgent: ((agent: string) => boolean) | undefined;
  readonly #statuses: readonly StepStatus[];
  readonly #matchesAll: boolean;
  /** The selector picks the steps that a rule relies on, not those that it judges. A refused call is never one. */
  readonly #seeksSuccess: boolean;

  constructor(
    readonly parts: Readonly<SelectorParts>,
    defaultStatuses: readonly StepStatus[] = stepStatus.options,
  ) {
    this.matchesTool = parts.tools ? globs(parts.tools) : () => true;
    this.#matchesAgent = parts.agent && globs(parts.agent);
    this.#statuses = parts.status ?? defaultStatuses;
    this.#seeksSuccess = !defaultStatuses.includes('error');
    this.#matchesAll =
      !(parts.tools || parts.agent || parts.effect || parts.where) &&
      parts.trusted === undefined &&
      STEP_STATUSES.every((each) => this.#statuses.includes(each));
  }

  /** Messages use this text, such as "request_approval call where `result.approved`". */
  get description(): string {
    return this.#described(this.parts.where?.meaning === null);
  }

  /** The guard's advice uses this text. The reason has the rule's description already, and a model reads CEL well. */
  get terms(): string {
    return this.#described(this.hasPlainTerms);
  }

  /** Whether `terms` shows all that the selector asks. A long expression gives way to its rule's description. */
  get hasPlainTerms(): boolean {
    const { where } = this.parts;
    return !where?.meaning || where.source.length <= MAX_TERMS_LENGTH;
  }

  #described(showsSource: boolean): string {
    const { tools, agent, effect, trusted, where } = this.parts;
    const trust = trusted === undefined ? undefined : trusted ? 'trusted' : 'untrusted';
    const words = [trust, effect?.join(' or '), tools?.join(' or '), 'call', agent && `by ${agent.join(' or ')}`];
    if (where) words.push(showsSource ? `where \`${where.source}\`` : `that satisfies ${where.quoted}`);
    return words.filter(Boolean).join(' ');
  }

  /** Whether true or false can change when the spans above a step arrive. A missing agent gives unknown anyway. */
  get awaitsAgentSpan(): boolean {
    const { where } = this.parts;
    return where !== undefined && (where.reads.has('attributes') || where.context.some(restsOnOtherSpans));
  }

  /** Whether it can tell one command of a shell step from another. */
  get readsCommands(): boolean {
    return this.parts.where?.context.some(isOfCommands) ?? false;
  }

  test(step: Step, evidence: Evidence): Truth {
    if (!this.matchesTool(step.tool)) return false;
    const { effect, trusted } = this.parts;
    if (trusted !== undefined && trusted !== evidence.tool(step.tool).trusted) return false;
    if (effect && (step.effectClass === null || !effect.includes(step.effectClass))) return false;
    let matched = this.#testStatus(step, step.status, evidence);
    // If the recorded status may be wrong, the result holds only if the true status would give the same.
    if (matched === false && mayHaveRun(step)) {
      const hadItRun = this.#testStatus(step, 'ok', evidence) || this.#testStatus(step, 'error', evidence);
      matched = both(unknownIfRan(step), hadItRun);
    } else if (matched === false && step.mayHaveIgnoredRefusal && !this.#seeksSuccess) {
      matched = both(unknownIfStopped(step), this.#testStatus(step, 'ok', evidence));
    } else if (evidence.mayHaveFailed(step) && typeof matched === 'boolean') {
      if (this.#testStatus(step, 'error', evidence) !== matched) matched = unreadablePart(step, 'result');
    }
    if (!this.#matchesAgent) return matched;
    if (step.agent !== null) return both(matched, this.#matchesAgent(step.agent));
    if (isKnownByCheck(step, evidence)) return both(matched, unnamed('agent'));
    return both(matched, !evidence.hasEnded(step.traceId) && unknownFromGap('no_end'));
  }

  select(evidence: Evidence, steps = evidence.steps): Selected[] {
    const selected: Selected[] = [];
    for (const step of steps) {
      const matched = this.#matchesAll || this.test(step, evidence);
      if (matched !== false) selected.push({ step, matched });
    }
    return selected;
  }

  /** Selects the calls of a rule that judges each by itself. Before a call, that is the asked one alone. */
  selectJudged(evidence: Evidence): Selected[] {
    return this.select(evidence, evidence.asked && [evidence.asked]);
  }

  #testStatus(step: Step, status: StepStatus, evidence: Evidence): Truth {
    return this.#statuses.includes(status) && (this.parts.where?.holds(step, evidence, status) ?? true);
  }
}

type SelectorParts = z.output<typeof parts>;

const selector = (statuses?: readonly StepStatus[]): z.ZodType<Selector, string | string[] | z.input<typeof parts>> =>
  z
    .union([oneOrMore(name), parts], {
      error: 'expected a tool name, a list of them, or {tools, agent, effect, trusted, status, where}',
    })
    .transform((written) => new Selector(Array.isArray(written) ? { tools: written } : written, statuses));

/** These schemas differ in the statuses that they match by default. Add `.prefault({})` to make one optional. */
export const anyCalls = selector();
export const callsThatRan = selector(['ok', 'error']);
export const okCalls = selector(['ok']);

type Judge = (step: Step) => Observation | readonly Observation[] | null;

function orUndecided(judge: Judge, step: Step): ReturnType<Judge> {
  try {
    return judge(step);
  } catch (error) {
    if (error instanceof SearchLimitError) return undecided(step, GAVE_UP);
    throw error;
  }
}

/**
 * Judges selected steps one by one. A violation at a step that may not be selected is left undecided. With no step to
 * judge, the rule does not apply.
 */
export function judgeEach(selected: readonly Selected[], judge: Judge): Assessment {
  const observations: Observation[] = [];
  let applies = false;
  for (const { step, matched } of selected) {
    applies ||= matched === true || step.status !== 'pending';
    const found = orUndecided(judge, step);
    if (found === null) continue;
    for (const each of 'basis' in found ? [found] : found) observations.push(assuming(matched, each));
  }
  return { observations, applies };
}
