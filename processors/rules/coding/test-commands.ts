/** This is the table of the commands that run tests, directly or through a task runner. */

import { byName, names, parseArguments } from '../../shell/arguments.js';
import { baseName } from '../../shell/paths.js';
import { type Command, valuesOf } from '../../shell/script.js';

/**
 * A `task` is a project's own task or script, which has run tests if its output says so. A `check` is one whose name,
 * such as `ci`, makes that likely. Anything `other` runs none.
 */
export type Purpose = 'tests' | 'check' | 'task' | 'other';

const RUNNERS = names(`pytest py.test unittest nose2 nosetests trial behave tox nox jest vitest mocha ava tap tape
  jasmine karma uvu rspec cucumber cucumber-js phpunit pest paratest ctest bats prove gotestsum ginkgo busted`);

/** With one of these, a runner only lists or compiles the tests. */
const RUNS_NOTHING = names(`--help -h --version --collect-only --co --fixtures --list -list --listTests --list-tests
  --showConfig --no-run --dry-run --init -DskipTests -DskipTests=true -Dmaven.test.skip -Dmaven.test.skip=true`);

const TEST_WORDS = names('test tests spec specs e2e pytest jest vitest unittest unittests runtests testall coverage');
const CHECK_WORDS = names('ci check checks verify validate all precommit presubmit preflight qa');
/** A task such as `lint:tests` or `test-setup` is about tests, and need not run them. */
const OTHER_WORDS = names(`lint fmt format build compile clean gen generate setup install seed types typecheck up down
  db data deps list report classes jar assemble`);

function purposeOfName(name: string): Purpose {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])/g, ':')
    .toLowerCase()
    .split(/[^a-z0-9]+/);
  const has = (list: ReadonlySet<string>): boolean => words.some((word) => list.has(word));
  return has(OTHER_WORDS) ? 'task' : has(TEST_WORDS) ? 'tests' : has(CHECK_WORDS) ? 'check' : 'task';
}

const strongest = (purposes: readonly Purpose[]): Purpose =>
  (['tests', 'check', 'task'] as const).find((purpose) => purposes.includes(purpose)) ?? 'other';

type Reader = (command: Command) => Purpose;

/** These are the operands before any `--`, after which a task runner passes its arguments on. */
function operandsOf({ words }: Command, valued: string): string[] {
  const { operands, beforeDashes } = parseArguments(words, valued);
  return valuesOf(operands.slice(0, beforeDashes)).filter((operand) => !/^\+|=/.test(operand));
}

const subcommands =
  (list: string, valued = ''): Reader =>
  (command) =>
    names(list).has(operandsOf(command, valued)[0] ?? '') ? 'tests' : 'other';

/** These come before the name of a task. */
const RUN_WORDS = names('run run-script r task tasks recursive foreach workspaces run-many affected');
/** These are a package manager's own commands, whose operands are no tasks. */
const OWN_COMMANDS = names(
  'install i ci add remove rm uninstall update upgrade up ls list info view why use init create',
);

/** It runs one task, and the operands after that are the task's. */
const oneTask =
  (valued: string): Reader =>
  (command) => {
    const all = operandsOf(command, valued);
    const operands = all[0] === 'workspace' ? all.slice(2) : all;
    if (OWN_COMMANDS.has(operands[0] ?? '')) return 'other';
    const task = operands.find((operand) => !RUN_WORDS.has(operand));
    return task === undefined ? 'other' : task === 't' || RUNNERS.has(task) ? 'tests' : purposeOfName(task);
  };

/** Each operand is a task. `alsoTests` names the tasks that run the tests by convention. */
const manyTasks =
  (valued: string, alsoTests = ''): Reader =>
  (command) => {
    const tasks = operandsOf(command, valued);
    return strongest(['task', ...tasks.map((task) => (names(alsoTests).has(task) ? 'tests' : purposeOfName(task)))]);
  };

const unlessGiven =
  (options: string, reader: Reader): Reader =>
  (command) =>
    command.args.some((arg) => names(options).has(arg)) ? 'other' : reader(command);

const gradle: Reader = (command) => {
  const excludes = '-x --exclude-task';
  const skipsTests = valuesOf(parseArguments(command.words, excludes).values(excludes)).some((task) =>
    /(?:^|:)test$/.test(task),
  );
  return skipsTests ? 'other' : manyTasks(`${excludes} -p --tests`, 'check build')(command);
};

