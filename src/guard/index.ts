/** `trailcheck/guard`: asks the rules about a tool call before it runs. */

import { type RemoteGuardOptions, remoteGuard } from '../../instrumentation/guard/client.js';
import { expectGuard } from '../../instrumentation/guard/scope.js';
import type { Guard } from '../../instrumentation/guard/types.js';
import type { LocalGuardOptions } from './options.js';

export type {
  Guard,
  GuardApproval,
  GuardCheck,
  GuardDecision,
  GuardFinding,
  GuardMessage,
  GuardResult,
} from '../../instrumentation/guard/types.js';

export type GuardOptions = LocalGuardOptions | RemoteGuardOptions;

/**
 * With `rules` it decides in this process. With `url` it asks a service, and does not load the rule engine. It rejects
 * with an error that names each mistake in the options or the rules.
 */
export async function createGuard(options: GuardOptions): Promise<Guard> {
  const { rules, url }: Partial<LocalGuardOptions & RemoteGuardOptions> = options ?? {};
  if ((rules === undefined) === (url === undefined)) throw new TypeError('createGuard takes either rules or a url');
  expectGuard();
  if (url !== undefined) return remoteGuard({ ...options, url });
  return (await import('./memory-guard.js')).memoryGuard(options as LocalGuardOptions);
}
