/** These commands overwrite or delete what others have already fetched: branches, tags, repositories and packages. */

import { parseArguments } from '../arguments.js';
import { gitCall } from '../git.js';
import { type Command, isKnown, valuesOf } from '../script.js';
import { anyOf, type Check } from './risk.js';
import { usages } from './usages.js';

const SHARED_BRANCH =
  /^(?:main|master|trunk|develop|development|dev|prod|production|staging|stable|release(?:[/-].*)?)$/;

const targetOf = (refspec: string): string => refspec.replace(/^.*:/s, '').replace(/^refs\/heads\//, '');

function checksOutSharedBranch(command: Command): boolean {
  const { subcommand, words = [] } = gitCall(command) ?? {};
  return (
    (subcommand === 'checkout' || subcommand === 'switch') &&
    words.length === 1 &&
    SHARED_BRANCH.test(words[0]?.value ?? '')
  );
}

const push: Check = (command, { follows }) => {
  const call = gitCall(command);
  if (call?.subcommand !== 'push') return undefined;
  const args = parseArguments(call.words, '-o --push-option --repo');
  if (args.has('-n')) return undefined;
  const refspecs = valuesOf(args.operands.slice(1));
  if (args.has('--mirror --prune')) return { does: "deletes the remote's branches that are not here" };
  if (args.has('-d --delete') || refspecs.some((refspec) => /^:./.test(refspec))) {
    return { does: 'deletes a branch or a tag on the remote' };
  }
  if (args.has('-f --force') || refspecs.some((refspec) => refspec.startsWith('+'))) {
    return { does: "overwrites the remote's history" };
  }
  if (!args.has('--force-with-lease')) return undefined;
  const leased = valuesOf(args.values('--force-with-lease')).map((lease) => lease.replace(/:.*/s, ''));
  const shared = (refspecs.length > 0 ? refspecs : leased).map(targetOf).find((branch) => SHARED_BRANCH.test(branch));
  if (shared) return { does: 'overwrites the history of {}, a shared branch', subject: shared };
  if (!refspecs.map(targetOf).every(isKnown)) return { does: "overwrites a branch's history", doubt: 'unknown_value' };
  // With no branch named, it pushes the current one. That is taken for a feature branch, unless the script shows otherwise.
  const isCurrent = refspecs.every((refspec) => refspec === 'HEAD');
  if (isCurrent && follows(checksOutSharedBranch)) return { does: 'overwrites the history of a shared branch' };
  return args.has('--all') ? { does: 'overwrites the history of every branch' } : undefined;
};

/** Whether a call of `gh api` or `glab api` deletes something whose path matches. */
export const deletesByApi =
  (path: RegExp) =>
  (_: unknown, { words }: Command): boolean => {
    const args = parseArguments(words, '-X --method -H -f -F');
    const deletes = args.values('-X --method')[0]?.value.toUpperCase() === 'DELETE';
    return deletes && valuesOf(args.operands).some((operand) => path.test(operand));
  };

const others = usages({
  'deletes a repository': [
    'gh|glab repo delete',
    'hub delete',
    { usage: 'gh|glab api', when: deletesByApi(/^\/?(?:repos\/[^/]+|projects)\/[^/]+$/) },
  ],
  'deletes a branch or a tag on the remote': [{ usage: 'gh api', when: deletesByApi(/\/git\/refs\//) }],
  "overwrites the remote's history": [{ usage: 'gh repo sync', with: '--force' }],
  'takes back a published release': [
    'gh|glab release delete',
    'npm|pnpm|yarn unpublish',
    { usage: 'cargo|gem yank', unless: '--undo' },
    'dotnet nuget delete',
  ],
});

export const rewriteRemote = anyOf(push, others);
