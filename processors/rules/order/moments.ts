/** Moments sort steps by the clock. That only says where to look: `order` decides what came before what. */

import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { cite, type Truth, type Unknown } from '../observations.js';

export type Moment = readonly [ms: number, stepIndex: number];

export const byMoment = (a: Moment, b: Moment): number => a[0] - b[0] || a[1] - b[1];

/** This is the part of the evidence that says what came before what. */
export type Ordering = Pick<Evidence, 'trajectory' | 'steps' | 'order'>;

const guessedTimes = new WeakMap<readonly Step[], Map<Step, number>>();

/** A step with no times of its own is placed at the end of those listed before it. */
function guessedMs(step: Step, steps: readonly Step[]): number {
  let times = guessedTimes.get(steps);
  if (!times) {
    times = new Map();
    let latestMs = 0;
    for (const each of steps) {
      if (each.startMs === null || each.endMs === null) times.set(each, each.endMs ?? each.startMs ?? latestMs);
      latestMs = Math.max(latestMs, each.endMs ?? 0);
    }
    guessedTimes.set(steps, times);
  }
  return times.get(step) ?? 0;
}

export const startOf = (step: Step, { steps }: Ordering): Moment => [
  step.startMs ?? guessedMs(step, steps),
  step.index,
];
export const endOf = (step: Step, { steps }: Evidence): Moment => [step.endMs ?? guessedMs(step, steps), step.index];

export const byStart = <T extends { readonly step: Step }>(items: readonly T[], evidence: Ordering): readonly T[] =>
  items.length < 2 ? items : items.toSorted((a, b) => byMoment(startOf(a.step, evidence), startOf(b.step, evidence)));

export const unknownOrder = (earlier: string, step: Step): Unknown => ({
  reason: 'unknown_order',
  message: `it is not known whether ${earlier} came before ${cite(step)}`,
});

export function cameBefore(earlier: Step, step: Step, evidence: Evidence): Truth {
  const precedence = earlier === step ? 'not_before' : evidence.order(earlier, step);
  return precedence === 'unknown' ? unknownOrder(cite(earlier), step) : precedence === 'before';
}
