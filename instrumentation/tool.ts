import { type EffectClass, invoke, toolSpec } from './call.js';
import type { Guard } from './guard/types.js';
import { GuardedCall } from './guarded-calls/guarded-call.js';
import { acceptGuard, type GuardOption } from './guarded-calls/option.js';
import { definitionOf } from './schema.js';
import { isGeneratorFunction, isObject } from './shared.js';

type AnyFunction = (...parameters: never[]) => unknown;

export interface ToolOptions<Parameters extends readonly unknown[] = unknown[]> {
  readonly effect?: EffectClass;
  /** The schema of its arguments: JSON Schema, or a zod or other Standard Schema object that can give one. */
  readonly schema?: object;
  /** Names the arguments of a function that does not take them as one object. */
  readonly args?: (...parameters: Parameters) => object;
}

/** What a guarded tool returns in place of its result. It is meant for the model. */
export interface Refusal {
  readonly refused: true;
  readonly error: string;
}

/** A guarded tool waits for the guard, so it is asynchronous. */
export type GuardedTool<Fn extends AnyFunction> = (
  this: ThisParameterType<Fn>,
  ...parameters: Parameters<Fn>
) => ReturnType<Fn> extends AsyncGenerator<infer Chunk> | Generator<infer Chunk>
  ? AsyncGenerator<Chunk | Refusal>
  : Promise<Awaited<ReturnType<Fn>> | Refusal>;

/** Returns a function that does just what `fn` does, and records each call as a step of the enclosing run. */
export function tool<Fn extends AnyFunction>(
  name: string,
  fn: Fn,
  options?: ToolOptions<Parameters<Fn>> & { readonly guard?: undefined },
): Fn;
/** With a guard, it asks before each call, and gives a refusal in place of the result of one that may not run. */
export function tool<Fn extends AnyFunction>(
  name: string,
  fn: Fn,
  options: ToolOptions<Parameters<Fn>> & { readonly guard: Guard },
): GuardedTool<Fn>;
export function tool<Fn extends AnyFunction>(
  name: string,
  fn: Fn,
  options: ToolOptions<Parameters<Fn>> & GuardOption,
): Fn | GuardedTool<Fn>;
export function tool<Fn extends AnyFunction>(
  name: string,
  fn: Fn,
  { effect, schema, args, guard }: ToolOptions<Parameters<Fn>> & GuardOption = {},
): Fn {
  if (typeof fn !== 'function') throw new TypeError(`tool('${name}', fn): fn must be a function, not ${typeof fn}`);
  acceptGuard({ guard });
  const spec = toolSpec(name, 'tool', { effect, definition: definitionOf(name, schema) });
  // A proxy keeps the function's name, length, properties and kind, which frameworks look at.
  return new Proxy(fn, {
    apply(_fn, self, parameters): unknown {
      const named = (): object => (args ? args(...(parameters as Parameters<Fn>)) : namedArguments(parameters));
      const call = (): unknown => Reflect.apply(fn, self, parameters);
      if (!guard) return invoke(spec, { args: named }, call);
      // A framework passes its own context after the arguments.
      const request = { args: named(), alias: parameters[0], current: named };
      return invoke(spec, { args: named }, () => guarded(new GuardedCall(guard, spec, request), call, fn));
    },
  });
}

const refusal = (error: string): Refusal => ({ refused: true, error });

function guarded(call: GuardedCall, proceed: () => unknown, fn: AnyFunction): unknown {
  if (!isGeneratorFunction(fn)) return call.decide().then(() => call.run(proceed, refusal));
  return (async function* (): AsyncGenerator<unknown> {
    await call.decide();
    return yield* (await call.run(proceed, (reason) => [refusal(reason)])) as AsyncIterable<unknown>;
  })();
}

/** Rules refer to arguments by name, so arguments are always recorded as an object. */
function namedArguments(parameters: readonly unknown[]): object {
  const [first] = parameters;
  if (parameters.length === 1 && isObject(first) && !(Symbol.iterator in first) && !('toJSON' in first)) return first;
  return Object.fromEntries(parameters.map((value, index) => [`arg${index}`, value]));
}
