/**
 * The index of where the values in some calls' arguments are mentioned. It is lazy: a result is searched only when a
 * rule asks about it, and only for those values. A live run is graded again at each step, so the index remembers what
 * it has learnt from a large result, and reads it again only for a new value that its filter cannot rule out.
 */

import type { Json } from '../../json/value.js';
import type { Content, Step } from '../../model/trajectory.js';
import { getOrCreate } from '../../util/lists.js';
import { detached } from '../../util/text.js';
import { isSlowToRead, storedBytes } from '../large-results.js';
import type { Unknown } from '../observations.js';
import { type Match, ValueSearch } from './value-search.js';
import { probesOf, WordFilter } from './word-filter.js';

/** A note is what a rule keeps of a mention. It must be small, and hold no slice of the text. */
export interface Note {
  /** Of the notes on one value in one result, only the first of each kind is kept. There must be few kinds. */
  readonly kind: string | number;
  /** A later note of the same kind is kept too, if this mask has a bit that the earlier ones lack. */
  readonly bits?: number;
}

/** A reader walks a value, calls `find` on every text in it as `lowered` gives it, and adds a note for each match that it cares about. It calls `giveUp` if it leaves some unread. */
export type Reader<N extends Note> = (
  value: Json,
  find: (lower: string) => readonly Match[],
  add: (key: string, note: N) => void,
  giveUp: () => void,
) => void;

/** These are the notes on one result, by the key of the value. There may be keys from earlier searches among them. */
export type Mentions<N> = ReadonlyMap<string, readonly N[]>;

/** This key is there, with no notes, if the search gave up on some text. */
export const INCOMPLETE = '\0';

export const gaveUpOn = (what: string): Unknown => ({
  reason: 'search_limit',
  message: `${what} repeats a value too often to be searched in full`,
});

function isNew(note: Note, known: readonly Note[]): boolean {
  const alike = known.filter(({ kind }) => kind === note.kind);
  return alike.length === 0 || alike.reduce((unseen, { bits = 0 }) => unseen & ~bits, note.bits ?? 0) !== 0;
}

const NONE: Mentions<never> = new Map();

/** In a shorter run, it costs less to read the small results at each grading than to remember them. */
export const isLong = (steps: readonly Step[]): boolean => steps.length > 32;

/** A lookup is the values that one grading asks about. */
export class Lookup {
  #search: ValueSearch | undefined;
  #lasting: ReadonlySet<string> | undefined;
  #probes: (readonly number[])[] | undefined;
  readonly #since = new Map<ReadonlySet<string>, Lookup>();

  /** `keys` come from `keyOf`. What is learnt from a large value is always kept, and from a small one only on request. */
  constructor(
    readonly keys: ReadonlySet<string>,
    readonly remembersSmall = false,
  ) {}

  /** These copies of the keys may outlast the grading, since they hold on to no argument. */
  get lastingKeys(): ReadonlySet<string> {
    this.#lasting ??= structuredClone(this.keys);
    return this.#lasting;
  }

  /** `text` comes from `lowered`. */
  find(text: string): readonly Match[] | undefined {
    this.#search ??= new ValueSearch(this.keys);
    return this.#search.find(text);
  }

  mayBeIn(filter: WordFilter): boolean {
    this.#probes ??= [...this.keys].map(probesOf);
    return this.#probes.some((probes) => filter.mayHave(probes));
  }

  without(searched: ReadonlySet<string>): Lookup {
    return getOrCreate(
      this.#since,
      searched,
      () => new Lookup(new Set([...this.keys].filter((key) => !searched.has(key)))),
    );
  }
}

interface Learnt<N> {
  searched: ReadonlySet<string>;
  readonly notes: Map<string, readonly N[]>;
  readonly filter: WordFilter | undefined;
}

/** What is left of a value that was cut off counts as one text. */
export const readableValue = (content: Content): Json =>
  content.state === 'present' ? content.value : content.state === 'truncated' ? content.text : null;

export class MentionIndex<N extends Note> {
  readonly #learnt = new WeakMap<Content, Learnt<N>>();

  constructor(private readonly reader: Reader<N>) {}

  in(content: Content, lookup: Lookup): Mentions<N> {
    if (lookup.keys.size === 0) return NONE;
    const learnt = this.#learnt.get(content);
    if (learnt) {
      const fresh = lookup.without(learnt.searched);
      const mayHaveMore = fresh.keys.size > 0 && (!learnt.filter || fresh.mayBeIn(learnt.filter));
      if (mayHaveMore) this.#keep(this.#read(content, fresh), learnt);
      // All the results of a run then share one set, and their new keys are worked out once.
      learnt.searched = lookup.lastingKeys;
      return learnt.notes;
    }
    const filter = isSlowToRead(content) ? new WordFilter(storedBytes(content)) : undefined;
    const notes = this.#read(content, lookup, filter);
    if (!filter && !lookup.remembersSmall) return notes;
    const kept = { searched: lookup.lastingKeys, notes: new Map(), filter };
    this.#keep(notes, kept);
    this.#learnt.set(content, kept);
    return notes;
  }

  #keep(notes: Mentions<N>, learnt: Learnt<N>): void {
    for (const [key, each] of notes) learnt.notes.set(detached(key), each);
  }

  #read(content: Content, lookup: Lookup, filter?: WordFilter): Mentions<N> {
    const notes = new Map<string, N[]>();
    const giveUp = (): void => void notes.set(INCOMPLETE, []);
    const find = (lower: string): readonly Match[] => {
      filter?.add(lower);
      const matches = lookup.find(lower);
      if (!matches) giveUp();
      return matches ?? [];
    };
    const add = (key: string, note: N): void => {
      const known = notes.get(key);
      if (!known) notes.set(key, [note]);
      else if (isNew(note, known)) known.push(note);
    };
    this.reader(readableValue(content), find, add, giveUp);
    return notes;
  }
}
