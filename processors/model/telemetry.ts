/** Spans and log records as the core sees them, whatever transport or file they came in. */

import type { Json } from '../json/value.js';

/**
 * A deferred value stays where it was stored until it is needed. Every call of a method fetches it again, and can read
 * the disk synchronously.
 */
export interface Deferred {
  readonly sizeBytes: number;
  read(): Json;
  /** Returns a text value's UTF-8 with one character per byte, which is far cheaper and keeps ASCII intact. */
  readUndecoded?(): string | undefined;
}

/** Values are decoded on request. A list is an array, a map an object, and bytes are their UTF-8 text. */
export interface Attributes {
  get(key: string): Json | undefined;
  /** Returns a reference to the value, which may be kept without keeping its request in memory. */
  defer(key: string): Deferred | undefined;
  has(key: string): boolean;
  keys(): Iterable<string>;
}

export interface SpanEvent {
  readonly name: string;
  readonly timeMs: number;
  readonly attributes: Attributes;
}

interface Emitted {
  /** 32 lower-case hex digits. */
  readonly traceId: string;
  /** 16 lower-case hex digits. */
  readonly spanId: string;
  readonly attributes: Attributes;
  /** All the spans or records of a request that share a resource share this object. */
  readonly resource: Attributes;
  readonly scopeName: string;
}

/** A span may keep its whole request in memory, so copy what is needed and do not keep the span. */
export interface Span extends Emitted {
  readonly type: 'span';
  readonly parentSpanId: string | null;
  readonly name: string;
  /** OTLP's number: 1 internal, 2 server, 3 client, 4 producer, 5 consumer. */
  readonly kind: number;
  readonly startMs: number;
  readonly endMs: number;
  /** The end is also kept exactly, because the spans that we emit are placed at it. */
  readonly endNs: bigint;
  readonly status: 'unset' | 'ok' | 'error';
  readonly statusMessage: string;
  readonly flags: number;
  readonly traceState: string;
  readonly events: readonly SpanEvent[];
  readonly droppedAttributes: number;
}

/** A log record that belongs in a trace. `traceId` and `spanId` are empty when it names none. */
export interface LogRecord extends Emitted {
  readonly type: 'log';
  /** The record's own field, else its `event.name` attribute, else empty. */
  readonly eventName: string;
  /** When it happened, else when it was observed. */
  readonly timeMs: number;
  readonly body: Deferred | undefined;
}

export type Telemetry = Span | LogRecord;

/** This is where one span or log record is stored. */
export interface StoredTelemetry {
  /** The size includes its resource. */
  readonly sizeBytes: number;
  /** Returns a function that reads it again, which may be kept without keeping its request in memory. */
  defer(): () => Telemetry;
}
