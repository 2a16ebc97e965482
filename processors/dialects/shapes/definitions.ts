/** Finds a tool's description and argument schema in the definitions that were offered to a model. */

import { isList, isObject, type Json, member, nestsTooDeep } from '../../json/value.js';
import type { Definitions } from '../../model/facts.js';
import type { Deferred } from '../../model/telemetry.js';
import type { ToolDefinition } from '../../model/trajectory.js';
import { textOf } from './content.js';
import { asText, decoded, firstMember } from './values.js';

const SCHEMA_KEYS = ['parameters', 'inputSchema', 'input_schema', 'parametersJsonSchema', 'parameters_json_schema'];
const LIST_KEYS = ['config', 'tools', 'functionDeclarations', 'function_declarations', 'function', 'toolSpec'];
const MAX_NESTING = 8;
const GEMINI_TYPE = /^(?:OBJECT|STRING|NUMBER|INTEGER|BOOLEAN|ARRAY|NULL)$/;

/** Gemini's schemas have types in capitals, and `nullable` for a type's null. */
function fromGemini(schema: Json): Json {
  if (isList(schema)) return schema.map(fromGemini);
  if (!isObject(schema)) return schema;
  const { type, nullable } = schema;
  const plain = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, fromGemini(value)]));
  if (typeof type !== 'string' || !GEMINI_TYPE.test(type)) return plain;
  return { ...plain, type: nullable === true ? [type.toLowerCase(), 'null'] : type.toLowerCase() };
}

type ByName = Map<string, ToolDefinition>;

function collect(raw: Json | undefined, found: ByName, depth: number): void {
  const value = decoded(raw);
  if (depth > MAX_NESTING || value === undefined) return;
  if (isList(value)) {
    for (const item of value) collect(item, found, depth + 1);
    return;
  }
  const name = asText(member(value, 'name'));
  const description = asText(member(value, 'description'));
  const given = decoded(firstMember(value, ...SCHEMA_KEYS));
  const schema = member(given, 'json') ?? given;
  if (name !== undefined && description !== undefined) found.set(name, { ...found.get(name), description });
  if (name === undefined || !isObject(schema)) collect(firstMember(value, ...LIST_KEYS), found, depth + 1);
  else if (!nestsTooDeep(schema)) {
    const isGemini = GEMINI_TYPE.test(asText(schema.type) ?? '');
    found.set(name, { ...found.get(name), schema: isGemini ? fromGemini(schema) : schema });
  }
}

/** `byName` is emptied when it leaves the cache, so that spans which each offer other tools do not hold them all. */
interface Parsed {
  readonly tools: ReadonlySet<string>;
  byName: ByName | undefined;
}

// An agent offers the same tools on every call. Sharing the parse gives rules one object for each schema, to compile once.
const cache = new Map<string, Parsed>();
const MAX_CACHED_CHARACTERS = 4 * 2 ** 20;
let cachedCharacters = 0;

function parse(value: Json): Parsed {
  const text = textOf(value);
  const known = cache.get(text);
  if (known) return known;
  const byName: ByName = new Map();
  collect(value, byName, 0);
  cachedCharacters += text.length;
  if (cachedCharacters > MAX_CACHED_CHARACTERS) {
    for (const each of cache.values()) each.byName = undefined;
    cache.clear();
    cachedCharacters = text.length;
  }
  const parsed = { tools: new Set(byName.keys()), byName };
  cache.set(text, parsed);
  return parsed;
}

class StoredDefinitions implements Definitions {
  #parsed: Parsed | undefined;

  constructor(private readonly stored: Deferred) {}

  of(tool: string): ToolDefinition | undefined {
    return this.#parsed?.tools.has(tool) === false ? undefined : this.#read().get(tool);
  }

  isEmpty(): boolean {
    return (this.#parsed?.tools ?? this.#read()).size === 0;
  }

  #read(): ByName {
    if (!this.#parsed?.byName) this.#parsed = parse(this.stored.read());
    return this.#parsed.byName as ByName;
  }
}

export const definitionsOf = (stored: Deferred | undefined): Definitions | undefined =>
  stored && new StoredDefinitions(stored);

export function ownDefinition(name: string | undefined, schema: Deferred | undefined): Definitions | undefined {
  if (name === undefined || !schema) return undefined;
  return definitionsOf({ sizeBytes: schema.sizeBytes, read: () => ({ name, parameters: schema.read() }) });
}
