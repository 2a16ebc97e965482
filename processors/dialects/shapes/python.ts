import { closingQuote, tryParseJson } from '../../json/text.js';
import type { Json, JsonObject } from '../../json/value.js';

const WORDS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
  ['(', '['],
  [')', ']'],
]);
const ESCAPE_OR_QUOTE = /\\x([\da-f]{2})|\\U(00(?:0[\da-f]|10)[\da-f]{4})|\\.|"/gs;

function asJsonEscape(found: string, byte?: string, codePoint?: string): string {
  if (byte) return `\\u00${byte}`;
  if (codePoint) return String.fromCodePoint(Number.parseInt(codePoint, 16));
  return found === '"' ? '\\"' : found === "\\'" ? "'" : found;
}

/** Parses a Python `repr`. */
export function parseRepr(text: string): Json | undefined {
  const tokens = /['"()]|True|False|None/g;
  let json = '';
  let copied = 0;
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    let replacement = WORDS.get(token[0]);
    if (replacement === undefined) {
      const end = closingQuote(text, token.index);
      if (end === text.length) return undefined;
      replacement = `"${text.slice(tokens.lastIndex, end).replace(ESCAPE_OR_QUOTE, asJsonEscape)}"`;
      tokens.lastIndex = end + 1;
    }
    json += text.slice(copied, token.index) + replacement;
    copied = tokens.lastIndex;
  }
  return tryParseJson(json + text.slice(copied));
}

/** Gives the text of each field of a printed object: `Name(a=1, b='x')`, or Pydantic's `a=1 b='x'`. */
export function printedFields(text: string): ReadonlyMap<string, string> {
  const fields = new Map<string, string>();
  const tokens = /['"()[\]{}]|\b(\w+)=/g;
  tokens.lastIndex = /^\w+\(/.exec(text)?.[0].length ?? 0;
  let open: { readonly name: string; readonly from: number } | undefined;
  const close = (to: number): void => {
    if (open) fields.set(open.name, text.slice(open.from, to).trimEnd().replace(/,$/, ''));
  };
  let depth = 0;
  let end = text.length;
  for (let token = tokens.exec(text); token && depth >= 0; token = tokens.exec(text)) {
    const [found, name] = token;
    if (found === '"' || found === "'") tokens.lastIndex = closingQuote(text, token.index) + 1;
    else if (name === undefined) depth += '([{'.includes(found) ? 1 : -1;
    else if (depth === 0) {
      close(token.index);
      open = { name, from: tokens.lastIndex };
    }
    if (depth < 0) end = token.index;
  }
  close(end);
  return fields;
}

/** Reads the fields of a printed object. A field that is not a literal, or that was cut short, is left out. */
export function reprFields(text: string): JsonObject {
  const fields = [...printedFields(text)].flatMap(([name, printed]) => {
    const value = parseRepr(printed);
    return value === undefined ? [] : [[name, value] as const];
  });
  return Object.fromEntries(fields);
}
