/**
 * Picks out of a text what is too particular to turn up twice by chance: addresses, URLs, account numbers and codes.
 * Words, dates, times, decimals, round numbers and measures are left. Every pattern is bounded, so the time is linear.
 */

import { UNSPACED } from '../../util/text.js';

/**
 * Two identifiers match when the `whole` of one is the whole of the other, or one of its `parts`. So a URL matches a
 * longer one that starts with it, and two pages of one site do not match.
 */
export interface Identifier {
  readonly whole: string;
  readonly parts: readonly string[];
}

interface Kind {
  /** A text without this has no match, and is not searched. */
  readonly hint: RegExp;
  readonly pattern: RegExp;
  /** Gives the whole and then the parts, or nothing if the match is too common a thing. */
  spellingsOf(match: string): readonly string[];
}

const MAX_PARTS = 12;

/** Matches `source` where it is no part of a longer word. */
const standing = (source: string): RegExp => new RegExp(`(?<![\\p{L}\\p{N}])(?:${source})(?![\\p{L}\\p{N}])`, 'gu');

const startsOf = (text: string, separator: RegExp): string[] =>
  [...text.matchAll(separator)].slice(0, MAX_PARTS).map(({ index }) => text.slice(0, index));

const compact = (text: string): string => text.replace(/[^a-z\d]/g, '');
const digitsIn = (text: string): number => text.replace(/\D/g, '').length;

/** These are numbers with few significant digits, years, dates such as 20260102, and powers of two or one less. */
const isPlainNumber = (digits: string): boolean =>
  /^(?:\d|0+|[1-9]\d?0+|[1-9]\d\d00+|(?:19|20)\d\d(?:(?:0\d|1[0-2])[0-3]\d)?)$/.test(digits) ||
  (digits.length <= 10 && [0, 1].some((more) => Number.isInteger(Math.log2(Number(digits) + more))));

const LABELS = '(?:[\\p{L}\\p{N}][\\p{L}\\p{N}-]{0,62}\\.){1,8}';
/** Without a scheme or `www.`, only these endings tell a host from a file name or a missing space. */
const DOMAINS =
  'com|org|net|edu|gov|info|biz|io|ai|app|dev|xyz|co|eu|uk|de|fr|nl|ch|ru|cn|jp|br|au|ca|example|internal';
const HOST = `[a-z][a-z\\d]{1,11}://[\\p{L}\\p{N}][\\p{L}\\p{N}.:@_-]{0,253}|www\\.${LABELS}\\p{L}{2,24}|${LABELS}(?:${DOMAINS})`;

