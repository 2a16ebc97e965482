/** Turns what zod finds into messages for the person who wrote the file. */

import type { z } from 'zod';
import { formatPath, type Path } from '../../../processors/json/path.js';
import { stringifyJson } from '../../../processors/json/text.js';
import { suggestion } from '../../../processors/util/nearest.js';

export interface Problem {
  readonly path: Path;
  readonly message: string;
  /** Whether the problem is with the last key of `path` itself, and not with its value. */
  readonly atKey?: boolean;
  /** The type that was wanted, when the value has another. */
  readonly expected?: string;
}

type Issue = z.core.$ZodIssue;
type KeysByIssue = Map<readonly string[], string[]>;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};
const typeName = (type: string): string => TYPE_NAMES[type] ?? type;

function describe(value: unknown): string {
  if (value === null || value === undefined) return 'nothing';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  // Text may be a token, so it is not repeated.
  return typeof value === 'string' ? 'text' : stringifyJson(value);
}

const unknownValue = (noun: string, value: unknown, valid: readonly unknown[]): string =>
  typeof value === 'string'
    ? `unknown ${noun} ${JSON.stringify(value)}${suggestion(value, valid.map(String))}`
    : `expected one of ${valid.join(', ')}, got ${describe(value)}`;

/** Only a raw issue has its schema, so this also records the valid keys for `problemsOf`. */
function messageFor(issue: z.core.$ZodRawIssue, validKeys: KeysByIssue): string | undefined {
  const internals = (issue.inst as z.core.$ZodType | undefined)?._zod;
  const isLength = issue.origin === 'array' || issue.origin === 'string';
  switch (issue.code) {
    case 'unrecognized_keys':
      validKeys.set(issue.keys, Object.keys((internals?.def as z.core.$ZodObjectDef | undefined)?.shape ?? {}));
      return undefined;
    case 'invalid_type':
      return `expected ${typeName(issue.expected)}, got ${describe(issue.input)}`;
    case 'invalid_value':
      return unknownValue('value', issue.input, issue.values);
    case 'invalid_union': {
      if (typeof issue.discriminator !== 'string') return undefined;
      const given = (issue.input as Record<string, unknown>)[issue.discriminator];
      return unknownValue(issue.discriminator, given, [...(internals?.propValues?.[issue.discriminator] ?? [])]);
    }
    case 'too_small':
      if (isLength) return issue.minimum === 1 ? 'must not be empty' : undefined;
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    case 'too_big':
      if (isLength) return undefined;
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}`;
    default:
      return undefined;
  }
}

const isOtherType = (issue: Issue): boolean =>
  issue.path.length === 0 &&
  (issue.code === 'invalid_type' ||
    (issue.code === 'invalid_union' &&
      issue.errors.length > 0 &&
      issue.errors.every((each) => each.some(isOtherType))));

const typesWanted = (issue: Issue): string[] =>
  issue.code === 'invalid_union'
    ? issue.errors.flat().flatMap(typesWanted)
    : issue.code === 'invalid_type'
      ? [issue.expected]
      : [];

function problemsOf(issue: Issue, base: Path, validKeys: KeysByIssue): Problem[] {
  const path = [...base, ...(issue.path as Path)];
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({
      path: [...path, key],
      atKey: true,
      message: `unknown key ${JSON.stringify(key)}${suggestion(key, validKeys.get(issue.keys) ?? [])}`,
    }));
  }
  if (issue.code === 'invalid_key') return [{ path, atKey: true, message: issue.issues[0]?.message ?? issue.message }];
  if (issue.code === 'invalid_union' && issue.errors.length > 0) {
    // Guess which member of the union was meant: the one of the right type with the fewest mistakes. A mistake that has
    // a spelling suggestion counts as half.
    const weight = (problems: Problem[]): number =>
      problems.reduce((sum, { message }) => sum + (message.endsWith('?') ? 0.5 : 1), 0);
    const [meant] = issue.errors
      .filter((form) => !form.some(isOtherType))
      .map((form) => form.flatMap((each) => problemsOf(each, path, validKeys)))
      .sort((a, b) => weight(a) - weight(b));
    if (meant) return meant;
    const wanted = new Set(typesWanted(issue).map(typeName));
    const hasOwnWording = issue.message !== 'Invalid input';
    return [{ path, message: hasOwnWording ? issue.message : `expected ${[...wanted].join(' or ')}` }];
  }
  return [{ path, message: issue.message, ...(issue.code === 'invalid_type' && { expected: issue.expected }) }];
}

export function validate<T>(schema: z.ZodType<T>, value: unknown): { data: T } | { problems: Problem[] } {
  const validKeys: KeysByIssue = new Map();
  // A document is parsed once, so to generate a parser for its schema would cost more than it saves.
  const result = schema.safeParse(value, { error: (issue) => messageFor(issue, validKeys), jitless: true });
  if (result.success) return { data: result.data };
  return { problems: result.error.issues.flatMap((issue) => problemsOf(issue, [], validKeys)) };
}

/** Starts a message with the key that it is about, because one line of JSON or flow YAML holds many keys. */
export function prefixWithKey({ path, message, atKey }: Problem): string {
  const lastKey = path.findLastIndex((part) => typeof part === 'string');
  return atKey || lastKey < 0 ? message : `${formatPath(path.slice(lastKey))}: ${message}`;
}
