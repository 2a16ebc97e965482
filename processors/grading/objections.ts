/**
 * Judges one call before it runs, with the rules' own `check`. The trajectory presents the call as if it had succeeded,
 * and the calls that are still running as if they will.
 */

import { type Gap, isLeftOut, type Step } from '../model/trajectory.js';
import type { Finding, RuleInfo } from '../model/verdict.js';
import { type Contribution, isJudged, type Quota } from '../quotas/contribution.js';
import type { Standing } from '../quotas/total.js';
import type { Guarding } from '../rules/define.js';
import {
  assessmentOf,
  assuming,
  type Observation,
  readableAt,
  UNNAMED,
  type Undecided,
  undecided,
  unknownFromGap,
  unnamedArguments,
} from '../rules/observations.js';
import { spread } from '../util/lazy.js';
import { FAILING_CLOSED } from './decide.js';
import type { RuleTask, ScopedEvidence } from './evidence.js';
import { taskOf } from './excepting.js';
import { findingsOf, printable } from './findings.js';
import { applyGaps } from './gaps.js';
import { gateOf, versionFilterOf } from './gate.js';

export interface Objection {
  readonly rule: RuleInfo;
  readonly finding: Finding;
  /** This tells the model what would make the call acceptable. It is masked. */
  readonly advice: string;
}

/** What one call adds to each guarding quota. */
export type Shares = ReadonlyMap<Quota, Contribution>;

export interface QuotaPort {
  /** Adds `share`, which is not counted yet, to the shares in its window, and compares the sum with the limit. */
  standingOf(quota: Quota, share: Contribution): Standing;
}

const isRunning = (step: Step): boolean => step.guard?.state === 'running';

/** Gives the evidence on which a rule judges `asked`. */
export function evidenceBefore(shared: ScopedEvidence, asked: Step, { lookBack }: Guarding): ScopedEvidence {
  return spread(shared, {
    asked,
    steps: lookBack === 0 ? [asked] : shared.steps.filter((step) => !isLeftOut(step)),
    gaps: lookBack === 0 ? [] : shared.gaps,
    excusesRunning: false,
    hasEnded: () => true,
    mayHaveFailed: (step) => !isRunning(step) && shared.mayHaveFailed(step),
  });
}

/** Gives the call's share of a quota, if the rule counts it. */
export function shareOf(task: RuleTask, step: Step): Contribution | undefined {
  const { rule, evidence } = task;
  const { truth } = gateOf(task);
  if (truth === false || versionFilterOf(task)?.(step.traceId) === false) return undefined;
  const [share] = rule.definition.summing?.contributionsOf(evidence, rule.prepared) ?? [];
  return share && truth !== true ? { ...share, isSure: false } : share;
}

function observe(task: RuleTask, standings?: ReadonlyMap<number, Standing>): readonly Observation[] {
  const { rule, evidence } = task;
  const result = rule.definition.check?.(evidence, rule.prepared, standings) ?? [];
  return assessmentOf(task.except?.(result) ?? result).observations ?? [];
}

const without = ({ rule, set, evidence }: RuleTask, isGone: (step: Step) => boolean): RuleTask =>
  taskOf(rule, set, spread(evidence, { steps: evidence.steps.filter((step) => !isGone(step)) }));

/** Keeps what bears on the asked call. A violation that names no step does so if it would not be there without it. */
function observeAt(task: RuleTask, asked: Step, standings?: ReadonlyMap<number, Standing>): Observation[] {
  let before: ReadonlySet<string> | undefined;
  return observe(task, standings).filter(({ step, basis, bearsOnRun, message }) => {
    if (step === asked || (basis === 'undecided' && (!step || bearsOnRun))) return true;
    if (step) return false;
    before ??= new Set(observe(without(task, (each) => each === asked)).map((each) => each.message));
    return !before.has(message);
  });
}

/** Finds a gap that could hide what would make the call a violation. */
function hidingGap({ gaps, steps }: ScopedEvidence, { lookBack, despite }: Guarding): Gap | undefined {
  return gaps.find((gap) => !despite?.includes(gap) && !(gap === 'overflow' && steps.length > lookBack));
}

