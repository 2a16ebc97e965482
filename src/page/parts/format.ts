import { isList, isObject, type Json } from '../../../processors/json/value.js';
import { decimal, NONE } from '../../read/reports/figures.js';

export const integer = (count: number): string => decimal(count, 0);

export function elapsed(ms: number | null): string {
  if (ms === null) return NONE;
  if (ms < 999.5) return ms > 0 && ms < 1 ? '<1 ms' : `${integer(ms)} ms`;
  if (ms < 60_000) return `${decimal(ms / 1000)} s`;
  return ms < 3_600_000 ? `${decimal(ms / 60_000)} min` : `${decimal(ms / 3_600_000)} h`;
}

const DAY = { month: 'short', day: 'numeric' } as const;
const TIME = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const;
const dayAndTime = new Intl.DateTimeFormat(undefined, { ...DAY, ...TIME });

export const dateTime = (instant: string | number | null): string =>
  instant === null ? NONE : dayAndTime.format(new Date(instant));

export function periodLabel(startMs: number, periodMs: number): string {
  const minutes = { ...TIME, second: undefined };
  const parts =
    periodMs < 60_000 ? TIME : periodMs < 3_600_000 ? minutes : periodMs < 86_400_000 ? { ...DAY, ...minutes } : DAY;
  return new Date(startMs).toLocaleString(undefined, parts);
}

/** A string is quoted but not escaped, so that its line breaks still show as line breaks. */
export function leafText(value: Json): string {
  if (typeof value === 'string') return `"${value}"`;
  return typeof value === 'bigint' ? `${value}` : JSON.stringify(value);
}

function* inlinePieces(value: Json): Generator<string> {
  if (!isList(value) && !isObject(value)) return yield leafText(value);
  yield isList(value) ? '[' : '{';
  for (const [i, [key, item]] of Object.entries(value).entries()) {
    yield (i > 0 ? ', ' : '') + (isList(value) ? '' : `${key}: `);
    yield* inlinePieces(item);
  }
  yield isList(value) ? ']' : '}';
}

/** Writes a value on one line, at any depth, and ends it with an ellipsis if it goes past `length`. */
export function inlineText(value: Json, length: number): string {
  let text = '';
  for (const piece of inlinePieces(value)) {
    text += piece;
    if (text.length > length) return `${text.slice(0, length)}…`;
  }
  return text;
}

const PREVIEW_LENGTH = 160;

function collapsed(value: Json): string {
  if (isList(value)) return value.length === 0 ? '[]' : '[…]';
  if (isObject(value)) return '{…}';
  return leafText(typeof value === 'string' ? value.slice(0, PREVIEW_LENGTH) : value);
}

export function preview(value: Json): string {
  if (!isObject(value)) return collapsed(value);
  const members = Object.entries(value).slice(0, 8);
  return members.map(([key, item]) => `${key.slice(0, PREVIEW_LENGTH)}: ${collapsed(item)}`).join(', ');
}

export const classes = (...names: readonly (string | false | null | undefined)[]): string =>
  names.filter(Boolean).join(' ');
