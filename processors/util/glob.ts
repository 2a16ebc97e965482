import { RE2JS } from 're2js';

const MAX_CACHED = 256;
const LONGEST_CACHED = 128;

export const isGlob = (pattern: string): boolean => /[*?]/.test(pattern);

/** Matches whole names in linear time. `*` stands for any text and `?` for one character. */
export function globs(patterns: readonly string[]): (name: string) => boolean {
  const names = new Set(patterns);
  const sources = patterns
    .filter(isGlob)
    .map((glob) =>
      glob.replace(/[*?]|[^*?]+/g, (part) => (part === '*' ? '.*' : part === '?' ? '.' : RE2JS.quote(part))),
    );
  if (sources.length === 0) return (name) => names.has(name);
  const expression = RE2JS.compile(`(?s)${sources.join('|')}`);
  // The same few names are asked about for every step, and RE2 takes microseconds over each.
  const cache = new Map<string, boolean>();
  return (name) => {
    let answer = cache.get(name);
    if (answer === undefined) {
      answer = names.has(name) || expression.matches(name);
      if (cache.size >= MAX_CACHED) cache.clear();
      if (name.length <= LONGEST_CACHED) cache.set(name, answer);
    }
    return answer;
  };
}

/** Returns a search of a map whose keys are names or globs. A name's own entry wins over the first glob that fits it. */
export function byNameOrGlob<T>(entries: Readonly<Record<string, T>>): (name: string) => T | undefined {
  const byName = new Map(Object.entries(entries));
  const byGlob = [...byName].filter(([key]) => isGlob(key)).map(([key, value]) => ({ fits: globs([key]), value }));
  return (name) => byName.get(name) ?? byGlob.find(({ fits }) => fits(name))?.value;
}
