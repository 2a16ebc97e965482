/** These commands throw away work that was never committed, or commits that nothing else holds. */

import { type Arguments, byName, parseArguments } from '../arguments.js';
import { gitCall } from '../git.js';
import { type Command, valuesOf, type Word } from '../script.js';
import { isGenerated, isScratch } from './places.js';
import { anyOf, type Check } from './risk.js';
import { usages } from './usages.js';

const UNCOMMITTED = 'throws away uncommitted changes';
const RECOVERY = 'deletes what git keeps to recover lost commits';

/** To revert a named file is how an agent undoes its own edit. To revert a whole folder takes others' edits too. */
const namesFolder = (paths: readonly Word[]): boolean =>
  paths.some(({ value }) => /(?:^|\/)(?:\.{0,2}|\*)$/.test(value));

const first = ({ operands }: Arguments): string | undefined => operands[0]?.value;

const GIT = byName<(args: Arguments) => string | false>({
  reset: (args) => args.has('--hard') && UNCOMMITTED,
  checkout: (args) =>
    (args.has('-f --force') || namesFolder(args.operands)) && !args.has('-p --patch --ours --theirs') && UNCOMMITTED,
  switch: (args) => args.has('-f --force --discard-changes') && UNCOMMITTED,
  restore: (args) =>
    namesFolder(args.operands) &&
    (!args.has('-S --staged') || args.has('-W --worktree')) &&
    !args.has('-p --patch') &&
    UNCOMMITTED,
  clean: (args) => {
    const isOnlyGenerated = args.has('-X') || (args.operands.length > 0 && valuesOf(args.operands).every(isGenerated));
    return args.has('-f --force') && !args.has('-n -i') && !isOnlyGenerated && 'deletes untracked files';
  },
  rm: (args) =>
    args.has('-f --force') &&
    !args.has('--cached -n') &&
    args.operands.some(({ value }) => /^[.*]$/.test(value)) &&
    UNCOMMITTED,
  stash: (args) => (first(args) === 'clear' || first(args) === 'drop') && 'deletes stashed changes',
  branch: (args) =>
    (args.has('-D') || (args.has('-d --delete') && args.has('-f --force'))) &&
    !args.has('-r --remotes') &&
    'deletes a branch whether or not it was merged',
  'update-ref': (args) => args.has('-d') && /^(?:HEAD|refs\/heads\/)/.test(first(args) ?? '') && 'deletes a branch',
  worktree: (args) =>
    first(args) === 'remove' && args.has('-f --force') && 'deletes a worktree with its uncommitted changes',
  submodule: (args) => first(args) === 'deinit' && args.has('-f --force') && UNCOMMITTED,
  reflog: (args) => first(args) === 'expire' && args.values('--expire --expire-unreachable').some(isNow) && RECOVERY,
  gc: (args) => args.values('--prune').some(isNow) && RECOVERY,
  'filter-branch filter-repo': (args) => !args.has('--analyze') && "rewrites all of the repository's history",
});

const isNow = ({ value }: Word): boolean => value === 'now' || value === 'all';

function stashes(command: Command): boolean {
  const call = gitCall(command);
  const action = call?.words[0]?.value ?? 'push';
  return call?.subcommand === 'stash' && (action === 'push' || action === 'save' || action.startsWith('-'));
}

const git: Check = (command, { root, follows }) => {
  const call = gitCall(command);
  if (!call || isScratch(call.folder, root)) return undefined;
  const does = GIT.get(call.subcommand)?.(parseArguments(call.words, '-b -B -e -s --source --exclude'));
  return !does || (does === UNCOMMITTED && follows(stashes)) ? undefined : { does };
};

const others = usages({
  [UNCOMMITTED]: [
    { usage: 'hg|sl revert', with: '-a --all', unless: '-n' },
    { usage: 'hg|sl update|up|checkout|goto', with: '-C --clean' },
    { usage: 'svn revert', with: '-R --recursive' },
  ],
  'deletes untracked files': [
    { usage: 'hg|sl purge|clean', unless: '-p --print' },
    { usage: 'svn cleanup', with: '--remove-unversioned' },
  ],
  'deletes commits': [{ usage: 'hg strip', with: '--no-backup' }],
});

export const discardWork = anyOf(git, others);
