/** JSON Schema (drafts 7, 2019-09 and 2020-12) with linear-time patterns and exact large integers. */

import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { z } from 'zod';
import { canonical } from '../json/equality.js';
import { type Path, valueAt } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import { isList, isObject, type Json, member, nestsTooDeep } from '../json/value.js';
import type { Doubt } from './observations.js';
import { compiledBy, compilePattern } from './pattern.js';

/** The first way in which a value breaks a schema. */
interface Breach {
  readonly path: Path;
  /** Such as "must be integer". It may quote the schema, but never the value. */
  readonly problem: string;
}

const MAX_TRACED_CHARACTERS = 1 << 18;
/** References let a small schema take exponential time. */
const MAX_REFERENCES_FOLLOWED = 1_000_000;
const METER = 'x-trailcheck-meter';

/** One validation, as our own keywords see it. */
interface Attempt {
  readonly exact: Json;
  /** What a pattern that RE2 cannot run is taken to say. */
  readonly assumed: boolean;
  unsupported?: string;
  references: number;
}

function holdsBigint(value: Json): boolean {
  if (isList(value)) return value.some(holdsBigint);
  if (typeof value !== 'object') return typeof value === 'bigint';
  for (const key in value) if (holdsBigint(value[key] as Json)) return true;
  return false;
}

function rounded(value: Json): Json {
  if (isList(value)) return value.map(rounded);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, rounded(item)]));
  return typeof value === 'bigint' ? Number(value) : value;
}

/** `holdsNames` is for the keywords whose keys are the user's own, and so are no keywords. */
function forAjv(schema: Json, holdsNames = false): Json {
  if (isList(schema)) return schema.map((item) => forAjv(item));
  if (!isObject(schema)) return rounded(schema);
  const entries = Object.entries(schema).flatMap(([key, value]): [string, Json][] => {
    if (holdsNames) return [[key, forAjv(value)]];
    if (key === 'const' || key === 'enum') return [[key, value]];
    if (key === '$async' || key === 'id' || (key === 'nullable' && schema.type === undefined)) return [];
    // Gemini's function declarations spell types in capitals.
    if (key === 'type' && typeof value === 'string') return [[key, value.toLowerCase()]];
    if (/^\$(ref|dynamicRef|recursiveRef)$/.test(key))
      return [
        [key, value],
        [METER, true],
      ];
    return [[key, forAjv(value, /^(properties|patternProperties|definitions|\$defs|dependen\w+)$/.test(key))]];
  });
  return Object.fromEntries(entries);
}

const partsOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));

function breachOf(error: ErrorObject, value: Json): Breach {
  const path: (string | number)[] = [];
  for (const part of partsOf(error.instancePath)) path.push(isList(valueAt(value, path)) ? Number(part) : part);
  const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
  if (missingProperty !== undefined) return { path: [...path, missingProperty], problem: 'is required' };
  const extra = additionalProperty ?? unevaluatedProperty;
  if (extra !== undefined) return { path: [...path, extra], problem: 'is not allowed' };
  const listed = error.keyword === 'enum' ? 'one of ' : '';
  if (listed || error.keyword === 'const') return { path, problem: `must be ${listed}${stringifyJson(error.schema)}` };
  return {
    path,
    problem: error.keyword === 'uniqueItems' ? 'must not repeat an item' : (error.message ?? 'is not valid'),
  };
}

export class Schema {
  readonly #validate: ValidateFunction;
  readonly #outcomes = new WeakMap<object, Breach | Doubt | null>();
  #attempt: Attempt = { exact: null, assumed: true, references: 0 };

  /** Throws an `Error` for a bad schema. A `traced` one is not the user's to fix, so its bad patterns only raise doubts. */
  constructor(schema: Json, traced = false) {
    const draft = String(member(schema, '$schema') ?? '');
    const compile = (Draft: typeof Ajv): ValidateFunction => this.#ajv(Draft, traced).compile(forAjv(schema) as object);
    try {
      this.#validate = compile(/draft-0\d/.test(draft) ? Ajv : draft.includes('2019-09') ? Ajv2019 : Ajv2020);
    } catch (error) {
      if (draft !== '') throw error;
      this.#validate = compile(Ajv);
    }
  }

