/** A Bloom filter of the words of a large value. It says that a key is not in the value, without reading the value again. */

import { classAt, extendHash, isAccountNumber, LETTER } from './value-search.js';

const ZERO = 0x30;

/**
 * Visits the hash of each word. An account number may be grouped in any way, so it is known by its last six digits
 * instead, which are visited at the end of each word that has a digit.
 */
function visitWords(text: string, visitWord: (hash: number) => void, visitDigits: (lastSix: number) => void): void {
  let [hash, lastSix, hasDigit] = [0, 0, false];
  for (let at = 0; at <= text.length; at++) {
    if (classAt(text, at) === LETTER) {
      const code = text.charCodeAt(at);
      hash = extendHash(hash, code) || 1;
      if (code < ZERO || code > ZERO + 9) continue;
      lastSix = (lastSix * 10 + code - ZERO) % 1e6;
      hasDigit = true;
    } else if (hash !== 0) {
      visitWord(hash);
      if (hasDigit) visitDigits(lastSix);
      hash = 0;
      hasDigit = false;
    }
  }
}

/** Gives what a filter must have for `key` to be in its value. */
export function probesOf(key: string): readonly number[] {
  const [words, digits] = [[] as number[], [] as number[]];
  visitWords(
    key,
    (hash) => words.push(hash),
    (lastSix) => digits.push(lastSix),
  );
  return isAccountNumber(key) ? digits.slice(-1) : words;
}

const MIXERS = [0x9e3779b1, 0x85ebca6b];

export class WordFilter {
  readonly #bits: Uint8Array;
  readonly #shift: number;

  /** It takes a bit or less for each byte of the value. */
  constructor(valueBytes: number) {
    this.#shift = Math.clz32(Math.max(valueBytes, 64)) + 1;
    this.#bits = new Uint8Array(2 ** (32 - this.#shift - 3));
  }

  /** `text` comes from `lowered`. */
  add(text: string): void {
    const set = (probe: number): void => {
      for (const mixer of MIXERS) {
        const bit = Math.imul(probe, mixer) >>> this.#shift;
        this.#bits[bit >> 3] = (this.#bits[bit >> 3] ?? 0) | (1 << (bit & 7));
      }
    };
    visitWords(text, set, set);
  }

  mayHave(probes: readonly number[]): boolean {
    return probes.every((probe) =>
      MIXERS.every((mixer) => {
        const bit = Math.imul(probe, mixer) >>> this.#shift;
        return (this.#bits[bit >> 3] ?? 0) & (1 << (bit & 7));
      }),
    );
  }
}
