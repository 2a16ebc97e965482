/**
 * What the guard's wrappers know of the code that is running: its run, and the checked call that it is part of.
 *
 * OpenTelemetry's context is lost when no SDK is registered, so this has a storage of its own. Before Node 24 a storage
 * slows every promise down, so runs enter it only once the process has a guard.
 */

import { AsyncLocalStorage } from 'node:async_hooks';
import { isObject, override, shared } from '../shared.js';
import type { Guard, GuardCheck } from './types.js';

export interface RunScope extends Pick<GuardCheck, 'agent' | 'version' | 'attributes'> {
  /** This stands in for the trace id when tracing is off. */
  readonly request: string;
  /** This is the agent of the outermost run, whose rules hold for the whole request. */
  readonly runAgent?: string | undefined;
  readonly conversation?: string | undefined;
  readonly input?: string | undefined;
  /** In a sub-agent or a tool, what looks like the user's message may have been written by a model. */
  readonly isDelegated: boolean;
}

/** A call that a guard has allowed, and that is running. */
export interface RunningCall {
  readonly guard: Guard;
  readonly callId: string;
  readonly tool: string;
  readonly argsJson: string;
  /** These wrappers have used its check. Each may do so once, and a second call through the same one is a new call. */
  readonly layers: Set<string>;
  hasEnded: boolean;
}

export interface Scope {
  readonly run: RunScope;
  readonly call?: RunningCall;
}

const holder = shared<{ storage?: AsyncLocalStorage<Scope | undefined> }>('guardScope', () => ({}));

/** From now on, runs keep what a guard needs to know of them. */
export function expectGuard(): void {
  holder.storage ??= new AsyncLocalStorage();
}

export const isGuardExpected = (): boolean => holder.storage !== undefined;

export const storedScope = (): Scope | undefined => holder.storage?.getStore();

/** Runs `fn` in `scope`. A generator's body runs when it is read, so the reads of one are put in the scope too. */
export function inScope<T>(scope: Scope | undefined, fn: () => T): T {
  const { storage } = holder;
  if (!storage) return fn();
  const result = storage.run(scope, fn);
  if (isObject(result) && /Generator$/.test(String(result[Symbol.toStringTag]))) {
    for (const name of ['next', 'return', 'throw']) {
      const method = result[name] as (value: unknown) => unknown;
      override(result, name, (value: unknown) => storage.run(scope, () => method.call(result, value)));
    }
  }
  return result;
}
