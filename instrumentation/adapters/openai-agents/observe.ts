import { override, safely } from '../../shared.js';

/** Shows `see` each result of a method, or what its promise resolves to, and its first parameter. */
export function observe<Result, First>(
  target: object,
  key: string,
  see: (result: Result, first: First) => unknown,
): void {
  const method: unknown = Reflect.get(target, key);
  if (typeof method !== 'function') return;
  override(target, key, function (this: unknown, ...parameters: unknown[]) {
    const seen = (result: Result): Result => {
      safely(() => see(result, parameters[0] as First));
      return result;
    };
    const result = method.apply(this, parameters);
    return result instanceof Promise ? result.then(seen) : seen(result);
  });
}
