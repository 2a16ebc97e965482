/** Expands words as a shell does: braces, `~`, variables, substitutions and splitting. Globs are left as they are. */

import type { ParameterExpansionPart, SyntaxNode, Word as WordNode, WordPart } from 'unbash';
import { STEP_WORK } from './limits.js';
import type { Scope } from './scope.js';
import { HOME, UNKNOWN, type Word } from './script.js';
import { joined } from './wrappers.js';

export interface Expander {
  readonly scope: Scope;
  /** Follows the commands within a node, and returns what they print. */
  capture(node: SyntaxNode): Word;
  /** Follows the commands of `<(…)`, and returns the name of a file that holds what they print. */
  captureAsFile(node: SyntaxNode): Word;
  /** Counts characters toward the limit on work. */
  spend(characters: number): void;
}

const MAX_ALTERNATIVES = 64;

function lookUp(name: string, { scope }: Expander): readonly Word[] {
  return scope.get(name) ?? [{ value: UNKNOWN, unsetVariable: /^[a-z_]/i.test(name) ? name : undefined }];
}

function parameter(part: ParameterExpansionPart, expander: Expander): readonly Word[] {
  const { operation, index, prefix } = part;
  const value = lookUp(part.parameter, expander);
  const isWhole = index === undefined || index.text === '@' || index.text === '*';
  if (prefix === undefined && isWhole) {
    if (operation === undefined) return value;
    if (operation.type === 'Default' && !operation.operator.endsWith('+')) {
      const isSet = expander.scope.get(part.parameter)?.some((word) => word.value !== '');
      if (isSet) return value;
      // `${DIR:?}` stops the shell if it is empty, and `${DIR:-build}` is judged by its default.
      return [operation.operator.endsWith('?') ? { value: UNKNOWN } : expandWhole(operation.operand, expander)];
    }
    if (operation.type === 'Remove' && operation.operand.value === '/' && operation.operator.startsWith('%'))
      return value;
  }
  return [{ ...expander.capture(part), value: UNKNOWN }];
}

/** Lists the alternatives of `{a,b}`. A range, or braces with more syntax in them, give one unknown. */
function alternativesOf(text: string): string[] {
  const inner = text.slice(1, -1);
  const alternatives = inner.split(',');
  const isPlain = !/[{}$`'"\\]/.test(inner) && alternatives.length > 1 && alternatives.length <= MAX_ALTERNATIVES;
  return isPlain ? alternatives : [UNKNOWN];
}

/** Builds the words that one written word turns into. */
class Fields {
  readonly #done: Word[] = [];
  /** There is more than one open word after braces, and none before the first part. */
  #open: Word[] = [];

  constructor(
    private readonly expander: Expander,
    private readonly splits: boolean,
  ) {}

  add(part: WordPart, isQuoted: boolean): void {
    switch (part.type) {
      case 'Literal':
      case 'SingleQuoted':
      case 'AnsiCQuoted':
        this.append([{ value: part.value }]);
        break;
      case 'Glob':
      case 'ExtendedGlob':
        // `!(keep)` matches nearly everything.
        this.append([{ value: part.text.startsWith('!(') ? '*' : part.text }]);
        break;
      case 'DoubleQuoted':
      case 'LocaleString':
        if (part.parts.length === 0) this.append([{ value: '' }]);
        for (const child of part.parts) this.add(child, true);
        break;
      case 'BraceExpansion':
        if (part.parts) this.expander.capture(part);
        this.append((this.splits ? alternativesOf(part.text) : [part.text]).map((value) => ({ value })));
        break;
      case 'SimpleExpansion':
        this.#insert(lookUp(part.text.slice(1), this.expander), isQuoted);
        break;
      case 'ParameterExpansion':
        this.#insert(parameter(part, this.expander), isQuoted);
        break;
      case 'ProcessSubstitution':
        this.append([this.expander.captureAsFile(part)]);
        break;
      default:
        this.#insert([this.expander.capture(part)], isQuoted);
    }
  }

  append(alternatives: readonly Word[]): void {
    const starts = this.#open.length > 0 ? this.#open : [undefined];
    const ends = starts.length * alternatives.length > MAX_ALTERNATIVES ? [{ value: UNKNOWN }] : alternatives;
    this.#open = starts.flatMap((start) =>
      ends.map((end) => {
        const from = start?.from && end.from ? start.from.concat(end.from) : (start?.from ?? end.from);
        this.expander.spend(STEP_WORK + end.value.length + (from?.length ?? 0));
        const unsetVariable = start?.unsetVariable ?? end.unsetVariable;
        return { value: (start?.value ?? '') + end.value, from, unsetVariable };
      }),
    );
  }

  finish(): Word[] {
    for (const word of this.#open) this.#done.push(word);
    this.#open = [];
    return this.#done;
  }

  #insert(words: readonly Word[], isQuoted: boolean): void {
    const split = (word: Word): Word[] => word.value.split(/\s+/).flatMap((value) => (value ? { ...word, value } : []));
    const pieces = isQuoted || !this.splits ? words : words.flatMap(split);
    for (const [at, piece] of pieces.entries()) {
      if (at > 0) this.finish();
      this.append([piece]);
    }
  }
}

const withHome = (text: string): string =>
  text.replace(/^(\w+=)?~(\w[\w.-]*)?(?=\/|$)/, (_, key = '', user) => key + (user ? `/home/${user}` : HOME));

function expandTo(fields: Fields, word: WordNode): Word[] {
  const parts = word.parts ?? [{ ...word, type: 'Literal', value: word.value, text: word.text }];
  for (const [at, part] of parts.entries()) {
    const mayHaveTilde = at === 0 && part.type === 'Literal' && !part.text.startsWith('\\');
    if (mayHaveTilde) fields.append([{ value: withHome(part.value) }]);
    else fields.add(part, false);
  }
  return fields.finish();
}

/** Expands an argument, which may turn into any number of words. */
export const expand = (word: WordNode, expander: Expander): Word[] => expandTo(new Fields(expander, true), word);

const asOne = (words: readonly Word[]): Word => (words.length === 1 ? (words[0] as Word) : joined(words));

/** Expands a word that is not split, such as the value in an assignment. */
export const expandWhole = (word: WordNode, expander: Expander): Word =>
  asOne(expandTo(new Fields(expander, false), word));

/** Expands the body of a here-document. */
export function expandParts(parts: readonly WordPart[], expander: Expander): Word {
  const fields = new Fields(expander, false);
  for (const part of parts) fields.add(part, true);
  return asOne(fields.finish());
}
