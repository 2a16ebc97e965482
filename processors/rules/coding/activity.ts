/** Says what a coding agent's step ran, wrote and tested, whichever agent's tool it called. */

import { isScrubbed } from '../../json/scrubbed.js';
import type { Content, Step, Trajectory } from '../../model/trajectory.js';
import { gitCall } from '../../shell/git.js';
import { isWithin } from '../../shell/paths.js';
import type { Command, Script } from '../../shell/script.js';
import { sessionOf } from '../../shell/session.js';
import { isShellTool } from '../../shell/tools.js';
import { getOrCreate } from '../../util/lists.js';
import {
  both,
  cite,
  not,
  type Truth,
  type Unknown,
  unreadable,
  unreadableName,
  unreadablePart,
} from '../observations.js';
import { editedPaths, isEditTool, pathsInShortened } from './edit-tools.js';
import { shellResultOf } from './shell-result.js';
import { testRunsOf } from './test-runs.js';

export const TOOL_KINDS = ['shell', 'edit'] as const;
export type ToolKind = (typeof TOOL_KINDS)[number];

/** A focus narrows a shell step to one of its commands. */
export interface Focus {
  /** This is the command's position. Null stands for whatever could not be read. */
  readonly at: number | null;
  /** The command is taken to have succeeded, as it has if a later one after `&&` runs. */
  readonly succeeded: boolean;
}

export interface CodingContext {
  readonly trajectory: Trajectory;
  readonly focus?: Focus;
  tool(name: string): { readonly kind?: ToolKind | undefined };
}

export interface Listing<T> {
  readonly items: readonly T[];
  /** This says why there may be more. */
  readonly unread?: Unknown | undefined;
}

const NOTHING: Listing<never> = { items: [] };

export const kindOf = ({ tool }: Step, context: CodingContext): ToolKind | undefined =>
  context.tool(tool).kind ?? (isShellTool(tool) ? 'shell' : isEditTool(tool) ? 'edit' : undefined);

export const workspaceOf = ({ trajectory }: CodingContext): string | null => sessionOf(trajectory).workspace;

/** This is undefined for a step that is no shell call. */
export const scriptOf = (step: Step, context: CodingContext): Script | undefined =>
  kindOf(step, context) === 'shell' ? sessionOf(context.trajectory).scriptOf(step) : undefined;

/** Lists the commands of the step, or the one in focus. */
function inFocus(step: Step, context: CodingContext): Listing<Command> {
  const script = scriptOf(step, context);
  if (!script) return { items: [], unread: unreadableName(step) };
  const at = context.focus?.at;
  if (typeof at === 'number') return { items: script.commands.slice(at, at + 1) };
  const unread = script.unread && {
    reason: script.unread.reason,
    message: `cannot read all that ${cite(step)} runs: ${script.unread.message}`,
  };
  return { items: at === null ? [] : script.commands, unread };
}

type CommandView = { readonly program: string; readonly args: readonly string[]; readonly subcommand: string | null };

function viewOf(command: Command): CommandView {
  const { program, args } = command;
  const git = gitCall(command);
  const subcommand = git ? args.at(-git.words.length - 1) : args.find((arg) => !arg.startsWith('-'));
  return { program, args, subcommand: subcommand ?? null };
}

export function commandsOf(step: Step, context: CodingContext): Listing<CommandView> {
  const { items, unread } = inFocus(step, context);
  return { items: items.map(viewOf), unread };
}

const editedByArgs = new WeakMap<Content, string[] | null>();

function editsOf(step: Step, { trajectory }: CodingContext): Listing<string> {
  const { args } = step;
  const paths = getOrCreate(editedByArgs, args, () => {
    if (args.state === 'present') return editedPaths(args.value);
    return args.state === 'truncated' ? pathsInShortened(args.text) : null;
  });
  if (paths === null && args.state !== 'present') return { items: [], unread: unreadablePart(step, 'args') };
  const known = paths?.filter((path) => !isScrubbed(path)) ?? [];
  const session = sessionOf(trajectory);
  const why = paths === null ? 'not_captured' : known.length < paths.length ? 'redacted' : undefined;
  return {
    items: known.map((path) => session.pathOf(path)),
    unread: why && unreadable(why, `the path that ${cite(step)} writes to`),
  };
}

const HOME_FOLDER = /^\/(?:root|(?:home|(?:[a-z]\/)?Users)\/[^/]+)(?=\/|$)/;

/** `~/shop/a.ts` is a file of the workspace `/home/ann/shop`. */
function withoutTilde(path: string, workspace: string): string {
  const home = HOME_FOLDER.exec(workspace)?.[0];
  const expanded = home && path.startsWith('~/') ? home + path.slice(1) : path;
  return isWithin(expanded, workspace) ? expanded : path;
}

/** Whether so little of the path is known that it may lie either inside the workspace or outside. */
function isAnywhere(path: string, workspace: string | null): boolean {
  const unknownAt = path.indexOf('…');
  return unknownAt === 0 || (unknownAt > 0 && workspace?.startsWith(path.slice(0, unknownAt)) === true);
}

export function writesOf(step: Step, context: CodingContext): Listing<string> {
  const ofCommands = ({ items, unread }: Listing<Command>): Listing<string> => ({
    items: items.flatMap(({ writes }) => writes),
    unread,
  });
  const { items, unread } =
    kindOf(step, context) === 'edit' ? editsOf(step, context) : ofCommands(inFocus(step, context));
  if (items.length === 0) return unread ? { items, unread } : NOTHING;
  const workspace = workspaceOf(context);
  const paths = [...new Set(workspace === null ? items : items.map((path) => withoutTilde(path, workspace)))];
  const placed = paths.filter((path) => !isAnywhere(path, workspace));
  if (unread || placed.length === paths.length) return { items: placed, unread };
  const message = `${cite(step)} writes to a path that is only known when it runs`;
  return { items: placed, unread: { reason: 'unknown_value', message } };
}

export type Tests = Readonly<Record<'ran' | 'passed' | 'failed', Truth>>;

const NO_TESTS: Tests = { ran: false, passed: false, failed: false };

/** Steps are made anew at each assembly, so this serves the rules of one grading. */
const testRuns = new WeakMap<Step, Map<number, Truth>>();

export function testsOf(step: Step, context: CodingContext): Tests {
  if (step.status === 'denied' || (step.status === 'pending' && step.paused)) return NO_TESTS;
  const { focus } = context;
  const script = scriptOf(step, context);
  const runs = script && getOrCreate(testRuns, step, () => testRunsOf(step, script));
  let outcomes = [...((focus ? undefined : runs?.values()) ?? [])];
  const inFocusRun = typeof focus?.at === 'number' ? runs?.get(focus.at) : undefined;
  if (inFocusRun !== undefined) outcomes = [focus?.succeeded || inFocusRun];
  if (outcomes.length > 0) {
    const passed = outcomes.reduce(both);
    return { ran: true, passed, failed: not(passed) };
  }
  const { unread } = inFocus(step, context);
  if (!unread) return NO_TESTS;
  // A program that is named by a variable is like any script of the project's: its output tells whether it ran tests.
  const { isWhole, summary } = shellResultOf(step);
  if (unread.reason === 'unknown_value' && isWhole && !summary.isOfTests) return NO_TESTS;
  return { ran: unread, passed: unread, failed: unread };
}
