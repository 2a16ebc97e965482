/** Some servers cut a prompt to fit the model's context, and answer as if they had not. Only their token count shows it. */

/** A tokenizer joins no two of these into one token: a word or the piece of a long one, digits, or a run of signs. */
const PIECE = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]{1,3}|[\p{L}\p{M}]{1,16}|\p{N}{1,3}|[^\s\p{L}\p{M}\p{N}]{2,}/gu;
/** A server that only estimates its count allows about four characters for a token. */
const MIN_CHARACTERS_A_PIECE = 5;
/** A prompt of this size fits in any model's context, so a low count for it has some other cause. */
const ALWAYS_FITS_TOKENS = 1024;

/** A low estimate of the tokens in `prompt`, whichever model reads it. */
export const fewestTokens = (prompt: string): number =>
  Math.min(prompt.match(PIECE)?.length ?? 0, Math.floor(prompt.length / MIN_CHARACTERS_A_PIECE));

/** The server said that the prompt is too long, or reported too few tokens to have read all of it. */
export class PromptTooLongError extends Error {}

/** Throws a `PromptTooLongError` if `tokensRead` cannot be all of `prompt`. A server that reports no count is believed. */
export function checkWholeRead(prompt: string, tokensRead: number | undefined): void {
  const fewest = fewestTokens(prompt);
  if (tokensRead === undefined || tokensRead >= fewest || fewest <= ALWAYS_FITS_TOKENS) return;
  throw new PromptTooLongError(
    `the judge's server read ${tokensRead} tokens of a prompt that has ${fewest} or more, so it cut the run short; ` +
      'give the model a longer context (for Ollama, set OLLAMA_CONTEXT_LENGTH), or use a model that has one',
  );
}
