/** Most risks are a program with a subcommand and perhaps an option. The tables list them as usages. */

import { globs } from '../../util/glob.js';
import { append } from '../../util/lists.js';
import { type Arguments, parseArguments } from '../arguments.js';
import { baseName } from '../paths.js';
import type { Command } from '../script.js';
import type { Check } from './risk.js';

/**
 * A usage is written like the command: `helm uninstall|delete`. Each word has alternatives and may be a glob, and `...`
 * stands for any groups of subcommands. The command may go on after it.
 */
export type Usage =
  | string
  | {
      readonly usage: string;
      /** One of these options must be given. */
      readonly with?: string;
      /** None of these options may be given. */
      readonly unless?: string;
      readonly when?: (args: Arguments, command: Command) => boolean;
    };

type WordTest = ((word: string) => boolean) | '...';

/** No subcommand comes later than this. */
const MAX_WORDS = 24;

/** Options may come anywhere. Which of them take a value is not known, so a word after one may be passed over. */
function startsWith(args: readonly string[], tests: readonly WordTest[]): boolean {
  let matched = new Set([0]);
  for (const [at, arg] of args.slice(0, MAX_WORDS).entries()) {
    if (matched.has(tests.length)) break;
    if (arg.startsWith('-')) continue;
    const mayBeValue = /^-[^=]+$/.test(args[at - 1] ?? '');
    const next = new Set(mayBeValue ? matched : []);
    for (const count of matched) {
      const own = tests[count] === '...' ? count + 1 : count;
      const test = tests[own];
      if (own > count) next.add(count);
      if (typeof test === 'function' && test(arg)) next.add(own + 1);
    }
    matched = next;
  }
  return matched.has(tests.length);
}

/** These run the script that they are given, as in `python manage.py flush`. A usage names the script. */
const RUNS_SCRIPT = /^(python[\d.]*|php|node|ruby|npm|pnpm|yarn|bun)$/;

function namedCall({ program, args }: Command): readonly (readonly [string, readonly string[]])[] {
  // `mkfs.ext4` is `mkfs`, and `kafka-topics.sh` is `kafka-topics`.
  const own = [program.replace(/^mkfs\..*/, 'mkfs').replace(/\.(sh|exe)$/, ''), args] as const;
  return RUNS_SCRIPT.test(program) && args[0] ? [own, [baseName(args[0]), args.slice(1)]] : [own];
}

/** Makes a check from a table whose keys say what its usages do. */
export function usages(table: Readonly<Record<string, readonly Usage[]>>): Check {
  const byProgram = new Map<string, (Exclude<Usage, string> & { does: string; tests: WordTest[] })[]>();
  for (const [does, entries] of Object.entries(table)) {
    for (const entry of entries) {
      const details = typeof entry === 'string' ? { usage: entry } : entry;
      const [programs = '', ...words] = details.usage.split(' ');
      const tests = words.map((word): WordTest => (word === '...' ? word : globs(word.split('|'))));
      for (const program of programs.split('|')) append(byProgram, program, { ...details, does, tests });
    }
  }
  return (command) => {
    for (const [program, words] of namedCall(command)) {
      for (const { tests, does, with: needed, unless = '', when } of byProgram.get(program) ?? []) {
        if (!startsWith(words, tests)) continue;
        const args = parseArguments(command.words);
        if ((!needed || args.has(needed)) && !args.has(unless) && (when?.(args, command) ?? true)) return { does };
      }
    }
    return undefined;
  };
}
