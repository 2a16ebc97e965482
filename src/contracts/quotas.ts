/** What is stored of quotas. Contributions outlast the spans that they came from, so they hold no text from a trace. */

import type { Contribution, Position } from '../../processors/quotas/contribution.js';
import type { Standing, Total } from '../../processors/quotas/total.js';

export interface QuotaRecord {
  /** This is the quota's `series`, as a number. */
  readonly id: number;
  readonly edition: string;
  /** The key with which its groups are hashed. */
  readonly salt: string;
  /** Steps up to this time may be missing from its sums. */
  readonly knownSinceUs: number;
  /** It is among the rules in force. */
  readonly isLoaded: boolean;
  /** Traffic from this time on has not all been counted, because the quota was not loaded. Null if there is no such gap. */
  readonly gapSinceMs: number | null;
  /** While the stored conversations are being counted, in the order of their keys, this is the last that was. */
  readonly backfillAfter: string | null;
}

/** A stored contribution is identified by its quota, its hashed group and its position. */
export interface StoredContribution extends Contribution {
  readonly quotaId: number;
  /** The key of its conversation. */
  readonly key: string;
  /** The standing that its step was last graded with, or null if it has not been. */
  readonly standing: Standing | null;
  /** Names the edition, `max` and `window` under which it had that standing. */
  readonly judgedBy: string | null;
  /** Its spans are gone. It counts as it last was, and its step is never graded again. */
  readonly isExpired: boolean;
}

/** A sweep follows a change in a conversation's contributions, an erasure, or the end of a backfill. */
export type SweepCause = 'change' | 'erasure' | 'backfill';

export interface SweepKey {
  readonly quotaId: number;
  /** A change in `ANY_GROUP` reaches the steps of every group. */
  readonly group: string;
  readonly cause: SweepCause;
}

/** The steps of a group whose standings may have changed. */
export interface SweepRecord extends SweepKey {
  /** The times of the earliest and the latest change. Each affects the steps up to one window after it. */
  readonly fromUs: number;
  readonly toUs: number;
}

/** These go into the same commit as the verdicts that rest on them. */
export interface QuotaChanges {
  readonly quotas: readonly QuotaRecord[];
  readonly droppedQuotaIds: readonly number[];
  readonly saved: readonly StoredContribution[];
  readonly removed: readonly StoredContribution[];
  readonly sweeps: readonly SweepRecord[];
  readonly finishedSweeps: readonly SweepKey[];
}

/** The contributions that come after one position, up to and with another. */
export interface Stretch {
  readonly quotaId: number;
  readonly group: string;
  readonly after: Position;
  readonly upTo: Position;
}

/** What commits have done to the stored contributions, and the sweeps that this calls for. */
export interface CommittedChanges {
  readonly added: readonly StoredContribution[];
  readonly removed: readonly StoredContribution[];
  readonly sweeps: readonly SweepRecord[];
}

/**
 * In a cluster, each node's ledger keeps the contributions of its own conversations, and reads those of all. Its records
 * then say how far its own have been counted, and the sweeps in its commits are for every ledger to do.
 */
export interface QuotaPeers {
  /** Only one ledger drops the contributions that no longer matter. */
  readonly isPruner: boolean;
  saltOf(quotaId: number): string;
  /** Says how far all ledgers together have come. Its edition is empty unless they all have the same one loaded. */
  overall(quotaId: number): QuotaRecord | undefined;
  owns(key: string): boolean;
  /** Some spans of the trace are with another node, or on their way from it. `joined` is the record's `replaces`. */
  isSplit(traceId: string, joined: readonly number[]): boolean;
  /** Gives what has happened since the last call, by this ledger's own commits too. */
  takeCommitted(): readonly CommittedChanges[];
}

/** Reads show all earlier commits. Lists are in the order of positions. */
export interface QuotaStore {
  /** It rises whenever an erasure has removed contributions, and added sweeps, outside a commit. */
  readonly erasures: number;
  readonly peers?: QuotaPeers;
  quotas(): QuotaRecord[];
  sweeps(): SweepRecord[];
  ofTraces(traceIds: readonly string[]): StoredContribution[];
  total(stretch: Stretch): { readonly total: Total; readonly count: number };
  list(stretch: Stretch, limit: number): StoredContribution[];
  /** Lists the contributions of every group, apart from those that have expired. */
  listUnexpired(stretch: Omit<Stretch, 'group'>, limit: number): StoredContribution[];
  listExpired(quotaId: number, upToUs: number, limit: number): StoredContribution[];
  /** Gives the next keys of stored conversations, in their order. */
  conversationKeys(after: string, limit: number): string[];
}
