import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { counterparts, EARLIER } from '../order/counterparts.js';
import { cameBefore } from '../order/moments.js';
import type { Selected } from '../selector.js';

/** Finds the first of some steps that came before a call, preferring one that certainly did. */
export type Earlier = (call: Step) => Selected | undefined;

const FEW_STEPS = 16;

/** The search may throw `SearchLimitError`. */
export function earlierAmong(steps: readonly Selected[], evidence: Evidence): Earlier {
  let search: Earlier | undefined;
  return (call) => {
    // The first step nearly always decides, and a few are soon tried. Only then is a timeline worth building.
    let mayBeEarlier = steps.length > FEW_STEPS;
    for (let at = 0; at < Math.min(steps.length, FEW_STEPS); at++) {
      const each = steps[at] as Selected;
      const isBefore = cameBefore(each.step, call, evidence);
      if (isBefore === true && each.matched === true) return each;
      mayBeEarlier ||= isBefore !== false;
    }
    if (!mayBeEarlier) return undefined;
    search ??= counterparts(() => steps, [], EARLIER, evidence);
    return search(call);
  };
}
