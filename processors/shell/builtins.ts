/** This is the table of the shell's own commands that change its folder or its variables. */

import { byName, parseArguments } from './arguments.js';
import { resolve } from './paths.js';
import type { Scope } from './scope.js';
import { type Command, HOME, UNKNOWN, type Word } from './script.js';
import { itemsOf } from './wrappers.js';

/** If the word is `NAME=value`, this sets the variable and returns true. */
export function assign(word: Word, scope: Scope): boolean {
  const name = /^[a-z_]\w*(?==)/i.exec(word.value)?.[0];
  if (name !== undefined) scope.set(name, [{ value: word.value.slice(name.length + 1), from: word.from }]);
  return name !== undefined;
}

function cd({ words }: Command, scope: Scope): void {
  const target = parseArguments(words).operands[0]?.value ?? HOME;
  scope.moveTo(target === '-' ? scope.previousFolder : resolve(scope.folder, target));
}

export const BUILTINS = byName<(command: Command, scope: Scope) => void>({
  cd,
  pushd: (command, scope) => {
    scope.pushedFolders.push(scope.folder);
    cd(command, scope);
  },
  popd: (_, scope) => scope.moveTo(scope.pushedFolders.pop() ?? UNKNOWN),
  'export declare typeset local readonly': ({ words }, scope) => {
    for (const word of words) assign(word, scope);
  },
  unset: ({ words }, scope) => {
    for (const { value } of words) scope.set(value, [{ value: '' }]);
  },
  shift: (_, scope) => scope.setParameters(scope.get('@')?.slice(1) ?? [{ value: UNKNOWN }]),
  // In `find … | while read file`, the variable stands for all of the items at once.
  'read mapfile readarray': ({ words, input }, scope) => {
    const { operands } = parseArguments(words, '-d -n -N -p -t -u');
    for (const { value } of operands) scope.set(value, itemsOf(operands.length === 1 ? input : undefined));
  },
});
