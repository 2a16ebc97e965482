/** What a list of findings shows of the call that each is about. It is stored with the finding, so it is masked and small. */

import type { Masker, Masking } from '../detectors/masker.js';
import { shortenJson } from '../json/shorten.js';
import { parseJson, stringifyJson } from '../json/text.js';
import { isObject, type Json } from '../json/value.js';
import type { Content, Step, Trajectory } from '../model/trajectory.js';
import type { Verdict } from '../model/verdict.js';
import { getOrCreate } from '../util/lists.js';
import { shortened } from '../util/text.js';

const TOOL_CHARACTERS = 300;
const ARGS_CHARACTERS = 1000;
const VALUE_CHARACTERS = 200;
/** A verdict's later findings go without arguments, so that a run which loops does not store each call twice. */
const MAX_FINDINGS_WITH_ARGS = 100;

export interface OffendingCall {
  readonly tool: string;
  readonly startMs: number | null;
  /** This is JSON text, which keeps large integers exact. It is null if no arguments were captured. */
  readonly args: string | null;
  /** What is not whole: `args.KEY` for a value that was cut, and `args` if anything else is missing. */
  readonly shortened: readonly string[];
}

type Excerpt = Pick<OffendingCall, 'args' | 'shortened'>;

const LEFT_OUT: Excerpt = { args: null, shortened: ['args'] };

/** Long values are cut first, so that a mail's body does not crowd out its address. */
function excerptOf(masked: Json): Excerpt {
  const whole = stringifyJson(masked);
  if (whole.length <= ARGS_CHARACTERS) return { args: whole, shortened: [] };
  if (!isObject(masked)) return { args: stringifyJson(shortenJson(masked, ARGS_CHARACTERS)), shortened: ['args'] };
  const kept: [string, Json][] = [];
  const cut: string[] = [];
  let room = ARGS_CHARACTERS;
  for (const [key, value] of Object.entries(masked)) {
    const isLong = stringifyJson(value).length > VALUE_CHARACTERS;
    const shown = isLong ? shortenJson(value, VALUE_CHARACTERS) : value;
    room -= stringifyJson([key, shown]).length;
    if (room < 0) break;
    kept.push([key, shown]);
    if (isLong) cut.push(`args.${key}`);
  }
  return { args: stringifyJson(Object.fromEntries(kept)), shortened: room < 0 ? [...cut, 'args'] : cut };
}

/** A run is graded many times, and long arguments are read only the first time. */
const longExcerpts = new WeakMap<Content, Excerpt>();

function argsOf({ args }: Step, masking: Masking): Excerpt {
  const known = longExcerpts.get(args);
  // A later span may have shown that something in it is a secret.
  if (known?.args) return { ...known, args: stringifyJson(masking.json(parseJson(known.args))) };
  if (args.state !== 'present' && args.state !== 'truncated') return { args: null, shortened: [] };
  const excerpt =
    args.state === 'present'
      ? excerptOf(masking.json(args.value))
      : { ...excerptOf(masking.text(args.text)), shortened: ['args'] };
  if (excerpt.shortened.length > 0) longExcerpts.set(args, excerpt);
  return excerpt;
}

export function offendingCall(step: Step, trajectory: Trajectory, masker: Masker, withArgs = true): OffendingCall {
  const tool = shortened(masker.text(step.tool), TOOL_CHARACTERS);
  return { tool, startMs: step.startMs, ...(withArgs ? argsOf(step, masker.within(trajectory)) : LEFT_OUT) };
}

/** Gives the calls that these verdicts have findings at, by their index in the trajectory's steps. */
export function offendingCalls(
  trajectory: Trajectory,
  verdicts: readonly Verdict[],
  masker: Masker,
): ReadonlyMap<number, OffendingCall> | undefined {
  if (verdicts.every(({ findings }) => findings.length === 0)) return undefined;
  const calls = new Map<number, OffendingCall>();
  const add = (findings: Verdict['findings'], withArgs: boolean): void => {
    for (const finding of findings) {
      const step = trajectory.steps[finding.step ?? -1];
      if (step) getOrCreate(calls, step.index, () => offendingCall(step, trajectory, masker, withArgs));
    }
  };
  for (const { findings } of verdicts) add(findings.slice(0, MAX_FINDINGS_WITH_ARGS), true);
  for (const { findings } of verdicts) add(findings.slice(MAX_FINDINGS_WITH_ARGS), false);
  return calls;
}
