/** Finds the earlier steps that fit a call: they match, share its `same` values, came before it, and still count. */

import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { both, type Truth, type Unknown } from '../observations.js';
import type { Selected, Selector } from '../selector.js';
import { BEFORE, type Extent, extentOf, precedences } from './extent.js';
import { type JoinEntry, type JoinGroup, JoinIndex } from './join-index.js';
import type { JoinKey } from './join-key.js';
import { cameBefore } from './moments.js';
import type { Pass } from './passes.js';
import { Resets } from './resets.js';

/** These are the options of `only_after`, and of `by.call` in `requires_approval`. */
export interface Requirement {
  readonly after: Selector;
  readonly same: JoinKey;
  readonly once: boolean;
  readonly within?: number;
  readonly reset_by?: Selector;
  /** A call needs nothing before it until there has been a reset. */
  readonly only_if_reset?: boolean;
  readonly up_to: JoinKey;
  /** Each earlier step grants its `up_to` anew, as an approval does. Reading a total again does not. */
  readonly renews: boolean;
}

/** These are the steps that `after` and `reset_by` select. */
export interface EarlierSteps {
  readonly earlier: readonly Selected[];
  readonly resets: readonly Selected[];
}

export interface Fit {
  readonly entry: JoinEntry;
  readonly group: JoinGroup;
  /** This is unknown if the pass only takes the step to fit. */
  readonly truth: Truth;
}

const UNTIMED: Unknown = { reason: 'unknown_time', message: 'the steps have no times, so `within` cannot be checked' };

export class Prerequisites {
  readonly index: JoinIndex;
  readonly resets: Resets;

  constructor(
    private readonly evidence: Evidence,
    private readonly requirement: Requirement,
    { earlier, resets }: EarlierSteps,
    private readonly pass: Pass,
  ) {
    const timed = earlier.map(({ step, matched }) => ({
      step,
      matched: matched === true ? this.#isTimed(step) : matched,
    }));
    this.index = new JoinIndex(requirement.same, timed, evidence);
    this.resets = new Resets(resets, evidence, pass);
  }

  /** Yields the first or last fit of each group that `step` may join, the more certain groups first. */
  *fits(step: Step, { readable, groups }: ReturnType<JoinIndex['lookUp']>, end: 'first' | 'last'): Generator<Fit> {
    const known = both(readable, this.#isTimed(step));
    for (const group of groups) {
      if (!this.pass.isLenient && !(group.isCertain && known === true)) continue;
      const entry = this.#search(group, step, end);
      if (!entry) continue;
      yield { entry, group, truth: both(known, both(entry.matched, cameBefore(entry.step, step, this.evidence))) };
    }
  }

  /** Returns the last step of the group that came before `step`, whether or not it still counts. */
  lastBefore({ timeline }: JoinGroup, step: Step): Step | undefined {
    return timeline.last(
      (extent) => this.#mayBeBefore(extent, step),
      ({ occurrence }) => this.#isBefore(occurrence, step),
    )?.occurrence;
  }

  #search({ timeline }: JoinGroup, step: Step, end: 'first' | 'last'): JoinEntry | undefined {
    // A reset that cancels one step is likely to cancel its neighbours too, so they are skipped together.
    let reset: Step | undefined;
    return timeline[end](
      (extent) =>
        this.#mayBeBefore(extent, step) &&
        !(extent.recordedEndMs.isWhole && this.#isStale(extent.recordedEndMs.max, step)) &&
        !(reset && this.resets.cancelsAll(reset, extent)),
      ({ occurrence: earlier }) => {
        if (this.#isStale(earlier.endMs, step) || !this.#isBefore(earlier, step)) return false;
        if (reset && this.resets.cancels(reset, earlier)) return false;
        const cancelling = this.resets.between(earlier, step);
        reset = cancelling ?? reset;
        return !cancelling;
      },
    );
  }

  #isBefore(earlier: Step, step: Step): boolean {
    return this.pass.helps(cameBefore(earlier, step, this.evidence));
  }

  #mayBeBefore(extent: Extent, step: Step): boolean {
    return (precedences(extent, extentOf(step), this.evidence) & this.pass.helping(BEFORE)) !== 0;
  }

  #isTimed({ startMs, endMs }: Step): true | Unknown {
    return this.requirement.within === undefined || (startMs !== null && endMs !== null) || UNTIMED;
  }

  #isStale(endMs: number | null, { startMs }: Step): boolean {
    const { within } = this.requirement;
    return within !== undefined && startMs !== null && endMs !== null && startMs - endMs > within;
  }
}
