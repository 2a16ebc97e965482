/** The guard of `hook --rules`. Each call is a new process, so it reads the session's records from the store. */

import { appendFileSync, truncateSync } from 'node:fs';
import type { Guard } from '../../instrumentation/guard/types.js';
import { History } from '../../processors/guard/history.js';
import type { Quota } from '../../processors/quotas/contribution.js';
import type { Setup } from '../loading/setup.js';
import { type Change, type HasEntry, type Histories, localGuard } from './local-guard.js';
import { lineOf, recordIn } from './record-lines.js';
import { loadGuardSetup } from './setup.js';
import { hashOf, PRIVATE_FILE, recordsOf, type Store } from './store.js';
import { StoredQuotas } from './stored-quotas.js';

const LINE_FEED = 0x0a;

class StoredHistories implements Histories {
  readonly maxValueLength: number;
  readonly #quotas: readonly Quota[];

  constructor(
    private readonly setup: Setup,
    private readonly store: Store,
  ) {
    this.maxValueLength = store.limits.maxConversationBytes / 4;
    this.#quotas = setup.grader.quotas.filter(({ rule }) => rule.guard);
  }

  update<T extends HasEntry>(conversation: string, change: Change<T>): Promise<T> {
    const { store } = this;
    const key = hashOf(conversation);
    const name = recordsOf(key);
    return store.withLock(key, async () => {
      const history = await this.#load(key, name);
      const apply = (): T => {
        const quotas = new StoredQuotas(store, this.#quotas);
        const outcome = change(history.trajectory, Date.now() * 1000, quotas);
        if (!outcome.entry) return outcome;
        // In this order, a kill between the two never leaves a call that is on record and has no share.
        quotas.put(outcome.entry);
        appendFileSync(store.pathOf(name), lineOf(outcome.entry.record), PRIVATE_FILE);
        return outcome;
      };
      return this.#quotas.length > 0 ? store.withLock('quotas', apply) : apply();
    });
  }

  async #load(key: string, name: string): Promise<History> {
    const { store } = this;
    const saved = store.read(name) ?? Buffer.alloc(0);
    // A process that was killed while it wrote gave no answer, so its call did not run.
    let lines = saved.subarray(0, saved.lastIndexOf(LINE_FEED) + 1);
    if (lines.length < saved.length) truncateSync(store.pathOf(name), lines.length);
    const { maxConversationBytes } = store.limits;
    if (lines.length > maxConversationBytes) {
      const start = lines.indexOf(LINE_FEED, lines.length - maxConversationBytes / 2) + 1;
      await store.noteLost(key, lines.subarray(0, start));
      lines = lines.subarray(start);
      store.replace(name, lines);
    }
    const records = lines.toString().split('\n').slice(0, -1).map(recordIn);
    // A damaged record may be of any trace.
    const lost = records.includes(undefined) ? { add() {}, has: () => true } : store.evicted();
    const history = new History(this.setup.assembly, { wasCut: lost.has(key), lostTraces: lost });
    for (const record of records) if (record) history.add(record);
    return history;
  }
}

/** Throws `UserError`. */
export async function storedGuard(rules: readonly string[], store: Store): Promise<Guard> {
  const setup = await loadGuardSetup(rules);
  return localGuard(setup, new StoredHistories(setup, store));
}
