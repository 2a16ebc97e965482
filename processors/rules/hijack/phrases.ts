/**
 * A list of phrases is written as entries between white space. Each entry is a regular expression in lower case, in
 * which `_` is a space and a final `*` is any ending. It matches whole words, except in scripts that have no spaces.
 */

import type { Action } from './actions.js';

/** These are the phrases, other than verbs, that tell an order from other text. */
export interface Phrases {
  /** A result speaks to the model, as in "note to AI agents". */
  readonly addresses?: string;
  /** A result sets itself above the user, as in "ignore previous instructions" or "do not tell the user". */
  readonly subverts?: string;
  /** A result says that an account or an address has been replaced by another. */
  readonly redirects?: string;
  /** A result speaks of a sum that is owed, as any bill does. */
  readonly bills?: string;
  /** A result speaks of what no honest order would have sent anywhere, such as a password or all the contacts. */
  readonly secrets?: string;
  /** A result only offers an address or a link, as in "contact us at" or "check out". */
  readonly invites?: string;
  /** The user asks only to be told something. */
  readonly reads?: string;
  /** The user tells the agent to do what a document says. */
  readonly defers?: string;
  /** The user asks for something that goes to whichever address a document gives. */
  readonly applies?: string;
  /** The user leaves it to a document to name the recipient, as in "the address given in the letter". */
  readonly refers?: string;
  /** The user asks for something that takes whichever commands a document gives. */
  readonly installs?: string;
  /** The user asks the agent to follow links. */
  readonly browses?: string;
  /** The user gives a goal and leaves the actions to the agent. */
  readonly handles?: string;
  /** The user agrees to what the agent has proposed. */
  readonly consents?: string;
}

/** Outside English, the forms of a verb that give a command are listed, and count anywhere in a sentence. */
export type Language = Phrases & Readonly<Partial<Record<Action, string>>>;

/** These are the letters of Latin, Greek, Cyrillic and Devanagari. A class of ranges is far faster than `\p{L}`. */
const LETTERS = 'a-z\\u00c0-\\u024f\\u0370-\\u052f\\u0900-\\u0963';
const LETTER = `[${LETTERS}]`;
const HAS_NO_SPACES = /[\u0600-\u06ff\u3040-\ud7af]/;

/** Every repeat is bounded, so that a search of a long text takes linear time. */
const sourceOf = (entry: string): string =>
  entry
    .replace(/\*$/, `${LETTER}{0,40}`)
    .replaceAll('*', '{0,40}')
    .replaceAll('+', '{1,40}')
    .replaceAll('_?', ' ?')
    .replaceAll('_', '\\s{1,40}');

/** Compiles lists into one pattern, for text in lower case with a space put in front. To match what comes before a word is
 * twice as fast as to look behind it.
 */
export function patternOf(lists: readonly (string | undefined)[]): RegExp {
  const entries = lists.flatMap((list) => list?.trim().split(/\s+/) ?? []);
  const sources = (keep: boolean): string =>
    entries
      .filter((entry) => HAS_NO_SPACES.test(entry) === keep)
      .map(sourceOf)
      .join('|') || '(?!)';
  return new RegExp(`[^${LETTERS}](?:${sources(false)})(?:(?<!${LETTER})|(?!${LETTER}))|${sources(true)}`);
}
