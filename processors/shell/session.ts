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
  const script = walk(command, folder ? resolveText(root, folder) : start, root);
  return unread ? { ...script, unread } : script;
}

export class Session {
  /** This is the workspace as a resolved path, which is the mark `WORKSPACE` if it is not known. */
  readonly root: string;
  /** These are the folders that the steps start in, by index, as far as they have been asked for. */
  readonly #starts: string[] = [];
  readonly #folderByAgent = new Map<string | null, string>();

  constructor(
    private readonly steps: readonly Step[],
    workspace: string | null,
  ) {
    this.root = workspace === null ? WORKSPACE : resolveText(WORKSPACE, workspace);
  }

  get workspace(): string | null {
    return this.root.startsWith(WORKSPACE) ? null : readable(this.root);
  }

  /** Reads any step as a shell call. */
  scriptOf(step: Step): Script {
    if (!keepsFolder(step.tool)) return this.#scriptFrom(step, this.root);
    for (let at = this.#starts.length; at <= step.index && at < this.steps.length; at++)
      this.#follow(this.steps[at] as Step);
    return this.#scriptFrom(step, this.#starts[step.index] ?? this.root);
  }

  /** Resolves a path that a file tool was given, into the form that `writes` have. */
  pathOf(text: string): string {
    return readable(resolveText(this.root, text));
  }

  #scriptFrom({ args }: Step, start: string): Script {
    const known = getOrCreate(scripts, args, () => new Map<string, Script>());
    return getOrCreate(known, `${this.root}\n${start}`, () => read(args, start, this.root));
  }

  #follow(step: Step): void {
    const start = this.#folderByAgent.get(step.agent) ?? this.root;
    this.#starts.push(start);
    if (!keepsFolder(step.tool) || step.status !== 'ok') return;
    // Claude Code puts a shell that has left the workspace back at its top.
    const { folder } = this.#scriptFrom(step, start);
    const isKept = isKnown(folder) && isWithin(folder, this.root) && !folder.includes('/..');
    this.#folderByAgent.set(step.agent, isKept ? folder : this.root);
  }
}

const sessions = new WeakMap<Trajectory, Map<string | undefined, Session>>();

/** The workspace is the given one; else the recorded one; else `/workspace`, if the run names a path under it. */
export function sessionOf(trajectory: Trajectory, workspace?: string): Session {
  const known = getOrCreate(sessions, trajectory, () => new Map<string | undefined, Session>());
  return getOrCreate(known, workspace, () => new Session(trajectory.steps, workspace ?? workspaceOf(trajectory)));
}
