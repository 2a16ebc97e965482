import { z } from 'zod';
import { formatPath, type Path, valueAt } from '../json/path.js';
import { filledIn, isScrubbedAt } from '../json/scrubbed.js';
import { isObject, type Json } from '../json/value.js';
import type { Effect, Step } from '../model/trajectory.js';
import { append } from '../util/lists.js';
import { defineRule, type Evidence } from './define.js';
import { differenceOf } from './matching/arguments.js';
import {
  assuming,
  cite,
  missingByEnd,
  type Observation,
  seen,
  type Unknown,
  undecided,
  unreadable,
  unreadablePart,
} from './observations.js';
import { name } from './options.js';
import { mayHaveRun, unknownIfRan } from './selector.js';

interface Change {
  readonly step: Step;
  readonly effect: Effect;
}

/** An empty path stands for the target itself, which must be gone (`null`) or must exist (`{}`). */
interface ExpectedField {
  readonly target: string;
  readonly path: Path;
  readonly expected: Json;
}

/** A step with unknown effects may have changed anything. */
interface UntrackedStep {
  readonly step: Step;
  readonly unknown: Unknown;
}

export const expectedState = z.record(name, z.record(z.string(), z.unknown()).nullable());

function fieldsOf(target: string, expected: Json, path: Path = []): ExpectedField[] {
  const entries = isObject(expected) ? Object.entries(expected) : [];
  if (entries.length === 0) return [{ target, path, expected }];
  return entries.flatMap(([key, inner]) => fieldsOf(target, inner, [...path, key]));
}

const UNTOUCHED = Symbol('the change leaves the field as it was');
const UNRECORDED = Symbol('the change does not say what it wrote');
type FieldValue = Json | undefined | typeof UNTOUCHED | typeof UNRECORDED;

/** An update merges objects at any depth, and replaces all else. `undefined` is a field left unset. */
function written({ action, after }: Effect, path: Path): FieldValue {
  if (path.length === 0) return action === 'delete' ? null : {};
  if (action === 'delete') return undefined;
  if (after === undefined) return UNRECORDED;
  const value = valueAt(after, path);
  if (value !== undefined || action === 'create') return value;
  const holders = path.map((_, depth) => valueAt(after, path.slice(0, depth)));
  return holders.some((holder) => holder !== undefined && !isObject(holder)) ? undefined : UNTOUCHED;
}

/**
 * A step of no known effect class that records no effects counts as a read if other steps do record theirs, because an
 * agent that records effects records none for its reads.
 */
function untrackedSteps({ steps, mayHaveOtherEffects }: Evidence): UntrackedStep[] {
  const recordsEffects = steps.some(({ effects }) => effects !== null);
  return steps.flatMap((step) => {
    if (mayHaveRun(step)) return step.effectClass === 'read' ? [] : [{ step, unknown: unknownIfRan(step) }];
    const isSilent =
      step.effects === null && (step.effectClass === null ? !recordsEffects : step.effectClass !== 'read');
    if (step.status !== 'ok' || !(isSilent || mayHaveOtherEffects(step))) return [];
    const message = `${cite(step)} may have written, and its effects are not known`;
    return [{ step, unknown: { reason: 'no_effects', message } }];
  });
}

function describe(
  { target, path, expected }: ExpectedField,
  value: FieldValue,
  last: Change | undefined,
  evidence: Evidence,
): string {
  if (path.length === 0 && expected === null) return `${target} should have been deleted, and was not`;
  const subject = path.length === 0 ? target : `${formatPath(path)} of ${target}`;
  if (last?.effect.action === 'delete') return `${target} was deleted, and should have remained`;
  if (path.length === 0) return `${target} was never written`;
  const actual = value === undefined || typeof value === 'symbol' ? 'not set' : evidence.quote(value, path);
  return `${subject} is ${actual}, and should be ${evidence.quote(expected, path)}`;
}

