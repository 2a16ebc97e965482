/** Finds which calls are covered by a matching earlier step. Each call uses the oldest step that fits it. */

import { formatPath } from '../../json/path.js';
import type { Step } from '../../model/trajectory.js';
import { findLastIndexSorted } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { both, cite, either, not, type Truth } from '../observations.js';
import { type Selected, WHY_UNSELECTED } from '../selector.js';
import { amountChecksOf } from './allowance.js';
import { standingAtEnd } from './command-order.js';
import type { JoinGroup } from './join-index.js';
import { describeJoin, firstDifference } from './join-key.js';
import { inTwoPasses, type Pass } from './passes.js';
import { type EarlierSteps, Prerequisites, type Requirement } from './prerequisites.js';
import { anyResetAmong } from './resets.js';

/** `text` says what a step lacks, and which step came nearest. */
export interface Uncovered {
  readonly text: string;
  /** The nearest step differed in this argument. */
  readonly path?: string;
  /** No step came near. */
  readonly isBare?: boolean;
}

export interface Coverage {
  covers(step: Step): Truth;
  explain(step: Step): Uncovered;
}

class CoveragePass {
  /** These say why the steps with an uncovered call's join key did not count. */
  readonly nearMisses = new Map<Step, string>();
  readonly #prerequisites: Prerequisites;
  readonly #latestUse = new Map<JoinGroup, { readonly used: Step; readonly by: Step }>();

  constructor(
    private readonly evidence: Evidence,
    private readonly requirement: Requirement,
    steps: EarlierSteps,
    private readonly pass: Pass,
  ) {
    this.#prerequisites = new Prerequisites(evidence, requirement, steps, pass);
  }

  cover({ step, matched }: Selected): Truth {
    const found = this.#prerequisites.index.lookUp(step);
    const [fit] = this.#prerequisites.fits(step, found, 'first');
    if (fit) {
      if (this.requirement.once && !this.evidence.isExcepted(step) && this.pass.harms(both(matched, found.readable))) {
        fit.entry.consumed = true;
        this.#latestUse.set(fit.group, { used: fit.entry.step, by: step });
      }
      return fit.truth;
    }
    const nearMiss = this.pass.isLenient && found.groups[0] && this.#nearMiss(found.groups[0], step);
    if (nearMiss) this.nearMisses.set(step, nearMiss);
    return false;
  }

  #nearMiss(group: JoinGroup, step: Step): string | undefined {
    const use = this.#latestUse.get(group);
    const lapsed = this.#prerequisites.lastBefore(group, step);
    if (lapsed && lapsed.index > (use?.used.index ?? -1)) {
      const reset = this.#prerequisites.resets.between(lapsed, step);
      if (reset) return `step ${lapsed.index} no longer counts after ${cite(reset)}`;
      return `step ${lapsed.index} had expired, being ${Math.round((step.startMs ?? 0) - (lapsed.endMs ?? 0)) / 1000}s old`;
    }
    if (use) return `step ${use.used.index} was already used by step ${use.by.index}`;
    const unused = group.timeline.first(
      () => true,
      ({ occurrence }) => occurrence !== step,
    );
    return unused && tooLate(unused.occurrence, step);
  }
}

function tooLate(other: Step, step: Step): string {
  if (other.turn !== null && other.turn === step.turn) return `step ${other.index} was asked for in the same turn`;
  return `step ${other.index} ${other.index > step.index ? 'came later' : 'had not finished'}`;
}

const COVERED: Coverage = { covers: () => true, explain: () => ({ text: '' }) };

const FEW_PAIRS = 16;

