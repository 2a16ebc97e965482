import type { Fields } from './fields.js';
import { viewOf, wordAt } from './words.js';

const LONGEST_WORDS = 24;

/** Keys, names and ids repeat endlessly: a short one is found again by its bytes, not decoded and hashed anew. */
class Interned {
  /** The last value seen for each hash. A collision only replaces it, so no traffic can grow the table. */
  private readonly texts: string[];
  private readonly lengths: Uint8Array;
  private readonly words: Int32Array;

  constructor(
    private readonly slots: number,
    private readonly decode: (field: Fields) => string,
  ) {
    this.texts = Array.from({ length: slots }, () => '');
    this.lengths = new Uint8Array(slots);
    this.words = new Int32Array(slots * LONGEST_WORDS);
  }

  of(field: Fields): string {
    const { from, to } = field;
    if (to - from < 4 || to - from > 4 * LONGEST_WORDS) return this.decode(field);
    const view = viewOf(field.bytes);
    let hash = 0;
    for (let at = from; at < to; at += 4) hash = Math.imul(hash ^ (hash >>> 15) ^ wordAt(view, at, to), 0x2c1b3c6d);
    const slot = (hash >>> 16) & (this.slots - 1);
    let differences = (this.lengths[slot] as number) ^ (to - from);
    for (let at = from, place = slot * LONGEST_WORDS; at < to; at += 4, place++) {
      const word = wordAt(view, at, to);
      differences |= (this.words[place] as number) ^ word;
      this.words[place] = word;
    }
    if (differences !== 0) {
      this.lengths[slot] = to - from;
      this.texts[slot] = this.decode(field);
    }
    return this.texts[slot] as string;
  }
}

/** V8 keeps one copy of each property name, and compares such strings by address. */
const asPropertyName = (text: string): string => Object.keys({ [text]: true })[0] ?? text;

export const KEYS = new Interned(4096, (field) => asPropertyName(field.text()));
export const TEXTS = new Interned(1024, (field) => field.text());
/** An id of zeros is no id. */
export const IDS = new Interned(512, (field) => (field.isZero() ? '' : field.text('hex')));
