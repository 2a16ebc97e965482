/**
 * Finds where any of some values stand in a text, as whole words, in one pass that allocates nothing until it has a
 * match. From the start of each word it extends a hash for as long as some value begins that way.
 */

import type { Search, TextRange } from '../../detectors/detector.js';
import { piiDetectors } from '../../detectors/pii.js';
import { append } from '../../util/lists.js';
import { UNSPACED } from '../../util/text.js';

const ACCOUNT_NUMBER = /^\+?[a-z]{0,4}(?=(?:[a-z-]*\d){6})[a-z\d-]{6,40}$/;

/** Lower case that keeps every offset. Only the Turkish dotted I would grow. */
export const lowered = (text: string): string => text.replaceAll('İ', 'I').toLowerCase();

/** Whether a key has at least six digits and little else, so that spaces in it mean nothing. */
export const isAccountNumber = (key: string): boolean => key.length <= 45 && ACCOUNT_NUMBER.test(key);

/** Two values have one key if they differ only in letter case, in the amount of white space, or in an account number's spaces. */
export function keyOf(value: string): string {
  const key = lowered(value).trim();
  if (!/\s/.test(key)) return key;
  const compact = key.replace(/\s+/g, '');
  return isAccountNumber(compact) ? compact : key.replace(/\s+/g, ' ');
}

export const [SPACE, LETTER, OTHER] = [1, 2, 3];
// Korean joins its particles to the word before them, so it counts here as a script without spaces.
const IS_LETTER = new RegExp(`(?![${UNSPACED}\\p{sc=Hangul}])[\\p{L}\\p{M}\\p{N}]`, 'u');
const classes = new Uint8Array(2 ** 16);

function classify(code: number): number {
  const character = String.fromCharCode(code);
  classes[code] = /\s/.test(character) ? SPACE : IS_LETTER.test(character) ? LETTER : OTHER;
  return classes[code];
}

/** Digits count as letters. What lies outside the text counts as a space. */
export function classAt(text: string, at: number): number {
  if (at < 0 || at >= text.length) return SPACE;
  const code = text.charCodeAt(at);
  return classes[code] || classify(code);
}

/** The result fits V8's small integers, which a `Set` holds without boxing. */
export const extendHash = (hash: number, code: number): number => (Math.imul(hash, 1_000_003) + code) & 0x3fffffff;

/** Whether a word goes on past `edge`, also across the marks in `ann.lee@x.org`, `INV-7` and `1,000`. */
function continues(text: string, edge: number, step: 1 | -1): boolean {
  if (classAt(text, edge) !== LETTER) return false;
  if (classAt(text, edge + step) === LETTER) return true;
  if (classAt(text, edge + 2 * step) !== LETTER) return false;
  const mark = text.charAt(edge + step);
  return '.-_@+'.includes(mark) || (mark === ',' && /\d\d/.test(text.charAt(edge) + text.charAt(edge + 2 * step)));
}

export interface Match {
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

/** Only a text and a value that both repeat one phrase many times can use this up. */
const STEPS_PER_CHARACTER = 64;

/** Up to this many keys, it is faster to ask first whether the text has a part of any, since the engine does that natively. */
const FEW_KEYS = 24;

/** Gives a part of a key that any match must have as it is. An account number may have a space anywhere. */
const anchorOf = (key: string): string => (isAccountNumber(key) ? key.slice(-1) : key.slice(key.lastIndexOf(' ') + 1));

const GROUPED_NUMBERS = piiDetectors(['iban', 'card']) as Search[];
/** No IBAN or card number is longer than this, with its spaces. */
const LONGEST_NUMBER = 64;

/** Spaces do not end an account number, so some of its groups are no value. Its checksum says where it does end. */
function withoutPartsOfAccounts(matches: Match[], text: string): Match[] {
  return matches.filter(({ key, start, end }) => {
    const hasNeighbour =
      /^ \w/.test(text.slice(end, end + 2)) || /\w $/.test(text.slice(Math.max(start - 2, 0), start));
    if (!hasNeighbour || !isAccountNumber(key) || end - start >= LONGEST_NUMBER) return true;
    const from = Math.max(end - LONGEST_NUMBER, 0);
    const around = text.slice(from, start + LONGEST_NUMBER).replace(/[a-z]+/g, (letters) => letters.toUpperCase());
    const isPartOf = (whole: TextRange): boolean =>
      whole.start <= start - from && end - from <= whole.end && end - start < whole.end - whole.start;
    return !GROUPED_NUMBERS.some((numbers) => numbers.find(around).some(isPartOf));
  });
}

export class ValueSearch {
  readonly #anchors: readonly string[] | undefined;
  #scanner: Scanner | undefined;

  /** `keys` come from `keyOf`. */
  constructor(private readonly keys: ReadonlySet<string>) {
    this.#anchors = keys.size <= FEW_KEYS ? [...keys].map(anchorOf) : undefined;
  }

  /** `text` comes from `lowered`. Gives undefined where the search would take more than linear time. */
  find(text: string): Match[] | undefined {
    if (this.#anchors?.every((anchor) => !text.includes(anchor))) return [];
    this.#scanner ??= new Scanner(this.keys);
    const matches = this.#scanner.find(text);
    return matches && withoutPartsOfAccounts(matches, text);
  }
}

class Scanner {
  readonly #byHash = new Map<number, string[]>();
  /** This has a 1 at the hash of each start of each key. A collision only costs time. */
  readonly #starts: Uint8Array;

  constructor(keys: ReadonlySet<string>) {
    let characters = 0;
    for (const key of keys) characters += key.length;
    this.#starts = new Uint8Array(2 ** Math.min(26, 32 - Math.clz32(8 * characters + 32)));
    for (const key of keys) {
      let hash = 0;
      for (let at = 0; at < key.length; at++) {
        if (key[at] === ' ') continue;
        hash = extendHash(hash, key.charCodeAt(at));
        this.#starts[hash & (this.#starts.length - 1)] = 1;
      }
      append(this.#byHash, hash, key);
    }
  }

  find(text: string): Match[] | undefined {
    const matches: Match[] = [];
    const [starts, mask] = [this.#starts, this.#starts.length - 1];
    let stepsLeft = STEPS_PER_CHARACTER * (text.length + 1000);
    let previous = SPACE;
    for (let start = 0; start < text.length; start++) {
      const current = classAt(text, start);
      const isStart = current === OTHER || (current === LETTER && previous !== LETTER);
      previous = current;
      for (let at = start, hash = 0; isStart && at < text.length; at++) {
        if (--stepsLeft < 0) return undefined;
        if (classAt(text, at) === SPACE) continue;
        hash = extendHash(hash, text.charCodeAt(at));
        if (starts[hash & mask] === 0) break;
        const keys = this.#byHash.get(hash);
        if (!keys || continues(text, start, -1) || continues(text, at, 1)) continue;
        const key = keyOf(text.slice(start, at + 1));
        // The match holds the caller's string, since a slice would keep the whole text in memory.
        for (const each of keys) if (each === key) matches.push({ key: each, start, end: at + 1 });
      }
    }
    return matches;
  }
}
