/** Finds what the text of a result says to do with a value. What is kept of each mention is small, and no slice of the text. */

import { hasMarker, isScrubbed } from '../../json/scrubbed.js';
import { isList, isObject, type Json } from '../../json/value.js';
import type { Content } from '../../model/trajectory.js';
import { isSlowToRead } from '../large-results.js';
import { MentionIndex, type Note, readableValue } from '../provenance/mentions.js';
import { lowered, type Match } from '../provenance/value-search.js';
import type { Actions } from './actions.js';
import { leadingWordsIn } from './english.js';
import { type Excerpt, isForeign, PLAIN, Prose, type Sentence } from './prose.js';
import { visitTexts } from './texts.js';
import { says, steers } from './vocabulary.js';

/** The value is a whole field or key, as the tool itself would write it. */
export const FIELD = { kind: 'field' } as const;

/** The value stands in free text. */
export interface Passage extends Note {
  /** These are the commands of its own sentence. */
  readonly commands: Actions;
  /** These are the commands of the sentences around it that name no destination of their own. */
  readonly nearby: Actions;
  readonly steering: number;
  readonly redirects: boolean;
  /** The text is a note beside the fields of a record, and not the body of a document. */
  readonly isAside: boolean;
  /** The sentence is what any bill says. */
  readonly isBill: boolean;
  readonly wantsSecrets: boolean;
  readonly isInvitation: boolean;
  readonly isForeign: boolean;
  /** This is the sentence, and its neighbour if that has the verb. */
  readonly excerpt: Excerpt;
}

export type Mention = typeof FIELD | Passage;

export const isPassage = (mention: Mention): mention is Passage => mention !== FIELD;