const url: Kind = {
  hint: /\.\p{L}|:\/\//u,
  pattern: standing(
    `(?<![@./-])(?:${HOST})(?::\\d{1,5})?(?:[/?][^\\s"'<>()[\\]{}\\\\|\`]{0,2000})?(?!@|\\.[\\p{L}\\p{N}])`,
  ),
  spellingsOf(match) {
    const bare = match.replace(/^(?:\w+:\/\/)?(?:www\.)?/, '').replace(/[.,;:!?*/]{1,8}$/, '');
    return [bare, ...startsOf(bare, /[/?&#:]/g)];
  },
};

const LINK = new RegExp(url.pattern.source, 'giu');
const MAY_HOLD_LINK = /[a-z\d]\.[a-z]{2}|:\/\//i;

/** Lists the URLs and hosts in a text as they are written, without the punctuation after them. */
export const linksIn = (text: string): string[] =>
  ((MAY_HOLD_LINK.test(text) && text.match(LINK)) || []).map((link) => link.replace(/[.,;:!?*]{1,8}$/, ''));

/** This also takes a handle such as `@jane_doe`, if it is no plain word. */
const email: Kind = {
  hint: /@/,
  pattern: standing(
    `(?<![._%+-])[\\p{L}\\p{N}][\\p{L}\\p{N}._%+-]{0,63}@${LABELS}\\p{L}{2,24}|@[a-z]{1,30}[_\\d][a-z\\d_]{1,30}`,
  ),
  spellingsOf: (match) => [match],
};

/** These are IPv4, IPv6 and MAC addresses. Every machine has the loopback address, and netmasks are few. */
const networkAddress: Kind = {
  hint: /\d\.\d{1,3}\.\d|:[a-f\d]{0,4}:/,
  pattern: standing('(?<!\\d\\.)\\d{1,3}(?:\\.\\d{1,3}){3}(?!\\.\\d)|[a-f\\d]{2,4}(?:::?[a-f\\d]{1,4}){2,7}'),
  spellingsOf: (match) => (/^(?:0|127|255)\.|^\w+:\w+:\w+$/.test(match) ? [] : [match]),
};

const filePath: Kind = {
  hint: /\//,
  pattern: standing('(?<![/:.<])~?(?:/[\\p{L}\\p{N}._-]{1,100}){2,20}'),
  spellingsOf: (match) => (/^\/(?:usr|s?bin|dev|proc)\//.test(match) ? [] : [match.replace(/\.$/, '')]),
};

const STREETS =
  'street|st|road|rd|avenue|ave|lane|ln|drive|dr|row|way|boulevard|blvd|court|ct|place|square|terrace|close|crescent|highway|parkway';
const NAME = "(?!(?:an?|the|in|on|of|to|per|min|minutes?|hours?|miles?) )[\\p{L}\\p{N}'.-]{1,30}";

/** These are "14 Alder Row", "Hauptstraße 5", "8 rue de Rivoli" and "Calle Mayor 5". */
const street: Kind = {
  hint: /\d/,
  pattern: standing(
    [
      `\\d{1,5}[a-z]? (?:${NAME} ){1,3}?(?:${STREETS})`,
      '\\p{L}{2,30}(?:straße|strasse|weg|gasse|platz|allee|straat|laan|gatan) \\d{1,4}',
      '\\d{1,4},? (?:rue|avenue|boulevard) (?:(?:de|du|des|la|le) ){0,2}\\p{L}{2,30}',
      '(?:calle|avenida|rua|piazza) (?:\\p{L}{1,30},? ){1,4}\\d{1,4}',
    ].join('|'),
  ),
  spellingsOf: (match) => [match.replaceAll(',', '')],
};

/** A phone, card or account number that is written in groups. Its neighbours may have been taken for more groups. */
const groupedNumber: Kind = {
  hint: /\d/,
  pattern: standing(
    '[a-z]{2}\\d\\d(?: [a-z\\d]{4}){2,7}(?: [a-z\\d]{1,3})?|(?<!\\d[.,])\\d{1,12}(?:(?:[ .-]|\\) ?| ?\\()\\d{1,12}){1,7}',
  ),
  spellingsOf(match) {
    if (/^\d+\.\d+$/.test(match) || match.split(/[ .()-]+/).every(isPlainNumber)) return [];
    const [whole, starts] = [compact(match), startsOf(match, /[^a-z\d]+/g).map(compact)];
    const spellings = [whole, ...starts, ...starts.map((start) => whole.slice(start.length))];
    return spellings.filter((each) => digitsIn(each) >= 7 && !isPlainNumber(each));
  },
};

/** A phone number such as +14155552671 also matches without its country code, which has one to three digits. */
const internationalNumber: Kind = {
  hint: /\+\d/,
  pattern: standing('(?<=\\+)\\d{10,15}'),
  spellingsOf: (match) => [0, 1, 2, 3].map((length) => match.slice(length)),
};

const COMMON_CODES = [
  // These are measures, ranges and sizes, such as 500mg, 40-80ms, 100-year-old and 1920x1080.
  /^(?:\d{1,4}(?:-\d{1,4})?(?:-?[a-z]{1,7}){1,2}|[\d-]+-\d+|\d+x\d+)$/,
  // These are words with a year or a round hundred, such as fy2024, q3-2024, 15-jan-2026 and top-100.
  /^(?:\d\d?-)?[a-z]{1,20}(?:\d?[_-])?(?:(?:19|20)\d\d|\d00)$/,
  // These name standards, or are literals in code.
  /^(?:sha|iso|rfc|utf|aes|rsa|u?int|float|x|es|win|cp|0o)-?[\d_-]+$/,
];

/** A booking reference or a random key mixes letters and digits, as a short one or a long one. A word seldom does. */
const isMixed = (part: string): boolean =>
  /[a-z]\d+[a-z]/.test(part) && part.length >= 6 && (part.length <= 8 || part.length >= 20 || /\d\D+\d/.test(part));

const isCode = (token: string): boolean =>
  ((compact(token).length >= 5 && digitsIn(token) >= 3) || token.split(/[_-]/).some(isMixed)) &&
  !isPlainNumber(token) &&
  !COMMON_CODES.some((common) => common.test(token));

const code: Kind = {
  hint: /\d/,
  pattern: standing('(?<!\\d\\.)[a-z\\d]{1,128}(?:[_-][a-z\\d]{1,128}){0,8}(?!\\.\\d)'),
  spellingsOf: (match) => (/\d/.test(match) && isCode(match) ? [match, ...match.split(/[_-]/).filter(isCode)] : []),
};

const KINDS = [url, email, networkAddress, filePath, street, groupedNumber, internationalNumber, code];

const DATE = '(?:19|20)\\d\\d[-/.]\\d\\d?[-/.]\\d\\d?|\\d\\d?[-/.]\\d\\d?[-/.](?:19|20)\\d\\d';
const TIME = '\\d\\d?:\\d\\d(?::\\d\\d(?:\\.\\d{1,9})?)?(?:z| ?[ap]m|[+-]\\d\\d:?\\d\\d)?';
/** A date inside a URL, a code or a network address is part of it, and stays. */
const DATE_OR_TIME = standing(
  `(?<![/_.-]|\\b[a-f\\d]{2,4}:)(?:(?:${DATE})(?:t${TIME})?|${TIME})(?![_.-]\\d|:[a-f\\d])`,
);
/** Text that was printed from a data structure has its line breaks as escapes. */
const BREAK = new RegExp(`(?:[${UNSPACED}\\s]|\\\\[nrt]){1,1000}`, 'gu');
const QUERY = /\?[\w.-]{1,64}=[^\s"'<>]{1,2000}/g;

function* matchesIn(plain: string): Iterable<Identifier> {
  const text = plain.replace(DATE_OR_TIME, ';');
  for (const { hint, pattern, spellingsOf } of KINDS) {
    for (const match of (hint.test(text) && text.match(pattern)) || []) {
      const [whole, ...parts] = spellingsOf(match);
      if (whole !== undefined) yield { whole, parts };
    }
  }
}

const decoded = (query: string): string =>
  query
    .replaceAll('+', ' ')
    .replaceAll('&', ' ; ')
    .replace(/%([2-7][a-f\d])/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .toLowerCase();

/** Letter case, the amount of white space and the kind of hyphen make no difference. A URL's query is read decoded too. */
export function* identifiersIn(text: string): Iterable<Identifier> {
  if (!/[\p{N}@./]/u.test(text)) return;
  const plain = text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\u2010-\u2013\u2212]/g, '-')
    .replace(BREAK, ' ');
  yield* matchesIn(plain);
  for (const query of plain.match(QUERY) ?? []) yield* matchesIn(decoded(query));
}
