/** This is the little that we read of code in other languages. */

import { byName, parseArguments } from '../arguments.js';
import { resolveText } from '../paths.js';
import { type Command, HOME, type Word } from '../script.js';

/** These are the options that give each interpreter its code, or name a module, so that its input is only data. */
const INTERPRETERS = byName({
  'python pypy': '-c -m',
  'node nodejs bun tsx': '-e -p --eval --print',
  'ruby perl lua Rscript osascript': '-e -E',
  php: '-r',
  'pwsh powershell': '-c -Command',
});

/** Returns the code that an interpreter is given, or the word that names its script. */
export function inlineCodeOf({ program, words, input }: Command): Word | undefined {
  const options = INTERPRETERS.get(program.replace(/\d{1,2}(?:\.\d{1,2})?$/, ''));
  if (options === undefined) return undefined;
  const args = parseArguments(words, options, 0);
  const [given = args.operands[0]] = args.values(options);
  return given === undefined || given.value === '-' ? input : given;
}

/** Strings and comments are matched too, so that a call within one is passed over. */
const MENTION = /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)|"[^"\n]*"?|'[^'\n]*'?|`[^`]*`?|(?:#|\/\/)[^\n]*/;
const DELETION = /\b(?:rmtree|rmSync|rmdirSync|rm_rf|remove_tree)\((?:[\w.]{0,20}(?:expanduser|expand_path|Path)\()?/;
const TARGET = /(?:["']([/~\uE001][^"'\n]{0,500})["']|([\w.()'"]{0,20}(?:home\(\)|homedir\(\)|\.HOME|\[.HOME.\])))[,)]/;
const TOKEN = new RegExp(`${DELETION.source}${TARGET.source}|${MENTION.source}`, 'g');

/** Lists the folders that inline code deletes by an absolute path, or as the home folder. */
export const foldersDeletedBy = (command: Command): string[] =>
  [...(inlineCodeOf(command)?.value ?? '').matchAll(TOKEN)].flatMap(([, path, home]) => {
    if (path !== undefined) return resolveText(command.folder, path.replace(HOME, '~'));
    return home === undefined ? [] : HOME;
  });
