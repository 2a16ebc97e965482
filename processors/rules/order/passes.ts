/**
 * Calls can compete for what covers them, so an unknown about one call bears on the others. Unknowns are resolved by
 * two passes: a strict one counts each against the agent, and a lenient one in its favour. A call is covered if the
 * strict pass says so, and uncovered if the lenient pass does.
 */

import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { isUnknown, type Truth, type Unknown } from '../observations.js';
import { GAVE_UP, SearchLimitError } from '../search-limit.js';
import type { Selected } from '../selector.js';
import { UNKNOWN } from './extent.js';
import { byStart, unknownOrder } from './moments.js';

export class Pass {
  /** This is the first unknown that the pass took to be true. */
  assumed: Unknown | undefined;

  constructor(readonly isLenient: boolean) {}

  /** Resolves something that is good for the agent if it is true. */
  helps(truth: Truth): boolean {
    return (truth === true || this.isLenient) && this.note(truth);
  }

  harms(truth: Truth): boolean {
    return (truth === true || !this.isLenient) && this.note(truth);
  }

  /** Takes an unknown to be true. */
  note(truth: Truth): boolean {
    if (isUnknown(truth)) this.assumed ??= truth;
    return truth !== false;
  }

  /** Adds `UNKNOWN` to a set of precedences that are good for the agent, if this pass takes it for one of them. */
  helping(wanted: number): number {
    return this.isLenient ? wanted | UNKNOWN : wanted;
  }

  harming(wanted: number): number {
    return this.isLenient ? wanted : wanted | UNKNOWN;
  }
}

/** `start` begins a pass, and returns what covers each call in it. Calls come in the order in which they started. */
export function inTwoPasses(
  calls: readonly Selected[],
  evidence: Evidence,
  start: (pass: Pass) => (call: Selected) => Truth,
): (step: Step) => Truth {
  const ordered = byStart(calls, evidence);
  const run = (pass: Pass): Map<Step, Truth> => {
    const cover = start(pass);
    const truths = new Map<Step, Truth>();
    try {
      for (const call of ordered) {
        const truth = cover(call);
        pass.note(truth);
        truths.set(call.step, truth);
      }
    } catch (error) {
      if (!(error instanceof SearchLimitError)) throw error;
    }
    return truths;
  };
  const [strict, lenient] = [new Pass(false), new Pass(true)];
  const atWorst = run(strict);
  let atBest: Map<Step, Truth> | undefined;
  return (step) => {
    if (atWorst.get(step) === true) {
      // A call that the guard let through may have used up what the strict pass leaves over for the asked one.
      if (step !== evidence.asked || [...atWorst.values()].every((truth) => truth === true)) return true;
      atBest ??= run(lenient);
      return atBest.get(step) !== false;
    }
    atBest ??= run(lenient);
    const truth = atBest.get(step) ?? GAVE_UP;
    if (truth !== true) return truth;
    if (!atWorst.has(step)) return GAVE_UP;
    return strict.assumed ?? lenient.assumed ?? unknownOrder('a reset', step);
  };
}
