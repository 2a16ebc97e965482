/** Writes a guard's record as one line of OTLP JSON, and reads such a line back. */

import type { GuardRecord } from '../../processors/guard/records.js';

type Value = GuardRecord['attributes'][string];

interface WrittenSpan extends Pick<GuardRecord, 'name' | 'traceId' | 'spanId'> {
  readonly startTimeUnixNano: string;
  readonly endTimeUnixNano: string;
  readonly attributes: readonly { readonly key: string; readonly value: Readonly<Record<string, Value>> }[];
}

const fieldOf = (value: Value): string =>
  typeof value === 'string' ? 'stringValue' : typeof value === 'number' ? 'doubleValue' : 'boolValue';

export function lineOf({ atUs, attributes, name, traceId, spanId }: GuardRecord): string {
  const span: WrittenSpan = {
    name,
    traceId,
    spanId,
    startTimeUnixNano: `${atUs}000`,
    endTimeUnixNano: `${atUs}000`,
    attributes: Object.entries(attributes).map(([key, value]) => ({ key, value: { [fieldOf(value)]: value } })),
  };
  return `${JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] })}\n`;
}

/** Gives undefined for a line that is damaged. */
export function recordIn(line: string): GuardRecord | undefined {
  try {
    const span: WrittenSpan = JSON.parse(line).resourceSpans[0].scopeSpans[0].spans[0];
    const { name, traceId, spanId, startTimeUnixNano } = span;
    const attributes = Object.fromEntries(
      span.attributes.map(({ key, value }) => [key, Object.values(value)[0] ?? '']),
    );
    return { name, traceId, spanId, atUs: Number(BigInt(startTimeUnixNano) / 1000n), attributes };
  } catch {
    return undefined;
  }
}
