/** Sums what a process's calls add to its guarding quotas. Each call's *share* is forgotten as it leaves the window. */

import type { QuotaPort, Shares } from '../grading/objections.js';
import { ANY_GROUP, type Contribution, type Quota } from '../quotas/contribution.js';
import { minus, NOTHING, plus, type Standing, standingOf, type Total, totalOf } from '../quotas/total.js';
import { getOrCreate } from '../util/lists.js';

class Sums {
  /** These are by the key of their call, the oldest first. */
  readonly #shares = new Map<string, Contribution>();
  readonly #groups = new Map<string, { readonly total: Total; readonly count: number }>();
  #latestUs = Number.NEGATIVE_INFINITY;
  #isInOrder = true;

  totalOf(group: string): Total {
    return this.#groups.get(group)?.total ?? NOTHING;
  }

  put(call: string, share: Contribution | undefined): void {
    const earlier = this.#shares.get(call);
    if (earlier) this.#count(earlier, -1);
    if (!share) return void this.#shares.delete(call);
    // A call that a person let through may bring its share long after its start.
    if (earlier?.atUs !== share.atUs && share.atUs < this.#latestUs) this.#isInOrder = false;
    this.#latestUs = Math.max(this.#latestUs, share.atUs);
    this.#shares.set(call, share);
    this.#count(share, 1);
  }

  forgetUpTo(atUs: number): void {
    if (!this.#isInOrder) {
      const sorted = [...this.#shares].sort(([, a], [, b]) => a.atUs - b.atUs);
      this.#shares.clear();
      for (const [call, share] of sorted) this.#shares.set(call, share);
      this.#isInOrder = true;
    }
    for (const [call, share] of this.#shares) {
      if (share.atUs > atUs) break;
      this.put(call, undefined);
    }
  }

  #count(share: Contribution, change: 1 | -1): void {
    const { total = NOTHING, count = 0 } = this.#groups.get(share.group) ?? {};
    if (count + change === 0) this.#groups.delete(share.group);
    else
      this.#groups.set(share.group, {
        total: (change > 0 ? plus : minus)(total, totalOf(share)),
        count: count + change,
      });
  }
}

export class ShareLedger implements QuotaPort {
  readonly #bySeries = new Map<string, Sums>();

  /** Replaces all the shares of a call. */
  put(call: string, shares: Shares): void {
    const own = new Map([...shares].map(([{ series }, share]) => [series, share]));
    for (const series of own.keys()) getOrCreate(this.#bySeries, series, () => new Sums());
    for (const [series, sums] of this.#bySeries) sums.put(call, own.get(series));
  }

  standingOf(quota: Quota, share: Contribution): Standing {
    const sums = getOrCreate(this.#bySeries, quota.series, () => new Sums());
    sums.forgetUpTo(share.atUs - quota.windowUs);
    const total = [sums.totalOf(share.group), sums.totalOf(ANY_GROUP)].reduce(plus, totalOf(share));
    return standingOf(total, share, quota);
  }
}
