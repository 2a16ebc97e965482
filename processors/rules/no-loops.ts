import { z } from 'zod';
import type { Step } from '../model/trajectory.js';
import { learning, peek } from '../util/lazy.js';
import { append, findLastIndexSorted, flatMap } from '../util/lists.js';
import { defineRule } from './define.js';
import { fingerprint } from './fingerprint.js';
import {
  assuming,
  type Observation,
  readableAt,
  seen,
  type Unknown,
  undecided,
  unreadableName,
} from './observations.js';
import { anyCalls, mayHaveRun, okCalls, type Selected, unknownIfRan } from './selector.js';

/** Identical calls agree in every feature. A feature gives a key to compare, or says why that is unknown. */
type Feature = (call: Selected) => string | Unknown;

const selection: Feature = ({ matched }) => (matched === true ? '' : matched);
const toolName: Feature = ({ step }) => unreadableName(step) ?? step.tool;

const printOf = learning(fingerprint);

function contentOf(step: Step, part: 'args' | 'result', prefix = ''): string | Unknown {
  const readable = readableAt(step, part);
  const content = step[part];
  if (readable !== true) return readable;
  return prefix + printOf(content.state === 'present' ? (peek(content, 'value') ?? null) : null);
}

const argumentsOf: Feature = ({ step }) => contentOf(step, 'args');

const resultOf: Feature = ({ step }) => {
  if (mayHaveRun(step)) return unknownIfRan(step);
  if (step.status === 'denied' || step.status === 'pending') return step.status;
  const errorText = peek(step, 'errorText') ?? null;
  if (step.status === 'error' && errorText !== null) return `error ${printOf(errorText)}`;
  return step.status === 'error' && step.result.state !== 'present'
    ? 'error'
    : contentOf(step, 'result', `${step.status} `);
};

interface CallGroup {
  readonly key: string;
  readonly calls: readonly Selected[];
}

function split({ key, calls }: CallGroup, feature: Feature): { groups: CallGroup[]; unknown: Selected[] } {
  const known = new Map<string, Selected[]>();
  const unknown: Selected[] = [];
  for (const call of calls) {
    const value = feature(call);
    if (typeof value !== 'string') unknown.push({ step: call.step, matched: value });
    else append(known, value, call);
  }
  return { groups: [...known].map(([value, members]) => ({ key: `${key}\n${value}`, calls: members })), unknown };
}

interface LoopLimits {
  readonly repeats: number;
  readonly window: number;
  /** Only a loop that ends with this step is wanted. */
  readonly endsWith: Step | undefined;
  readonly reportsEach: boolean | undefined;
  positionOf(step: Step): number;
  /** Whether something changed between two calls, so that asking again made sense. */
  isResetBetween(first: Step, last: Step): boolean;
}

/** Tells whether the call at `at` is the last of `repeats` that lie within one window. */
function endsLoop(calls: readonly Selected[], at: number, limits: LoopLimits): boolean {
  const { repeats, window, endsWith, positionOf, isResetBetween } = limits;
  const [first, last] = [calls[at + 1 - repeats]?.step, calls[at]?.step];
  if (!first || !last || (endsWith ?? last) !== last) return false;
  return positionOf(last) - positionOf(first) < window && !isResetBetween(first, last);
}

function firstLoop(calls: readonly Selected[], limits: LoopLimits): Selected[] | undefined {
  const last = calls.findIndex((_, at) => endsLoop(calls, at, limits));
  return last < 0 ? undefined : calls.slice(last - limits.repeats + 1, last + 1);
}

/** Finds a loop that the `unknown` calls could make, alone or with the members of one of `groups`. */
function possibleLoop(groups: readonly CallGroup[], unknown: Selected[], limits: LoopLimits): Selected[] | undefined {
  const ordered = (calls: readonly Selected[]): Selected[] => calls.toSorted((a, b) => a.step.index - b.step.index);
  let loop = firstLoop(unknown, limits);
  for (const { calls } of groups) {
    if (calls.length + unknown.length < limits.repeats) continue;
    // A loop holds fewer than `repeats` unknown calls on either side of a member, so the rest can be skipped.
    const near = new Set(calls.flatMap(({ step }) => around(unknown, step, limits.repeats)));
    loop ??= near.size > 0 ? firstLoop(ordered([...calls, ...near]), limits) : undefined;
    if (loop) break;
  }
  return loop;
}

function around(calls: readonly Selected[], step: Step, reach: number): readonly Selected[] {
  const next = findLastIndexSorted(calls, (call) => call.step.index < step.index) + 1;
  return calls.slice(Math.max(0, next - reach + 1), next + reach - 1);
}

