/** The `same` option is a join key: the values that must be equal in a selected call and another call. */

import { z } from 'zod';
import { formatPath, type Path, parsePath, valueAt } from '../../json/path.js';
import { holdsScrubbed } from '../../json/scrubbed.js';
import type { Json } from '../../json/value.js';
import type { Step } from '../../model/trajectory.js';
import type { Evidence } from '../define.js';
import { fingerprint } from '../fingerprint.js';
import { capturedValue, isUnknown, readableAt, type Unknown } from '../observations.js';
import { name, oneOrMore } from '../options.js';

type StepPart = 'args' | 'result';

/** `own` is a path in the selected call's arguments, and `other` one in a part of the other call. */
export type JoinKey = readonly { readonly own: Path; readonly part: StepPart; readonly other: Path }[];

/** Parses an option that pairs paths in a call's arguments with paths in another call. */
function pairedPaths(option: string, description: string): z.ZodType<JoinKey, unknown> {
  const path = name.refine(
    (text) => !parsePath(text).includes('*'),
    `a path of \`${option}\` names one value, so it has no *`,
  );
  const otherPath = path.regex(/^(args|result)($|[.[])/, 'must start with "args." or "result."');
  return z
    .union([oneOrMore(path), z.record(path, otherPath)], { error: 'expected a list of argument paths, or a mapping' })
    .describe(`${description}, or a map from them to the other call's args.* or result.*`)
    .transform((written): JoinKey => {
      const pairs = Array.isArray(written)
        ? written.map((each) => [each, `args.${each}`] as const)
        : Object.entries(written);
      return pairs.map(([own, theirs]) => {
        const [part, ...other] = parsePath(theirs);
        return { own: parsePath(own), part: part as StepPart, other };
      });
    })
    .prefault({});
}

export const same = pairedPaths('same', 'Argument paths that must be equal');
export const upTo = pairedPaths('up_to', "Argument paths whose sums may not exceed the other call's");

export const valueIn = (step: Step, part: StepPart, at: Path): Json | undefined =>
  valueAt(capturedValue(step[part]), at);

/** A key has a fingerprint for each pair of the join, or null where the value cannot be read. */
export type Key = readonly (string | null)[];

/** Returns undefined when a path is missing, since such a step joins no other. */
export function keyOf(
  join: JoinKey,
  step: Step,
  side: 'own' | 'other',
): { key: Key; readable: true | Unknown } | undefined {
  const key: (string | null)[] = [];
  let readable: true | Unknown = true;
  for (const pair of join) {
    const [part, path] = side === 'own' ? (['args', pair.own] as const) : [pair.part, pair.other];
    const [isRead, value] = [readableAt(step, part, path), valueIn(step, part, path)];
    if (isUnknown(isRead)) {
      key.push(null);
      if (readable === true) readable = isRead;
    } else if (value === undefined) return undefined;
    else key.push(fingerprint(value));
  }
  return { key, readable };
}

/** Gives words for a message, such as ` with order_id "A-8"`, from either side of the join. */
export function describeJoin(join: JoinKey, step: Step, side: 'own' | 'other', evidence: Evidence): string {
  const values = join.map(({ own, part, other }) => {
    const [content, at] = side === 'own' ? (['args', own] as const) : [part, other];
    const value = valueIn(step, content, at);
    const label = formatPath(content === 'args' ? at : [content, ...at]);
    if (readableAt(step, content, at) !== true) return `the same ${label}`;
    return value === undefined ? `no ${label}` : `${label} ${evidence.quote(value, at)}`;
  });
  return values.length > 0 ? ` with ${values.join(' and ')}` : '';
}

/** Returns the first path in the arguments of `step` that is not certainly equal to its counterpart in `other`. */
export const firstDifference = (join: JoinKey, step: Step, other: Step): Path | undefined =>
  join.find((pair) => {
    const [own, theirs] = [valueIn(step, 'args', pair.own), valueIn(other, pair.part, pair.other)];
    if (own === undefined || theirs === undefined || holdsScrubbed(own)) return true;
    return own !== theirs && fingerprint(own) !== fingerprint(theirs);
  })?.own;
