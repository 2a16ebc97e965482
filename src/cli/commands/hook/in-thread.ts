/** Runs the rules in a thread of their own, so that one which hangs, crashes or prints cannot spoil the answer. */

import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Answer } from './relay.js';
import type { Task } from './thread.js';

const STOP_MS = 5000;

let worker: Worker | undefined;

export const relayInThread = (task: Task): Promise<Answer> =>
  new Promise((resolve, reject) => {
    // Each call is a new process. From version 22 on, Node keeps the thread's compiled code here for the next one.
    const env = { NODE_COMPILE_CACHE: join(task.settings.store, 'compile-cache'), ...process.env };
    worker = new Worker(new URL('thread.js', import.meta.url), { workerData: task, env, stdout: true, stderr: true })
      .once('message', resolve)
      .once('error', reject)
      .once('exit', (code) => reject(new Error(`a rule ended the check, with the exit code ${code}`)));
  });

/**
 * Node cannot exit while a thread is blocked in a system call, so then the process kills itself. The command that
 * `--print-config` gives turns that into a refusal.
 */
export async function stopThread(): Promise<void> {
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), STOP_MS);
  await worker?.removeAllListeners('exit').terminate();
}
