/** Every copy of this package in a process shares this state, so that two copies number steps as one would. */

import { createContextKey, diag, type Tracer, trace } from '@opentelemetry/api';

// Context keys are registered symbols, and so the same in every copy.
export const RUN_KEY = createContextKey('trailcheck.run');
export const CALL_KEY = createContextKey('trailcheck.call');

/** The process-wide value of this name. Other copies of the package read it, so its shape must never change. */
export function shared<T>(name: string, create: () => T): T {
  const holder = globalThis as Record<symbol, T | undefined>;
  const key = Symbol.for(`trailcheck.v1.${name}`);
  holder[key] ??= create();
  return holder[key];
}

/** Do not keep the result: an SDK may be registered later, and a tracer from before that lacks its resource. */
export const tracer = (): Tracer => trace.getTracer('trailcheck');

/** Runs recording code. An error in it goes to the diagnostic log, and never reaches the agent. */
export function safely<T>(record: () => T): T | undefined {
  try {
    return record();
  } catch (error) {
    diag.warn('trailcheck could not record part of a run', error);
    return undefined;
  }
}

export const isObject = (value: unknown): value is Record<PropertyKey, unknown> =>
  typeof value === 'object' && value !== null;

/** Gives `target` a method of its own that listing, copying and comparing the object do not see. */
export function override(target: object, key: PropertyKey, method: unknown): boolean {
  const enumerable = Object.prototype.propertyIsEnumerable.call(target, key);
  return Reflect.defineProperty(target, key, { value: method, configurable: true, writable: true, enumerable });
}

export const isGeneratorFunction = (fn: object): boolean =>
  /GeneratorFunction$/.test(Reflect.get(fn, Symbol.toStringTag));