const nx: Reader = (command) => {
  const options = '-t --target --targets';
  const targets = valuesOf(parseArguments(command.words, options).values(options)).flatMap((list) => list.split(','));
  return strongest([manyTasks('-p')(command), ...targets.map(purposeOfName)]);
};

const TEST_SCRIPT = /^(?:run[-_]?)?(?:(?:all|unit|integration|e2e)[-_])?tests?(?:\.\w+)?$/;

/** `test_cart.py` may be a file of tests or a quick experiment, so only its output tells. */
function purposeOfScript(path: string, [first]: readonly string[]): Purpose {
  const name = baseName(path);
  if (RUNNERS.has(name) || TEST_SCRIPT.test(name) || first === 'test') return 'tests';
  return CHECK_WORDS.has(name.replace(/\.\w+$/, '')) ? 'check' : 'task';
}

const interpreter: Reader = ({ program, words }) => {
  const args = parseArguments(words, '-W -X -I -r --require --import --loader -d', 0);
  if (args.has('--test')) return 'tests';
  const [script, ...rest] = valuesOf(args.operands);
  if (args.has(program.endsWith('sh') ? '-c -n' : '-c -e --eval')) return 'other';
  return script === undefined || script === '-' ? 'other' : purposeOfScript(script, rest);
};

const READERS = byName<Reader>({
  go: unlessGiven('-c', subcommands('test', '-C')),
  cargo: (command) => {
    const [first = '', second = ''] = operandsOf(command, '--manifest-path --color --config -C -Z');
    if (first === 'make' || first === 'xtask') return purposeOfName(second);
    return names('test t nextest llvm-cov tarpaulin').has(first) && second !== 'list' ? 'tests' : 'other';
  },
  'dotnet swift mix dart flutter bazel bazelisk buck2 stack cabal lein meson forge gleam playwright ng django-admin':
    subcommands('test'),
  'react-scripts craco vue-cli-service hardhat truffle elm-test hatch rye crystal dune':
    subcommands('test test:unit spec runtest'),
  cypress: subcommands('run'),
  vitest: (command) => (subcommands('list init bench')(command) === 'tests' ? 'other' : 'tests'),
  'coverage c8 nyc': ({ args }) => (args.some((arg) => RUNNERS.has(arg) || arg === 'test') ? 'tests' : 'task'),
  'zig xcodebuild': ({ args }) => (args.includes('test') ? 'tests' : 'other'),
  'tox nox': ({ words }) => {
    const chosen = valuesOf(parseArguments(words, '-e -s').values('-e -s')).flatMap((list) => list.split(','));
    const isTests = (name: string): boolean => name.startsWith('py') || purposeOfName(name) === 'tests';
    return chosen.length === 0 || chosen.some(isTests) ? 'tests' : 'task';
  },

  npm: oneTask('--prefix -w --workspace'),
  'pnpm yarn bun deno': oneTask('-C --dir -F --filter --cwd'),
  'mise just composer poe pdm invoke inv rails moon lerna': oneTask('-C --cd -f --justfile -d --scope'),
  'make gmake ninja': unlessGiven('-n --just-print', manyTasks('-C -f --directory --file', 'check')),
  'task rake mage turbo grunt gulp sbt mill ant': manyTasks('-d --dir -F --filter -p'),
  'mvn mvnw': manyTasks('-f -pl -P -s', 'verify package install'),
  'gradle gradlew': gradle,
  nx,

  'python node tsx ts-node ruby php perl sh bash zsh': interpreter,
});

export function purposeOf(command: Command): Purpose {
  const { program, name, args, wrapper, isWrapper } = command;
  if (isWrapper || args.some((arg) => RUNS_NOTHING.has(arg))) return 'other';
  const reader = READERS.get(program.replace(/(?<=^python)[\d.]+$/, ''));
  if (reader) return reader(command);
  if (RUNNERS.has(program)) return 'tests';
  // By itself `test` is the shell's, but `pipenv run test` is a task and `bin/test` is a script.
  if (wrapper?.args[0] === 'run' || wrapper?.args[0] === '-m')
    return strongest([purposeOfScript(program, args), 'task']);
  return name.value.includes('/') ? purposeOfScript(program, args) : 'other';
}
