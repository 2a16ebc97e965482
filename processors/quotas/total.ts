import { Decimal } from '../util/decimal.js';
import type { Limit, Position, Share } from './contribution.js';

/** A sum of shares. It is at least `sure`, and at most `sure + possible` if no share is `unbounded`. */
export interface Total {
  readonly sure: Decimal;
  readonly possible: Decimal;
  readonly unbounded: number;
}

export const NOTHING: Total = { sure: Decimal.ZERO, possible: Decimal.ZERO, unbounded: 0 };

/** Gives the total of `count` equal shares. */
export function totalOf({ amount, isSure }: Share, count = 1): Total {
  if (amount === null) return { sure: Decimal.ZERO, possible: Decimal.ZERO, unbounded: count };
  const sum = amount.times(count);
  return { sure: isSure ? sum : Decimal.ZERO, possible: isSure ? Decimal.ZERO : sum, unbounded: 0 };
}

export const plus = (a: Total, b: Total): Total => ({
  sure: a.sure.plus(b.sure),
  possible: a.possible.plus(b.possible),
  unbounded: a.unbounded + b.unbounded,
});

export const minus = (a: Total, b: Total): Total => ({
  sure: a.sure.minus(b.sure),
  possible: a.possible.minus(b.possible),
  unbounded: a.unbounded - b.unbounded,
});

/** All that a step's verdict takes from other steps. It is plain JSON, and the verdict changes only if it does. */
export type Standing =
  | {
      readonly type: 'within';
      /** This is set if the window reaches back before the traffic that is known. */
      readonly knownSinceUs?: number;
      /** The quota is new or changed, and has yet to count all of the stored traffic. */
      readonly isProvisional?: true;
    }
  | { readonly type: 'over'; readonly sum: string }
  | { readonly type: 'unknown' };

/** `total` is that of the window that ends with the step at `position`. Steps up to `knownSinceUs` may be missing from it. */
export function standingOf(
  { sure, possible, unbounded }: Total,
  position: Position,
  { max, windowUs }: Limit,
  knownSinceUs = Number.NEGATIVE_INFINITY,
): Standing {
  if (sure.exceeds(max)) return { type: 'over', sum: String(sure) };
  if (unbounded > 0 || sure.plus(possible).exceeds(max)) return { type: 'unknown' };
  return position.atUs - windowUs < knownSinceUs ? { type: 'within', knownSinceUs } : { type: 'within' };
}
