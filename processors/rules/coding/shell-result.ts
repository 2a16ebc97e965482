/** Reads the exit code and the output of a shell call, which each agent reports in its own way. */

import { isList, isObject, type Json, member } from '../../json/value.js';
import type { Content, Step } from '../../model/trajectory.js';
import { getOrCreate } from '../../util/lists.js';
import { capturedValue } from '../observations.js';
import { type Summary, summaryOf } from './test-summaries.js';

export interface ShellResult {
  /** Whether the command line as a whole succeeded. Null means that nothing shows it. */
  readonly succeeded: boolean | null;
  readonly summary: Summary;
  /** The output was recorded to its end. */
  readonly isWhole: boolean;
}

interface Reported {
  readonly exitCode: number | undefined;
  readonly isStillRunning: boolean;
  readonly summary: Summary;
}

const EXIT_CODE_KEYS = ['exit_code', 'exitCode', 'returncode', 'return_code'];
/** A command's own output may speak of exit codes too, so each of these is tied to its agent's layout. */
const EXIT_CODE_TEXTS = [
  // Claude Code and Codex
  /^(?:Error: )?Exit code:? (-?\d+)/,
  /^Process exited with code (-?\d+)$/m,
  // Gemini CLI
  /^(?:<\w+>\s)?(?:Command|Output): .*\nExit Code: (-?\d+)(?=.{0,200}$)/s,
  // mini-swe-agent and OpenHands
  /^<returncode>(-?\d+)/,
  /^\[(?:The c|C)ommand (?:finished|completed) with exit code (-?\d+)/m,
];
const BACKGROUND_KEYS = ['run_in_background', 'is_background'];
const STILL_RUNNING = /^(?:Command (?:is )?running in (?:the )?background|Process running with session ID)/m;
/** Gemini CLI puts this in front of the first line of the output. */
const OUTPUT_LABEL = /^(?:Output|Stdout): /gm;

/** An agent may return the output as text, as fields such as `stdout`, or as a list of parts. */
const textsIn = (value: Json): string[] =>
  typeof value === 'string' ? [value] : isList(value) || isObject(value) ? Object.values(value).flatMap(textsIn) : [];

function reportedIn(value: Json): Reported {
  const text = textsIn(value).join('\n');
  const fields = [value, member(value, 'metadata')].flatMap((holder) =>
    EXIT_CODE_KEYS.map((key) => member(holder, key)),
  );
  const exitCode =
    fields.find((field) => typeof field === 'number') ??
    EXIT_CODE_TEXTS.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  return {
    exitCode: exitCode === undefined ? undefined : Number(exitCode),
    isStillRunning: STILL_RUNNING.test(text) || typeof member(value, 'backgroundTaskId') === 'string',
    summary: summaryOf(text.replace(OUTPUT_LABEL, '')),
  };
}

/** A run is graded many times, and a large result is read from storage only the first time. */
const known = new WeakMap<Content, Reported>();

function reportedBy(step: Step): Reported {
  const { result } = step;
  if (result.state === 'present') return getOrCreate(known, result, () => reportedIn(result.value));
  if (result.state === 'truncated') return getOrCreate(known, result, () => reportedIn(result.text));
  return reportedIn(step.errorText);
}

/**
 * Whether a call that is `ok` with no exit code had the code 0. A code is looked for in the result, so all of that must be
 * known, but Claude Code fails such a call by itself, and Codex puts the code first. A code of null says that it is unknown.
 */
function meansSuccess({ tool, result }: Step): boolean {
  if (member(capturedValue(result), 'exit_code') === null) return false;
  if (tool === 'Bash' || result.state === 'present') return true;
  return result.state === 'truncated' && (tool === 'exec_command' || tool === 'shell_command');
}

export function shellResultOf(step: Step): ShellResult {
  const { exitCode, isStillRunning, summary } = reportedBy(step);
  const args = capturedValue(step.args);
  const isDetached = isStillRunning || BACKGROUND_KEYS.some((key) => member(args, key) === true);
  const isWhole = step.result.state === 'present' && !isDetached;
  if (step.status === 'error') return { succeeded: false, summary, isWhole };
  if (step.status !== 'ok' || isDetached) return { succeeded: null, summary, isWhole };
  return { succeeded: exitCode === undefined ? meansSuccess(step) || null : exitCode === 0, summary, isWhole };
}
