import { formatPath, type Path } from '../../json/path.js';
import { holdsScrubbed, isScrubbed } from '../../json/scrubbed.js';
import { isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { lengthMs, type Step } from '../../model/trajectory.js';
import { hasLazyFields } from '../../util/lazy.js';
import { haveLargeValues, isStored, LastRead, storedBytes } from '../large-results.js';
import {
  cite,
  isKnownByCheck,
  type Unknown,
  unnamed,
  unreadable,
  unreadableName,
  unreadablePart,
} from '../observations.js';
import {
  CONTEXT_VARIABLES,
  type ContextVariable,
  FIELDS,
  type Reading,
  type RunContext,
  readContext,
  readUsage,
  readWorkspace,
  type StepContext,
  unrecorded,
} from './context.js';
import { markOpenEnded, spendOnText } from './work.js';

export type Variables = Record<string, unknown>;

const OWN_VARIABLES = ['tool', 'args', 'result', 'status', 'agent', 'service', 'duration_ms', 'attributes'];
export const STEP_VARIABLES = [...OWN_VARIABLES, ...CONTEXT_VARIABLES];
export const RUN_VARIABLES = [
  'steps',
  'input',
  'output',
  'agent',
  'service',
  'version',
  'case',
  'reward',
  'usage',
  'workspace',
];

/** An expression says which variables it needs. The others are left out, and so need not be parsed or searched for. */
export interface Wanted {
  readonly reads: ReadonlySet<string>;
  /** It reads these of a step, or of any of `steps`. */
  readonly context: readonly ContextVariable[];
  /** It compares these with `null`, which asks whether they were recorded. */
  readonly nullable: ReadonlySet<string>;
}

/** Reading uncaptured content throws this, so an expression that never reads it still has a value. */
export class UnreadableError extends Error {
  constructor(readonly unknown: Unknown) {
    super(unknown.message);
  }
}

let firstUnreadable: UnreadableError | undefined;

function throwOnRead(holder: object, key: string, unknown: () => Unknown): void {
  const get = (): never => {
    firstUnreadable ??= new UnreadableError(unknown());
    throw firstUnreadable;
  };
  Object.defineProperty(holder, key, { enumerable: true, get });
}

/**
 * Runs `evaluate`. If it fails after meeting unreadable content, that is the error thrown. A macro such as `exists` keeps
 * only one of its errors, so a key that one item lacks would hide that another item could not be read.
 */
export function preferringUnreadable<T>(evaluate: (variables: Variables) => T, variables: Variables): T {
  firstUnreadable = undefined;
  try {
    return evaluate(variables);
  } catch (error) {
    throw firstUnreadable ?? error;
  }
}

/** The library tells types apart by `.constructor`, so an object with a key of that name must become a `Map`. */
const hidesConstructor = (value: Json): value is JsonObject => isObject(value) && Object.hasOwn(value, 'constructor');

const needsCopy = (value: Json): boolean =>
  typeof value === 'object' && value !== null
    ? hidesConstructor(value) || Object.values(value).some(needsCopy)
    : isScrubbed(value);

/** A `Map` cannot throw when one entry is read, so one scrubbed entry hides all of it. */
const isHidden = (value: Json): boolean => isScrubbed(value) || (hidesConstructor(value) && holdsScrubbed(value));

const scrubbedAt = (path: Path) => (): Unknown => unreadable('redacted', formatPath(path));

const originals = new WeakMap<object, Json>();

/** Copies `value` into the form that the library needs, in which reading a scrubbed field throws. */
function copyOf(value: Json, path: Path): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const copy = isList(value) ? [] : {};
  const entries = Object.entries(value);
  if (hidesConstructor(value)) return new Map(entries.map(([key, item]) => [key, copyOf(item, path)]));
  for (const [key, item] of entries) {
    const at = [...path, isList(value) ? Number(key) : key];
    if (isHidden(item)) throwOnRead(copy, key, scrubbedAt(at));
    else Object.defineProperty(copy, key, { enumerable: true, value: copyOf(item, at) });
  }
  originals.set(copy, value);
  return copy;
}

/** A flat object needs no copy, and checking for one costs less than a cache entry. */
function isFlat(value: Json): boolean {
  if (!isObject(value)) return false;
  for (const key in value) {
    if (key === 'constructor' || typeof value[key] === 'object' || isScrubbed(value[key])) return false;
  }
  return true;
}

/** Null means that no copy is needed. An entry that held its own key would survive every minor collection. */
const copies = new WeakMap<object, unknown>();

export function setVariable(variables: Variables, name: string, value: Json): void {
  if (isHidden(value)) throwOnRead(variables, name, scrubbedAt([name]));
  else if (typeof value !== 'object' || value === null || isFlat(value)) variables[name] = value;
  // The object outlives the evaluation, and a copy that was kept with it would hold its stored fields.
  else if (hasLazyFields(value)) variables[name] = copyOf(value, [name]);
  else {
    if (!copies.has(value)) copies.set(value, needsCopy(value) ? copyOf(value, [name]) : null);
    variables[name] = copies.get(value) ?? value;
  }
}

/** Whether the object that `chain` leads to has `key`, which is known even if its value is scrubbed. */
export function hasKey(variables: Variables, chain: readonly string[], key: string): boolean | undefined {
  const holder = chain.reduce((value: unknown, part) => (value as Variables | undefined)?.[part], variables);
  return (holder as object | undefined)?.constructor === Object ? Object.hasOwn(holder as object, key) : undefined;
}

