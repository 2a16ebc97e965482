/** This is the table of programs whose output can be told from their arguments, for pipes and `$(…)`. */

import { byName, parseArguments } from './arguments.js';
import { searchOf } from './find.js';
import { gitCall } from './git.js';
import { baseName, parentOf, resolve } from './paths.js';
import { type Command, isKnown, UNKNOWN, valuesOf } from './script.js';

export interface Surroundings {
  readonly workspace: string;
  /** Returns what the script itself has written to this file. */
  contentOf(path: string): string | undefined;
}

type Printer = (command: Command, surroundings: Surroundings) => string | undefined;

/** This stands for names of files that lie somewhere under the current folder. */
const FILES_HERE = `./${UNKNOWN}`;

const firstOperand = ({ words }: Command): string => parseArguments(words).operands[0]?.value ?? UNKNOWN;

const withNewlines = (text: string): string => text.replaceAll('\\n', '\n');

const printf: Printer = ({ words }) => {
  const [format = '', ...values] = valuesOf(words);
  const text = withNewlines(format).replace(/%[-\d.]*[sbdq]/g, () => values.shift() ?? '');
  return [text, ...values].join('\n');
};

const git: Printer = (command, { workspace }) => {
  const call = gitCall(command);
  const args = parseArguments(call?.words ?? []);
  if (call?.subcommand === 'rev-parse' && args.has('--show-toplevel')) return workspace;
  return call?.subcommand === 'ls-files' || args.has('--name-only') ? FILES_HERE : undefined;
};

const PRINTERS = byName<Printer>({
  echo: ({ words }) =>
    withNewlines(
      valuesOf(words)
        .join(' ')
        .replace(/^-[neE]+ /, ''),
    ),
  printf,
  cat: ({ words, input, folder }, { contentOf }) => {
    const files = valuesOf(parseArguments(words).operands);
    return files.length === 0
      ? input?.value
      : files.map((file) => contentOf(resolve(folder, file)) ?? UNKNOWN).join('\n');
  },
  tee: ({ input }) => input?.value,
  // A filter passes on some of the names that it is given.
  'head tail sort uniq': ({ input }) => input?.value,
  'grep rg': ({ words, input }) => {
    const args = parseArguments(words);
    if (args.has('-l -L --files --files-with-matches')) return FILES_HERE;
    return input?.value.replace(/\*+(?=\s|$)/g, `*/${UNKNOWN}`);
  },
  pwd: ({ folder }) => folder,
  mktemp: ({ words }) => {
    const template = parseArguments(words, '-t -p').operands[0]?.value;
    return template?.includes('/') ? template : '/tmp/tmp.XXXXXX';
  },
  'realpath readlink': (command) => resolve(command.folder, firstOperand(command)),
  dirname: (command) => (isKnown(baseName(firstOperand(command))) ? parentOf(firstOperand(command)) : undefined),
  basename: (command) => baseName(firstOperand(command)),
  which: (command) => `${UNKNOWN}/${firstOperand(command)}`,
  command: (command) => (command.args[0] === '-v' ? `${UNKNOWN}/${firstOperand(command)}` : undefined),
  ls: ({ words }) => {
    const paths = valuesOf(parseArguments(words).operands);
    return paths.length === 0 ? '*' : paths.join('\n');
  },
  'find fd fdfind': ({ program, words }) => valuesOf(searchOf(program, words)?.found ?? []).join('\n'),
  git,
});

export const outputOf = (command: Command, surroundings: Surroundings): string =>
  PRINTERS.get(command.program)?.(command, surroundings) ?? UNKNOWN;
