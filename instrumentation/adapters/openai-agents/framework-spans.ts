/** Finds the spans that the framework's own tracing has open, and their OpenInference counterparts. */

import type { AsyncLocalStorage } from 'node:async_hooks';
import { context, type Span, trace } from '@opentelemetry/api';
import { isObject, safely } from '../../shared.js';
import type { OpenAIAgentOptions } from './options.js';

interface AgentsSpan {
  readonly spanId: string;
  readonly error?: unknown;
  readonly spanData: { readonly type: string };
}

export function currentAgentsSpan(): AgentsSpan | undefined {
  const storages = globalThis as Record<symbol, AsyncLocalStorage<{ span?: AgentsSpan }> | undefined>;
  return storages[Symbol.for('openai.agents.core.asyncLocalStorage')]?.getStore()?.span;
}

/**
 * OpenInference keeps its spans by the framework's span id, and makes none of them the active one. It has no public way
 * to reach them, so these are private fields. If a later version moves them, the adapter makes its own spans.
 */
export function currentOtelSpan({ instrumentation }: OpenAIAgentOptions): Span | undefined {
  const processor = isObject(instrumentation) ? (instrumentation.processor ?? instrumentation) : undefined;
  const spans = isObject(processor) ? processor.otelSpans : undefined;
  return spans instanceof Map ? spans.get(currentAgentsSpan()?.spanId) : undefined;
}

/** Runs `fn` so that the spans that it starts belong to OpenInference's trace, if there is one. */
export function inFrameworkTrace<T>(options: OpenAIAgentOptions, fn: () => T): T {
  const parent = safely(() => currentOtelSpan(options));
  return parent ? context.with(trace.setSpan(context.active(), parent), fn) : fn();
}
