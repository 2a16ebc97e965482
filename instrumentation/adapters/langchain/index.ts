import type { Span } from '@opentelemetry/api';
import { invoke, toolSpec } from '../../call.js';
import { GuardedCall } from '../../guarded-calls/guarded-call.js';
import { messagesIn } from '../../guarded-calls/messages.js';
import { warnUnguarded } from '../../guarded-calls/option.js';
import { definitionOf } from '../../schema.js';
import { isObject, override } from '../../shared.js';
import { type AdapterOptions, addOptions, claim, effectOf } from '../options.js';
import { decide, endingOf, historyOf, markRefusals, type RunConfig, refusedCalls } from './guard.js';

/** OpenInference's callback handler. It keeps its spans by run id, and makes none of them the active one. */
interface SpanHandler {
  readonly name?: string;
  readonly runs?: Readonly<Record<string, { readonly span?: Span }>>;
}

interface RunManager {
  readonly runId: string;
  readonly handlers?: readonly SpanHandler[];
}

interface Tool {
  readonly name: string;
  readonly description?: string;
  readonly schema?: unknown;
  readonly responseFormat?: string;
  /** Every kind of tool implements this method. It runs after validation, inside the callbacks. */
  _call(input: unknown, manager?: RunManager, config?: RunConfig): unknown;
}

/**
 * Makes the calls of these LangChain tools steps of the enclosing run, and returns the same list. Under OpenInference's
 * instrumentation they add to its tool spans; otherwise they make their own.
 */
export function traceLangChainTools<Tools extends readonly object[]>(tools: Tools, given: AdapterOptions = {}): Tools {
  for (const tool of tools as readonly (Tool & { type?: string })[]) {
    if (typeof tool._call !== 'function') {
      if (given.guard) warnUnguarded(tool.name ?? tool.type, 'it is not a LangChain tool that runs in this process');
      continue;
    }
    const options = addOptions(tool, given);
    if (claim(tool)) watchTool(tool, options);
    if (options.guard && claim(options)) markRefusals(tool);
  }
  return tools;
}

function watchTool(tool: Tool, options: AdapterOptions): void {
  const { name, description, schema, _call: own } = tool;
  const definition = definitionOf(name, schema, description);
  override(tool, '_call', async function (this: unknown, input: unknown, manager?: RunManager, config?: RunConfig) {
    const spec = toolSpec(name, 'framework', { effect: effectOf(options, name), definition });
    const args = isObject(input) ? input : { input };
    const details = {
      args: () => args,
      callId: config?.toolCall?.id,
      frameworkSpan: manager && (await spanOf(manager)),
    };
    const proceed = (): unknown => own.call(this, input, manager, config);
    if (!options.guard) return invoke(spec, details, proceed);

    const call = new GuardedCall(options.guard, spec, {
      args,
      callId: details.callId,
      span: details.frameworkSpan,
      conversation: config?.configurable?.thread_id?.toString(),
      agent: config?.metadata?.lc_agent_name,
      messages: messagesIn(historyOf(config ?? {})),
    });
    await decide(call, name, args, config ?? {});
    const hasArtifact = tool.responseFormat === 'content_and_artifact';
    const refuse = (reason: string): unknown => {
      if (config?.toolCall) refusedCalls.add(config.toolCall);
      return hasArtifact ? [reason, undefined] : reason;
    };
    return invoke(spec, details, () => call.run(proceed, refuse, endingOf(hasArtifact)));
  });
}

async function spanOf({ handlers, runId }: RunManager): Promise<Span | undefined> {
  const handler = handlers?.find(({ name }) => name === 'OpenInferenceLangChainTracer');
  // LangChain runs callbacks in the background, so the span may start just after the call.
  if (handler && !handler.runs?.[runId]) await new Promise((resolve) => setImmediate(resolve));
  return handler?.runs?.[runId]?.span;
}
