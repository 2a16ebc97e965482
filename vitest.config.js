import { defineConfig } from 'vitest/config';

/** Tests that need a real server, a browser or the network. */
const SERVER_TESTS = 'test/**/*.servers.test.js';
/** Tests that need llama.cpp and a model, which CI does not install. */
const LLAMA_TESTS = 'test/**/*.llama.test.js';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/**/*.test.js'], exclude: [SERVER_TESTS, LLAMA_TESTS] } },
      {
        extends: true,
        test: { name: 'servers', include: [SERVER_TESTS], fileParallelism: false },
      },
      { extends: true, test: { name: 'llama', include: [LLAMA_TESTS] } },
    ],
  },
});
