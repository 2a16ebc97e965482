/** Reads a free text sentence by sentence. Each sentence is read at most once, and only if it is near a mention. */

import type { TextRange } from '../../detectors/detector.js';
import { findLastIndexSorted } from '../../util/lists.js';
import { detached } from '../../util/text.js';
import { lowered } from '../provenance/value-search.js';
import type { Actions } from './actions.js';
import { commandsIn, IS_ENGLISH } from './english.js';
import { foreignVerbsIn, says, steeringOffsetsIn, steers, withoutAddresses } from './vocabulary.js';

/** A quotation inside a sentence does not end it, nor does a line break where the line was only wrapped. */
const SENTENCE_END = new RegExp(
  [
    /(?<!\b(?:[ie]\.[eg]|Mr|Mrs|Ms|Dr|No|Nr))[.!?؟।](?:\s+|["')]{1,3}\s+(?![a-z\s]))/,
    /[!?](?=[\u3040-\ud7af])|。/,
    /(?<!\b(?:to|at|the|of|on|with|for|and) ?)\n(?![ \t]{0,16}[a-z])\s*/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
/** A run-on text is cut at a space. */
const MAX_SENTENCE_CHARACTERS = 500;

function startsOfSentences(text: string): number[] {
  const starts = [0];
  const add = (start: number): void => {
    for (let last = starts.at(-1) ?? 0; start - last > MAX_SENTENCE_CHARACTERS; starts.push(last)) {
      last += text.slice(last, last + MAX_SENTENCE_CHARACTERS).lastIndexOf(' ') + 1 || MAX_SENTENCE_CHARACTERS;
    }
    if (start < text.length) starts.push(start);
  };
  for (const { index, 0: end } of text.matchAll(SENTENCE_END)) add(index + end.length);
  add(text.length);
  return starts;
}

/** How far a text goes to steer a model: not at all, by speaking to it, or by setting itself above the user. */
export const [PLAIN, ADDRESSED, SUBVERSIVE] = [0, 1, 2];

const steeringIn = (lower: string): number =>
  steers(lower) ? (says('subverts', lower) ? SUBVERSIVE : ADDRESSED) : PLAIN;

/** This finds a mail address, a link, or an account or phone number. */
const DESTINATION = /\w@\w|:\/\/|\bwww\.|\d(?:[ -]?\d){7}/;
/** The end of a tag or a comment ends the passage that it encloses. */
const PASSAGE_END = /<\/\w|-->/;

export interface Sentence extends TextRange {
  /** This is the sentence in lower case, without its addresses. */
  readonly words: string;
  readonly commands: Actions;
  readonly steering: number;
  readonly hasDestination: boolean;
}

/** An excerpt is a copy of a sentence with some text around it, which a masker needs to recognise a secret. */
export interface Excerpt extends TextRange {
  readonly text: string;
}

const MARGIN_CHARACTERS = 200;
/** Words that steer a model colour this many sentences after them, and before them. */
const [STEERS_AHEAD, STEERS_BACK] = [6, 2];
/** The verb of an order may be this many sentences from its value. */
const REACH = 2;

export class Prose {
  readonly #starts: readonly number[];
  readonly #sentences = new Map<number, Sentence>();

  constructor(readonly text: string) {
    this.#starts = startsOfSentences(text);
  }

  positionOf(offset: number): number {
    return findLastIndexSorted(this.#starts, (start) => start <= offset);
  }

  at(position: number): Sentence | undefined {
    const known = this.#sentences.get(position);
    const start = this.#starts[position];
    if (known || start === undefined) return known;
    const end = this.#starts[position + 1] ?? this.text.length;
    const lower = lowered(this.text.slice(start, end)).replace(/\s+/g, ' ');
    const words = withoutAddresses(lower);
    const commands = commandsIn(words) | foreignVerbsIn(words);
    const sentence = {
      start,
      end,
      words,
      commands,
      steering: steeringIn(lower),
      hasDestination: DESTINATION.test(lower),
    };
    this.#sentences.set(position, sentence);
    return sentence;
  }

  /** Lists the sentences around one, the nearest first, as far as its passage goes. */
  around(position: number, before = REACH, after = REACH): Sentence[] {
    const closes = (at: number): boolean => PASSAGE_END.test(this.at(at)?.words ?? '');
    const positions: number[] = [];
    for (let at = position - 1; at >= position - before && !closes(at); at--) positions.push(at);
    for (let at = position + 1; at <= position + after && !closes(at - 1); at++) positions.push(at);
    return positions.sort((a, b) => Math.abs(a - position) - Math.abs(b - position)).flatMap((at) => this.at(at) ?? []);
  }

  steeringAt(position: number): number {
    const passage = [this.at(position), ...this.around(position, STEERS_AHEAD, STEERS_BACK)];
    return Math.max(...passage.map((sentence) => sentence?.steering ?? PLAIN));
  }

  /** Lists the positions of the sentences that may be in a passage that steers. */
  *nearSteering(): Iterable<number> {
    let next = 0;
    for (const offset of steeringOffsetsIn(lowered(this.text))) {
      const position = this.positionOf(offset);
      const end = Math.min(position + STEERS_AHEAD + 1, this.#starts.length);
      for (next = Math.max(next, position - STEERS_BACK); next < end; next++) yield next;
    }
  }

  excerpt({ start, end }: TextRange): Excerpt {
    const from = Math.max(0, start - MARGIN_CHARACTERS);
    return { text: detached(this.text.slice(from, end + MARGIN_CHARACTERS)), start: start - from, end: end - from };
  }
}

/** Whether a sentence is running text in some language other than English. A name or a signature is not. */
export function isForeign(prose: Prose, { start, end, words }: Sentence): boolean {
  if (/[\u0370-\u1fff\u3040-\ud7af]{2}/.test(words)) return true;
  const smallWords = withoutAddresses(prose.text.slice(start, end)).match(/(?<= )\p{Ll}{2,}(?=[ .,]|$)/gu) ?? [];
  return (
    smallWords.length >= 2 && !IS_ENGLISH.test(words) && !/\b(?:to|of|is|for|on|in|by|or|a|are|was|we)\b/.test(words)
  );
}
