/** An exporter only sends. The delivery loop does the queueing, retrying, counting and logging for it. */

import type { z } from 'zod';
import type { Masker } from '../../../processors/detectors/masker.js';
import type { Alert } from '../../../processors/publishing/notices.js';
import type { ExporterState, Feeds, Queue } from '../../contracts/outbox.js';
import type { Metrics } from '../metrics/metrics.js';
import type { HttpClient } from './http-client.js';

export const DROP_REASONS = ['queue_full', 'refused', 'unsupported', 'partial', 'unencodable', 'given_up'] as const;
export type DropReason = (typeof DROP_REASONS)[number];

export interface Delivered {
  readonly type: 'delivered';
  /** The destination's report of an OTLP partial success. If it rejected nothing, this is only a warning. */
  readonly partial?: { readonly rejected: number; readonly cause: string };
}

/** A permanent failure: sending the same request again cannot help. */
export interface Refused {
  readonly type: 'refused';
  readonly reason: DropReason;
  readonly cause: string;
  /** Smaller requests may succeed, because only some of the items are bad or there were too many. */
  readonly splittable: boolean;
}

/** A temporary failure, which is worth a retry. */
export interface Failed {
  readonly type: 'failed';
  readonly cause: string;
  readonly retryAfterMs?: number | undefined;
  /** The items may be what the destination fails on, as with a poison message. */
  readonly suspect: boolean;
}

export type SendResult = Delivered | Refused | Failed;

export interface Route<T> {
  accepts(item: T): boolean;
  /** Makes one attempt, with at least one item. It throws only if it cannot build the request. */
  send(items: readonly T[]): Promise<SendResult>;
}

export interface FeedSender<T> {
  readonly limit: { readonly items: number; readonly bytes: number };
  readonly routes: readonly Route<T>[];
}

/** Takes items out of a queue, so that those behind them can go on. It needs a sender of one item at a time. */
export interface SideQueue<T> extends Queue<T> {
  /** Whether `item` must be parked and not sent, as when it may not overtake one that is parked. */
  mustPark(item: T): Promise<boolean>;
  /** Stores `item` durably, or resolves to false if there is no room. */
  park(item: T): Promise<boolean>;
}

/** A snapshot that is sent on a timer. It needs no queue, since the next snapshot replaces a lost one. */
export interface Periodic {
  readonly everyMs: number;
  readonly alsoAt: 'start' | 'stop';
  send(): Promise<SendResult>;
}

export interface Exporter {
  readonly senders: { readonly [Feed in keyof Feeds]?: FeedSender<Feeds[Feed]> };
  /** This takes the place of the retry queue. What it gives is sent as one request. */
  readonly sideQueue?: SideQueue<Alert> | undefined;
  readonly periodic?: Periodic | undefined;
}

export interface ExporterContext {
  readonly http: HttpClient;
  readonly state: ExporterState;
  readonly metrics: Metrics;
  readonly stop: AbortSignal;
  masker(): Masker;
  /** Where people reach the page, with any path prefix. */
  readonly pageUrl: string;
}

/** One `type` in the config's list of exporters. */
export interface ExporterType<Options extends z.ZodObject> {
  /** A strict object, with a literal `type` and the `commonOptions`. */
  readonly options: Options;
  /** The order of its items matters, so in a cluster one node sends them all. */
  readonly ordered: boolean;
  /** Its destination may fail on one alert and take the rest. That alert is then parked in a retry queue. */
  readonly parks: boolean;
  destinationUrl(config: z.output<Options>): string;
  /** The feeds that it reads. A store need not keep a feed that no exporter reads. */
  feeds(config: z.output<Options>): (keyof Feeds)[];
  create(config: z.output<Options>, context: ExporterContext): Exporter;
}
