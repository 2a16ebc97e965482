/** A scrubber puts a marker in place of a value. The marker says that there was a value, and nothing more about it. */

import { type Path, valueAt } from './path.js';
import { isList, isObject, type Json, member } from './value.js';

/** These markers can also be told inside a text, where a row of asterisks is more often emphasis. */
const BRACKETED = [
  // A scrubber may add what it removed, as in `[REDACTED_EMAIL]` or `<PHONE redacted>`.
  /[[<](?:REDACTED(?:[_: -][\w -]{1,40})?|\w{1,40}[_ -]REDACTED|MASKED|FILTERED|SCRUBBED)[\]>]/,
  // Presidio writes the kind alone.
  /<(?:EMAIL_ADDRESS|PHONE_NUMBER|CREDIT_CARD|IBAN_CODE|US_SSN|US_BANK_NUMBER)>/,
];
/** Each is a whole value. Our own `[masked:KIND]` is not among them, since it tells values apart. */
const MARKERS = [
  // The Collector's redaction processor writes four asterisks.
  /\*{4,}/,
  /(?:__|\*+)REDACTED(?:__|\*+)/,
  // Google's instrumentations write this where content capture is off.
  /<elided>/,
  ...BRACKETED,
];
const MARKER = new RegExp(`^(?:(?:${MARKERS.map(({ source }) => source).join('|')})$|\\[Scrubbed due to)`, 'i');

/** In small letters, the bare word could be a real value, such as a document's status. */
export const isScrubbed = (value: Json | undefined): boolean =>
  typeof value === 'string' && (value === 'REDACTED' || MARKER.test(value));

const INNER_MARKER = new RegExp(BRACKETED.map(({ source }) => source).join('|'), 'i');

/** Tells whether a text is a marker, or has one among its words, as in "Pay <IBAN_CODE> today". */
export const hasMarker = (text: string): boolean =>
  isScrubbed(text) || ((text.includes('[') || text.includes('<')) && INNER_MARKER.test(text));

/** Tells whether the value is a marker, or has one at any depth. */
export function holdsScrubbed(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return isScrubbed(value);
  if (isList(value)) return value.some(holdsScrubbed);
  for (const key in value) if (holdsScrubbed(value[key])) return true;
  return false;
}

/** Tells whether any of the value at `path` is hidden, by a marker within it or in place of an object around it. */
export function isScrubbedAt(value: Json | undefined, path: Path): boolean {
  let found = value;
  for (const part of path) {
    if (typeof found !== 'object') break;
    found = valueAt(found, [part]);
  }
  return holdsScrubbed(found);
}

/** Replaces each marker in `value` with what `copy` has in the same place, where it has something. */
export function filledIn(value: Json, copy: Json | undefined): Json {
  if (copy === undefined) return value;
  if (isList(value)) return value.map((item, at) => filledIn(item, isList(copy) ? copy[at] : undefined));
  if (!isObject(value)) return isScrubbed(value) ? copy : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, filledIn(item, member(copy, key))]));
}
