import { findLastIndexSorted } from '../util/lists.js';
import { type Contribution, comparePositions, type Position } from './contribution.js';
import { minus, NOTHING, plus, type Total, totalOf } from './total.js';

/** Sums any stretch of some contributions in logarithmic time. */
export class RunningTotals {
  readonly #sorted: readonly Contribution[];
  readonly #totals: Total[] = [];

  constructor(added: readonly Contribution[], removed: readonly Contribution[] = []) {
    const entries = [...added.map((each) => [each, plus] as const), ...removed.map((each) => [each, minus] as const)];
    entries.sort(([a], [b]) => comparePositions(a, b));
    this.#sorted = entries.map(([each]) => each);
    for (const [each, apply] of entries) this.#totals.push(apply(this.#totals.at(-1) ?? NOTHING, totalOf(each)));
  }

  /** Sums the contributions at `position` and before it. */
  upTo(position: Position): Total {
    return this.#totals[findLastIndexSorted(this.#sorted, (each) => comparePositions(each, position) <= 0)] ?? NOTHING;
  }

  between(after: Position, upTo: Position): Total {
    return minus(this.upTo(upTo), this.upTo(after));
  }
}
