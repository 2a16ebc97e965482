/**
 * Computes ROUGE-1 for ADK's `response_match_score`. The stemmer is Porter's own algorithm and ADK's is NLTK's variant, so
 * a few words differ. Letters outside ASCII count as words, and Chinese, Japanese and Thai go by character.
 */

import { stemmer } from 'stemmer';
import { UNSPACED } from '../util/text.js';

const TOKEN = new RegExp(`[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]){1,64}`, 'gu');

/** Words of up to three letters are not stemmed, as in the `rouge_score` library. */
const tokens = (text: string): string[] =>
  (text.normalize('NFC').toLowerCase().match(TOKEN) ?? []).map((word) => (word.length > 3 ? stemmer(word) : word));

/** The ROUGE-1 F-measure: the share of words that two texts have in common. */
export function rouge1(reference: string, candidate: string): number {
  const [wanted, given] = [tokens(reference), tokens(candidate)];
  const left = new Map<string, number>();
  for (const token of wanted) left.set(token, (left.get(token) ?? 0) + 1);
  let shared = 0;
  for (const token of given) {
    const count = left.get(token) ?? 0;
    if (count > 0) shared++;
    left.set(token, count - 1);
  }
  return shared === 0 ? 0 : (2 * shared) / (wanted.length + given.length);
}