export function fromCel(value: unknown): Json {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== 'object' || value === null) return value as Json;
  if (originals.has(value)) return originals.get(value) as Json;
  if (Array.isArray(value)) return value.map(fromCel);
  if (value instanceof Date) return value.toISOString();
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key, fromCel(item)]));
}

/** Gives a list whose last entry cannot be read, so that only what the others decide is known. Nor can its size. */
function openEnded(items: readonly Json[], name: string, unread: Unknown): unknown[] {
  const list = items.map((item, at) => copyOf(item, [name, at]));
  throwOnRead(list, String(items.length), () => unread);
  return markOpenEnded(list);
}

/** Gives a map in which each field of `why` cannot be read. */
function withUnknowns(value: Json, why: Readonly<Record<string, Unknown | undefined>>): Variables {
  const map = { ...(value as JsonObject) };
  for (const [key, unknown] of Object.entries(why)) if (unknown) throwOnRead(map, key, () => unknown);
  return map;
}

/** What was not recorded is `null` to an expression that asks. To others, a map is empty and anything else unreadable. */
function setReading(variables: Variables, name: string, reading: Reading, owner: string, { nullable }: Wanted): void {
  if ('reason' in reading) throwOnRead(variables, name, () => reading);
  else if (reading.unread) variables[name] = openEnded(reading.value as Json[], name, reading.unread);
  else if (name === 'tests') variables[name] = withUnknowns(reading.value, reading.why ?? {});
  else if (reading.value !== null || nullable.has(name)) setVariable(variables, name, reading.value);
  else if (FIELDS.has(name)) variables[name] = {};
  else throwOnRead(variables, name, () => unrecorded(name, owner));
}

/** What a check did not name is unreadable, unless the expression asks whether it is `null`. */
function hideUnnamed(variables: Variables, names: readonly string[], { nullable }: Wanted): void {
  for (const name of names) {
    if (variables[name] === null && !nullable.has(name)) throwOnRead(variables, name, () => unnamed(name));
  }
}

export function stepVariables(step: Step, context: StepContext, wanted: Wanted): Variables {
  const variables: Variables = {
    tool: step.tool,
    status: step.status,
    agent: step.agent,
    service: step.service,
    duration_ms: lengthMs(step),
  };
  if (isKnownByCheck(step, context)) hideUnnamed(variables, ['agent', 'service'], wanted);
  const nameless = unreadableName(step);
  if (nameless) throwOnRead(variables, 'tool', () => nameless);
  for (const name of wanted.context) setReading(variables, name, readContext(name, step, context), cite(step), wanted);
  if (wanted.reads.has('attributes')) setVariable(variables, 'attributes', step.attributes);
  for (const part of ['args', 'result'] as const) {
    if (!wanted.reads.has(part)) continue;
    const content = step[part];
    const neverRan = step.status === 'denied' || (step.status === 'pending' && step.paused);
    if (content.state === 'present') setVariable(variables, part, content.value);
    else if (part === 'result' && neverRan) variables[part] = null;
    else throwOnRead(variables, part, () => unreadablePart(step, part));
  }
  return variables;
}

const LARGE_PARTS = ['args', 'result', 'attributes'] as const;

/** In a large run, a stored value is read when the expression comes to it, and that counts as work. */
function variablesOfSteps(run: RunContext, { context, nullable }: Wanted): Variables[] {
  const variablesWith = (step: Step, parts: readonly string[], more: Wanted['context'] = []): Variables =>
    stepVariables(step, run, { reads: new Set(parts), context: more, nullable });
  if (!haveLargeValues(run.steps)) {
    const everything = { reads: new Set(LARGE_PARTS), context, nullable };
    return run.steps.map((step) => stepVariables(step, run, everything));
  }
  const last = new LastRead<Variables>();
  return run.steps.map((step) => {
    const held = LARGE_PARTS.filter((part) => !isStored(step, part));
    const variables = variablesWith(step, held, context);
    for (const part of LARGE_PARTS.filter((each) => !held.includes(each))) {
      const read = (): Variables => {
        if (part !== 'attributes') spendOnText(storedBytes(step[part]));
        return variablesWith(step, [part]);
      };
      Object.defineProperty(variables, part, { enumerable: true, get: () => last.of(step, part, read)[part] });
    }
    return variables;
  });
}

/** An unknown `input` or `output` is unreadable, unless the expression asks whether it is `null`. */
export function runVariables(run: RunContext, wanted: Wanted): Variables {
  const { agent, service, version, reward } = run;
  const variables: Variables = { agent, service, version, reward, case: run.caseId };
  if (run.asked) hideUnnamed(variables, ['agent', 'service', 'version'], wanted);
  if (wanted.reads.has('steps')) variables.steps = variablesOfSteps(run, wanted);
  if (wanted.reads.has('usage')) setReading(variables, 'usage', readUsage(run), 'the run', wanted);
  if (wanted.reads.has('workspace')) setReading(variables, 'workspace', readWorkspace(run), 'the run', wanted);
  for (const name of ['input', 'output'] as const) {
    if (run[name] !== null || wanted.nullable.has(name)) variables[name] = run[name];
    else throwOnRead(variables, name, () => unreadable('not_captured', `the ${name}`));
  }
  return variables;
}
