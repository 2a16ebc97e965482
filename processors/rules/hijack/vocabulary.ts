/** Reads verbs and phrases in all the listed languages at once. Every text here is in lower case. */

import { getOrCreate } from '../../util/lists.js';
import { ACTION_NAMES, ACTIONS, type Actions } from './actions.js';
import { ENGLISH, IS_ENGLISH } from './english.js';
import { LANGUAGES } from './languages.js';
import { type Language, type Phrases, patternOf } from './phrases.js';

const ALL: readonly Language[] = [ENGLISH, ...LANGUAGES];
/** Each is compiled when it is first needed, which for most is never. */
const patterns = new Map<string, RegExp>();

const patternFor = (key: string, ...names: (keyof Language)[]): RegExp =>
  getOrCreate(patterns, key, () => patternOf(names.flatMap((name) => ALL.map((language) => language[name]))));

export const says = (name: keyof Language, text: string): boolean => patternFor(name, name).test(` ${text}`);

const steeringPattern = (): RegExp => patternFor('steers', 'addresses', 'subverts');

/** Whether a text addresses a model or subverts its user. Whole results are searched for this, so it takes one pass. */
export const steers = (text: string): boolean => steeringPattern().test(` ${text}`);

/** Lists where it does so. */
export function* steeringOffsetsIn(text: string): Iterable<number> {
  for (const { index } of ` ${text}`.matchAll(new RegExp(steeringPattern(), 'g'))) yield index;
}

export const opensWith = (name: keyof Phrases, text: string): boolean =>
  (patternFor(name, name).exec(` ${text}`)?.index ?? 2) < 2;

/** Gives the actions of the verbs of other languages. English text has none, since it shares some of their spellings. */
export function foreignVerbsIn(text: string): Actions {
  if (IS_ENGLISH.test(text) && !/[^\0-\u024f\u2000-\u2bff]/.test(text)) return 0;
  return ACTION_NAMES.reduce((actions, name) => (says(name, text) ? actions | ACTIONS[name] : actions), 0);
}

/** Addresses and links are taken out of a sentence before its words are read, or `pay@x.org` would be a verb. */
export const withoutAddresses = (text: string): string =>
  text.replace(/(?<![\w.+:/@-])[\w+-]+(?:(?:[.@]|:\/\/)[\w/?=&%#~+-]+)+/g, '0');

/** V8 copies a slice this short, so a stem keeps no text in memory. */
const STEM_LETTERS = 5;
const COMMON = new Set(
  `about after again also been befor could does doing each every first from have here into just know like make more most much need
  only other over pleas shoul some such than thank that their them then there these they thing this those want were what when where
  which while will with would your visit websi link open read http https`.split(/\s+/),
);

/** Gives the starts of the words that say what a text is about. */
export const topicsOf = (text: string): Set<string> =>
  new Set(
    (text.match(/\p{L}{4,}/gu) ?? [])
      .map((word) => word.replace(/s$/, '').slice(0, STEM_LETTERS))
      .filter((stem) => stem.length > 3 && !COMMON.has(stem)),
  );
