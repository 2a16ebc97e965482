/**
 * Writes the `except` entry for some findings. Its values come from traces and end up in a rule file, so each is quoted
 * for CEL, for YAML and for the loader's `${env:NAME}`. A value that the API did not give whole is never used.
 */

import { holdsScrubbed } from '../../../../processors/json/scrubbed.js';
import { isList, isObject, type Json } from '../../../../processors/json/value.js';
import type { ListedFinding } from '../../../read/api/finding-schemas.js';
import { UNSAFE } from '../../../read/reports/terminal.js';

/** What an exception can be built on. Its text must be as the API sent it, and not escaped for display. */
export type Subject = Pick<ListedFinding, 'step' | 'tool' | 'args' | 'shortened' | 'service' | 'agent' | 'labels'>;

export interface Condition {
  readonly cel: string;
  readonly isArgument: boolean;
  /** The condition is chosen until the user says otherwise. */
  readonly isSuggested: boolean;
}

export interface Offer {
  /** A `where` is about the step, and a `when` about the run. */
  readonly key: 'where' | 'when';
  /** Each holds for every one of the findings. */
  readonly conditions: readonly Condition[];
  /** These variables are masked, scrubbed or shortened in some finding. */
  readonly unusable: readonly string[];
}

const RESERVED = new Set(
  `as break const continue else false for function if import in let loop namespace null package prototype return true var
  void while __proto__`.split(/\s+/),
);
const MAX_INT = 2n ** 63n - 1n;

function unicodeEscape(character: string): string {
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  return digits.length > 4 ? `\\U${digits.padStart(8, '0')}` : `\\u${digits.padStart(4, '0')}`;
}

/** CEL and YAML read this form alike. What would be invisible in an editor is spelt out. */
const doubleQuoted = (text: string): string => JSON.stringify(text).replace(UNSAFE, unicodeEscape);

/** The loader expands variables after it has read the YAML, so only an escape of CEL's own can hide one from it. */
const celString = (text: string): string => doubleQuoted(text).replace(/\$(?=\{env:)/g, unicodeEscape);

function celLiteral(value: Json): string {
  if (typeof value === 'string') return celString(value);
  if (isList(value)) return `[${value.map(celLiteral).join(', ')}]`;
  if (isObject(value)) {
    return `{${Object.entries(value)
      .map(([key, item]) => `${celString(key)}: ${celLiteral(item)}`)
      .join(', ')}}`;
  }
  // Written without an exponent, a large double would be read as an integer that is out of range.
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : `${value}`;
}

const celMember = (holder: string, key: string): string =>
  /^[a-z_]\w*$/i.test(key) && !RESERVED.has(key) ? `${holder}.${key}` : `${holder}[${celString(key)}]`;

/** Tells whether CEL can spell the value, and it has no mask in place of what the agent really sent. */
function isSpellable(value: Json): boolean {
  if (typeof value === 'string') return !value.includes('[masked:') && !/\p{Cs}/u.test(value);
  if (typeof value === 'bigint') return -MAX_INT <= value && value <= MAX_INT;
  if (isList(value)) return value.every(isSpellable);
  // The CEL library cannot build a map with a key that every JavaScript object has.
  if (isObject(value)) return Object.entries(value).every(([key, item]) => !(key in {}) && isSpellable([key, item]));
  return true;
}

interface Variable {
  readonly name: string;
  readonly value: Json;
  readonly isUsable: boolean;
}

const variable = (name: string, value: Json, isWhole: boolean): Variable => ({
  name,
  value,
  isUsable: isWhole && isSpellable(value) && !holdsScrubbed(value),
});

/** A list is compared whole: an exception for its first recipient would also excuse a mail to a second one. */
function leavesOf(name: string, value: Json, isWhole: boolean): Variable[] {
  if (!isObject(value) || !isWhole) return [variable(name, value, isWhole)];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(celMember(name, key), item, isSpellable(key)));
}

function argumentsOf({ args, shortened }: Subject): Variable[] {
  if (args === null) return [];
  if (isObject(args)) {
    const isWhole = (key: string): boolean => isSpellable(key) && !shortened.includes(`args.${key}`);
    return Object.entries(args).flatMap(([key, item]) => leavesOf(celMember('args', key), item, isWhole(key)));
  }
  const isWhole = shortened.length === 0;
  // A tracer may record arguments by position.
  if (isList(args) && isWhole) return args.flatMap((item, at) => leavesOf(`args[${at}]`, item, true));
  return [variable('args', args, isWhole)];
}

/** The API does not list the names that it has shortened, but they end in an ellipsis. */
const namesOf = (names: Readonly<Record<string, string | null>>): Variable[] =>
  Object.entries(names).flatMap(([name, value]) =>
    value === null ? [] : [variable(name, value, !value.endsWith('…'))],
  );

function variablesOf(subject: Subject, key: Offer['key']): Variable[] {
  const { tool, service, agent } = subject;
  return key === 'when' ? namesOf({ service, agent }) : [...namesOf({ tool }), ...argumentsOf(subject)];
}

const celOf = ({ name, value }: Variable): string => `${name} == ${celLiteral(value)}`;

/** It suggests the arguments that the set's `alert_labels` single out, or else all of them, which excuses the least. */
export function offerFor(subjects: readonly Subject[]): Offer {
  const key = subjects.some(({ step }) => step === null) ? 'when' : 'where';
  const all = subjects.map((subject) => variablesOf(subject, key));
  const [first = [], ...others] = all.map((variables) => variables.filter(({ isUsable }) => isUsable));
  const ofOthers = others.map((variables) => new Set(variables.map(celOf)));
  const shared = first.filter((each) => ofOthers.every((conditions) => conditions.has(celOf(each))));

  const labelValues = Object.values(subjects[0]?.labels ?? {});
  const isArgument = ({ name }: Variable): boolean => name.startsWith('args');
  const labelled = shared.filter((each) => isArgument(each) && labelValues.some((label) => label === each.value));
  return {
    key,
    conditions: shared.map((each) => ({
      cel: celOf(each),
      isArgument: isArgument(each),
      isSuggested: !isArgument(each) || labelled.length === 0 || labelled.includes(each),
    })),
    unusable: [...new Set(all.flat().flatMap(({ name, isUsable }) => (isUsable ? [] : [name])))],
  };
}

export interface Exception {
  readonly key: Offer['key'];
  readonly conditions: readonly string[];
  readonly reason: string;
  /** This is a date such as `2027-03-31`, or empty. */
  readonly until: string;
}

/** The entry is one line, so that it can be pasted at any indentation. */
export function exceptEntry({ key, conditions, reason, until }: Exception): string {
  const members = [
    `${key}: '${conditions.join(' && ').replaceAll("'", "''")}'`,
    `reason: ${doubleQuoted(reason.replace(/\$\{env:[^}]*\}/g, '$$$&'))}`,
    ...(until ? [`until: ${until}`] : []),
  ];
  return `- { ${members.join(', ')} }`;
}
