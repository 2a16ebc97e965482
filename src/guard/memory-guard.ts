/** The guard in an agent's own process. Each change is synchronous, so concurrent checks cannot interleave. */

import type { Guard } from '../../instrumentation/guard/types.js';
import { History } from '../../processors/guard/history.js';
import { ShareLedger } from '../../processors/guard/share-ledger.js';
import type { AssemblySettings } from '../../processors/model/settings.js';
import { BloomFilter } from './bloom-filter.js';
import { type Change, type HasEntry, type Histories, localGuard } from './local-guard.js';
import { type HistoryLimits, type LocalGuardOptions, limitsOf } from './options.js';
import { loadGuardSetup } from './setup.js';
import { emit } from './spans.js';

/** With a million ids in it, this takes one new conversation in eight billion for an evicted one. */
const EVICTED_BYTES = 16 * 2 ** 20;
/** A history takes about this much memory beside its records. */
const HISTORY_BYTES = 3500;

interface KeptHistory {
  readonly history: History;
  readonly usedMs: number;
}

class MemoryHistories implements Histories {
  readonly maxValueLength: number;
  readonly #ledger = new ShareLedger();
  /** The conversation that has been idle longest comes first. */
  readonly #kept = new Map<string, KeptHistory>();
  /** The operating system allocates its pages only when they are first written to. */
  readonly #evicted = new BloomFilter(new Uint8Array(EVICTED_BYTES));
  #sizeBytes = 0;
  #lastUs = 0;

  constructor(
    private readonly settings: AssemblySettings,
    private readonly limits: HistoryLimits,
  ) {
    this.maxValueLength = limits.maxConversationBytes / 4;
  }

  update<T extends HasEntry>(conversation: string, change: Change<T>): T {
    const nowMs = Date.now();
    this.#evictExcess(nowMs);
    const history =
      this.#kept.get(conversation)?.history ??
      new History(this.settings, { wasCut: this.#evicted.has(conversation), lostTraces: this.#evicted });
    this.#lastUs = Math.max(nowMs * 1000, this.#lastUs + 1);
    const outcome = change(history.trajectory, this.#lastUs, this.#ledger);
    const { entry } = outcome;
    if (!entry) return outcome;
    this.#ledger.put(entry.call, entry.shares);
    this.#remove(conversation);
    history.add(entry.record);
    this.#keep(conversation, { history, usedMs: nowMs });
    emit(entry.record, history);
    return outcome;
  }

  #keep(conversation: string, kept: KeptHistory): void {
    const { history } = kept;
    const isTooLarge = (): boolean => history.sizeBytes > this.limits.maxConversationBytes;
    for (let calls = history.trajectory?.steps.length ?? 0; calls > 1 && isTooLarge(); ) {
      calls = Math.floor(calls / 2);
      history.cut(calls);
    }
    this.#kept.set(conversation, kept);
    this.#sizeBytes += history.sizeBytes;
    if (isTooLarge()) this.#evict(conversation);
  }

  /** This is done on use, since a timer would keep the guard from being collected. */
  #evictExcess(nowMs: number): void {
    for (const [conversation, { usedMs }] of this.#kept) {
      const sizeBytes = this.#sizeBytes + this.#kept.size * HISTORY_BYTES;
      if (sizeBytes <= this.limits.maxBytes && nowMs - usedMs <= this.limits.idleMs) return;
      this.#evict(conversation);
    }
  }

  #evict(conversation: string): void {
    const traces = this.#kept.get(conversation)?.history.trajectory?.traces ?? [];
    for (const id of [conversation, ...traces.map(({ traceId }) => traceId)]) this.#evicted.add(id);
    this.#remove(conversation);
  }

  #remove(conversation: string): void {
    this.#sizeBytes -= this.#kept.get(conversation)?.history.sizeBytes ?? 0;
    this.#kept.delete(conversation);
  }
}

export async function memoryGuard(options: LocalGuardOptions): Promise<Guard> {
  const limits = limitsOf(options);
  const setup = await loadGuardSetup(options.rules, (message) => process.emitWarning(message, 'TrailcheckWarning'));
  return localGuard(setup, new MemoryHistories(setup.assembly, limits), options.service);
}
