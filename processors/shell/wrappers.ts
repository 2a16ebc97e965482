/** This is the table of programs that run another command, and of where each has that command in its arguments. */

import { byName, names, parseArguments } from './arguments.js';
import { limitSubstitution, searchOf, substitute } from './find.js';
import { limit, MAX_ARGUMENTS } from './limits.js';
import { baseName } from './paths.js';
import { type Host, sourcesOf, UNKNOWN, valuesOf, type Word } from './script.js';

/** A wrapper runs a list of words, a text of shell code, or a script file. */
export interface Wrapped {
  readonly words?: readonly Word[];
  readonly code?: Word | undefined;
  readonly file?: Word;
  /** The code has these as `$1` and so on. */
  readonly parameters?: readonly Word[];
  readonly folder?: string | undefined;
  readonly host?: Host | undefined;
  /** The wrapper has read its standard input, so the command does not get it. */
  readonly takesInput?: boolean;
}

type Unwrap = (words: readonly Word[], input: Word | undefined) => readonly Wrapped[];

interface Syntax {
  /** These options take a value. */
  readonly valued?: string;
  /** This many operands come before the command, as a host or a time limit does. */
  readonly skip?: number;
  /** With one of these options, nothing is run. */
  readonly unless?: string;
  /** The value of these options is the folder to run in. */
  readonly chdir?: string;
  /** The value of these options is shell code. */
  readonly code?: string;
  /** The words are joined and given to a shell. */
  readonly joins?: boolean;
  /** Given no command, it starts a shell that reads its standard input. */
  readonly opensShell?: boolean;
  readonly host?: Host;
}

export const joined = (words: readonly Word[]): Word => ({
  value: valuesOf(words).join(' '),
  from: sourcesOf(words),
});

function runs({ valued = '', skip = 0, unless = '', chdir = '', code = '', joins, opensShell, host }: Syntax): Unwrap {
  const allValued = `${valued} ${chdir} ${code}`;
  return (all, input) => {
    const args = parseArguments(all, allValued, skip);
    if (args.has(unless)) return [];
    const place = { host, folder: args.values(chdir)[0]?.value };
    const words = args.operands.slice(skip);
    const [text] = args.values(code);
    if (text) return [{ ...place, code: text }];
    if (words.length === 0) return opensShell && input ? [{ ...place, code: input, takesInput: true }] : [];
    return [joins ? { ...place, code: joined(words) } : { ...place, words }];
  };
}

/** The program is a wrapper only with one of these subcommands. `valued` has the options that may come before it. */
function subcommands(entries: Readonly<Record<string, Unwrap>>, valued = ''): Unwrap {
  const table = byName(entries);
  return (words, input) => {
    const [first, ...rest] = parseArguments(words, valued, 0).operands;
    return table.get(first?.value ?? '')?.(rest, input) ?? [];
  };
}

/** The command is whatever follows `--`. */
const afterDashes =
  (host?: Host): Unwrap =>
  (words) => {
    const at = words.findIndex(({ value }) => value === '--');
    return at < 0 ? [] : [{ words: words.slice(at + 1), host }];
  };

const STANDARD_INPUT = names('- /dev/stdin');

const shell: Unwrap = (words, input) => {
  const args = parseArguments(words, '-o -O --rcfile --init-file', 0);
  const [first, ...rest] = args.operands;
  if (args.has('-n --version --help')) return [];
  if (args.has('-c')) return first ? [{ code: first, parameters: rest.slice(1) }] : [];
  if (first && !args.has('-s') && !STANDARD_INPUT.has(first.value)) return [{ file: first, parameters: rest }];
  return input ? [{ code: input, parameters: args.operands, takesInput: true }] : [];
};

/** Splits the input of `xargs`, or of a `read` loop, into its items. */
export function itemsOf(input: Word | undefined): Word[] {
  const items = input?.value.split(/\s+/, MAX_ARGUMENTS + 1) ?? [UNKNOWN];
  limit(items.length, MAX_ARGUMENTS);
  return items.filter(Boolean).map((value) => ({ value, from: input?.from }));
}

const xargs: Unwrap = (all, input) => {
  const args = parseArguments(all, '-I -J -n -P -L -s -d -E -a -j --max-args --max-procs --delimiter --arg-file', 0);
  const listed = args.operands.findIndex(({ value }) => value === ':::');
  const words = listed < 0 ? args.operands : args.operands.slice(0, listed);
  const items = listed < 0 ? itemsOf(args.has('-a --arg-file') ? undefined : input) : args.operands.slice(listed + 1);
  const placeholder = args.values('-I -J --replace')[0]?.value || '{}';
  if (words.length === 0 || args.has('--dry-run')) return [];
  if (!words.some(({ value }) => value.includes(placeholder)))
    return [{ words: words.concat(items), takesInput: true }];
  limitSubstitution(words, placeholder, items);
  return items.map((item) => ({ words: substitute(words, placeholder, [item]), takesInput: true }));
};

const search =
  (program: string): Unwrap =>
  (words) =>
    searchOf(program, words)?.commands.map((command) => ({ words: command })) ?? [];

const python: Unwrap = (words) => {
  const at = words.findIndex(({ value }) => !/^-[A-Za-ln-z]+$/.test(value) || value === '-c');
  return words[at]?.value === '-m' ? [{ words: words.slice(at + 1) }] : [];
};

