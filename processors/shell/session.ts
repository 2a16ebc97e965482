/** Reads the shell calls of one conversation: finds its workspace, and the folder that each call starts in. */

import { isList, isObject, type Json } from '../json/value.js';
import type { Content, Step, Trajectory } from '../model/trajectory.js';
import { getOrCreate } from '../util/lists.js';
import { isWithin, resolveText } from './paths.js';
import { isKnown, readable, type Script, WORKSPACE } from './script.js';
import { keepsFolder, shellCallOf } from './tools.js';
import { walk } from './walker.js';

const USUAL_WORKSPACE = '/workspace';
const NAMES_USUAL_WORKSPACE = /(?<![\w./~-])\/workspace(?![\w.-])/;

function namesUsualWorkspace(value: Json | undefined): boolean {
  if (typeof value === 'string') return NAMES_USUAL_WORKSPACE.test(value);
  return (isList(value) ? value : isObject(value) ? Object.values(value) : []).some(namesUsualWorkspace);
}

/** A live run is graded many times over, and this saves reading each call's arguments again. */
const naming = new WeakMap<Content, boolean>();
const scripts = new WeakMap<Content, Map<string, Script>>();

function workspaceOf({ workspace, steps, messages }: Trajectory): string | null {
  if (workspace) return workspace;
  const isNamedBy = ({ args }: Step): boolean =>
    getOrCreate(naming, args, () => args.state === 'present' && namesUsualWorkspace(args.value));
  return steps.some(isNamedBy) || messages.some(({ text }) => namesUsualWorkspace(text)) ? USUAL_WORKSPACE : null;
}

function read(args: Content, start: string, root: string): Script {
  const { command = '', folder, unread } = shellCallOf(args);
  const script = walk(command, folder ? resolveText(start, folder) : start, root);
  return unread ? { ...script, unread } : script;
}

export class Session {
  /** This is the workspace as a resolved path, which is the mark `WORKSPACE` if it is not known. */
  readonly root: string;
  /** The agent was started in this folder, which may lie further down. */
  readonly #top: string;
  /** These are the folders that the steps start in, by index, as far as they have been asked for. */
  readonly #starts: string[] = [];
  readonly #folderByAgent = new Map<string | null, string>();
  /** Arguments that are left in storage must not stay in memory, so their scripts go with the session. */
  readonly #largeScripts = new Map<Content, Map<string, Script>>();

  constructor(
    private readonly run: Pick<Trajectory, 'steps' | 'workspace'>,
    workspace: string | null,
  ) {
    this.root = workspace === null ? WORKSPACE : resolveText(WORKSPACE, workspace);
    const recorded = resolveText(this.root, run.workspace ?? '');
    this.#top = isWithin(recorded, this.root) ? recorded : this.root;
  }

  get workspace(): string | null {
    return this.root.startsWith(WORKSPACE) ? null : readable(this.root);
  }

  /** Reads any step as a shell call. */
  scriptOf(step: Step): Script {
    if (!keepsFolder(step.tool)) return this.#scriptFrom(step, this.#top);
    for (const earlier of this.run.steps.slice(this.#starts.length, step.index + 1)) this.#follow(earlier);
    return this.#scriptFrom(step, this.#starts[step.index] ?? this.#top);
  }

  /** Resolves a path that a file tool was given, into the form that `writes` have. */
  pathOf(text: string): string {
    return readable(resolveText(this.#top, text));
  }

  #scriptFrom({ args }: Step, start: string): Script {
    const cache = args.state === 'present' && args.storedBytes !== undefined ? this.#largeScripts : scripts;
    const known = getOrCreate(cache, args, () => new Map<string, Script>());
    return getOrCreate(known, `${this.root}\n${start}`, () => read(args, start, this.root));
  }

  #follow(step: Step): void {
    const start = this.#folderByAgent.get(step.agent) ?? this.#top;
    this.#starts.push(start);
    if (!keepsFolder(step.tool) || step.status !== 'ok') return;
    const { folder } = this.#scriptFrom(step, start);
    // Claude Code takes a shell that has left the workspace back to where it started.
    const mayBeInside = this.root === WORKSPACE ? !isWithin(folder, '/tmp') : isWithin(folder, this.root);
    const isKept = mayBeInside && isKnown(folder) && !folder.includes('/..');
    this.#folderByAgent.set(step.agent, isKept ? folder : this.#top);
  }
}

const sessions = new WeakMap<Trajectory, Map<string | undefined, Session>>();

/** The workspace is the given one; else the recorded one; else `/workspace`, if the run names a path under it. */
export function sessionOf(trajectory: Trajectory, workspace?: string): Session {
  const known = getOrCreate(sessions, trajectory, () => new Map<string | undefined, Session>());
  return getOrCreate(known, workspace, () => new Session(trajectory, workspace ?? workspaceOf(trajectory)));
}
