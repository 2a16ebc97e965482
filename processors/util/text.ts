/** These scripts are written without spaces, so they have no word boundaries. Use it in a character class. */
export const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}';

/** V8 keeps a whole string in memory for as long as a slice of it lives. This copy holds on to nothing. */
export const detached = (text: string): string => structuredClone(text);

/** Cuts text to `length` code units, ellipsis included, without splitting a character. Mask secrets first. */
export const shortened = (text: string, length: number): string =>
  text.length <= length ? text : detached(`${text.slice(0, Math.max(0, length - 1)).replace(/[\ud800-\udbff]$/, '')}…`);

export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString('en-US')} ${count === 1 ? one : many}`;

/** Writes cents, or two significant digits of a smaller amount. */
export const dollars = (amount: number): string =>
  `$${amount >= 0.1 ? amount.toFixed(2) : Number(amount.toPrecision(2))}`;
