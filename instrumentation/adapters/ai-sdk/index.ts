import { invoke, toolSpec } from '../../call.js';
import { definitionOf } from '../../schema.js';
import { isObject, safely } from '../../shared.js';
import { type AdapterOptions, claim, effectOf, isClaimed } from '../options.js';
import { watchOffers } from './hosted-mcp.js';
import { listenForProviderCalls, providerHooks } from './provider-calls.js';

/**
 * Returns copies of an AI SDK tool set whose calls are steps of the enclosing run. With the AI SDK's telemetry on,
 * they add to its tool spans; with it off, they make their own.
 */
export function traceAiTools<Tools extends Readonly<Record<string, object>>>(
  tools: Tools,
  options: AdapterOptions = {},
): Tools {
  safely(() => listenForProviderCalls(options));
  const entries = Object.entries(tools).map(([name, tool]) => [name, traced(name, tool, options)]);
  return Object.fromEntries(entries);
}

function traced(name: string, tool: object, options: AdapterOptions): object {
  const { execute, description, inputSchema, isProviderExecuted } = tool as Record<string, unknown>;
  if (isProviderExecuted) return copyWith(tool, providerHooks(name, tool, options), watchOffers(tool));
  // With no `execute`, the app runs the tool by itself.
  if (typeof execute !== 'function' || isClaimed(execute)) return tool;
  const schema = isObject(inputSchema) && 'jsonSchema' in inputSchema ? inputSchema.jsonSchema : inputSchema;
  const definition = definitionOf(name, schema instanceof Promise ? undefined : schema, description);
  const spec = toolSpec(name, 'framework', { effect: effectOf(options, name), definition });
  const tracedExecute = (input: unknown, call?: { toolCallId?: string }): unknown =>
    invoke(spec, { args: () => input, callId: call?.toolCallId }, () => execute.call(tool, input, call));
  claim(tracedExecute);
  return copyWith(tool, { execute: tracedExecute });
}

const copyWith = (tool: object, ...additions: object[]): object =>
  Object.create(
    Object.getPrototypeOf(tool),
    Object.assign({}, ...[tool, ...additions].map(Object.getOwnPropertyDescriptors)),
  );
