/** A quota sums contributions, one for each step that it counts. They are replaced and never added to, so a repeat counts once. */

import type { RuleInfo } from '../model/verdict.js';
import type { Decimal } from '../util/decimal.js';
import { compareText } from '../util/lists.js';

export interface Limit {
  readonly max: Decimal;
  /** This is infinite for a sum that is for ever. */
  readonly windowUs: number;
}

/** A loaded rule of the type `quota`. */
export interface Quota extends Limit {
  readonly rule: RuleInfo;
  /** A hash of its name and of what it sums. Contributions that were stored under another hash are not its own. */
  readonly series: string;
  /** A hash of its exceptions, and of the settings of its set that can change whether a step counts. */
  readonly edition: string;
}

/** A step's place among the steps of all conversations. It does not change when its trace joins a conversation. */
export interface Position {
  /** The step's start, in epoch microseconds. */
  readonly atUs: number;
  readonly traceId: string;
  /** This orders the steps of one trace that start together. */
  readonly ordinal: number;
}

/** The time of a step in a run that has no times at all. Such a step may lie in any window. */
export const TIMELESS = Number.NEGATIVE_INFINITY;

/** This is later than any time that OTLP can carry. */
export const END_OF_TIME_US = 2 ** 55;

/** The group of a step whose `per` values cannot be read. Such a step may belong to any group. */
export const ANY_GROUP = '';

/** `amount` is null if nothing bounds it. A share is not sure if its step may not count toward the group. */
export interface Share {
  readonly amount: Decimal | null;
  readonly isSure: boolean;
}

export interface Contribution extends Position, Share {
  /** This is equal for steps with equal `per` values. */
  readonly group: string;
}

/** A contribution of the trajectory that is being graded, with the index of its step. */
export interface StepContribution extends Contribution {
  readonly step: number;
}

export const comparePositions = (a: Position, b: Position): number =>
  a.atUs === b.atUs ? compareText(a.traceId, b.traceId) || a.ordinal - b.ordinal : a.atUs - b.atUs;

/** Gives a position that follows every step that starts at `atUs`, since a trace id is hexadecimal. */
export const endOf = (atUs: number): Position => ({ atUs, traceId: '~', ordinal: 0 });

/** Gives the last position before the window that ends at `position`. A step exactly one window earlier is outside it. */
export const beforeWindow = ({ atUs }: Position, { windowUs }: Pick<Limit, 'windowUs'>): Position =>
  endOf(atUs - windowUs);

/** Only a step with an amount and a group is held against the limit. Any other is inconclusive by itself. */
export const isJudged = ({ amount, group }: Contribution): boolean => amount !== null && group !== ANY_GROUP;
