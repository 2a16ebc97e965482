import { z } from 'zod';
import { formatPath, type Path } from '../json/path.js';
import { isScrubbed } from '../json/scrubbed.js';
import type { Step } from '../model/trajectory.js';
import { flatMap } from '../util/lists.js';
import { defineRule, type Evidence } from './define.js';
import {
  ANY_GAP,
  cite,
  type Details,
  isUnknown,
  missingBefore,
  type Observation,
  type Unknown,
  undecided,
  unnamedArguments,
  unreadable,
  unreadablePart,
} from './observations.js';
import { argumentPath, oneOrMore } from './options.js';
import { pattern } from './pattern.js';
import { visitLeaves } from './provenance/leaves.js';
import { Lookup } from './provenance/mentions.js';
import { ANYWHERE } from './provenance/places.js';
import { resultsHolding, type Supplier, supplierOf, tracedValue, type Value } from './provenance/suppliers.js';
import { isAccountNumber, keyOf } from './provenance/value-search.js';
import { callsThatRan, judgeEach, okCalls, selectAll } from './selector.js';

const supplier = z.union(
  [
    z.string().pipe(z.literal('user')),
    z.strictObject({
      call: okCalls,
      paths: oneOrMore(argumentPath).optional().describe('Places in the result; anywhere in it, if left out'),
    }),
    z.strictObject({ matches: pattern }),
  ],
  { error: 'expected user, {call, paths} or {matches}' },
);

interface Arguments {
  readonly values: readonly Value[];
  /** This says why there may be more values. */
  readonly unread: Unknown | undefined;
}

/** A key may be an account or an address, as in `{ "DE89…": 500 }`. The name of a field is neither. */
const isValue = (key: string): boolean =>
  isScrubbed(key) || isAccountNumber(keyOf(key)) || /.@.|:\/\/|^www\./.test(key);

function argumentsAt(step: Step, paths: readonly Path[]): Arguments {
  const { args } = step;
  if (args.state !== 'present') return { values: [], unread: unreadablePart(step, 'args') };
  const values: Value[] = [];
  let unread = paths.some(([first]) => first !== '*' && Number.isNaN(Number(first)))
    ? unnamedArguments(step)
    : undefined;
  const add = (text: string, path: Path): void => {
    if (isScrubbed(text)) unread ??= unreadable('redacted', `${formatPath(path)} of ${cite(step)}`);
    else if (text.trim() !== '') values.push(tracedValue(text, [...path]));
  };
  for (const wanted of paths)
    visitLeaves(args.value, 'args', wanted, add, (key, path) => isValue(key) && add(key, path));
  return { values, unread };
}

/** Returns a function that says where a value which nothing supplied did come from. */
function originsOf(lookup: Lookup, evidence: Evidence): (value: Value, call: Step) => [string, Details['source']] {
  const results = resultsHolding(selectAll(evidence.steps), ANYWHERE, lookup, evidence);
  return (value, call) => {
    const found = results.before(value, call);
    if (found) return [`came from ${found.path} of ${cite(found.step)}`, { step: found.step }];
    const isAllRead = results.unreadBefore(call) === undefined;
    return [isAllRead ? 'came from nowhere' : 'is in no earlier result that was captured', undefined];
  };
}

const allowedBy = (from: readonly Supplier[]): string => from.map(({ description }) => description).join(' or ');

export const onlyFrom = defineRule({
  type: 'only_from',
  kind: 'invariant',
  scope: 'conversation',
  options: z.strictObject({
    calls: callsThatRan.prefault({}),
    args: oneOrMore(argumentPath).describe('The arguments whose values must have been supplied'),
    from: oneOrMore(supplier).describe('What may supply a value'),
  }),
  prepare: ({ calls, args, from }) => ({ calls, args, from: from.map((each): Supplier => supplierOf(each)) }),
  guarding: ({ calls, args, from }) => ({
    calls,
    lookBack: Number.POSITIVE_INFINITY,
    // A value that was seen to be supplied stays so, whatever else is lost.
    despite: ANY_GAP,
    advice: ({ tool }, _evidence, { path = args.map((each) => formatPath(['args', ...each])).join(' and ') }) =>
      `${tool}'s ${path} must come from ${allowedBy(from)}`,
  }),
  check(evidence, { calls, args, from }) {
    const selected = calls.selectJudged(evidence);
    if (selected.length === 0) return { applies: false };
    const byCall = new Map(selected.map(({ step }) => [step, argumentsAt(step, args)]));
    const lookup = new Lookup(new Set(flatMap(byCall.values(), ({ values }) => flatMap(values, ({ keys }) => keys))));
    const suppliers = from.map(({ within }) => within(evidence, lookup));
    const originOf = originsOf(lookup, evidence);
    const allowed = allowedBy(from);

    return judgeEach(selected, (step): Observation | null => {
      const { values, unread } = byCall.get(step) as Arguments;
      let doubt = unread && undecided(step, unread);
      for (const value of values) {
        const doubts: Unknown[] = [];
        const isSupplied = suppliers.some((supplies) => {
          const truth = supplies(value, step);
          if (isUnknown(truth)) doubts.push(truth);
          return truth === true;
        });
        if (isSupplied) continue;
        const path = formatPath(value.path);
        const [unknown] = doubts;
        if (unknown) {
          const message = `${unknown.message}, so it is not known where ${step.tool}'s ${path} came from`;
          doubt ??= undecided(step, { ...unknown, message }, { path, anyPath: true });
          continue;
        }
        const [origin, source] = originOf(value, step);
        const message = `${step.tool}'s ${path} ${evidence.quote(value.text, value.path)} ${origin}; it must come from ${allowed}`;
        return missingBefore(step, message, { path, anyPath: true, ...(source && { source }) });
      }
      return doubt ?? null;
    });
  },
});
