/**
 * How far the exporters have come, in a file beside the index. The journal has every request, so the index can be built
 * again, but only this can then tell what was delivered from what still waited. It may be behind, or missing, and then
 * more is delivered twice. It is never ahead.
 */

import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { z } from 'zod';
import type { Waits } from '../../../processors/publishing/deadlines.js';
import { type Catalog, SOLE_PARTITION } from '../storage/catalog.js';
import type { Journal } from './journal.js';
import { firstUngraded } from './progress.js';
import type { StoredOutbox } from './stored-outbox.js';

const schema = z.object({
  /** What was due before this time, from the requests received before it, has been published and delivered. */
  deliveredMs: z.number(),
  /** Each forwarder's offset in the journal. */
  forwarded: z.record(z.string(), z.object({ position: z.number(), sequence: z.number() })),
});
export type Checkpoint = z.infer<typeof schema>;

export const checkpointFile = (storePath: string): string => join(storePath, 'delivered.json');

const NOTHING_DELIVERED: Checkpoint = { deliveredMs: 0, forwarded: {} };

/** One flipped bit can turn a digit into another, and a rebuild would then take waiting alerts for delivered. */
const checksumOf = (checkpoint: unknown): number => crc32(JSON.stringify(checkpoint));

export function readCheckpoint(storePath: string): Checkpoint {
  try {
    const { checksum, ...checkpoint } = JSON.parse(readFileSync(checkpointFile(storePath), 'utf8'));
    return checksum === checksumOf(checkpoint) ? schema.parse(checkpoint) : NOTHING_DELIVERED;
  } catch {
    return NOTHING_DELIVERED;
  }
}

interface Times {
  readonly nowMs: number;
  readonly startedMs: number;
  readonly refusedMs: number;
}

interface Store {
  readonly path: string;
  readonly journal: Journal;
  readonly catalog: Catalog;
  readonly outbox: StoredOutbox;
}

export class CheckpointWriter {
  #deliveredMs: number;
  /** All that was due before `publishedMs` is among the notices that `isDelivered` watches. */
  #candidate: { readonly publishedMs: number; readonly isDelivered: () => boolean } | undefined;
  /** The last start or refusal that no longer prolongs the wait of any conversation. */
  #outlivedMs = 0;

  constructor(
    private readonly store: Store,
    private readonly waits: Waits,
  ) {
    this.#deliveredMs = readCheckpoint(store.path).deliveredMs;
  }

  save(times: Times): void {
    const { path, outbox } = this.store;
    this.#acceptIfDelivered();
    this.#candidate ??= { publishedMs: this.#publishedMs(times), isDelivered: outbox.watchDelivery() };
    this.#acceptIfDelivered();
    const checkpoint: Checkpoint = { deliveredMs: this.#deliveredMs, forwarded: outbox.forwardedOffsets() };
    const file = checkpointFile(path);
    writeFileSync(`${file}.new`, JSON.stringify({ ...checkpoint, checksum: checksumOf(checkpoint) }), { mode: 0o600 });
    renameSync(`${file}.new`, file);
  }

  #acceptIfDelivered(): void {
    if (!this.#candidate?.isDelivered()) return;
    this.#deliveredMs = Math.max(this.#deliveredMs, this.#candidate.publishedMs);
    this.#candidate = undefined;
  }

  /**
   * A rebuild cannot know that a wait began again, and would take it to be over. So until it is, this stays behind: by
   * `idle` after a refusal, which adds no more than that to a wait, and where it was after a start.
   */
  #publishedMs({ nowMs, startedMs, refusedMs }: Times): number {
    const { journal, catalog } = this.store;
    const { settleMs, idleMs, conversationIdleMs } = this.waits;
    const gradedMs = firstUngraded(journal, catalog)?.receivedMs ?? journal.waitingSinceMs ?? nowMs;
    const nextDeadlineMs = catalog.due(SOLE_PARTITION, Number.MAX_SAFE_INTEGER, 1)[0]?.[1] ?? Number.POSITIVE_INFINITY;
    const longestWaitMs = Math.max(settleMs, idleMs, conversationIdleMs) + idleMs;
    const isOutlived = (ms: number): boolean => gradedMs >= ms && nextDeadlineMs > ms + longestWaitMs;
    this.#outlivedMs = Math.max(this.#outlivedMs, ...[startedMs, refusedMs].filter(isOutlived));
    if (this.#outlivedMs < startedMs) return 0;
    return Math.min(gradedMs, nextDeadlineMs) - (this.#outlivedMs < refusedMs ? idleMs : 0);
  }
}
