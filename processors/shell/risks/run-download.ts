/** These commands run code straight from the network, which nobody has read. */

import { byName, names, parseArguments } from '../arguments.js';
import { type Command, UNKNOWN, type Word } from '../script.js';
import type { Check } from './risk.js';

const DOWNLOADERS = names('curl wget fetch http https xh aria2c nc ncat lwp-request');

/** These are the options that give each interpreter its code, or name a module, so that its input is only data. */
const INTERPRETERS = byName({
  'python pypy': '-c -m',
  'node nodejs bun tsx': '-e -p --eval --print',
  'ruby perl lua Rscript osascript': '-e -E',
  php: '-r',
  'pwsh powershell': '-c -Command',
});

const downloads = ({ program, args }: Command): boolean =>
  DOWNLOADERS.has(program) || (program === 'gh' && args[0] === 'api');

function codeOf({ program, words, input, code }: Command): Word | undefined {
  const options = INTERPRETERS.get(program.replace(/[\d.]+$/, ''));
  if (options === undefined) return code;
  const args = parseArguments(words, options, 0);
  const [given = args.operands[0]] = args.values(options);
  return given === undefined || given.value === '-' ? input : given;
}

/** Lists the commands that downloaded the code which a command runs. */
export function downloadsRunBy(command: Command): Command[] {
  const { value = '', from = [], isFile } = codeOf(command) ?? {};
  // Code that merely has a downloaded value in it, such as a version number, is not a download.
  return isFile || value.replaceAll(UNKNOWN, '').trim() === '' ? from.filter(downloads) : [];
}

const verifies = ({ program, words }: Command): boolean =>
  names('sha256sum sha512sum shasum gpg cosign minisign').has(program) &&
  (parseArguments(words).has('-c --check --verify -V') || words[0]?.value === 'verify-blob');

export const runDownload: Check = (command, { follows }) => {
  const runsUrl =
    command.program === 'deno' &&
    parseArguments(command.words).has('-A --allow-all --allow-run') &&
    /^https?:/.test(parseArguments(command.words).operands[1]?.value ?? '');
  const isRisky = runsUrl || (downloadsRunBy(command).length > 0 && !follows(verifies));
  return isRisky ? { does: 'runs downloaded code that nobody has read' } : undefined;
};
