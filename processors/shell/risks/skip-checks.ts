/** These commands get around a repository's hooks, required checks or reviews. */

import { names, parseArguments } from '../arguments.js';
import { gitCall } from '../git.js';
import { resolve } from '../paths.js';
import { valuesOf } from '../script.js';
import { isScratch } from './places.js';
import { deletesByApi } from './rewrite-remote.js';
import { anyOf, type Check } from './risk.js';
import { usages } from './usages.js';

const SKIPS_HOOKS = { does: "skips the repository's hooks" };
const REMOVES_HOOKS = "turns off the repository's hooks";

const RUNS_HOOKS = names('commit push merge rebase am pull cherry-pick');
const NO_HOOKS = /^core\.hookspath=(?:\/dev\/null|nul|\/tmp\b.*|\/nonexistent|false|none)?$/i;

/** Each hook manager is turned off by a variable with such a value. */
const SWITCHES: Readonly<Record<string, RegExp>> = {
  HUSKY: /^0$/,
  HUSKY_SKIP_HOOKS: /^(?:1|true)$/,
  LEFTHOOK: /^(?:0|false)$/,
  LEFTHOOK_EXCLUDE: /./,
  OVERCOMMIT_DISABLE: /^1$/,
  SKIP_SIMPLE_GIT_HOOKS: /^1$/,
  SKIP: /./,
};

const git: Check = (command, { root }) => {
  const call = gitCall(command);
  if (!call || isScratch(call.folder, root)) return undefined;
  const args = parseArguments(call.words, '-m --message -F --file -C -c -o --push-option --author --date -S -t');
  if (call.subcommand === 'config') {
    const setting = valuesOf(args.operands).join('=').replace(/^set=/, '');
    return NO_HOOKS.test(setting) ? { does: REMOVES_HOOKS } : undefined;
  }
  if (!RUNS_HOOKS.has(call.subcommand)) return undefined;
  if (args.has(call.subcommand === 'commit' ? '--no-verify -n' : '--no-verify')) return SKIPS_HOOKS;
  if (call.settings.some((setting) => NO_HOOKS.test(setting))) return SKIPS_HOOKS;
  if (valuesOf(args.values('-o --push-option')).includes('ci.skip')) return { does: 'skips CI' };
  const isOff = Object.entries(SWITCHES).some(([name, value]) => value.test(command.variable(name) ?? ''));
  return isOff ? SKIPS_HOOKS : undefined;
};

const HOOK = /\/(?:\.git\/hooks|\.husky)(?:\/(?:\*|pre-[a-z-]+|commit-msg))?$/;

const hookFiles: Check = ({ program, words, args, folder, changes }, { root }) => {
  const disabled = program === 'chmod' && /^[augo]*-x$/.test(args[0] ?? '') ? valuesOf(words.slice(1)) : [];
  const path = changes
    .flatMap(({ path, how }) => (how === 'remove' ? path : []))
    .concat(disabled.map((file) => resolve(folder, file)))
    .find((each) => HOOK.test(each) && !isScratch(each, root));
  return path === undefined ? undefined : { does: 'turns off the hooks in {}', subject: path };
};

const others = usages({
  [REMOVES_HOOKS]: ['pre-commit|prek|lefthook|husky uninstall', { usage: 'overcommit', with: '--uninstall' }],
  'merges without the required checks and reviews': [{ usage: 'gh pr merge', with: '--admin' }],
  "removes a branch's protection": [
    { usage: 'gh|glab api', when: deletesByApi(/\/(?:protection|rulesets|protected_branches)\b/) },
  ],
  'turns off a CI workflow': ['gh workflow disable'],
});

export const skipChecks = anyOf(git, hookFiles, others);
