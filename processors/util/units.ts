import { z } from 'zod';

const MS_PER = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const BYTES_PER = { b: 1, kb: 1e3, kib: 2 ** 10, mb: 1e6, mib: 2 ** 20, gb: 1e9, gib: 2 ** 30, tb: 1e12, tib: 2 ** 40 };

/** Adds up terms such as `1h 30m`. A bare number has no unit, and is refused rather than guessed at; 0 needs none. */
function quantity(text: string, units: Readonly<Record<string, number>>): number | undefined {
  if (text.trim() === '0') return 0;
  const term = /\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*/iy;
  let total = 0;
  do {
    const [, amount, unit = ''] = term.exec(text) ?? [];
    const scale = Object.hasOwn(units, unit.toLowerCase()) ? units[unit.toLowerCase()] : undefined;
    if (scale === undefined) return undefined;
    total += Number(amount) * scale;
  } while (term.lastIndex < text.length);
  return Math.round(total);
}

export const parseDurationMs = (text: string): number | undefined => quantity(text, MS_PER);

/** Writes a whole number of milliseconds in the largest unit that divides it. A single day is `24h`. */
export function formatDuration(ms: number): string {
  const units = ms === MS_PER.d ? (['h'] as const) : (['d', 'h', 'm', 's'] as const);
  const unit = units.find((each) => ms % MS_PER[each] === 0) ?? 'ms';
  return `${ms / MS_PER[unit]}${unit}`;
}

const measure = (units: Readonly<Record<string, number>>, expected: string): z.ZodType<number, string | number> =>
  z.union([z.string(), z.number()], { error: `expected ${expected}` }).transform((input, context) => {
    const amount = quantity(String(input), units);
    if (amount === undefined) context.addIssue(`expected ${expected}, got ${JSON.stringify(input)}`);
    return amount ?? z.NEVER;
  });

export const durationMs = measure(MS_PER, 'a duration such as 500ms, 10s, 5m, 2h or 7d');
export const sizeBytes = measure(BYTES_PER, 'a size such as 512KiB, 64MiB or 10GiB');
