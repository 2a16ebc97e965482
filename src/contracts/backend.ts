import type { Batch, Encoding, Signal } from '../otlp/batch.js';
import type { LiveArchive } from './archive.js';
import type { GuardService } from './guard.js';
import type { Outbox } from './outbox.js';
import type { LiveContext } from './partition.js';

export interface Health {
  readonly openTraces: number;
  readonly openConversations: number;
  readonly lagMs: number;
  readonly memoryBytes: number;
  readonly storageBytes: number;
  readonly partitions: number;
}

export type ExpiryReason = 'retention' | 'max_size';

export interface BackendOptions extends Omit<LiveContext, 'wallMs' | 'refusedMs' | 'crashLog' | 'judgementsIn'> {
  onExpired(trajectories: number, reason: ExpiryReason): void;
  /** Called when open traces have lost their first spans. */
  onCut(traces: number, reason: ExpiryReason): void;
  /** Called when a cluster's stream has dropped about this many stored requests before they were graded. */
  onLost?(requests: number, reason: ExpiryReason): void;
  /** Called when stored requests have been found damaged. */
  onDamaged(requests: number): void;
  /** Called now and then during `start`, with the share of its catching up that is done. */
  onProgress?(share: number): void;
  /** Called when something has broken that only a restart can mend. */
  onFailure(error: unknown): void;
}

/** What the receivers hand requests to. */
export interface Intake {
  /** Resolves once the request is durable. `bytes` are decompressed. Rejects with `MalformedRequest` or `Overloaded`. */
  accept(signal: Signal, encoding: Encoding, bytes: Buffer): Promise<Batch>;
  /** Call as a body arrives, with its decompressed size. If this gives a promise, read no more until it resolves. */
  readonly pace?: ((beforeBytes: number, sizeBytes: number) => Promise<void> | undefined) | undefined;
}

/** All that lies between the receivers and the exporters: the embedded store, or a node's share of a cluster. */
export interface Backend extends Intake {
  readonly outbox: Outbox;
  readonly archive: LiveArchive;
  readonly guard: GuardService;
  /**
   * Catches up with what was accepted before, and begins grading. The exporters must have opened their queues by now.
   * If `stop` is aborted it may return early, and leaves the rest to the next start.
   */
  start(stop: AbortSignal): Promise<void>;
  isReady(): boolean;
  /** Whether its writes are failing, so that it refuses requests. */
  isBroken(): boolean;
  /** Call when a request has been refused with a status that its sender retries. Its spans are then still to come. */
  noteRefusal(): void;
  /** Call after a reload of the rules. The open findings that they no longer support are then retracted, by and by. */
  noteReload(): void;
  health(): Health;
  /** Grades what has been accepted, and then stops grading. The outbox stays open until `close`. */
  stop(): Promise<void>;
  close(): Promise<void>;
}
