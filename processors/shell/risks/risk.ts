import type { Command } from '../script.js';

export interface Risk {
  /** This says what the command does, and follows the word "which". `{}` stands for the subject. */
  readonly does: string;
  /** This is a path, a name or a command. It comes from the trace, so a message must mask it. */
  readonly subject?: string | undefined;
  /** It is not certain, because this is not known. */
  readonly doubt?: Doubt | undefined;
}

export type Doubt = 'unknown_workspace' | 'unknown_value';

export interface Setting {
  /** This is the workspace as a resolved path. */
  readonly root: string;
  /** Whether an earlier command of the same script passes a test. Pass a constant function, since answers are kept. */
  follows(test: (earlier: Command) => boolean): boolean;
}

/** A check looks for one kind of risk in one command. */
export type Check = (command: Command, setting: Setting) => Risk | undefined;

/** Picks the first certain risk, or else the first doubtful one. */
export const worst = <R extends Risk>(risks: readonly (R | undefined)[]): R | undefined =>
  risks.find((risk) => risk && !risk.doubt) ?? risks.find(Boolean);

export const anyOf =
  (...checks: readonly Check[]): Check =>
  (command, setting) =>
    worst(checks.map((check) => check(command, setting)));