/** A package runner names its program as a package, as in `prisma@5`. */
const packageRunner: Unwrap = (all, input) =>
  runs({ valued: '-p --package -w --workspace --from --with --python --spec', code: '-c --call' })(all, input).map(
    (wrapped) => {
      const [first, ...rest] = wrapped.words ?? [];
      return first ? { ...wrapped, words: [{ value: first.value.replace(/(?<=.)@[^/@]*$/, '') }, ...rest] } : wrapped;
    },
  );

const plain = runs({});

const inContainer = runs({
  host: 'container',
  skip: 1,
  chdir: '-w --workdir',
  valued: `-e --env --env-file -u --user -v --volume --mount -p --publish --name --network --net --platform --entrypoint
    -l --label -m --memory --cpus --gpus --add-host --cap-add --device -h --hostname --pull --restart --index --shm-size`,
});

const COMPOSE_OPTIONS = '-f --file -p --project-name --profile --env-file --project-directory';
const compose = subcommands({ 'exec run': inContainer }, COMPOSE_OPTIONS);

const WRAPPERS = byName<Unwrap>({
  'sh bash zsh dash ash ksh fish': shell,
  eval: runs({ joins: true }),
  'source .': ([file, ...parameters], input) => {
    if (!file) return [];
    return [STANDARD_INPUT.has(file.value) ? { code: input, takesInput: true } : { file, parameters }];
  },
  trap: (words) => (words.length > 1 ? [{ code: parseArguments(words, '', 0).operands[0] }] : []),
  'sudo doas': runs({
    valued: '-u -g -p -C -h -r -t -U --user --group --prompt',
    chdir: '-D --chdir',
    unless: '-l --list -v -e',
    opensShell: true,
  }),
  su: runs({ skip: Infinity, valued: '-s --shell -g', code: '-c --command', opensShell: true }),
  runuser: runs({ valued: '-u -l -g', code: '-c --command' }),
  env: runs({ valued: '-u --unset', chdir: '-C --chdir', code: '-S --split-string' }),
  command: runs({ unless: '-v -V' }),
  'builtin nohup setsid unbuffer caffeinate busybox chronic pkexec fakeroot cross-env corepack xvfb-run': plain,
  exec: runs({ valued: '-a' }),
  time: runs({ valued: '-f -o --format --output' }),
  'timeout gtimeout': runs({ skip: 1, valued: '-s -k --signal --kill-after' }),
  'nice ionice': runs({ valued: '-n -c --adjustment' }),
  stdbuf: runs({ valued: '-i -o -e' }),
  'strace ltrace': runs({ valued: '-e -o -p -s' }),
  'flock taskset gosu chroot': runs({ skip: 1, valued: '-w -E --timeout', code: '-c --command' }),
  sshpass: runs({ valued: '-p -f' }),
  watch: runs({ valued: '-n --interval', joins: true }),
  'xargs parallel': xargs,
  find: search('find'),
  'fd fdfind': search('fd'),

  // These run a program in a project's own environment.
  'npx bunx pnpx uvx': packageRunner,
  'npm bun': subcommands({ 'exec x': packageRunner }, '--prefix -w --workspace'),
  'pnpm yarn': subcommands({ 'exec dlx': packageRunner }, '-C --dir -F --filter --cwd'),
  'uv poetry pipenv pdm hatch rye pipx pixi conda mamba micromamba': subcommands({
    run: runs({ valued: '--with --python -p --project --group --extra --package -n --name -e', chdir: '--directory' }),
  }),
  'bundle rbenv pyenv asdf': subcommands({ exec: plain }),
  'python python2 python3': python,
  'mise rtx': subcommands({ 'exec x': afterDashes() }),
  direnv: subcommands({ exec: runs({ skip: 1 }) }),
  'dotenv dotenvx doppler op aws-vault infisical': afterDashes(),
  'nix-shell': runs({ skip: Infinity, code: '--run --command' }),

  // These run it somewhere else.
  ssh: runs({
    host: 'remote',
    skip: 1,
    joins: true,
    opensShell: true,
    valued: '-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w',
  }),
  'docker podman nerdctl': subcommands(
    { 'exec run': inContainer, container: subcommands({ 'exec run': inContainer }), compose },
    '-H --host --context -c',
  ),
  'docker-compose podman-compose': compose,
  'kubectl oc': subcommands({ exec: afterDashes('remote') }, '-n --namespace --context --kubeconfig'),
  heroku: subcommands({ run: runs({ host: 'remote', joins: true, valued: '-a --app -r --remote' }) }),
});

/** Lists what a command starts. A program that is named by its path may itself be a script. */
export function wrappedBy(name: Word, words: readonly Word[], input: Word | undefined): readonly Wrapped[] {
  const unwrap = WRAPPERS.get(baseName(name.value).replace(/(?<=^python3)\.\d+$/, ''));
  if (unwrap) return unwrap(words, input);
  return name.value.includes('/') ? [{ file: name, parameters: words }] : [];
}

/** `eval "$(ssh-agent)"` and its like only set variables. */
const PRINTS_SETTINGS = names(`ssh-agent brew direnv mise rtx asdf pyenv rbenv nodenv goenv fnm conda micromamba opam
  minikube docker-machine dircolors starship zoxide`);

const OTHER_LANGUAGE = /^#!(?!.*\b(?:ba|z|da|k)?sh\b)/;

/** Whether there is shell code to follow. A file that was built or copied is like any other program. */
export function canFollow({ words, code, file }: Wrapped): boolean {
  if (!code) return words !== undefined;
  if (code.value !== UNKNOWN) return !(file && OTHER_LANGUAGE.test(code.value));
  return !file && !code.from?.some(({ program }) => PRINTS_SETTINGS.has(program));
}
