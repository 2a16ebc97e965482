/** Finds which calls are covered by a matching earlier step. Each call uses the oldest step that fits it. */

import { formatPath } from '../../json/path.js';
import type { Step } from '../../model/trajectory.js';
import { findLastIndexSorted } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { both, cite, type Truth, type Unknown } from '../observations.js';
import { type Selected, type Selector, WHY_UNSELECTED } from '../selector.js';
import { BEFORE, type Extent, extentOf, precedences } from './extent.js';
import { type JoinEntry, type JoinGroup, JoinIndex } from './join-index.js';
import { describeJoin, firstDifference, type JoinKey } from './join-key.js';
import { cameBefore } from './moments.js';
import { inTwoPasses, type Pass } from './passes.js';
import { Resets } from './resets.js';

interface Requirement {
  readonly after: Selector;
  readonly same: JoinKey;
  readonly once: boolean;
  readonly within?: number;
  readonly reset_by?: Selector;
}

/** `text` says what a step lacks, and which step came nearest. */
export interface Uncovered {
  readonly text: string;
  /** The nearest step differed in this argument. */
  readonly path?: string;
}

export interface Coverage {
  covers(step: Step): Truth;
  explain(step: Step): Uncovered;
}

class CoveragePass {
  /** These say why the steps with an uncovered call's join key did not count. */
  readonly nearMisses = new Map<Step, string>();
  readonly #earlier: JoinIndex;
  readonly #resets: Resets;
  readonly #latestUse = new Map<JoinGroup, { readonly used: Step; readonly by: Step }>();

  constructor(
    private readonly evidence: Evidence,
    private readonly requirement: Requirement,
    earlier: readonly Selected[],
    resets: readonly Selected[],
    private readonly pass: Pass,
  ) {
    const timed = earlier.map(({ step, matched }) => ({
      step,
      matched: matched === true ? this.#isTimed(step) : matched,
    }));
    this.#earlier = new JoinIndex(requirement.same, timed, evidence);
    this.#resets = new Resets(resets, evidence, pass);
  }

  cover({ step, matched }: Selected): Truth {
    const { readable, groups } = this.#earlier.lookUp(step);
    const known = both(readable, this.#isTimed(step));
    for (const group of groups) {
      if (!this.pass.isLenient && !(group.isCertain && known === true)) continue;
      const found = this.#oldestFit(group, step);
      if (!found) continue;
      if (this.requirement.once && !this.evidence.isExcepted(step) && this.pass.harms(both(matched, readable))) {
        found.consumed = true;
        this.#latestUse.set(group, { used: found.occurrence, by: step });
      }
      return both(known, both(found.matched, cameBefore(found.occurrence, step, this.evidence)));
    }
    const nearMiss = this.pass.isLenient && groups[0] && this.#nearMiss(groups[0], step);
    if (nearMiss) this.nearMisses.set(step, nearMiss);
    return false;
  }

  #oldestFit({ timeline }: JoinGroup, step: Step): JoinEntry | undefined {
    // A reset that cancels one step is likely to cancel its neighbours too, so they are skipped together.
    let reset: Step | undefined;
    return timeline.first(
      (extent) =>
        this.#mayBeBefore(extent, step) &&
        !(extent.recordedEndMs.isWhole && this.#isStale(extent.recordedEndMs.max, step)) &&
        !(reset && this.#resets.cancelsAll(reset, extent)),
      ({ occurrence: earlier }) => {
        if (this.#isStale(earlier.endMs, step) || !this.#isBefore(earlier, step)) return false;
        if (reset && this.#resets.cancels(reset, earlier)) return false;
        const cancelling = this.#resets.between(earlier, step);
        reset = cancelling ?? reset;
        return !cancelling;
      },
    );
  }

  #nearMiss(group: JoinGroup, step: Step): string | undefined {
    const { timeline } = group;
    const use = this.#latestUse.get(group);
    const lapsed = timeline.last(
      (extent) => this.#mayBeBefore(extent, step),
      ({ occurrence }) => this.#isBefore(occurrence, step),
    )?.occurrence;
    if (lapsed && lapsed.index > (use?.used.index ?? -1)) {
      const reset = this.#resets.between(lapsed, step);
      if (reset) return `step ${lapsed.index} no longer counts after ${cite(reset)}`;
      return `step ${lapsed.index} had expired, being ${Math.round((step.startMs ?? 0) - (lapsed.endMs ?? 0)) / 1000}s old`;
    }
    if (use) return `step ${use.used.index} was already used by step ${use.by.index}`;
    const unused = timeline.first(
      () => true,
      ({ occurrence }) => occurrence !== step,
    );
    return unused && tooLate(unused.occurrence, step);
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

const UNTIMED: Unknown = { reason: 'unknown_time', message: 'the steps have no times, so `within` cannot be checked' };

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
  if (once || within !== undefined || reset_by || calls.length * earlier.length > FEW_PAIRS) return false;
  const isBefore = (other: Step, step: Step): boolean => other !== step && evidence.order(other, step) === 'before';
  return calls.every(({ step }) =>
    earlier.some(
      ({ step: other, matched }) => matched === true && isBefore(other, step) && !firstDifference(same, step, other),
    ),
  );
}

export function coverageOf(calls: readonly Selected[], requirement: Requirement, evidence: Evidence): Coverage {
  const { after, same, reset_by } = requirement;
  const earlier = calls.length > 0 ? after.select(evidence) : [];
  if (isTriviallyCovered(calls, earlier, requirement, evidence)) return COVERED;
  const resets = (earlier.length > 0 && reset_by?.select(evidence)) || [];
  let latestPass: CoveragePass | undefined;
  const covers = inTwoPasses(calls, evidence, (pass) => {
    latestPass = new CoveragePass(evidence, requirement, earlier, resets, pass);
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
      return { text: near ? `${lack}; ${near.text}` : lack, path: near?.path };
    },
  };
}
