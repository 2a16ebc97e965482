/** A record is a span as plain data, which `dialects/guard.ts` reads. */

import { hash } from 'node:crypto';
import type { Json } from '../json/value.js';
import type { RECORD_NAMES } from '../model/guard.js';
import type { Attributes, Deferred, Span } from '../model/telemetry.js';

export type RecordAttributes = Readonly<Record<string, string | number | boolean>>;

export interface GuardRecord {
  readonly name: (typeof RECORD_NAMES)[keyof typeof RECORD_NAMES];
  readonly traceId: string;
  readonly spanId: string;
  /** The span starts and ends at this time, in epoch microseconds. */
  readonly atUs: number;
  readonly attributes: RecordAttributes;
}

const TRACE_ID = /^(?!0+$)[\da-f]{32}$/i;

export const hexOf = (digits: number, ...parts: readonly (string | number)[]): string =>
  hash('sha256', JSON.stringify(parts)).slice(0, digits);

export const traceIdIn = (trace = ''): string | undefined => (TRACE_ID.test(trace) ? trace.toLowerCase() : undefined);

/** `trace` is a trace id, or any other name for a request, which is hashed. Without it the conversation is one trace. */
export const traceIdOf = (conversationId: string, trace = ''): string =>
  traceIdIn(trace) ?? hexOf(32, conversationId, trace);

export function definedIn(
  attributes: Readonly<Record<string, RecordAttributes[string] | null | undefined>>,
): RecordAttributes {
  return Object.fromEntries(
    Object.entries(attributes).filter(([, value]) => value !== undefined && value !== null),
  ) as RecordAttributes;
}

/** This is a separate function so that its closure keeps one value, and not the whole record. */
const deferred = (value: Json): Deferred => ({ sizeBytes: String(value).length, read: (): Json => value });

function attributesOf(values: RecordAttributes): Attributes {
  const has = (key: string): boolean => Object.hasOwn(values, key);
  return {
    has,
    get: (key) => (has(key) ? values[key] : undefined),
    defer: (key) => (has(key) ? deferred(values[key] ?? null) : undefined),
    keys: () => Object.keys(values),
  };
}

const NO_RESOURCE = attributesOf({});

export function spanOf({ name, traceId, spanId, atUs, attributes }: GuardRecord): Span {
  return {
    type: 'span',
    traceId,
    spanId,
    parentSpanId: null,
    name,
    kind: 1,
    startMs: atUs / 1000,
    endMs: atUs / 1000,
    endNs: BigInt(atUs) * 1000n,
    status: 'unset',
    statusMessage: '',
    flags: 0,
    traceState: '',
    events: [],
    droppedAttributes: 0,
    attributes: attributesOf(attributes),
    resource: NO_RESOURCE,
    scopeName: 'trailcheck',
  };
}
