/** Runs the rules in a thread of their own, so that one which hangs, crashes or prints cannot spoil the answer. */

import { Worker } from 'node:worker_threads';
import type { Answer } from './relay.js';
import type { Task } from './thread.js';

export const relayInThread = (task: Task): Promise<Answer> =>
  new Promise((resolve, reject) => {
    new Worker(new URL('thread.js', import.meta.url), { workerData: task, stdout: true, stderr: true })
      .once('message', resolve)
      .once('error', reject)
      .once('exit', (code) => reject(new Error(`a rule ended the check, with the exit code ${code}`)));
  });
