/** Typed reads of attributes and of parsed JSON. A value of another type reads as absent. */

import { tryParseJson } from '../../json/text.js';
import { isList, isObject, type Json, type JsonObject, member } from '../../json/value.js';
import type { Attributes, Deferred, Span } from '../../model/telemetry.js';

export const asText = (value: Json | undefined): string | undefined =>
  typeof value === 'string' && value !== '' ? value : undefined;

export const asList = (value: Json | undefined): readonly Json[] => (isList(value) ? value : []);

export const oneOf = <T>(choices: readonly T[], value: Json | undefined): T | undefined =>
  choices.find((each) => each === value);

/** Frameworks write these placeholders where they have no id. */
const NO_ID = new Set(['', 'unknown', 'None', 'null', 'undefined', 'N/A', '<not specified>']);

export function asId(value: Json | undefined): string | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return `${value}`;
  return typeof value === 'string' && !NO_ID.has(value) ? value : undefined;
}

export function asNumber(value: Json | undefined): number | undefined {
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : undefined;
}

export function asCount(value: Json | undefined): number | undefined {
  const number = asNumber(value);
  return number !== undefined && Number.isSafeInteger(number) && number >= 0 ? number : undefined;
}

/** Parses JSON text that holds an object, list or string. Anything else is returned as it is. */
export function decoded(value: Json | undefined): Json | undefined {
  if (typeof value !== 'string' || !/^\s*[[{"]/.test(value)) return value;
  return tryParseJson(value) ?? value;
}

export function firstMember(value: Json | undefined, ...keys: string[]): Json | undefined {
  if (!isObject(value)) return undefined;
  for (const key of keys) {
    const found = member(value, key);
    if (found !== undefined && found !== null) return found;
  }
  return undefined;
}

export const hasOnly = (value: JsonObject, key: string): boolean =>
  Object.hasOwn(value, key) && Object.keys(value).length === 1;

export const allKeysMatch = (value: JsonObject, pattern: RegExp): boolean =>
  Object.keys(value).every((key) => pattern.test(key));

export const nameAfter = (operation: string, spanName: string): string | undefined =>
  spanName.startsWith(`${operation} `) ? asText(spanName.slice(operation.length + 1)) : undefined;

export function textAt(attributes: Attributes, ...keys: string[]): string | undefined {
  for (const key of keys) {
    const text = asText(attributes.get(key));
    if (text !== undefined) return text;
  }
  return undefined;
}

/** Coding agents write the flag `success` as a boolean or as text. */
export const hasFailed = (attributes: Attributes): boolean => `${attributes.get('success')}` === 'false';

/** Applies `change` on each read. It must not close over a span, which would keep a request in memory. */
export const mapDeferred = (
  stored: Deferred | undefined,
  change: (value: Json) => Json | undefined,
): Deferred | undefined => stored && { sizeBytes: stored.sizeBytes, read: () => change(stored.read()) ?? null };

const exceptionOf = ({ events }: Span): Attributes | undefined =>
  events.findLast(({ name }) => name === 'exception' || name.endsWith('.exception'))?.attributes;

export const exceptionType = (span: Span): string | undefined => asText(exceptionOf(span)?.get('exception.type'));

export function failureText(span: Span): string | undefined {
  const exception = exceptionOf(span);
  return (
    asText(span.statusMessage) ??
    (exception && textAt(exception, 'exception.message', 'exception.type')) ??
    textAt(span.attributes, 'error.message')
  );
}
