/** What is stored of traces and conversations. The field names are in users' stores, so renaming one needs a migration. */

import { hash } from 'node:crypto';
import type { Alert, Evaluation } from '../../processors/publishing/notices.js';
import {
  type ConversationState,
  newTraceState,
  type PublishedVerdict,
  type TraceState,
} from '../../processors/publishing/state.js';
import type { SummaryView } from '../../processors/views/types.js';
import type { Piece } from './pieces.js';
import type { QuotaChanges } from './quotas.js';

export interface TraceRecord extends TraceState {
  /** The key of its conversation. Until it has a conversation id, this is its own trace id. */
  key: string;
  /** The position of the last request that added to it. A request that is replayed after a crash is skipped by this. */
  position: number;
  pieces: Piece[];
  /** It has closed, and the rules that do I/O have yet to see it. */
  unconsulted: boolean;
  /** Its conversation has grown too long, and is graded without it. */
  letGo: boolean;
  /** In a cluster: the partition that it is being handed over to. */
  movedTo: number | null;
  /** In a cluster: what has been published about it, while it is between two partitions. */
  handover?: {
    readonly verdicts: readonly PublishedVerdict[];
    readonly conversationVerdicts: readonly PublishedVerdict[];
  };
  /** In a cluster: the places of the rows that its next commit takes the place of. This is not stored. */
  replaces?: readonly number[] | undefined;
}

export function newTraceRecord(traceId: string): TraceRecord {
  const fields = { key: traceId, position: -1, pieces: [], unconsulted: false, letGo: false };
  return Object.assign(newTraceState(traceId), fields, { movedTo: null });
}

export interface ConversationRecord extends ConversationState {
  readonly key: string;
  /** Its next deadline, at which it must be updated even if no span comes. */
  wakeMs: number | null;
  startMs: number;
  summary: SummaryView | null;
  /** Retention has removed some of its traces. */
  expired: boolean;
  /** It has grown too long, and is graded without some of its traces. */
  overflowed: boolean;
}

export interface StoredConversation {
  readonly record: ConversationRecord;
  /** The traces that it is graded on, oldest first. */
  readonly traces: readonly TraceRecord[];
}

export interface ConversationRow {
  readonly record: ConversationRecord;
  readonly unconsulted: boolean;
  /** Its grade set, from `gradeSetOf`. */
  readonly outcome: string;
}

/** One commit: either all of it survives a crash, or none of it. */
export interface Changes {
  /** Every request up to this position is accounted for. */
  readonly position: number;
  readonly traces: TraceRecord[];
  readonly conversations: ConversationRow[];
  /** The keys of the conversations that have no trace left. */
  readonly removed: string[];
  readonly alerts: Alert[];
  readonly evaluations: Evaluation[];
  readonly quotas?: QuotaChanges | undefined;
}

export type ChangeLists = Omit<Changes, 'position'>;

export const noChanges = (): ChangeLists => ({
  traces: [],
  conversations: [],
  removed: [],
  alerts: [],
  evaluations: [],
});

const KEY_DIGITS = 40;

/** A conversation id may have any length. Its key has a fixed one, which differs from that of a trace id. */
export const conversationKey = (conversationId: string): string => hash('sha256', conversationId).slice(0, KEY_DIGITS);

export const isConversationKey = (key: string): boolean => key.length === KEY_DIGITS;