function judge(
  task: RuleTask,
  asked: Step,
  guarding: Guarding,
  standing: Standing | undefined,
): readonly Observation[] {
  const { evidence } = task;
  const { truth } = gateOf(task);
  if (truth === false || versionFilterOf(task)?.(asked.traceId) === false || evidence.isExcepted(asked)) return [];
  // A call that a quota may not count could be made any number of times.
  if (truth !== true && task.rule.definition.summing) return [undecided(asked, truth)];
  let found = observeAt(task, asked, standing && new Map([[asked.index, standing]]));
  // A call that is running counts against this one and never for it, so the rule must hold without it too.
  const isOther = (step: Step): boolean => step !== asked && isRunning(step);
  if (found.length === 0 && evidence.steps.some(isOther)) found = observeAt(without(task, isOther), asked);
  if (found.length > 0) return applyGaps(found, evidence).map((each) => assuming(truth, each));
  const gap = hidingGap(evidence, guarding);
  return gap ? [undecided(asked, unknownFromGap(gap))] : [];
}

/** Explains why a rule cannot decide. Its own message may quote a result, unless the rule reads nothing but the call. */
function causeOf({ reason, message }: Undecided, asked: Step, { gaps }: ScopedEvidence, guarding: Guarding): string {
  const gap = gaps.find((each) => each === reason);
  if (gap) return unknownFromGap(gap).message;
  if (guarding.lookBack === 0) return message;
  if (reason === UNNAMED) return 'the app did not tell the guard its service, agent, version or environment';
  if (unnamedArguments(asked) || readableAt(asked, 'args') !== true) {
    return 'its arguments must be one JSON object, of ordinary size and with no placeholders';
  }
  return reason === 'expression_error' ? 'a value has the wrong type' : `something that it needs is unknown: ${reason}`;
}

function adviceOf(observation: Observation, asked: Step, { evidence }: RuleTask, guarding: Guarding): string {
  const advice = guarding.advice(asked, evidence, observation);
  if (observation.basis !== 'undecided') return advice;
  const opening = `it cannot tell whether this call is allowed (${causeOf(observation, asked, evidence, guarding)})`;
  return advice === observation.message ? opening : `${opening}; ${advice}`;
}

function objections(
  task: RuleTask,
  asked: Step,
  found: readonly Observation[],
  adviceFor: (each: Observation) => string,
): Objection[] {
  const violations = found.filter(({ basis }) => basis !== 'undecided');
  const reported = violations.length > 0 ? violations : found.slice(0, 1);
  const placed = reported.map((each) => ({
    ...each,
    step: asked,
    message: (each.basis === 'undecided' ? FAILING_CLOSED : '') + each.message,
  }));
  return findingsOf(placed, task).map((finding, at) => ({
    rule: task.rule.info,
    finding,
    advice: printable(adviceFor(reported[at] as Observation), task.evidence),
  }));
}

/** `quota` is the rule's, if it is one. Without `port`, the call is taken to be within it. */
export function objectionsTo(
  task: RuleTask,
  asked: Step,
  guarding: Guarding,
  quota: Quota | undefined,
  port: QuotaPort | undefined,
): { readonly objections: readonly Objection[]; readonly share?: Contribution | undefined } {
  try {
    if (guarding.calls?.test(asked, task.evidence) === false) return { objections: [] };
    const share = quota && shareOf(task, asked);
    const standing = quota && share && isJudged(share) ? port?.standingOf(quota, share) : undefined;
    const found = judge(task, asked, guarding, standing);
    if (found.length === 0) return { objections: [], share };
    return { objections: objections(task, asked, found, (each) => adviceOf(each, asked, task, guarding)), share };
  } catch (error) {
    const message = `the rule broke: ${error instanceof Error ? error.message : String(error)}`;
    const broken = undecided(asked, { reason: 'rule_error', message });
    return {
      objections: objections(task, asked, [broken], () => 'it broke on this call, so the call cannot be allowed'),
    };
  }
}
