/**
 * Matches steps with expected calls when some of the evidence is unknown. The result is a pass if the worst case
 * passes, a failure if the best case fails, and undecided otherwise.
 */

import { formatPath } from '../../json/path.js';
import { filledIn, holdsScrubbed } from '../../json/scrubbed.js';
import type { Step } from '../../model/trajectory.js';
import { STOCK_EXPLANATIONS } from '../../model/verdict.js';
import type { Evidence } from '../define.js';
import {
  ANY_GAP,
  type Assessment,
  capturedValue,
  cite,
  readableAt,
  type Unknown,
  undecided,
  type Violation,
} from '../observations.js';
import type { Selected } from '../selector.js';
import { arrangements } from './arrangements.js';
import { excusing } from './excusing.js';
import type { Expectations, MatchSlot } from './expectations.js';
import { type MatchMode, type MatchResult, type Mismatch, MODES } from './modes.js';
import { type MatchCall, pair } from './pairing.js';

interface MatchOptions {
  readonly expectations: Expectations;
  readonly mode: MatchMode;
  readonly threshold: number;
}

/** The call certainly fits the slots in `fits`, and possibly those in `mayFit`. */
interface UncertainCall extends MatchCall, Selected {
  readonly mayFit: readonly MatchSlot[];
}

function callOf({ step, matched }: Selected, expectations: Expectations): UncertainCall {
  const args = capturedValue(step.args);
  if (args !== undefined && !holdsScrubbed(args)) {
    const fits = expectations.fitting(step.tool, args);
    return { step, matched, fits, mayFit: fits };
  }
  const named = expectations.named(step.tool);
  if (args === undefined)
    return { step, matched, fits: named.filter(({ differs }) => differs === null), mayFit: named };
  // A scrubbed field may have held just what a slot wants. The other fields can still rule the slot out.
  const mayFit = named.filter((slot) => slot.args === undefined || !slot.differs?.(filledIn(args, slot.args)));
  const fits = mayFit.filter((slot) => !holdsScrubbed(slot.args) && !slot.differs?.(args));
  return { step, matched, fits, mayFit };
}

const alike = (a: UncertainCall, b: UncertainCall): boolean =>
  a.matched === b.matched &&
  (['fits', 'mayFit'] as const).every(
    (key) => a[key].length === b[key].length && a[key].every((slot, index) => slot === b[key][index]),
  );

function describe(
  mismatch: Mismatch,
  entries: readonly MatchSlot[],
  { quote }: Evidence,
): Pick<Violation, 'message' | 'path'> {
  const { step, position } = mismatch;
  const slot = position === undefined ? undefined : entries[position];
  const entry = `expected call ${(position ?? 0) + 1} of ${entries.length}`;
  if (!step) return { message: `${slot?.tool}, ${entry}, was not made` };
  const subject = step.tool;
  if (!slot) return { message: `${subject} is not among the expected calls, or is one too many` };
  if (mismatch.misplaced)
    return { message: `${subject} is ${entry}, but came before ${entries[(position ?? 0) - 1]?.tool}` };
  const args = capturedValue(step.args);
  const difference = slot.tool === step.tool && args !== undefined && slot.differs?.(filledIn(args, slot.args));
  if (!difference) return { message: `${subject} stands where ${slot.tool}, ${entry}, should be` };
  const path = formatPath(['args', ...difference.path]);
  const [actual, expected] = [difference.actual, difference.expected].map((value) =>
    value === undefined ? 'absent' : quote(value, difference.path),
  );
  const wanted = difference.wanted === undefined ? expected : `${difference.wanted} ${expected}`;
  return { path, message: `${subject} differs from ${entry}: ${path} is ${actual}, and should be ${wanted}` };
}

function decided(
  { score, mismatch }: MatchResult,
  { expectations, mode, threshold }: MatchOptions,
  evidence: Evidence,
): Assessment {
  const measured = mode.scored ? `the score is ${Number(score.toFixed(3))}, against a threshold of ${threshold}` : '';
  if (!mismatch) {
    const explanation = mode.scored ? measured : STOCK_EXPLANATIONS.matched;
    return { score, explanation, despite: mode.ignoresExtras ? ANY_GAP : [] };
  }
  const { message, path } = describe(mismatch, expectations.entries, evidence);
  const finding: Violation = {
    basis: mismatch.basis,
    step: mismatch.step ?? null,
    message: mode.scored ? `${measured}; ${message}` : message,
    path,
    // A late span can move the first difference, and it is still the same failure.
    key: 'match',
    anyStep: true,
    due: 'closed',
  };
  return { score, observations: [finding] };
}

