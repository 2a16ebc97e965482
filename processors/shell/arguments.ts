/** Splits a program's arguments into options and operands, by the conventions of `getopt`. */

import { append, getOrCreate } from '../util/lists.js';
import type { Word } from './script.js';

const lists = new Map<string, ReadonlySet<string>>();

/** The tables write a list of names as one text with spaces. Pass only such constants, since each is kept. */
export const names = (list: string): ReadonlySet<string> =>
  getOrCreate(lists, list, () => new Set(list.split(/\s+/).filter(Boolean)));

/** Makes a table from entries whose keys are lists of names. */
export const byName = <T>(entries: Readonly<Record<string, T>>): ReadonlyMap<string, T> =>
  new Map(Object.entries(entries).flatMap(([list, entry]) => [...names(list)].map((name) => [name, entry] as const)));

export interface Arguments {
  readonly operands: readonly Word[];
  /** This many of the operands come before `--`. It is undefined if there is no `--`. */
  readonly beforeDashes: number | undefined;
  /** Whether any of these options is given, as in `has('-f --force')`. `--force=false` does not count. */
  has(options: string): boolean;
  /** Returns the values that these options were given. */
  values(options: string): Word[];
}

/**
 * `valued` lists the options that take a value. With `stopAfter`, options end at the operand that follows that many
 * others, as they do for a wrapper whose remaining words are another command.
 */
export function parseArguments(words: readonly Word[], valued = '', stopAfter = Infinity): Arguments {
  const takesValue = names(valued);
  const given = new Set<string>();
  const values = new Map<string, Word[]>();
  let operands: Word[] = [];
  let beforeDashes: number | undefined;
  let at = 0;
  const give = (option: string, value?: Word): void => {
    if (value?.value !== 'false') given.add(option);
    if (value) append(values, option, value);
  };
  while (at < words.length && operands.length <= stopAfter) {
    const word = words[at++] as Word;
    const text = word.value;
    const equals = text.indexOf('=');
    if (text === '--') {
      beforeDashes = operands.length;
      break;
    }
    if (!text.startsWith('-') || text === '-') operands.push(word);
    else if (takesValue.has(text)) give(text, words[at++]);
    else if (text.startsWith('--') && equals < 0) give(text);
    else if (equals > 0 && (text.startsWith('--') || /^-[a-z][a-z-]{3,}=/.test(text))) {
      give(text.slice(0, equals), { ...word, value: text.slice(equals + 1) });
    } else {
      // Programs written in Go take long options with one dash, so the word counts both whole and letter by letter.
      give(text);
      for (let letter = 1; letter < text.length; letter++) {
        const option = `-${text.charAt(letter)}`;
        if (!takesValue.has(option)) give(option);
        else {
          give(option, letter + 1 < text.length ? { ...word, value: text.slice(letter + 1) } : words[at++]);
          break;
        }
      }
    }
  }
  operands = operands.concat(words.slice(at));
  return {
    operands,
    beforeDashes,
    has: (options) => [...names(options)].some((option) => given.has(option)),
    values: (options) => [...names(options)].flatMap((option) => values.get(option) ?? []),
  };
}
