/** This is the table of programs that change the files which their arguments name. */

import { byName, names, parseArguments } from './arguments.js';
import { searchOf } from './find.js';
import { gitCall } from './git.js';
import { baseName, resolve } from './paths.js';
import { type Change, type Command, UNKNOWN, valuesOf, type Word } from './script.js';

type Call = Pick<Command, 'program' | 'words' | 'folder' | 'input'>;
type Writer = (call: Call) => Change[];

const PATCH_HEADER = /^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)|--- (?:a\/)?(.+)\n\+\+\+ (?:b\/)?(.+))/gm;

/** Lists the files that a patch changes, in Codex's format or as a unified diff. */
export function patchedFiles(patch: string): string[] {
  const paths = [...patch.matchAll(PATCH_HEADER)].flatMap((match) => match.slice(1));
  const files = paths.flatMap((path) => path?.split('\t', 1)[0]?.trim() || []);
  return [...new Set(files)].filter((file) => file !== '/dev/null');
}

const changed = (how: Change['how'], words: readonly Word[]): Change[] =>
  words.map(({ value }) => ({ path: value, how }));

const operands =
  (how: Change['how'], valued?: string): Writer =>
  ({ words }) =>
    changed(how, parseArguments(words, valued).operands);

/** With one of the options `inPlace`, it rewrites its files. Its first operand is a script, unless an option has that. */
const editor =
  (inPlace: string, script: string, valued = ''): Writer =>
  ({ words }) => {
    // What follows `-i` in the same word is the suffix of a backup. BSD's `sed` takes an empty one as a word.
    const plain = words.flatMap((word) => (word.value ? { value: word.value.replace(/^(-[a-zE]*i)\..*/, '$1') } : []));
    const args = parseArguments(plain, `${script} ${valued}`);
    return args.has(inPlace) ? changed('edit', args.operands.slice(args.has(script) ? 0 : 1)) : [];
  };

const REMOTE_PATH = /^[^/]*:/;

const copier =
  (valued: string): Writer =>
  ({ program, words }) => {
    const args = parseArguments(words, valued);
    const [folder] = args.values('--target-directory').concat(valued.includes('-t ') ? args.values('-t') : []);
    const sources = folder ? args.operands : args.operands.slice(0, -1);
    const target = (folder ?? args.operands.at(-1))?.value;
    const isDry = args.has('--dry-run') || (program === 'rsync' && args.has('-n'));
    if (target === undefined || sources.length === 0 || isDry || REMOTE_PATH.test(target)) return [];
    const isFolder = folder !== undefined || sources.length > 1 || /(^|\/)\.{0,2}$/.test(target);
    const paths = isFolder ? sources.map(({ value }) => `${target}/${baseName(value)}`) : [target];
    return paths
      .map((path): Change => ({ path, how: 'replace' }))
      .concat(program === 'mv' ? changed('remove', sources) : []);
  };

function patched(text: Word | undefined): Change[] {
  const files = patchedFiles(text?.value ?? '');
  return (files.length > 0 ? files : [UNKNOWN]).map((path) => ({ path, how: 'edit' }));
}

const fileNamesOf = (urls: readonly Word[]): Word[] =>
  urls.map(({ value }) => ({ value: baseName(value.replace(/[?#].*/s, '')) || 'index.html' }));

export const CURL_OPTIONS = `-o --output -H --header -d --data --data-binary --data-raw --data-urlencode --json -X --request
  -u --user -F --form -T --upload-file -A -e -m --max-time --connect-timeout --retry -w -x -b -c --proto --url`;

const curl: Writer = ({ words }) => {
  const args = parseArguments(words, CURL_OPTIONS);
  const named = args.has('-O --remote-name') ? fileNamesOf(args.operands) : [];
  return changed('replace', args.values('-o --output').concat(named));
};

const wget: Writer = ({ words }) => {
  const args = parseArguments(words, '-O --output-document -P --directory-prefix -o -T -t -U --header');
  if (args.has('--spider')) return [];
  if (args.has('-O --output-document')) return changed('replace', args.values('-O --output-document'));
  const folder = args.values('-P --directory-prefix')[0]?.value ?? '.';
  return fileNamesOf(args.operands).map(({ value }) => ({ path: `${folder}/${value}`, how: 'replace' }));
};

const git: Writer = (call) => {
  const { subcommand, words = [], folder = '' } = gitCall(call) ?? {};
  const args = parseArguments(words);
  if (args.has('-n --dry-run --check --stat --cached')) return [];
  let changes: Change[] = [];
  if (subcommand === 'apply') changes = patched(call.input);
  else if (subcommand === 'rm') changes = changed('remove', args.operands);
  else if (subcommand === 'mv') changes = copier('')({ ...call, program: 'mv', words });
  return changes.map(({ path, how }) => ({ path: resolve(folder, path), how }));
};

const WRITERS = byName<Writer>({
  tee: ({ words }) => {
    const args = parseArguments(words);
    return changed(args.has('-a --append') ? 'edit' : 'replace', args.operands);
  },
  sponge: operands('replace'),
  truncate: operands('replace', '-s --size -r --reference'),
  touch: operands('edit', '-d -t -r --date --reference'),
  'rm unlink rimraf trash': operands('remove'),
  shred: operands('remove', '-n -s --iterations --size'),
  'find fd': ({ program, words }) => {
    const search = searchOf(program, words);
    return search?.deletes ? changed('remove', search.found) : [];
  },
  'sed gsed': editor('-i --in-place', '-e -f --expression --file'),
  'perl ruby': editor('-i', '-e -E', '-M -I -r'),
  'awk gawk': (call) => (valuesOf(call.words).includes('inplace') ? editor('-i', '-f', '-i -v -F')(call) : []),
  yq: editor('-i --inplace', '--from-file'),
  'cp mv ln': copier('-t -S'),
  install: copier('-t -m -o -g'),
  'rsync scp': copier('-e -i -P -o --exclude --include'),
  dd: ({ words }) =>
    words.flatMap(({ value }) => (value.startsWith('of=') ? { path: value.slice(3), how: 'replace' } : [])),
  curl,
  wget,
  'apply_patch applypatch': ({ words, input }) => patched(words[0] ?? input),
  patch: ({ words, input }) => {
    const args = parseArguments(words, '-p -i -d -o --input');
    if (args.has('--dry-run')) return [];
    return args.operands.length > 0 ? changed('edit', args.operands.slice(0, 1)) : patched(input);
  },
  git,
});

const EDITORS = names('tee sponge sed gsed perl ruby awk gawk yq apply_patch applypatch patch');

/** Whether the program writes text to the files that it changes, and does not copy, move or delete them. */
export const isEditor = (call: Call): boolean => EDITORS.has(call.program) || gitCall(call)?.subcommand === 'apply';

/** Lists what a program changes by itself, apart from any redirect. */
export const changesOf = (call: Call): Change[] =>
  (WRITERS.get(call.program)?.(call) ?? []).flatMap(({ path, how }) =>
    path === '-' || path === '' ? [] : { path: resolve(call.folder, path), how },
  );
