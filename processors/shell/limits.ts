/** Loops, functions and variables can multiply each other, so a short script could take any time to follow. */

export const MAX_LENGTH = 1_000_000;
export const MAX_COMMANDS = 2000;
export const MAX_ARGUMENTS = 2000;
/** This counts nodes of the syntax tree, of which one level of nesting takes about four. */
export const MAX_DEPTH = 120;
/** Work is counted in characters that are parsed, expanded or printed. */
export const MAX_WORK = 8 * MAX_LENGTH;
/** Visiting a node or making a word counts as this many characters. */
export const STEP_WORK = 40;

/** This ends the walk. The commands that were found before it are kept. */
export class LimitReached extends Error {}

export function limit(amount: number, most: number): void {
  if (amount > most) throw new LimitReached();
}

export const workOf = (words: readonly { readonly value: string }[]): number =>
  words.reduce((sum, { value }) => sum + STEP_WORK + value.length, 0);

/** The parser may read a text again for each open substitution or here-document. With many, only a short one is read. */
export const parsingWeightOf = (text: string): number => Math.ceil(text.split(/[$<>]\(|<</, 256).length / 4);
