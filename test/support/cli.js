import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';

export const cliPath = resolve(process.env.TRAILCHECK ?? 'dist/src/cli/main.js');

/** Starts the built command. `said` fills as it prints, and `exited` gives its exit code. */
export function launch(args, { input = '', through = [], ...options } = {}) {
  const [command, ...words] = [...through, process.execPath, cliPath, ...args];
  const child = spawn(command, words, options);
  const said = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      said[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  return { child, said, exited: once(child, 'close').then(([code]) => code) };
}

export async function cli(args, options) {
  const { said, exited } = launch(args, options);
  return { code: await exited, ...said };
}
