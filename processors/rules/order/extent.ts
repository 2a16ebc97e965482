/**
 * An extent sums up where many occurrences lie, as a bounding box does, so that a search can rule them all out at once.
 * `precedences` is `order` of `trajectory/order.ts`, worked out on ranges. It may allow an answer that no pair gives,
 * which only costs time, but it must never leave one out. A property test holds the two together.
 */

import type { Approval, Step } from '../../model/trajectory.js';
import { approvalIndexOf, PLACE, type Placed } from '../../trajectory/order.js';
import { ROUNDING_MS } from '../../trajectory/trace-summary.js';
import { getOrCreate } from '../../util/lists.js';
import type { Evidence } from '../define.js';

/** Messages are left out, because the first and last of a trace are not placed by the clock. */
export type Timed = Step | Approval;

/** A range covers the values that exist. It is whole if every occurrence has one. */
interface Range {
  readonly min: number;
  readonly max: number;
  readonly isWhole: boolean;
}

/** This stands for a label that the occurrences do not share. */
const MIXED = Symbol('mixed');
type Label = string | number | null | undefined | typeof MIXED;

export interface Extent {
  readonly index: Range;
  readonly recordedEndMs: Range;
  readonly startMs: Range;
  readonly endMs: Range;
  readonly earliestEndMs: Range;
  readonly latestStartMs: Range;
  /** These are the starts of the calls that the occurrences ran inside. */
  readonly outerStartMs: Range;
  readonly turn: Range;
  readonly seenByTurn: Range;
  readonly stepIndex: Range;
  readonly approvalIndex: Range;
  readonly service: Label;
  readonly thread: Label;
  readonly runId: Label;
}

const EMPTY: Range = { min: Number.POSITIVE_INFINITY, max: Number.NEGATIVE_INFINITY, isWhole: false };
const only = (value: number | undefined): Range =>
  value === undefined ? EMPTY : { min: value, max: value, isWhole: true };

function extentOfOne(occurrence: Timed): Extent {
  const place = (occurrence as Placed<Timed>)[PLACE];
  const [startMs, endMs] = [only(place.startMs), only(place.endMs)];
  return {
    index: only('index' in occurrence ? occurrence.index : undefined),
    recordedEndMs: only(occurrence.endMs ?? undefined),
    startMs,
    endMs,
    earliestEndMs: place.isVague ? startMs : endMs,
    latestStartMs: place.isVague ? endMs : startMs,
    outerStartMs: only(place.within?.startMs),
    turn: only(place.turn),
    seenByTurn: only(place.seenByTurn),
    stepIndex: only(place.stepIndex),
    approvalIndex: only(approvalIndexOf(place)),
    service: place.service,
    thread: place.thread,
    runId: place.runId,
  };
}

const extents = new WeakMap<Timed, Extent>();

export const extentOf = (occurrence: Timed): Extent => getOrCreate(extents, occurrence, () => extentOfOne(occurrence));

const hull = (a: Range, b: Range): Range =>
  a === b ? a : { min: Math.min(a.min, b.min), max: Math.max(a.max, b.max), isWhole: a.isWhole && b.isWhole };
const shared = (a: Label, b: Label): Label => (a === b ? a : MIXED);

export const union = (a: Extent, b: Extent): Extent => ({
  index: hull(a.index, b.index),
  recordedEndMs: hull(a.recordedEndMs, b.recordedEndMs),
  startMs: hull(a.startMs, b.startMs),
  endMs: hull(a.endMs, b.endMs),
  earliestEndMs: hull(a.earliestEndMs, b.earliestEndMs),
  latestStartMs: hull(a.latestStartMs, b.latestStartMs),
  outerStartMs: hull(a.outerStartMs, b.outerStartMs),
  turn: hull(a.turn, b.turn),
  seenByTurn: hull(a.seenByTurn, b.seenByTurn),
  stepIndex: hull(a.stepIndex, b.stepIndex),
  approvalIndex: hull(a.approvalIndex, b.approvalIndex),
  service: shared(a.service, b.service),
  thread: shared(a.thread, b.thread),
  runId: shared(a.runId, b.runId),
});

