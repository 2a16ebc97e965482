import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { loadFromBuild } from './test/support/build.js';

/** Tests that need a real server, a browser or the network. */
const SERVER_TESTS = 'test/**/*.servers.test.js';
/** Tests that need llama.cpp and a model, which CI does not install. */
const LLAMA_TESTS = 'test/**/*.llama.test.js';
/** Tests that need a process for each file. */
const ISOLATED_TESTS = [
  // These patch agent frameworks for good, need them unpatched, or listen for a warning that a process gives only once.
  'test/instrumentation/{ai-sdk,langchain,not-recording,openai-agents*}.test.js',
  'test/instrumentation/guarded-calls/{ai-sdk,frameworks,mcp,openai-agents,tool,tracing-off}.test.js',
  // These scan megabytes with regular expressions, which takes several times as long in a process that has run many files.
  'test/processors/detectors/masker.test.js',
  'test/src/pipeline/live/large-values.test.js',
  'test/src/read/api/large-runs.test.js',
];

/** V8 counts on spare cores to collect garbage and to compile, and the workers leave none. These give it less of both. */
const WORKER_FLAGS = [
  '--min-semi-space-size=64',
  '--max-semi-space-size=64',
  '--single-threaded-gc',
  '--no-turbo-inlining',
];

const project = (name, test) => ({
  plugins: [loadFromBuild],
  test: {
    name,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    execArgv: WORKER_FLAGS,
    server: { deps: { external: [/\/dist\//] } },
    ...test,
  },
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.js',
    forceRerunTriggers: ['**/{src,processors,instrumentation}/**/*.ts'],
    // The spare worker keeps the cores busy while a test waits for a timer.
    maxWorkers: availableParallelism() + 1,
    projects: [
      project('unit', {
        include: ['test/**/*.test.js'],
        exclude: [SERVER_TESTS, LLAMA_TESTS, ...ISOLATED_TESTS],
        isolate: false,
        setupFiles: ['test/support/restore.js'],
      }),
      project('unit-isolated', { include: ISOLATED_TESTS, exclude: [SERVER_TESTS] }),
      project('servers', { include: [SERVER_TESTS], fileParallelism: false }),
      project('llama', { include: [LLAMA_TESTS] }),
    ],
  },
});
