/** This is what a shell call would do, as far as its text tells. Nothing in this folder runs anything. */

/**
 * Some parts of a word are not known from the text. Each is kept in the word as one private-use character, so that it
 * passes through variables, paths and `bash -c` like any other text.
 */
export const UNKNOWN = '\uE000';
export const HOME = '\uE001';
/** This stands for the workspace when its path is not known. */
export const WORKSPACE = '\uE002';

/** A word is one argument, with its quotes removed and its variables replaced. */
export interface Word {
  readonly value: string;
  /** The output of these commands is part of the word, as in `"$(curl …)"`, or of the file that it names. */
  readonly from?: readonly Command[] | undefined;
  /** The word names a file that the script itself wrote. */
  readonly isFile?: boolean | undefined;
  /** This is the first variable in the word that the script has not set. */
  readonly unsetVariable?: string | undefined;
}

/** A local command runs on the agent's machine. The others run by way of `ssh`, `docker exec` and the like. */
export type Host = 'local' | 'remote' | 'container';

export interface Command {
  /** This is the program's name, without its folder. */
  readonly program: string;
  /** These are the arguments as people read them, with `…` for a part that is not known. */
  readonly args: readonly string[];
  /** The program as it was named, which may be a path. */
  readonly name: Word;
  readonly words: readonly Word[];
  /** This is the text that the command was written as, wrappers included. */
  readonly source: string;
  /** It runs in this folder. */
  readonly folder: string;
  readonly host: Host;
  /** Returns the value that the script had given a variable by then, in front of the command or earlier. */
  variable(name: string): string | undefined;
  /** This is its standard input, from a pipe, a here-document or a file. */
  readonly input: Word | undefined;
  /** It reads this file by `<`. */
  readonly inputFile: string | undefined;
  /** It runs this as shell code. */
  readonly code: Word | undefined;
  /** This command started it, as `sudo` does. */
  readonly wrapper: Command | undefined;
  /** It starts other commands, which follow it in the list. */
  readonly isWrapper: boolean;
  /** These are the files that it changes, devices included. */
  readonly changes: readonly Change[];
  /** Of those, it writes text to these local files, by a redirect, an editor or a patch. People can read the paths. */
  readonly writes: readonly string[];
  /** This is the operator that follows it. */
  readonly next: Operator;
  /**
   * The commands of one branch share this. A branch may be skipped, or may fail, while the line succeeds: a condition
   * with what it guards, an `else`, or whatever follows `||` or `!`.
   */
  readonly branch: symbol | undefined;
  /** Where its standard output goes: to the agent, to a file or a variable, or into a pipe. */
  readonly output: Output;
}

export type Operator = '&&' | '||' | '|' | '&' | ';';

export interface Pipe {
  readonly readers: Command[];
}

export type Output = 'shown' | 'kept' | Pipe;

export interface Change {
  readonly path: string;
  /** `replace` loses what the file held, `edit` keeps some of it, and `remove` deletes or moves it. */
  readonly how: 'replace' | 'edit' | 'remove';
}

export interface Unread {
  readonly reason: string;
  readonly message: string;
}

export interface Script {
  /** These would really run, in this order. A wrapper comes before the command that it starts. */
  readonly commands: readonly Command[];
  readonly writes: readonly string[];
  /** The shell is left in this folder. */
  readonly folder: string;
  /** This says why the lists may lack something. */
  readonly unread: Unread | undefined;
}

export const isKnown = (value: string): boolean => !value.includes(UNKNOWN);

export const valuesOf = (words: readonly Word[]): string[] => words.map(({ value }) => value);

/** Lists the commands whose output is in any of the words. */
export const sourcesOf = (words: readonly Word[]): Command[] => [...new Set(words.flatMap(({ from }) => from ?? []))];

const MARKS = /[\uE000-\uE002]/g;

/** Text from outside must not be taken for one of the marks. */
export const withoutMarks = (text: string): string => text.replace(MARKS, '\uFFFD');

/** Writes a word or a path as people read it. */
export const readable = (value: string): string =>
  (value.startsWith(`${WORKSPACE}/`) ? value.slice(2) : value).replace(MARKS, (mark) =>
    mark === HOME ? '~' : mark === WORKSPACE ? '.' : '…',
  );
