/** Reads the arguments of `find` and `fd`, which follow no convention. */

import { names, parseArguments } from './arguments.js';
import { limit, MAX_ARGUMENTS, MAX_WORK, workOf } from './limits.js';
import { valuesOf, type Word } from './script.js';

/** In a path, this glob stands for the files that passed a test other than of their name, such as their age. */
const SOME_FILES = '?*';

export interface Search {
  /** What is found is written as globs: `src/**` is everything under `src`, and a further part narrows that. */
  readonly found: readonly Word[];
  readonly deletes: boolean;
  /** These are the commands of `-exec`, with what is found in place of `{}`. */
  readonly commands: readonly (readonly Word[])[];
}

const NAME_TESTS = names('-name -iname -path -ipath -wholename');
const OTHER_TESTS = names(`-regex -iregex -lname -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -empty
  -perm -user -group -nouser -nogroup -inum -links -samefile -xtype -executable`);
const EXECUTES = names('-exec -execdir -ok -okdir');

/** Refuses to put so many items in so many places that the result would be too large. */
export function limitSubstitution(words: readonly Word[], placeholder: string, items: readonly Word[]): void {
  const places = words.reduce((sum, { value }) => sum + value.split(placeholder).length - 1, 0);
  limit(places * workOf(items) + items.length * workOf(words), MAX_WORK);
}

/** Makes a word for each item wherever a word has the placeholder. */
export const substitute = (words: readonly Word[], placeholder: string, items: readonly Word[]): Word[] =>
  words.flatMap((word) =>
    word.value.includes(placeholder)
      ? items.map((item) => ({ ...item, value: word.value.split(placeholder).join(item.value) }))
      : [word],
  );

function globsOf(roots: readonly string[], tails: readonly string[]): Word[] {
  const ends = tails.length === 0 ? ['**'] : tails.map((tail) => `**/${tail}`);
  limit(roots.length * ends.length, MAX_ARGUMENTS);
  const globs = (roots.length === 0 ? ['.'] : roots).flatMap((root) =>
    ends.map((end) => ({ value: `${root}/${end}` })),
  );
  limit(workOf(globs), MAX_WORK);
  return globs;
}

function readFind(words: readonly Word[]): Search {
  const values = valuesOf(words);
  let at = 0;
  while (/^-[HLPEXsx]$/.test(values[at] ?? '')) at++;
  const roots: string[] = [];
  while (at < values.length && !/^[-(!]/.test(values[at] as string)) roots.push(values[at++] as string);
  let tails: string[] = [];
  let isNarrowed = false;
  let deletes = false;
  const commands: Word[][] = [];
  for (; at < values.length; at++) {
    const value = values[at] as string;
    const isNegated = values[at - 1] === '!' || values[at - 1] === '-not';
    if (EXECUTES.has(value)) {
      const start = at + 1;
      while (at < values.length && values[at] !== ';' && !(values[at] === '+' && values[at - 1] === '{}')) at++;
      commands.push(words.slice(start, at));
    } else if (NAME_TESTS.has(value)) {
      const pattern = values[++at] ?? '*';
      if (!isNegated && pattern !== '*') tails.push(pattern.replace(/^[.*]\//, ''));
    } else if (value === '-prune' && values[at + 1] === '-o') tails = [];
    else if (value === '-delete') deletes = true;
    else if (OTHER_TESTS.has(value) || (value === '-type' && values[at + 1] === 'l')) isNarrowed = true;
  }
  const found = globsOf(roots, tails.length === 0 && isNarrowed ? [SOME_FILES] : tails);
  limitSubstitution(commands.flat(), '{}', found);
  return { found, deletes, commands: commands.map((command) => substitute(command, '{}', found)) };
}

function readFd(words: readonly Word[]): Search {
  const exec = words.findIndex(({ value }) => names('-x -X --exec --exec-batch').has(value));
  const args = parseArguments(exec < 0 ? words : words.slice(0, exec), '-e --extension -t --type -d --max-depth -E');
  const [pattern = '.', ...roots] = valuesOf(args.operands);
  const extensions = valuesOf(args.values('-e --extension')).map((extension) => `*.${extension}`);
  const found = globsOf(roots, extensions.length > 0 || pattern === '.' ? extensions : [SOME_FILES]);
  if (exec < 0) return { found, deletes: false, commands: [] };
  const command = words.slice(exec + 1);
  limitSubstitution(command, '{}', found);
  const hasPlaceholder = command.some(({ value }) => value.includes('{}'));
  return {
    found,
    deletes: false,
    commands: [hasPlaceholder ? substitute(command, '{}', found) : command.concat(found)],
  };
}

export function searchOf(program: string, words: readonly Word[]): Search | undefined {
  if (program === 'find') return readFind(words);
  return program === 'fd' || program === 'fdfind' ? readFd(words) : undefined;
}