/** A condition holds for no pair, perhaps for some, or for all. So AND is the minimum, and OR the maximum. */
const [NEVER, MAYBE, ALWAYS] = [0, 1, 2];
const { min: and, max: or } = Math;

const holds = (forSome: boolean, forAll: boolean): number => (forSome ? (forAll ? ALWAYS : MAYBE) : NEVER);
const isSame = (a: Label, b: Label): number => (a === MIXED || b === MIXED ? MAYBE : holds(a === b, true));

const atMost = (a: Range, b: Range, slack = 0): number =>
  holds(a.min <= b.max + slack, a.isWhole && b.isWhole && a.max <= b.min + slack);

/** Both ranges must be whole. */
const isAbove = (a: Range, b: Range, slack = 0): number => ALWAYS - atMost(a, b, slack);
const leadsBy = (a: Range, b: Range, leadMs: number): number => holds(a.max - b.min >= leadMs, a.min - b.max >= leadMs);
const isEqual = (a: Range, b: Range): number => and(atMost(a, b), atMost(b, a));

/** Whether the step whose extent is `one` may be among those of `extent`. */
export const mayContain = (extent: Extent, one: Extent): boolean =>
  and(isEqual(extent.index, one.index), isEqual(extent.endMs, one.endMs)) !== NEVER;

/** A set of precedences is a mask of these bits. */
export const [BEFORE, NOT_BEFORE, UNKNOWN] = [1, 2, 4];
export const BITS = { before: BEFORE, not_before: NOT_BEFORE, unknown: UNKNOWN };

const choose = (condition: number, ifTrue: number, ifFalse: number): number =>
  (condition === NEVER ? 0 : ifTrue) | (condition === ALWAYS ? 0 : ifFalse);

function byOneClock(a: Extent, b: Extent): number {
  const isLate = or(isAbove(a.startMs, b.latestStartMs), isAbove(a.earliestEndMs, b.latestStartMs, ROUNDING_MS));
  const isEarly = and(isAbove(b.startMs, a.startMs), atMost(a.endMs, b.startMs, ROUNDING_MS));
  const [first, second] = [a.stepIndex, b.stepIndex];
  const areNumbered = holds(first.min <= first.max && second.min <= second.max, first.isWhole && second.isWhole);
  const byNumber = choose(holds(first.min < second.max, first.max < second.min), BEFORE, NOT_BEFORE);
  const ifTied = choose(and(isSame(a.runId, b.runId), areNumbered), byNumber, UNKNOWN);
  return choose(isLate, NOT_BEFORE, choose(isEarly, BEFORE, ifTied));
}

function byClock(a: Extent, b: Extent, skewMs: number): number {
  if (skewMs === 0) return byOneClock(a, b);
  const unlessEarly = choose(leadsBy(a.earliestEndMs, b.latestStartMs, skewMs), NOT_BEFORE, UNKNOWN);
  const byTwoClocks = choose(leadsBy(b.startMs, a.endMs, skewMs), BEFORE, unlessEarly);
  return choose(isSame(a.service, b.service), byOneClock(a, b), byTwoClocks);
}

const resultSeenBy = (a: Extent, b: Extent): number => and(isSame(a.thread, b.thread), atMost(a.seenByTurn, b.turn));

function isApprovedFirst({ runId, approvalIndex: first }: Extent, b: Extent): number {
  const second = b.stepIndex;
  return and(
    isSame(runId, b.runId),
    holds(first.min < second.max, first.isWhole && second.isWhole && first.max < second.min),
  );
}

const leadsTo = (a: Extent, b: Extent): number => or(resultSeenBy(a, b), isApprovedFirst(a, b));

/** Gives every answer that `order` may have for an occurrence in `a` and another in `b`. */
export function precedences(a: Extent, b: Extent, { trajectory }: Pick<Evidence, 'trajectory'>): number {
  const areNested = and(MAYBE, or(isEqual(a.outerStartMs, b.startMs), isEqual(b.outerStartMs, a.startMs)));
  const unlessSeen = choose(leadsTo(b, a), NOT_BEFORE, byClock(a, b, trajectory.clockSkewMs ?? 0));
  return choose(or(areNested, isEqual(a.turn, b.turn)), NOT_BEFORE, choose(leadsTo(a, b), BEFORE, unlessSeen));
}
