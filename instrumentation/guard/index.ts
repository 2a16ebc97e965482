/** `trailcheck-instrumentation/guard`: the guard of a running service, without the engine. */

import { type RemoteGuardOptions, remoteGuard } from './client.js';
import { expectGuard } from './scope.js';
import type { Guard } from './types.js';

export type { RemoteGuardOptions } from './client.js';
export type {
  Guard,
  GuardApproval,
  GuardCheck,
  GuardDecision,
  GuardFinding,
  GuardMessage,
  GuardResult,
} from './types.js';

export async function createGuard(options: RemoteGuardOptions): Promise<Guard> {
  if ('rules' in options)
    throw new TypeError("a guard with rules of its own needs 'trailcheck/guard'; this takes a url");
  expectGuard();
  return remoteGuard(options);
}
