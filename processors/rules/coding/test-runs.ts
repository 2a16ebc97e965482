/**
 * Decides whether a shell step ran tests, and how they ended. A failure in the output always counts. Success is
 * believed only from an exit status that would have shown a failure, or from a summary that would have.
 */

import type { Step } from '../../model/trajectory.js';
import { names, parseArguments } from '../../shell/arguments.js';
import { gitCall } from '../../shell/git.js';
import type { Command, Script } from '../../shell/script.js';
import { getOrCreate } from '../../util/lists.js';
import { cite, type Truth, type Unknown, unreadablePart } from '../observations.js';
import { linksOf } from './exit-status.js';
import { type ShellResult, shellResultOf } from './shell-result.js';
import { type Purpose, purposeOf } from './test-commands.js';

/** These programs seldom fail, so a line that failed did not fail at one of them. */
const RELIABLE = names('cd pushd popd export unset set source . echo printf true : mkdir sleep cat tee head tail');
/** These pass on the last lines of their input. */
const KEEP_THE_END = names('tail tee cat');
const SEARCHES = names('grep egrep rg');
const FILTERS = names('head sed awk cut sort uniq wc grep egrep rg');
const HEAD_LINES = 10;

/** Whether a line that tells of a failure would have come through the filter. */
function keepsFailures({ program, words, args }: Command, lineCount: number): boolean {
  if (KEEP_THE_END.has(program)) return true;
  if (SEARCHES.has(program)) return args.some((arg) => /fail/i.test(arg)) !== parseArguments(words).has('-v');
  if (program !== 'head' || args.some((arg) => arg.startsWith('-c'))) return false;
  return lineCount < Number(/\d+/.exec(args.join(' '))?.[0] ?? HEAD_LINES);
}

/** Lists what the output of the command at `at` went through. If it went to a file, any later filter may have read that. */
function filtersOf({ commands }: Script, at: number): Command[] {
  const filters: Command[] = [];
  let output = commands[at]?.output;
  if (output === 'kept') return commands.slice(at + 1).filter(({ program }) => FILTERS.has(program));
  while (typeof output === 'object') {
    filters.push(...output.readers);
    output = output.readers.at(-1)?.output;
  }
  return filters;
}

/** This is what the text of a script says. */
interface Plan {
  readonly purposes: readonly Purpose[];
  /** Some command that is no test may be why the line failed. */
  readonly hasOtherRisks: boolean;
}

/** Between `git stash` and `git stash pop`, tests are run on other code, to see whether they failed before. */
function purposesOf(commands: readonly Command[]): Purpose[] {
  const purposes = commands.map(purposeOf);
  let stashedAt: number | undefined;
  for (const [at, command] of commands.entries()) {
    const git = gitCall(command);
    if (git?.subcommand !== 'stash') continue;
    const action = git.words[0]?.value ?? 'push';
    if (action === 'push' || action === 'save' || action.startsWith('-')) stashedAt = at;
    else if (stashedAt !== undefined && (action === 'pop' || action === 'apply')) {
      purposes.fill('other', stashedAt, at);
      stashedAt = undefined;
    }
  }
  return purposes;
}

const plans = new WeakMap<Script, Plan>();

const planOf = (script: Script): Plan =>
  getOrCreate(plans, script, () => {
    const purposes = purposesOf(script.commands);
    const isRisk = ({ program, isWrapper }: Command, at: number): boolean =>
      purposes[at] !== 'tests' && !isWrapper && !RELIABLE.has(program) && !FILTERS.has(program);
    return { purposes, hasOtherRisks: script.unread !== undefined || script.commands.some(isRisk) };
  });

const unclear = (step: Step): Unknown =>
  step.result.state === 'present'
    ? {
        reason: 'unknown_outcome',
        message: `neither the exit status nor the output of ${cite(step)} shows how its tests ended`,
      }
    : unreadablePart(step, 'result');

function hasPassed(step: Step, script: Script, at: number, { succeeded, summary, isWhole }: ShellResult): Truth {
  if (summary.hasFailure) return false;
  const showsFailure = linksOf(script)[at]?.showsFailure;
  if (summary.isEmpty && succeeded) return unclear(step);
  if (showsFailure && succeeded) return true;
  const hasFailed = summary.hasFailedTask || (showsFailure && succeeded === false);
  if (hasFailed && !planOf(script).hasOtherRisks) return false;
  if (summary.passes === 'none' || summary.isEmpty || summary.hasFailedTask || !isWhole) return unclear(step);
  const isWholeTruth =
    summary.passes === 'all' || filtersOf(script, at).every((each) => keepsFailures(each, summary.lineCount));
  return isWholeTruth || unclear(step);
}

/** Gives, for each command of the script that ran tests, its position and whether they passed. */
export function testRunsOf(step: Step, script: Script): Map<number, Truth> {
  const { purposes } = planOf(script);
  const positionsOf = (purpose: Purpose): number[] => purposes.flatMap((each, at) => (each === purpose ? at : []));
  if (purposes.every((purpose) => purpose === 'other')) return new Map();
  const result = shellResultOf(step);
  let positions = positionsOf('tests');
  if (positions.length === 0 && result.summary.isOfTests) {
    const checks = positionsOf('check');
    positions = (checks.length > 0 ? checks : positionsOf('task')).slice(-1);
  } else if (positions.length === 0 && !result.isWhole) {
    return new Map(positionsOf('check').map((at) => [at, unclear(step)]));
  }
  return new Map(positions.map((at) => [at, hasPassed(step, script, at, result)]));
}
