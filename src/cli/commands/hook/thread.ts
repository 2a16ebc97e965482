/** The thread of `hook --rules`. The build bundles it, since loading its hundreds of files takes most of a check's time. */

import { parentPort, workerData } from 'node:worker_threads';
import { Store } from '../../../guard/store.js';
import { storedGuard } from '../../../guard/stored-guard.js';
import { AGENTS } from './agents.js';
import type { ToolEvent } from './event.js';
import type { HookSettings } from './options.js';
import { relay } from './relay.js';

export interface Task {
  readonly event: ToolEvent;
  readonly settings: HookSettings;
}

const { event, settings }: Task = workerData;
const store = new Store(settings.store);
const guard = await storedGuard(settings.rules, store);
parentPort?.postMessage(await relay(event, { agent: AGENTS[settings.agent], store, guard }));