/** Splits a group by one feature at a time, so that content is compared only where a loop is still possible. */
function loopsIn(group: CallGroup, features: readonly Feature[], limits: LoopLimits, alike: string): Observation[] {
  const loop = firstLoop(group.calls, limits);
  if (!loop) return [];
  const [feature, ...others] = features;
  const details = { key: group.key, anyStep: true };
  if (!feature) {
    const { calls, key } = group;
    const ends = [...calls.keys()].filter((at) => endsLoop(calls, at, limits));
    return ends.slice(0, limits.reportsEach ? undefined : 1).map((at, nth) => {
      const [first, last] = [calls[at + 1 - loop.length]?.step, calls[at]?.step] as [Step, Step];
      const message = `${last.tool} was called ${loop.length} times with the same ${alike}, from step ${first.index} to step ${last.index}`;
      return seen(last, message, nth === 0 ? details : { key: `${key}\n${last.index}` });
    });
  }
  const { groups, unknown } = split(group, feature);
  const found = flatMap(groups, (each) => loopsIn(each, others, limits, alike));
  const possible = found.length === 0 && unknown.length > 0 ? possibleLoop(groups, unknown, limits) : undefined;
  const cause = possible?.findLast(({ matched }) => matched !== true)?.matched;
  if (!possible || typeof cause !== 'object') return found;
  const message = `${cause.message}, so there may be a loop`;
  return [undecided(possible.at(-1)?.step ?? null, { ...cause, message }, details)];
}

/** A call that is itself one of `resets` is never excused by them: the same edit, made again and again, is a loop. */
function resetFinder(resets: readonly Selected[]): LoopLimits['isResetBetween'] {
  const own = new Set(resets.map(({ step }) => step));
  return (first, last) => {
    const latest = resets[findLastIndexSorted(resets, ({ step }) => step.index < last.index)];
    return latest !== undefined && latest.step.index > first.index && !own.has(last);
  };
}

/** Finds the loops that no reset breaks. One that only a possible reset would break is undecided. */
function loopsDespite(
  resets: readonly Selected[],
  search: (resets: readonly Selected[]) => Observation[],
): Observation[] {
  const certain = resets.filter(({ matched }) => matched === true);
  const possible = search(certain);
  if (possible.length === 0 || certain.length === resets.length) return possible;
  const found = new Map(search(resets).map((loop) => [loop.key, loop]));
  const { matched } = resets.find((reset) => reset.matched !== true) as Selected;
  return possible.map((loop) => found.get(loop.key) ?? assuming(matched, loop));
}

function repeatsATool(calls: readonly Selected[], times: number): boolean {
  const counts = new Map<string, number>();
  for (const { step } of calls) {
    const count = (counts.get(step.tool) ?? 0) + 1;
    if (count >= times) return true;
    counts.set(step.tool, count);
  }
  return false;
}

export const noLoops = defineRule({
  type: 'no_loops',
  kind: 'invariant',
  options: z
    .strictObject({
      calls: anyCalls.prefault({}),
      repeats: z.int().min(2).default(4),
      window: z.int().min(2).default(20).describe('In steps'),
      compare: z.enum(['args_and_result', 'args']).default('args_and_result'),
      reset_by: okCalls.optional().describe('Steps after which other calls may be made again'),
    })
    .refine(({ repeats, window }) => repeats <= window, {
      path: ['repeats'],
      error: 'is more than `window`, so no loop could be found',
    }),
  guarding: ({ calls, repeats, window, compare }) =>
    compare === 'args'
      ? {
          calls,
          lookBack: window - 1,
          advice: ({ tool }) => `${tool} may not be called ${repeats} times with the same arguments; try another way`,
        }
      : "it compares the call's result; set `compare: args`",
  check(evidence, { calls, repeats, window, compare, reset_by }) {
    const selected = calls.select(evidence);
    const { steps, asked: endsWith, reportsEach } = evidence;
    // In one trace of several, a step's index is not its position.
    const isWhole = steps.length === evidence.trajectory.steps.length;
    const positionOf = (step: Step): number =>
      isWhole ? step.index : findLastIndexSorted(steps, ({ index }) => index <= step.index);
    if (!repeatsATool(selected, repeats)) return { applies: selected.length > 0 };
    const group = {
      key: '',
      calls: selected.filter(({ step }) => !evidence.tool(step.tool).polling && !evidence.isExcepted(step)),
    };
    const features = [toolName, argumentsOf, ...(compare === 'args' ? [] : [resultOf]), selection];
    const alike = compare === 'args' ? 'arguments' : 'arguments and result';
    const observations = loopsDespite(reset_by?.select(evidence) ?? [], (resets) =>
      loopsIn(
        group,
        features,
        { repeats, window, endsWith, reportsEach, positionOf, isResetBetween: resetFinder(resets) },
        alike,
      ),
    );
    return { observations, applies: selected.length > 0 };
  },
});