function firstUnknown(calls: readonly UncertainCall[], unplaced: Step | undefined): [Step, Unknown] | undefined {
  for (const { step, matched, fits, mayFit } of calls) {
    if (matched !== true) return [step, matched];
    const readable = mayFit.length === fits.length || readableAt(step, 'args');
    if (readable !== true) return [step, readable];
  }
  if (!unplaced) return undefined;
  return [unplaced, { reason: 'unknown_order', message: `the order of ${cite(unplaced)} and the next is not known` }];
}

/** Leaves out the steps that may not be selected and would only be extra. */
function withoutOptionalExtras(calls: readonly UncertainCall[], entries: readonly MatchSlot[]): UncertainCall[] {
  const sureFirst = calls.toSorted((a, b) => Number(a.matched !== true) - Number(b.matched !== true));
  const spare = new Set(pair(sureFirst.map(atBest), entries).spareCalls.map(({ step }) => step));
  return calls.filter(({ step, matched }) => matched === true || !spare.has(step));
}

const atBest = ({ step, mayFit }: UncertainCall): MatchCall => ({ step, fits: mayFit });

/** In this fast path the steps are certainly the expected list, which passes in every mode and needs no pairing. */
const isExactList = (selected: readonly Selected[], entries: readonly MatchSlot[], { order }: Evidence): boolean =>
  selected.length === entries.length &&
  selected.every(({ step, matched }, at) => {
    const slot = entries[at];
    if (matched !== true || slot?.tool !== step.tool || step.args.state !== 'present') return false;
    if (holdsScrubbed(slot.args)) return false;
    const previous = selected[at - 1];
    return !slot.differs?.(step.args.value) && (!previous || order(previous.step, step) !== 'unknown');
  });

export function assessMatch(selected: readonly Selected[], options: MatchOptions, evidence: Evidence): Assessment {
  const { expectations, threshold } = options;
  const { entries } = expectations;
  if (isExactList(selected, entries, evidence)) return decided({ score: 1 }, options, evidence);
  // An exception does not turn a step that may never have run into an expected call.
  const unsure = new Set(selected.filter(({ matched }) => matched !== true).map(({ step }) => step));
  const mode = excusing(options.mode, expectations, (step) => !unsure.has(step) && evidence.isExcepted(step));
  const calls = selected
    .map((each) => callOf(each, expectations))
    .filter(({ step }) => !mode.ignoresExtras || expectations.named(step.tool).length > 0);
  const { all, unplaced } = mode.inAnyOrder ? arrangements(calls, evidence, alike) : { all: [calls] };
  const unknown = firstUnknown(calls, unplaced);
  if (!unknown) return decided(mode.match(calls, entries, threshold), options, evidence);

  // A step that may not be selected can still be an extra call, but cannot be relied on to match an entry.
  const atWorst = (call: UncertainCall): MatchCall =>
    call.matched === true || options.mode === MODES.subset ? call : { step: call.step, fits: [] };
  const worst = all?.map((order) => mode.match(order.map(atWorst), entries, threshold));
  if (worst?.[0] && worst.every(({ mismatch }) => !mismatch)) return decided(worst[0], options, evidence);

  const hasOptionalSteps = !mode.ignoresExtras && calls.some(({ matched }) => matched !== true);
  const orders = hasOptionalSteps ? [withoutOptionalExtras(calls, entries)] : (all ?? [calls]);
  const match = hasOptionalSteps || !all ? (mode.inAnyOrder ?? mode.match) : mode.match;
  const best = orders.map((order) => match(order.map(atBest), entries, threshold));
  if (best[0] && best.every(({ mismatch }) => mismatch)) return decided(best[0], options, evidence);
  return { observations: [undecided(...unknown, { bearsOnRun: true })] };
}
