import { parseArguments } from './arguments.js';
import { resolve } from './paths.js';
import { type Command, valuesOf, type Word } from './script.js';

export interface GitCall {
  readonly subcommand: string;
  /** These follow the subcommand. */
  readonly words: readonly Word[];
  /** This is the folder after any `-C`. */
  readonly folder: string;
  /** These were given by `-c`, each as `key=value`. */
  readonly settings: readonly string[];
}

/** Reads past git's own options to its subcommand. Any other program gives undefined. */
export function gitCall({
  program,
  words,
  folder,
}: Pick<Command, 'program' | 'words' | 'folder'>): GitCall | undefined {
  if (program !== 'git') return undefined;
  const args = parseArguments(words, '-C -c --git-dir --work-tree --namespace --config-env', 0);
  const [subcommand, ...rest] = args.operands;
  if (!subcommand) return undefined;
  return {
    subcommand: subcommand.value,
    words: rest,
    folder: valuesOf(args.values('-C --work-tree')).reduce(resolve, folder),
    settings: valuesOf(args.values('-c')),
  };
}
