import type { StoredTelemetry, Telemetry } from '../../processors/model/telemetry.js';

export const SIGNALS = ['traces', 'logs', 'metrics'] as const;
export type Signal = (typeof SIGNALS)[number];
export type Encoding = 'protobuf' | 'json';

export const CONTENT_TYPES = { protobuf: 'application/x-protobuf', json: 'application/json' } as const;

/** A stored request body, which deferred values read from later. Offsets count from the body's first byte. */
export interface ByteSource {
  read(offset: number, length: number): Buffer;
  /** The whole body, while it is in memory. */
  readonly body?: Buffer | undefined;
}

/** One whole protobuf field of a body, tag and length included. Its length is 0 where the field is absent. */
export interface Extent {
  readonly offset: number;
  readonly length: number;
}

/** All that is needed to read one span or log record again. */
export interface Location {
  readonly resource: Extent;
  readonly scope: Extent;
  readonly item: Extent;
}

export interface Item extends StoredTelemetry {
  /** The trace that it is filed in. For a coding agent's telemetry, that may not be the one that it names. */
  readonly traceId: string;
  /** The `service.name` of its resource, or empty. */
  readonly service: string;
  /** This is decoded from the body on every access. */
  readonly telemetry: Telemetry;
  readonly location: Location;
}

/** One validated OTLP request. It is always protobuf, however it arrived. */
export interface Batch {
  readonly signal: Signal;
  /** The bytes as received, unless they were JSON, held a rejected item, or had to be normalized. */
  readonly body: Buffer;
  /** Every span, or every log record that belongs in a trace. Metrics are only forwarded, and have none. */
  readonly items: readonly Item[];
  /** How many spans, log records or metrics the body holds. */
  readonly accepted: number;
  readonly rejected: number;
  /** Why the first rejected item was rejected. */
  readonly rejection: string | null;
}

export type Receipt = Pick<Batch, 'rejected' | 'rejection'>;

/** A request that is not OTLP. Sending it again cannot help. */
export class MalformedRequest extends Error {
  override readonly name = 'MalformedRequest';
}
