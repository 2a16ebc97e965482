import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { counterparts, EARLIER } from '../order/counterparts.js';
import { cameBefore } from '../order/moments.js';
import type { Selected } from '../selector.js';

/** Finds the first of some steps that came before a call, preferring one that certainly did. */
export type Earlier = (call: Step) => Selected | undefined;

/** `steps` may be added to until the first search. The search may throw `SearchLimitError`. */
export function earlierAmong(steps: readonly Selected[], evidence: Evidence): Earlier {
  let search: Earlier | undefined;
  return (call) => {
    const [first] = steps;
    if (!first) return undefined;
    // The first step nearly always decides, and then no timeline is built.
    const isBefore = cameBefore(first.step, call, evidence);
    if (isBefore === true && first.matched === true) return first;
    if (isBefore === false && steps.length === 1) return undefined;
    search ??= counterparts(() => steps, [], EARLIER, evidence);
    return search(call);
  };
}