  /** Null when `value` is valid. What is `kept` is checked only once. */
  check(value: Json, kept = true): Breach | Doubt | null {
    if (!kept || typeof value !== 'object' || value === null) return this.#outcome(value);
    if (!this.#outcomes.has(value)) this.#outcomes.set(value, this.#outcome(value));
    return this.#outcomes.get(value) ?? null;
  }

  #outcome(value: Json): Breach | Doubt | null {
    const data = holdsBigint(value) ? rounded(value) : value;
    const isValid = (assumed: boolean): boolean => {
      this.#attempt = { exact: value, assumed, references: 0 };
      return this.#validate(data);
    };
    try {
      const valid = isValid(true);
      // The last error is the outermost: those before it are the branches of an `anyOf` that it sums up.
      const error = this.#validate.errors?.at(-1);
      const { unsupported } = this.#attempt;
      if (unsupported === undefined || isValid(false) === valid) return error ? breachOf(error, value) : null;
      return { reason: 'bad_schema', message: `the schema has a pattern that RE2 cannot run: ${unsupported}` };
    } catch (error) {
      return { reason: 'bad_schema', message: `the schema cannot be applied: ${(error as Error).message}` };
    }
  }

  /** Each schema has an instance of its own: ajv never forgets what it compiled, and `$id`s from traces collide. */
  #ajv(Draft: typeof Ajv, traced: boolean): Ajv {
    const regExp = Object.assign((source: string) => this.#pattern(source, traced), { code: 're2' });
    const options: Options = {
      strict: false,
      meta: false,
      validateSchema: false,
      validateFormats: false,
      logger: false,
    };
    const ajv = new Draft({
      ...options,
      ownProperties: true,
      verbose: true,
      inlineRefs: false,
      multipleOfPrecision: 9,
      code: { regExp },
    });
    const exact = (data: Json, place?: { instancePath: string }): Json =>
      typeof data === 'string' ? data : (valueAt(this.#attempt.exact, partsOf(place?.instancePath ?? '')) ?? data);
    const isAmong = (allowed: readonly Json[]): ((data: Json, place?: { instancePath: string }) => boolean) => {
      const texts = new Set(allowed.map(canonical));
      return (data, place) => texts.has(canonical(exact(data, place)));
    };
    const isDistinct = (data: Json, place?: { instancePath: string }): boolean => {
      const items = exact(data, place);
      return !isList(items) || new Set(items.map(canonical)).size === items.length;
    };
    for (const keyword of ['const', 'enum', 'uniqueItems']) ajv.removeKeyword(keyword);
    return ajv
      .addKeyword({ keyword: 'const', errors: false, compile: (allowed: Json) => isAmong([allowed]) })
      .addKeyword({ keyword: 'enum', errors: false, schemaType: 'array', compile: isAmong })
      .addKeyword({ keyword: 'uniqueItems', errors: false, compile: (on: boolean) => (on ? isDistinct : () => true) })
      .addKeyword({ keyword: METER, before: '$ref', errors: false, validate: () => this.#countReference() });
  }

  #countReference(): true {
    if (++this.#attempt.references > MAX_REFERENCES_FOLLOWED) throw new Error('it follows too many references');
    return true;
  }

  #pattern(source: string, traced: boolean): { test(text: string): boolean; toString(): string } {
    try {
      const compiled = compilePattern(RE2JS.translateRegExp(source));
      return { test: (text) => compiled.test(text), toString: () => source };
    } catch (error) {
      if (!traced) throw error;
      const test = (): boolean => {
        this.#attempt.unsupported = source;
        return this.#attempt.assumed;
      };
      return { test, toString: () => source };
    }
  }
}

export const jsonSchema = z
  .record(z.string(), z.unknown())
  .describe('A JSON Schema')
  .transform(compiledBy((schema) => new Schema(schema as Json)));

const byText = new LRUCache<string, Schema | Doubt>({
  max: 512,
  maxSize: 2 ** 22,
  sizeCalculation: (_schema, text) => text.length,
});
const byObject = new WeakMap<object, Schema | Doubt>();

/** A schema that a trace gave, compiled once. One that cannot be used gives a doubt. */
export function tracedSchema(schema: Json): Schema | Doubt {
  const unusable = (cause: string): Doubt => ({
    reason: 'bad_schema',
    message: `the tool's schema is unusable: ${cause}`,
  });
  if (!isObject(schema)) return unusable('it is not an object');
  const known = byObject.get(schema);
  if (known) return known;
  const text = nestsTooDeep(schema) ? undefined : stringifyJson(schema);
  if (text === undefined || text.length > MAX_TRACED_CHARACTERS) return unusable('it is too large');
  let compiled = byText.get(text);
  try {
    compiled ??= new Schema(schema, true);
  } catch (error) {
    compiled = unusable((error as Error).message);
  }
  byText.set(text, compiled);
  byObject.set(schema, compiled);
  return compiled;
}
