/** Finds the steps of `reset_by` that cancel an earlier step for a call. */

import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { both, cite, not, type Truth } from '../observations.js';
import type { Selected } from '../selector.js';
import { counterparts, EARLIER } from './counterparts.js';
import { BEFORE, type Extent, extentOf, mayContain, NOT_BEFORE, precedences } from './extent.js';
import { entryOf, type JoinEntry } from './join-index.js';
import { cameBefore, unknownOrder } from './moments.js';
import type { Pass } from './passes.js';
import { Timeline } from './timeline.js';

/** A reset counts when it came before the call, or ran alongside it and is listed first. */
function countsAgainst(reset: Step, step: Step, evidence: Evidence): Truth {
  const isBefore = cameBefore(reset, step, evidence);
  if (isBefore === true || reset.index >= step.index) return isBefore;
  const precedence = evidence.order(step, reset);
  return precedence === 'unknown' ? unknownOrder(cite(reset), step) : precedence === 'not_before' || isBefore;
}

/** Returns a search for a reset that counts against a call, which prefers one that certainly does. */
export function anyResetAmong(resets: readonly Selected[], evidence: Evidence): (call: Step) => Selected | undefined {
  const firsts = [resets.find(({ matched }) => matched === true), resets[0]];
  let findEarlier: ReturnType<typeof counterparts> | undefined;
  return (call) => {
    const found = firsts.flatMap((reset): Selected[] => {
      const matched = reset !== undefined && both(reset.matched, countsAgainst(reset.step, call, evidence));
      return reset && matched ? [{ step: reset.step, matched }] : [];
    });
    if (resets.length === 0 || found[0]?.matched === true) return found[0];
    findEarlier ??= counterparts(() => resets, [], EARLIER, evidence);
    return findEarlier(call) ?? found[0];
  };
}

export class Resets {
  readonly #timeline: Timeline<JoinEntry>;

  constructor(
    resets: readonly Selected[],
    private readonly evidence: Evidence,
    private readonly pass: Pass,
  ) {
    const counted = pass.isLenient ? resets.filter(({ matched }) => matched === true) : resets;
    this.#timeline = new Timeline(counted.map((reset) => entryOf(reset, evidence)));
  }

  /** Returns the latest reset that counts against `step`, and whose result `earlier` could not have seen. */
  between(earlier: Step, step: Step): Step | undefined {
    const { evidence, pass } = this;
    const may = (a: Extent, b: Extent, wanted: number): boolean =>
      (precedences(a, b, evidence) & pass.harming(wanted)) !== 0;
    return this.#timeline.last(
      (resets) =>
        may(resets, extentOf(earlier), NOT_BEFORE) &&
        (may(resets, extentOf(step), BEFORE) ||
          (resets.index.min < step.index && may(extentOf(step), resets, NOT_BEFORE))),
      ({ step: reset, matched }) =>
        reset !== earlier &&
        pass.harms(
          both(both(matched, countsAgainst(reset, step, evidence)), not(cameBefore(reset, earlier, evidence))),
        ),
    )?.step;
  }

  /** Whether `earlier` could not have seen the result of `reset`, which `between` gave for the same call. */
  cancels(reset: Step, earlier: Step): boolean {
    return reset !== earlier && this.pass.harms(not(cameBefore(reset, earlier, this.evidence)));
  }

  /** Whether no step in `extent` could have seen the result of `reset`. A reset does not cancel itself. */
  cancelsAll(reset: Step, extent: Extent): boolean {
    const own = extentOf(reset);
    return !mayContain(extent, own) && (precedences(own, extent, this.evidence) & this.pass.helping(BEFORE)) === 0;
  }
}
