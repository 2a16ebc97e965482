/**
 * A tracer's decorator gives a function's span no type unless it is told one, and many applications trace their tools
 * that way. Such a span is a call if it has the name of a tool that the model had asked for, and that no tool span has.
 */

import { readCall } from '../dialects/shapes/generic-span.js';
import { leaveInStorage } from '../dialects/shapes/stored-values.js';
import type { SpanFacts, SpanFields, TracedFunction } from '../model/facts.js';
import { type Lazy, peek, setLazy, spread } from '../util/lazy.js';
import { getOrCreate } from '../util/lists.js';

const KEPT_BYTES = 1024;
/** A trace is assembled many times, and its values are read only the first time. */
const calls = new WeakMap<SpanFacts, SpanFacts>();

function asCall(span: SpanFacts, traced: TracedFunction): SpanFacts {
  const read = (): SpanFields => readCall(traced);
  const fields = leaveInStorage(read(), (bytes) => bytes > KEPT_BYTES, read);
  const call = spread<SpanFacts>(span, { ...fields, signal: traced.signal, input: undefined, output: undefined });
  return setLazy(call, 'errorText', peek(traced, 'errorText') as Lazy<string | undefined>);
}

/** `spans` must be sorted by start time. */
export function withUntypedCalls(spans: SpanFacts[]): SpanFacts[] {
  if (!spans.some(({ traced }) => traced)) return spans;
  const typed = new Set(spans.map(({ role, tool }) => (role === 'tool' ? tool : undefined)));
  const asked = new Set<string>();
  return spans.map((span) => {
    const { reply, traced, role } = span;
    for (const { tool } of reply?.requests ?? []) if (!typed.has(tool)) asked.add(tool);
    return traced && role !== 'tool' && asked.has(traced.name)
      ? getOrCreate(calls, span, () => asCall(span, traced))
      : span;
  });
}
