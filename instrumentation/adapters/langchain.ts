import type { Span } from '@opentelemetry/api';
import { invoke, toolSpec } from '../call.js';
import { definitionOf } from '../schema.js';
import { isObject, override } from '../shared.js';
import { type AdapterOptions, claim, effectOf } from './options.js';

/** OpenInference's callback handler. It keeps its spans by run id, and makes none of them the active one. */
interface SpanHandler {
  readonly name?: string;
  readonly runs?: Readonly<Record<string, { readonly span?: Span }>>;
}

interface RunManager {
  readonly runId: string;
  readonly handlers?: readonly SpanHandler[];
}

type RunConfig = { readonly toolCall?: { readonly id?: string } };

/**
 * Makes the calls of these LangChain tools steps of the enclosing run, and returns the same list. Under OpenInference's
 * instrumentation they add to its tool spans; otherwise they make their own.
 */
export function traceLangChainTools<Tools extends readonly object[]>(
  tools: Tools,
  options: AdapterOptions = {},
): Tools {
  for (const tool of tools) {
    // `_call` is the method that every kind of tool implements. It runs after validation, inside the callbacks.
    const { name, description, schema, _call: call } = tool as { name: string } & Record<string, unknown>;
    if (typeof call !== 'function' || !claim(tool)) continue;
    const definition = definitionOf(name, schema, description);
    const spec = toolSpec(name, 'framework', { effect: effectOf(options, name), definition });
    override(tool, '_call', async function (this: unknown, input: unknown, manager?: RunManager, config?: RunConfig) {
      const details = {
        args: (): unknown => (isObject(input) ? input : { input }),
        callId: config?.toolCall?.id,
        frameworkSpan: manager && (await spanOf(manager)),
      };
      return invoke(spec, details, () => call.call(this, input, manager, config));
    });
  }
  return tools;
}

async function spanOf({ handlers, runId }: RunManager): Promise<Span | undefined> {
  const handler = handlers?.find(({ name }) => name === 'OpenInferenceLangChainTracer');
  // LangChain runs callbacks in the background, so the span may start just after the call.
  if (handler && !handler.runs?.[runId]) await new Promise((resolve) => setImmediate(resolve));
  return handler?.runs?.[runId]?.span;
}
