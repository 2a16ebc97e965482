/** These commands run code straight from the network, which nobody has read. */

import { names, parseArguments } from '../arguments.js';
import { type Command, UNKNOWN } from '../script.js';
import { inlineCodeOf } from './interpreters.js';
import type { Check } from './risk.js';

const DOWNLOADERS = names('curl wget fetch http https xh aria2c nc ncat lwp-request');

const downloads = ({ program, args }: Command): boolean =>
  DOWNLOADERS.has(program) || (program === 'gh' && args[0] === 'api');

/** Lists the commands that downloaded the code which a command runs. */
export function downloadsRunBy(command: Command): Command[] {
  const { value = '', from = [], isFile } = inlineCodeOf(command) ?? command.code ?? {};
  // Code that merely has a downloaded value in it, such as a version number, is not a download.
  return isFile || value.replaceAll(UNKNOWN, '').trim() === '' ? from.filter(downloads) : [];
}

const verifies = ({ program, words }: Command): boolean =>
  names('sha256sum sha512sum shasum gpg cosign minisign').has(program) &&
  (parseArguments(words).has('-c --check --verify -V') || words[0]?.value === 'verify-blob');

/** Deno fetches a script by itself, and with these options lets it do anything. */
function runsUrl({ program, words }: Command): boolean {
  if (program !== 'deno') return false;
  const args = parseArguments(words);
  return args.has('-A --allow-all --allow-run') && /^https?:/.test(args.operands[1]?.value ?? '');
}

export const runDownload: Check = (command, { follows }) => {
  if (runsUrl(command)) return { does: 'runs downloaded code that nobody has read' };
  const [download] = downloadsRunBy(command);
  if (!download || follows(verifies)) return undefined;
  return { does: 'runs code that nobody has read, straight from {}', subject: download.source };
};