/** This fast path needs no index: there are few calls, and each follows a certain match that cannot expire. */
function isTriviallyCovered(
  calls: readonly Selected[],
  earlier: readonly Selected[],
  requirement: Requirement,
  evidence: Evidence,
): boolean {
  const { same, once, within, reset_by } = requirement;
  const areFew = calls.length === 1 || calls.length * earlier.length <= FEW_PAIRS;
  if (once || within !== undefined || reset_by || !areFew) return false;
  const isBefore = (other: Step, step: Step): boolean => other !== step && evidence.order(other, step) === 'before';
  return calls.every(({ step }) =>
    earlier.findLast(
      ({ step: other, matched }) => matched === true && isBefore(other, step) && !firstDifference(same, step, other),
    ),
  );
}

function orderCoverage(
  calls: readonly Selected[],
  requirement: Requirement,
  steps: EarlierSteps,
  evidence: Evidence,
): Coverage {
  const { after, same } = requirement;
  if (isTriviallyCovered(calls, steps.earlier, requirement, evidence)) return COVERED;
  let latestPass: CoveragePass | undefined;
  const covers = inTwoPasses(calls, evidence, (pass) => {
    latestPass = new CoveragePass(evidence, requirement, steps, pass);
    return latestPass.cover.bind(latestPass);
  });
  let sameTool: readonly Step[] | undefined;
  const nearest = (step: Step): Uncovered | undefined => {
    const nearMiss = latestPass?.nearMisses.get(step);
    if (nearMiss) return { text: nearMiss };
    sameTool ??= after.parts.tools ? evidence.steps.filter(({ tool }) => after.matchesTool(tool)) : [];
    const other = sameTool[findLastIndexSorted(sameTool, ({ index }) => index < step.index)];
    if (!other) return undefined;
    const latest = `the latest, step ${other.index},`;
    if (!after.test(other, evidence)) return { text: `${latest} ${WHY_UNSELECTED[other.status]}` };
    const differing = firstDifference(same, step, other);
    if (!differing) return { text: tooLate(other, step) };
    const path = formatPath(['args', ...differing]);
    return { text: `${latest} was one${describeJoin(same, other, 'other', evidence)}`, path };
  };
  return {
    covers,
    explain(step: Step): Uncovered {
      const lack = `no ${after.description}${describeJoin(same, step, 'own', evidence)} came before it`;
      const near = nearest(step);
      return { text: near ? `${lack}; ${near.text}` : lack, path: near?.path, isBare: !near };
    },
  };
}

/** Covers, as well, each call that no reset came before. */
function untilReset(coverage: Coverage, resets: readonly Selected[], evidence: Evidence): Coverage {
  const resetBefore = anyResetAmong(resets, evidence);
  return {
    covers(step: Step): Truth {
      const reset = resetBefore(step);
      return !reset || either(coverage.covers(step), not(reset.matched));
    },
    explain(step: Step): Uncovered {
      const [uncovered, reset] = [coverage.explain(step), resetBefore(step)];
      return reset && uncovered.isBare
        ? { text: `${uncovered.text}; ${cite(reset.step)} made one necessary` }
        : uncovered;
    },
  };
}

export function coverageOf(calls: readonly Selected[], requirement: Requirement, evidence: Evidence): Coverage {
  const { after, reset_by, only_if_reset } = requirement;
  const earlier = calls.length > 0 ? after.select(evidence) : [];
  const resets = ((earlier.length > 0 || only_if_reset) && reset_by?.select(evidence)) || [];
  const steps = { earlier: standingAtEnd(earlier, resets, requirement, evidence), resets };
  const byEarlier = orderCoverage(calls, requirement, steps, evidence);
  const inOrder = only_if_reset ? untilReset(byEarlier, resets, evidence) : byEarlier;
  if (requirement.up_to.length === 0) return inOrder;
  const checkOf = amountChecksOf(calls, requirement, steps, evidence);
  return {
    covers(step: Step): Truth {
      const check = checkOf(step);
      return both(inOrder.covers(step), check === true || ('reason' in check && check));
    },
    explain(step: Step): Uncovered {
      const check = checkOf(step);
      const isOver = inOrder.covers(step) !== false && check !== true && 'text' in check;
      return isOver ? check : inOrder.explain(step);
    },
  };
}
