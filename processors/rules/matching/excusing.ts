/** A match reports only its first difference, so taking that finding away would hide all the others. */

import type { Step } from '../../model/trajectory.js';
import type { Expectations } from './expectations.js';
import type { MatchMode } from './modes.js';
import { type MatchCall, pair } from './pairing.js';

type Matcher = MatchMode['match'];

/**
 * Makes `mode` overlook what is wrong with an excepted step. The step may stand for any expected call of its tool,
 * whatever its arguments and its place, and is never an extra call.
 */
export function excusing(mode: MatchMode, expectations: Expectations, isExcepted: (step: Step) => boolean): MatchMode {
  const lenient =
    (match: Matcher): Matcher =>
    (calls, entries, threshold) => {
      const strict = match(calls, entries, threshold);
      if (!strict.mismatch || !calls.some(({ step }) => isExcepted(step))) return strict;

      const widened = calls.map(
        (call): MatchCall => (isExcepted(call.step) ? { ...call, fits: expectations.named(call.step.tool) } : call),
      );
      const others = widened.filter(({ step }) => !isExcepted(step));
      const excepted = widened.filter(({ step }) => isExcepted(step));
      const all = pair([...others, ...excepted], entries);
      const extra = new Set(mode.ignoresExtras ? [] : all.spareCalls.filter(({ step }) => isExcepted(step)));
      const inPlace = match(
        widened.filter((call) => !extra.has(call)),
        entries,
        threshold,
      );
      if (!inPlace.mismatch?.step || !isExcepted(inPlace.mismatch.step)) return inPlace;

      // An excepted step is out of order. So match the other steps with the entries that no excepted one stands for.
      const filled = new Set(pair(others, entries).sparePositions);
      for (const position of all.sparePositions) filled.delete(position);
      const positions = [...entries.keys()].filter((position) => !filled.has(position));
      const rest = entries.filter((_, position) => !filled.has(position));
      const { score, mismatch } = match(others, rest, threshold);
      return { score, mismatch: mismatch && { ...mismatch, position: positions[mismatch.position ?? -1] } };
    };
  return { ...mode, match: lenient(mode.match), inAnyOrder: mode.inAnyOrder && lenient(mode.inAnyOrder) };
}
