/**
 * One shell step may edit, test and push. Where selectors read `commands`, `writes` or `tests`, they are tried on each
 * of its commands in turn, so that the order within the step counts like the order of steps.
 */

import type { Step } from '../../model/trajectory.js';
import { type Focus, scriptOf } from '../coding/activity.js';
import { type Link, linksOf } from '../coding/exit-status.js';
import type { Evidence } from '../define.js';
import { both, either, not, type Truth } from '../observations.js';
import type { Selected, Selector } from '../selector.js';
import type { Requirement } from './prerequisites.js';

interface Part extends Pick<Link, 'stopsChain' | 'endsChain'> {
  readonly at: Focus['at'];
}

/** What could not be read may lie anywhere, so it is tried both first and last. */
const UNREAD: Part = { at: null, stopsChain: false, endsChain: true };

function partsOf(step: Step, evidence: Evidence): Part[] {
  const script = scriptOf(step, evidence);
  if (!script) return [];
  const parts = linksOf(script).map((link, at) => ({ ...link, at }));
  return script.unread ? [UNREAD, ...parts, UNREAD] : parts;
}

function selects(selector: Selector | undefined, step: Step, focus: Focus, evidence: Evidence): Truth {
  return selector?.readsCommands ? selector.test(step, Object.create(evidence, { focus: { value: focus } })) : false;
}

type Selectors = Partial<Pick<Requirement, 'after' | 'reset_by'>>;

/** Gives whether the requirement is met after the command in focus, from whether it was before. */
function metAfter(wasMet: Truth, step: Step, focus: Focus, { after, reset_by }: Selectors, evidence: Evidence): Truth {
  return either(selects(after, step, focus, evidence), both(wasMet, not(selects(reset_by, step, focus, evidence))));
}

/** Takes away each of the `earlier` steps whose own later commands reset it. */
export function standingAtEnd(
  earlier: readonly Selected[],
  resets: readonly Selected[],
  { after, reset_by }: Requirement,
  evidence: Evidence,
): readonly Selected[] {
  if (!after.readsCommands || !reset_by?.readsCommands) return earlier;
  const resetting = new Set(resets.map(({ step }) => step));
  return earlier.flatMap(({ step, matched }) => {
    let stands: Truth = true;
    for (const { at } of resetting.has(step) ? partsOf(step, evidence) : []) {
      stands = metAfter(stands, step, { at, succeeded: false }, { after, reset_by }, evidence);
    }
    const truth = both(matched, stands);
    return truth === false ? [] : { step, matched: truth };
  });
}

/** Says whether each command of `step` that `calls` selects is covered, given whether earlier steps cover the step. */
export function coveredWithin(
  step: Step,
  byEarlierSteps: Truth,
  requirement: Requirement & { readonly calls: Selector },
  evidence: Evidence,
): Truth {
  const { calls, after, reset_by, same, once, up_to } = requirement;
  if (!calls.readsCommands) return byEarlierSteps;
  // These options tie a call to the values of one earlier step, and a command has none of its own.
  const selectors = once || same.length + up_to.length > 0 ? { reset_by } : { after, reset_by };
  // In `npm test && git push` the push runs only if the tests pass, so it is judged as if they did.
  let [isMet, isMetInChain] = [byEarlierSteps, byEarlierSteps];
  let covered: Truth | undefined;
  for (const { at, stopsChain, endsChain } of partsOf(step, evidence)) {
    const focus = { at, succeeded: false };
    const isCall = selects(calls, step, focus, evidence);
    if (isCall !== false) covered = both(covered ?? true, either(isMetInChain, not(isCall)));
    isMet = metAfter(isMet, step, focus, selectors, evidence);
    isMetInChain = endsChain ? isMet : metAfter(isMetInChain, step, { at, succeeded: stopsChain }, selectors, evidence);
  }
  return covered ?? byEarlierSteps;
}
