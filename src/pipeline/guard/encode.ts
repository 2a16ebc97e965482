import type { GuardRecord } from '../../../processors/guard/records.js';
import { encodeRequest } from '../../otlp/encode.js';
import { UNFORWARDED_SCHEMA } from '../../otlp/unforwarded.js';

function anyValue(value: string | number | boolean): object {
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  return Number.isSafeInteger(value) ? { intValue: value } : { doubleValue: value };
}

/** Gives an OTLP trace request of one span, so that a record is stored, replayed and erased as any span is. */
export function encodeRecord({ name, traceId, spanId, atUs, attributes }: GuardRecord): Buffer {
  const atNs = BigInt(atUs) * 1000n;
  const span = {
    traceId,
    spanId,
    name,
    startTimeUnixNano: atNs,
    endTimeUnixNano: atNs,
    attributes: Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) })),
  };
  return encodeRequest('traces', {
    resourceSpans: [{ scopeSpans: [{ spans: [span] }], schemaUrl: UNFORWARDED_SCHEMA }],
  });
}
