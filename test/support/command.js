import { Readable, Writable } from 'node:stream';
import { run } from '../../src/cli/program.js';

let last = Promise.resolve();

/**
 * Runs a command in this process, which saves the second that a new one takes to start. It gives what `cli` gives.
 * Commands take turns, since each borrows the streams, the folder and the environment of the process.
 * Use `cli` to test the process itself, and for `serve`, `tail`, `demo` and `hook`, which end it or take its signals.
 */
export function command(args, options = {}) {
  const result = last.then(() => runHere(args, options));
  last = result.catch(() => {});
  return result;
}

async function runHere(args, { input = '', cwd, env = process.env }) {
  const said = { stdout: '', stderr: '' };
  const into = (stream) =>
    new Writable({
      write(chunk, _encoding, done) {
        said[stream] += chunk;
        done();
      },
    });
  const stdin = Readable.from([Buffer.from(input)], { objectMode: false });
  const borrowed = { stdin, stdout: into('stdout'), stderr: into('stderr'), env };
  const own = Object.keys(borrowed).map((name) => [name, Object.getOwnPropertyDescriptor(process, name)]);
  const folder = process.cwd();
  try {
    for (const [name, value] of Object.entries(borrowed)) Object.defineProperty(process, name, { value });
    if (cwd) process.chdir(cwd);
    await run(args);
    return { code: process.exitCode ?? 0, ...said };
  } finally {
    process.exitCode = undefined;
    process.chdir(folder);
    for (const [name, descriptor] of own) Object.defineProperty(process, name, descriptor);
  }
}
