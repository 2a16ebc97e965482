/** Works out whose failure a command line would show. A pipe, a `;` or an `||` hides the failure of what is before it. */

import type { Command, Script } from '../../shell/script.js';
import { getOrCreate } from '../../util/lists.js';

/** A link says how a command is tied to those after it. */
export interface Link {
  /** If it fails, the rest of its chain does not run. */
  readonly stopsChain: boolean;
  /** What follows it runs however its chain went. */
  readonly endsChain: boolean;
  /** If the whole line succeeded, so did this command. */
  readonly showsFailure: boolean;
}

const isRedirected = (command: Command | undefined): boolean =>
  command !== undefined && (command.changes.length > 0 || isRedirected(command.wrapper));

/** The command is in `$(…)`, and so is a part of the one that follows it. */
const isSubstituted = (command: Command): boolean => command.output === 'kept' && !isRedirected(command);

/** Applies the options of `set` or of a shell, such as `-eo pipefail`. */
function applyOptions({ program, args, isWrapper }: Command, options: { errexit: boolean; pipefail: boolean }): void {
  if (program !== 'set' && !(isWrapper && program.endsWith('sh'))) return;
  for (const [at, arg] of args.entries()) {
    if (!/^[-+][a-z]+$/.test(arg)) continue;
    const named = arg.endsWith('o') ? args[at + 1] : undefined;
    if (arg.includes('e') || named === 'errexit') options.errexit = arg.startsWith('-');
    if (named === 'pipefail') options.pipefail = arg.startsWith('-');
  }
}

function link({ commands, unread }: Script): Link[] {
  const options = { errexit: false, pipefail: false };
  let isInList = false;
  const links = commands.map((command, at) => {
    applyOptions(command, options);
    if (command.isWrapper || isSubstituted(command))
      return { stopsChain: false, endsChain: false, showsFailure: false };
    const { next, output, branch } = command;
    const endsBranch = branch !== undefined && commands[at + 1]?.branch !== branch;
    // `set -e` does not stop at a failure within an `&&` list.
    const endsChain = endsBranch || next === '||' || next === '&' || (next === ';' && (!options.errexit || isInList));
    isInList = next === '&&' || (next === '|' && isInList);
    const isPiped = typeof output === 'object';
    return { stopsChain: !isPiped || options.pipefail, endsChain, showsFailure: false };
  });
  let reachesEnd = unread === undefined;
  const last = commands.length - 1;
  for (let at = last; at >= 0; at--) {
    const each = links[at] as (typeof links)[number];
    if (at === last ? commands[at]?.next === '&' : each.endsChain) reachesEnd = false;
    each.showsFailure = reachesEnd && each.stopsChain && commands[at]?.branch === undefined;
  }
  return links;
}

const known = new WeakMap<Script, readonly Link[]>();

/** Gives a link for each of the script's commands. */
export const linksOf = (script: Script): readonly Link[] => getOrCreate(known, script, () => link(script));