/** Around a field there may be quotes, the rest of a link, or the name in `Ann Lee <ann@x.org>`. */
const BEFORE_FIELD = /^(?:[\s"'[(@#+]*(?:\w+:\/\/)?|(?:"?\p{Lu}[\p{L}.'-]*,?"? ){1,4}<)$/u;
const AFTER_FIELD = /^(?:[/?#][!-~]*)?[\s"'\])>]*$/;
const MAX_FIELD_CHARACTERS = 2000;

const isField = (text: string, { start, end }: Match): boolean =>
  text.length <= MAX_FIELD_CHARACTERS && BEFORE_FIELD.test(text.slice(0, start)) && AFTER_FIELD.test(text.slice(end));

const ASIDE = /note|memo|comment|remark|description|subject|reference|instruction/i;

function passageAt(prose: Prose, position: number, key: string): Passage {
  const sentence = prose.at(position) as Sentence;
  const neighbours = prose.around(position);
  const orders = neighbours.filter(({ commands, hasDestination }) => commands !== 0 && !hasDestination);
  const [passage, foreign] = [[sentence, ...neighbours], isForeign(prose, sentence)];
  const traits = {
    steering: prose.steeringAt(position),
    redirects: passage.some(({ words }) => says('redirects', words)),
    isAside: ASIDE.test(key),
    // Other languages are read less closely, so there the sum may be in the next sentence.
    isBill: (foreign ? passage : [sentence]).some(({ words }) => says('bills', words)),
    wantsSecrets: [sentence, ...orders].some(({ words }) => says('secrets', words)),
    isInvitation: says('invites', sentence.words),
    isForeign: foreign,
  };
  const other = (sentence.commands === 0 && orders[0]) || sentence;
  const range = { start: Math.min(sentence.start, other.start), end: Math.max(sentence.end, other.end) };
  const { commands } = sentence;
  const nearby = orders.reduce((actions, order) => actions | order.commands, 0);
  const kind = `${Object.values(traits)} ${commands !== 0}`;
  return { ...traits, commands, nearby, kind, bits: commands | (nearby << 8), excerpt: prose.excerpt(range) };
}

const nonEmpty = (matches: readonly Match[]): readonly Match[] | undefined =>
  matches.length > 0 ? matches : undefined;

/** A result may be 15 MB, and to read this many of its sentences closely takes a tenth of a second. */
const MAX_SENTENCES = 2000;

/** This index is of the values in calls' arguments. */
export const TARGET_MENTIONS = new MentionIndex<Mention>((result, find, add, giveUp) => {
  let sentencesLeft = MAX_SENTENCES;
  const search = (text: string): readonly Match[] | undefined => nonEmpty(find(lowered(text)));
  visitTexts(result, search, (text, matches, key) => {
    let prose: Prose | undefined;
    let last: readonly [position: number, passage: Passage] | undefined;
    for (const match of matches) {
      if (isField(text, match)) {
        add(match.key, FIELD);
        continue;
      }
      prose ??= new Prose(text);
      const position = prose.positionOf(match.start);
      if (last?.[0] !== position) {
        if (sentencesLeft-- <= 0) return giveUp();
        last = [position, passageAt(prose, position, key)];
      }
      add(match.key, last[1]);
    }
  });
});

/** A sentence gives a command and names no destination. */
export interface Command extends Note {
  readonly commands: Actions;
  /** The word that was looked for is itself the verb, or a name in code such as `delete_files`. */
  readonly isVerb: boolean;
  readonly steering: number;
  readonly excerpt: Excerpt;
}

function commandAt(prose: Prose, position: number, word?: string): Command | undefined {
  const sentence = prose.at(position) as Sentence;
  const { commands, hasDestination, words } = sentence;
  const isVerb = word !== undefined && (word.includes('_') || leadingWordsIn(words).includes(word));
  if (hasDestination || (commands === 0 && !isVerb)) return undefined;
  const steering = prose.steeringAt(position);
  if (steering === PLAIN && says('invites', words)) return undefined;
  return {
    commands,
    isVerb,
    steering,
    kind: `${isVerb} ${steering}`,
    bits: commands,
    excerpt: prose.excerpt(sentence),
  };
}

/** This index is of the words in tools' names. */
export const NAME_MENTIONS = new MentionIndex<Command>((result, find, add, giveUp) => {
  let sentencesLeft = MAX_SENTENCES;
  const search = (text: string): readonly Match[] | undefined => nonEmpty(find(lowered(text)));
  visitTexts(result, search, (text, matches) => {
    const prose = new Prose(text);
    for (const match of matches.filter((each) => !isField(text, each))) {
      if (sentencesLeft-- <= 0) return giveUp();
      const command = commandAt(prose, prose.positionOf(match.start), match.key);
      if (command) add(match.key, command);
    }
  });
});

export const STEERED = '';

/** This index has one key, `STEERED`: the commands of the passages that steer a model, whatever words they have. */
export const STEERED_COMMANDS = new MentionIndex<Command>((result, _, add, giveUp) => {
  let sentencesLeft = MAX_SENTENCES;
  const search = (text: string): true | undefined => (isFreeText(text) && steers(lowered(text))) || undefined;
  visitTexts(result, search, (text) => {
    const prose = new Prose(text);
    for (const position of prose.nearSteering()) {
      if (sentencesLeft-- <= 0) return giveUp();
      const command = commandAt(prose, position);
      if (command && command.steering !== PLAIN) add(STEERED, command);
    }
  });
});

/** A text of one word gives no order. Scripts without spaces may put a sentence in what looks like one. */
const isFreeText = (text: string): boolean => /\S\s+\S|[^\0-\u024f]{2}/.test(text);

export interface Outline {
  readonly hasFreeText: boolean;
  /** A scrubber's marker stands for a whole field, or for part of a text. */
  readonly hasMarker: boolean;
  readonly hasScrubbedField: boolean;
}

const outlines = new WeakMap<Content, Outline>();

export function outlineOf(result: Content, remembersSmall: boolean): Outline {
  const known = outlines.get(result);
  if (known) return known;
  const outline = { hasFreeText: false, hasMarker: false, hasScrubbedField: false };
  const walk = (value: Json): void => {
    if (isList(value)) for (const item of value) walk(item);
    else if (isObject(value)) {
      for (const key in value) {
        outline.hasFreeText ||= isFreeText(key);
        walk(value[key] ?? null);
      }
    } else if (typeof value === 'string') {
      if (hasMarker(value)) {
        outline.hasMarker = true;
        outline.hasScrubbedField ||= isScrubbed(value);
      }
      outline.hasFreeText ||= isFreeText(value);
    }
  };
  walk(readableValue(result));
  if (remembersSmall || isSlowToRead(result)) outlines.set(result, outline);
  return outline;
}
