import type { Fields } from './fields.js';
import { viewOf } from './words.js';

const LONGEST = 96;
/** A value's length, its last four bytes, and then those before them. */
const WORDS_PER_SLOT = 1 + LONGEST / 4;

/** Keys, names and ids repeat endlessly: a short one is found again by its bytes, not decoded and hashed anew. */
class Interned {
  /** The last value seen for each hash. A collision only replaces it, so no traffic can grow the table. */
  private readonly texts: string[];
  private readonly words: Int32Array;

  constructor(
    private readonly slots: number,
    private readonly decode: (field: Fields) => string,
  ) {
    this.texts = Array.from({ length: slots }, () => '');
    this.words = new Int32Array(slots * WORDS_PER_SLOT);
  }

  of(field: Fields): string {
    const { from, to } = field;
    if (to - from < 4 || to - from > LONGEST) return this.decode(field);
    const view = viewOf(field.bytes);
    const { words } = this;
    const last = view.getInt32(to - 4, true);
    let hash = last;
    for (let at = from; at < to - 4; at += 4)
      hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ view.getInt32(at, true);
    const slot = (Math.imul(hash ^ (hash >>> 16), 0x2c1b3c6d) >>> 16) & (this.slots - 1);
    const first = slot * WORDS_PER_SLOT;
    let differences = ((words[first] as number) ^ (to - from)) | ((words[first + 1] as number) ^ last);
    for (let at = from, place = first + 2; at < to - 4; at += 4)
      differences |= (words[place++] as number) ^ view.getInt32(at, true);
    if (differences !== 0) {
      words[first] = to - from;
      words[first + 1] = last;
      for (let at = from, place = first + 2; at < to - 4; at += 4) words[place++] = view.getInt32(at, true);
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
