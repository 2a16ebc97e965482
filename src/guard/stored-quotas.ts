/** The shares of quotas, in the store, so that they hold across sessions. Use it under the lock `quotas`. */

import type { Entry, QuotaPort } from '../../processors/guard/decider.js';
import { ShareLedger } from '../../processors/guard/share-ledger.js';
import type { Contribution, Quota } from '../../processors/quotas/contribution.js';
import type { Standing } from '../../processors/quotas/total.js';
import { Decimal } from '../../processors/util/decimal.js';
import { getOrCreate } from '../../processors/util/lists.js';
import type { Store } from './store.js';

/** These are by the key of their call. */
type Shares = Record<string, Omit<Contribution, 'amount'> & { readonly amount: string | null }>;

const fileOf = ({ series }: Quota): string => `quotas/${series}.json`;

export class StoredQuotas implements QuotaPort {
  readonly #shares = new Map<Quota, Shares>();

  constructor(
    private readonly store: Store,
    private readonly quotas: readonly Quota[],
  ) {}

  standingOf(quota: Quota, share: Contribution): Standing {
    const ledger = new ShareLedger();
    for (const [call, { amount, ...rest }] of Object.entries(this.#sharesOf(quota))) {
      ledger.put(call, new Map([[quota, { ...rest, amount: amount === null ? null : Decimal.parse(amount) }]]));
    }
    return ledger.standingOf(quota, share);
  }

  put({ call, shares, record }: Entry): void {
    for (const quota of this.quotas) {
      const { [call]: earlier, ...others } = this.#sharesOf(quota);
      const share = shares.get(quota);
      if (!share && !earlier) continue;
      const all = share ? { ...others, [call]: { ...share, amount: share.amount && String(share.amount) } } : others;
      const inWindow = Object.entries(all).filter(([, { atUs }]) => atUs > record.atUs - quota.windowUs);
      this.store.replace(fileOf(quota), JSON.stringify(Object.fromEntries(inWindow)));
    }
  }

  #sharesOf(quota: Quota): Shares {
    const name = fileOf(quota);
    return getOrCreate(this.#shares, quota, () => this.store.parse(name, this.store.read(name)?.toString() ?? '{}'));
  }
}
