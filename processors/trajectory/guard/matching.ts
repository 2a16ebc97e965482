/** Finds the call, among those that spans and model replies show, that each of the guard's checks was about. */

import type { CallRef } from '../../model/facts.js';
import type { GuardedCall } from '../../model/trajectory.js';
import { groupBy } from '../../util/lists.js';
import type { Call } from '../drafts.js';
import { argsKey, joined, toolAndArgs } from '../keys.js';

interface Pass {
  key(call: CallRef): string | undefined;
  /** The pass has no id to go by, so it leaves alone a call whose id the guard knows. */
  readonly isWithoutId?: true;
  /** The pass is for a call that was recorded without its arguments. */
  readonly isWithoutArgs?: true;
}

/** A framework may fill in default arguments, prefix a tool's name, or record no call id. */
const PASSES: readonly Pass[] = [
  { key: (call) => joined(call.callId, toolAndArgs(call)) },
  { key: (call) => joined(call.callId, call.tool) },
  { key: (call) => joined(call.callId, argsKey(call.args)) },
  { key: toolAndArgs, isWithoutId: true },
  { key: (call) => call.tool, isWithoutId: true, isWithoutArgs: true },
];

const argsOf = ({ run, pause, request }: Call): CallRef['args'] =>
  [run?.args, request?.args, pause?.args].find((args) => argsKey(args) !== undefined);

const startOf = (call: Call): number => call.run?.node.span.startMs ?? call.turn?.endMs ?? call.askedMs;

/** This is when the call was over at the latest, if that is known. */
const overBy = ({ run, noted }: Call): number => run?.node.span.endMs ?? noted?.atMs ?? Number.POSITIVE_INFINITY;

/**
 * Pairs two lists in their order. Where one is longer, those of its items are passed over whose successor lies nearer.
 * `fits` may refuse a pair, and then the earlier of the two is passed over.
 */
function* pairs(
  checks: readonly GuardedCall[],
  calls: readonly Call[],
  fits: (check: GuardedCall, call: Call) => boolean,
): Generator<[GuardedCall, Call]> {
  const distance = (check: GuardedCall | undefined, call: Call | undefined): number =>
    check && call ? Math.abs(check.checkMs - startOf(call)) : Number.POSITIVE_INFINITY;
  for (let [i, j] = [0, 0]; i < checks.length && j < calls.length; ) {
    const [check, call] = [checks[i] as GuardedCall, calls[j] as Call];
    const surplus = checks.length - i - (calls.length - j);
    const own = distance(check, call);
    if (surplus > 0 && distance(checks[i + 1], call) < own) i++;
    else if (surplus < 0 && distance(check, calls[j + 1]) < own) j++;
    else if (fits(check, call)) yield [checks[i++] as GuardedCall, calls[j++] as Call];
    else if (startOf(call) < check.checkMs) j++;
    else i++;
  }
}

/** Both lists must be in order. */
export function matchChecks(
  checks: readonly GuardedCall[],
  calls: readonly Call[],
  clockSkewMs: number,
): Map<Call, GuardedCall> {
  const matches = new Map<Call, GuardedCall>();
  const taken = new Set<GuardedCall>();
  const checkedIds = new Set(checks.map(({ callId }) => callId ?? undefined));
  checkedIds.delete(undefined);
  for (const { key, isWithoutId, isWithoutArgs } of PASSES) {
    const free = calls.filter((call) => !matches.has(call) && !(isWithoutId && checkedIds.has(call.callId)));
    if (free.length === 0 || taken.size === checks.length) continue;
    const callsByKey = groupBy(free, (call) => key({ callId: call.callId, tool: call.tool, args: argsOf(call) }));
    const checksByKey = groupBy(
      checks.filter((check) => !taken.has(check)),
      ({ callId, tool, args }) => key({ callId: callId ?? undefined, tool, args }),
    );
    const fits = (check: GuardedCall, call: Call): boolean => {
      if (isWithoutArgs && argsOf(call) && argsKey(check.args) !== undefined) return false;
      if (!isWithoutId) return true;
      // With no id, only its time tells a call from an equal one that was never checked.
      const endMs = check.outcome?.endMs ?? (check.state === 'blocked' ? check.checkMs : Number.POSITIVE_INFINITY);
      return overBy(call) + clockSkewMs >= check.firstCheckMs && startOf(call) - clockSkewMs <= endMs;
    };
    for (const [value, own] of checksByKey) {
      for (const [check, call] of pairs(own, (value !== undefined && callsByKey.get(value)) || [], fits)) {
        matches.set(call, check);
        taken.add(check);
      }
    }
  }
  return matches;
}
