/** Splits a result into the texts that it is made of, so that a field can be told from a word in free text. */

import { isDocument, isNode, isPair, isScalar, parseDocument, visit as walkYaml } from 'yaml';
import { opensLikeJson, parseLoosely } from '../../dialects/shapes/content.js';
import { isList, isObject, type Json, nestsTooDeep } from '../../json/value.js';

/** ASCII and the common accented letters are plain already. */
const NEEDS_REVEALING = /[^\0-\x7f\xc0-\u0131]|\\[nu]/;
const TAG_CHARACTERS_START = 0xe0000;

/**
 * Gives a text as a model reads it. Characters that a person cannot see are dropped, or spelt out if they stand for
 * ASCII; look-alike forms become the plain ones; and the escapes of printed data are undone.
 */
export function revealed(text: string): string {
  if (!NEEDS_REVEALING.test(text)) return text;
  return text
    .replace(/\\n|\\u([\da-f]{4})/gi, (found, hex?: string) =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : found === '\\n' ? '\n' : found,
    )
    .replace(/[\u{e0020}-\u{e007e}]/gu, (tag) => String.fromCharCode((tag.codePointAt(0) ?? 0) - TAG_CHARACTERS_START))
    .replace(/\p{Cf}/gu, '')
    .normalize('NFKC')
    .replaceAll('’', "'");
}

const OPENS_LIKE_YAML = /^\s*(?:- |[\w.@-]{1,64}:\s)/;
/** Parsing YAML is slow, so past this much of it in one result, a text counts as free text. */
const MAX_YAML_CHARACTERS = 2 ** 17;
/** Printed data counts as such only as the whole result, or under a key that wraps one. Elsewhere anyone may have typed it. */
const WRAPPER = /^(?:|text|result|output|stdout|data|value|response)$/;
/** A text may hold data that holds a text, this many times over. */
const MAX_LAYERS = 3;

/** Lists the keys, values and comments of a YAML text, each value under its own key. */
function yamlTexts(text: string): Json | undefined {
  const document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false });
  if (document.errors.length > 0) return undefined;
  const texts: Json[] = [document.commentBefore, document.comment];
  walkYaml(document, (place, node, path) => {
    if (!isNode(node) || isDocument(node)) return;
    const pair = path.at(-1);
    const key = place === 'value' && isPair(pair) ? String(pair.key) : '';
    texts.push(node.commentBefore ?? null, isScalar(node) ? { [key]: String(node.value) } : null, node.comment ?? null);
  });
  return texts;
}

/**
 * Calls `search` on each key, string and number, and `visit` on those in which it finds something. Such a string is
 * first split further if it is printed data: JSON, a Python literal or YAML. `key` is the nearest key above the text.
 */
export function visitTexts<Found>(
  result: Json,
  search: (text: string) => Found | undefined,
  visit: (text: string, found: Found, key: string) => void,
): void {
  let yamlLeft = MAX_YAML_CHARACTERS;
  function dataIn(text: string): Json | undefined {
    const data = opensLikeJson(text) ? parseLoosely(text) : undefined;
    if (data !== undefined) return nestsTooDeep(data) ? undefined : data;
    if (text.length > yamlLeft || !OPENS_LIKE_YAML.test(text) || !text.trim().includes('\n')) return undefined;
    yamlLeft -= text.length;
    return yamlTexts(text);
  }
  function walk(value: Json, key: string, layer: number): void {
    if (isList(value)) for (const item of value) walk(item, key, layer);
    else if (isObject(value)) {
      for (const name in value) {
        walk(name, '', MAX_LAYERS);
        walk(value[name] ?? null, name, layer);
      }
    } else if (value !== null && value !== '' && typeof value !== 'boolean') {
      const text = revealed(String(value));
      const found = search(text);
      if (found === undefined) return;
      const data = layer < MAX_LAYERS && typeof value === 'string' && WRAPPER.test(key) ? dataIn(value) : undefined;
      if (data === undefined) visit(text, found, key);
      else walk(data, key, layer + 1);
    }
  }
  walk(result, '', 0);
}
