/** What the live grader needs from its backend. The embedded store has one partition, and a cluster's node grades several as one. */

import type { Logger } from 'pino';
import type { BlindSpot } from '../../processors/grading/blind-spots.js';
import type { Grader } from '../../processors/grading/grader.js';
import type { AssemblySettings } from '../../processors/model/settings.js';
import type { Waits } from '../../processors/publishing/deadlines.js';
import type { MetricEvent } from '../../processors/publishing/publication.js';
import type { Judgement } from '../../processors/publishing/rule-change.js';
import type { Batch, Item } from '../otlp/batch.js';
import type { Clock } from '../util/clock.js';
import type { RequestStore } from './pieces.js';
import type { QuotaStore } from './quotas.js';
import type { Changes, StoredConversation, TraceRecord } from './records.js';

export interface LiveSettings extends AssemblySettings, Waits {
  readonly maxMemoryBytes: number;
}

export interface PipelineCounters {
  published(events: readonly MetricEvent[]): void;
  duplicate(): void;
  late(): void;
  setAside(): void;
  blindSpot(spot: BlindSpot): void;
}

export type Activity = 'grading' | 'consulting';

/** Knows across restarts which conversations were being worked on when the process ended. */
export interface CrashLog {
  /** The end of the last process has been counted against a conversation. */
  readonly hasBlamed: boolean;
  /** A conversation is a suspect after one such end, and is set aside after a few. */
  standing(key: string): 'clear' | 'suspect' | 'set_aside';
  /** If the process ends while `job` runs, that counts against the conversation. */
  during<T>(activity: Activity, key: string, job: () => Promise<T>): Promise<T>;
}

/** What the live grader is given by the service. */
export interface LiveContext {
  readonly settings: LiveSettings;
  /** The clock of the waits. */
  readonly clock: Clock;
  /** Gives the time of day, for what is published. */
  readonly wallMs: () => number;
  readonly log: Logger;
  readonly counters: PipelineCounters;
  readonly crashLog: CrashLog;
  /** Gives the rules that are loaded now. */
  grader(): Grader;
  /** When a request was last refused with a status that its sender retries; 0 if never. */
  readonly refusedMs: () => number;
  /** Gives the status of each reviewed finding of a conversation, by id. */
  readonly judgementsIn?: (key: string) => ReadonlyMap<string, Judgement>;
}

/** A request that is safely stored. Positions rise from one request to the next. */
export interface StoredRequest {
  readonly position: number;
  readonly receivedMs: number;
  readonly batch: Pick<Batch, 'signal' | 'items'>;
  /** The service's own guard has just written it. */
  readonly isGuardRecord?: boolean;
  /** Called after the first commit that follows the request. */
  readonly onProcessed: () => void;
}

/** A trace, or some of its spans, that another node has handed over. */
export interface Transfer {
  readonly trace: TraceRecord;
  /** The spans and log records that its pieces stand for. */
  readonly items: readonly Item[];
}

/** The conversations that one live grader is responsible for. */
export interface Partition {
  /** In a cluster: gives the partition of the conversation with this key, if another node grades that. */
  elsewhere?(key: string): number | undefined;
  /** Every span for this partition that was accepted before the watermark has been given to the live grader. */
  watermarkMs(nowMs: number): number;
}

/** The durable state of one partition. Reads show all earlier commits, and give records that the caller may change. */
export interface PartitionStore {
  readonly partition: Partition;
  readonly requests: RequestStore;
  readonly quotas: QuotaStore;
  /** Every request up to this position is accounted for; -1 in a new store. */
  position(): number;
  /** Gives those of these traces that are stored. One that another node grades has no pieces, and has `movedTo`. */
  traces(traceIds: readonly string[]): TraceRecord[];
  /** Gives those of these conversations that are stored. */
  conversations(keys: readonly string[]): StoredConversation[];
  /** Whether retention has removed an earlier conversation with this key. */
  hasExpired(key: string): boolean;
  /** Gives the conversations whose `wakeMs` has come, earliest first. */
  due(nowMs: number, limit: number): [key: string, wakeMs: number][];
  /** Gives the keys of conversations with a closed trace that the rules which do I/O have yet to see. */
  unconsulted(limit: number): string[];
  /** Stores the changes atomically. A rejection ends grading. */
  commit(changes: Changes): Promise<void>;
}