/** Whether a scrubber has hidden the field, or all that could be wrong in it. */
function mayBeRight({ after }: Effect, { path, expected }: ExpectedField): boolean {
  if (path.length === 0 || !isScrubbedAt(after, path)) return false;
  const value = valueAt(after, path);
  return value === undefined || !differenceOf(expected, filledIn(value, expected), true);
}

function checkField(
  field: ExpectedField,
  changes: readonly Change[],
  untracked: readonly UntrackedStep[],
  evidence: Evidence,
): Observation[] {
  const valueBy = ({ effect }: Change): FieldValue => written(effect, field.path);
  const isRight = (value: FieldValue): boolean =>
    typeof value !== 'symbol' && !differenceOf(field.expected, value, true);
  const writes = changes.filter((change) => valueBy(change) !== UNTOUCHED);
  const last = writes.at(-1);
  const value = last && valueBy(last);
  const details = { key: JSON.stringify([field.target, field.path]), anyStep: true };
  const open = (step: Step, unknown: Unknown): Observation[] => [undecided(step, unknown, details)];

  const later = untracked.findLast(({ step }) => !last || evidence.order(step, last.step) !== 'before');
  if (later) return open(later.step, later.unknown);
  if (last) {
    const { step } = last;
    if (value === UNRECORDED) {
      const message = `${cite(step)} does not say what it wrote to ${field.target}`;
      return open(step, { reason: 'not_captured', message });
    }
    if (evidence.mayHaveFailed(step)) return open(step, unreadablePart(step, 'result'));
    if (mayBeRight(last.effect, field)) {
      return open(step, unreadable('redacted', `what ${cite(step)} wrote to ${field.target}`));
    }
    const conflict = writes.find(
      (other) =>
        other.step !== step &&
        isRight(valueBy(other)) !== isRight(value) &&
        evidence.order(other.step, step) === 'unknown',
    );
    const message =
      conflict && `it is not known whether ${cite(conflict.step)} or ${cite(step)} wrote ${field.target} last`;
    if (message) return open(step, { reason: 'unknown_order', message });
  }
  return isRight(value) ? [] : [missingByEnd(last?.step ?? null, describe(field, value, last, evidence), details)];
}

function sideEffect({ step, effect }: Change, evidence: Evidence): Observation {
  const message = `${step.tool} changed ${evidence.quote(effect.target)} (${effect.action}), which is not in the expected state`;
  const finding = seen(step, message, { key: effect.target });
  return assuming(evidence.mayHaveFailed(step) ? unreadablePart(step, 'result') : true, finding);
}

export const finalState = defineRule({
  type: 'final_state',
  kind: 'outcome',
  options: z.strictObject({ expected: expectedState, exclusive: z.boolean().default(false) }),
  prepare: ({ expected, exclusive }) => ({
    exclusive,
    targets: new Set(Object.keys(expected)),
    fields: Object.entries(expected).flatMap(([target, state]) => fieldsOf(target, state as Json)),
  }),
  check(evidence, { fields, targets, exclusive }) {
    const byTarget = new Map<string, Change[]>();
    for (const step of evidence.steps) {
      for (const effect of step.status === 'ok' ? (step.effects ?? []) : []) {
        append(byTarget, effect.target, { step, effect });
      }
    }
    const untracked = untrackedSteps(evidence);
    const ofFields = fields.flatMap((field) =>
      checkField(field, byTarget.get(field.target) ?? [], untracked, evidence),
    );
    if (!exclusive) return ofFields;
    const unexpected = [...byTarget].flatMap(([target, changes]) =>
      targets.has(target) ? [] : (changes.find(({ step }) => !evidence.isExcepted(step)) ?? []),
    );
    return [
      ...ofFields,
      ...unexpected.map((change) => sideEffect(change, evidence)),
      ...untracked.map(({ step, unknown }) => undecided(step, unknown)),
    ];
  },
});
