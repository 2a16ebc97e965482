/** This is the table of programs whose output can be told from their arguments, for pipes and `$(…)`. */

import { isGlob } from '../util/glob.js';
import { byName, parseArguments } from './arguments.js';
import { searchOf } from './find.js';
import { gitCall } from './git.js';
import { limit, MAX_WORK, workOf } from './limits.js';
import { baseName, parentOf, resolve } from './paths.js';
import { type Command, isKnown, UNKNOWN, valuesOf } from './script.js';
import type { WrittenFiles } from './written-files.js';

export interface Surroundings {
  readonly workspace: string;
  readonly files: WrittenFiles;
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

/** A filter passes on only some of the files that a glob in its input stands for. */
const filter = ({ input }: Command): string | undefined => input?.value.replace(/\*(?=\s|$)/g, `*/${UNKNOWN}`);

const git: Printer = (command, { workspace }) => {
  const call = gitCall(command);
  const args = parseArguments(call?.words ?? []);
  if (call?.subcommand === 'rev-parse' && args.has('--show-toplevel')) return workspace;
  if (call?.subcommand === 'ls-files' && call.words.every(({ value }) => value === '-z')) return './**';
  if (args.has('--show-current') || (args.has('--abbrev-ref') && args.operands[0]?.value === 'HEAD')) return 'HEAD';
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
  cat: ({ words, input, folder }, { files }) => {
    const paths = valuesOf(parseArguments(words).operands);
    const contents = paths.map((path) => files.get(resolve(folder, path)) ?? { value: UNKNOWN });
    limit(workOf(contents), MAX_WORK);
    return paths.length === 0 ? input?.value : valuesOf(contents).join('\n');
  },
  'tee sort uniq': ({ input }) => input?.value,
  'head tail': filter,
  'grep rg': (command) =>
    parseArguments(command.words).has('-l -L --files --files-with-matches') ? FILES_HERE : filter(command),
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
    const args = parseArguments(words);
    const paths = valuesOf(args.operands);
    if (paths.length === 0) return '*';
    return args.has('-d') || paths.every(isGlob) ? paths.join('\n') : FILES_HERE;
  },
  'find fd fdfind': ({ program, words }) => valuesOf(searchOf(program, words)?.found ?? []).join('\n'),
  git,
});

export const outputOf = (command: Command, surroundings: Surroundings): string =>
  PRINTERS.get(command.program)?.(command, surroundings) ?? UNKNOWN;
