import { type EffectClass, invoke, toolSpec } from '../../call.js';
import { acceptGuard, warnUnguarded } from '../../guarded-calls/option.js';
import { definitionOf } from '../../schema.js';
import { isObject, safely, shared } from '../../shared.js';
import { type AdapterOptions, claim, effectOf, isClaimed } from '../options.js';
import { type CallOptions, guardedHooks, type Hooks } from './guard.js';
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
  acceptGuard(options);
  safely(() => listenForProviderCalls(options));
  const entries = Object.entries(tools).map(([name, tool]) => [name, traced(name, tool, options)]);
  return Object.fromEntries(entries);
}

interface Source {
  readonly own: Hooks;
  readonly ours: Hooks;
  readonly effect: EffectClass | undefined;
}

/** What each `execute` of ours was made from, so that a tool that is traced already can be given a guard. */
const sources = shared('aiSdkSources', () => new WeakMap<object, Source>());

function traced(name: string, tool: object, options: AdapterOptions): object {
  const { execute, needsApproval, description, inputSchema, isProviderExecuted } = tool as Record<string, unknown>;
  const { guard } = options;
  if (isProviderExecuted) {
    if (guard) warnUnguarded(name, 'the provider runs it');
    return copyWith(tool, providerHooks(name, tool, options), watchOffers(tool));
  }
  if (typeof execute !== 'function') {
    if (guard) warnUnguarded(name, 'it has no `execute`: guard the function that runs it with tool()');
    return tool;
  }
  if (isClaimed(execute) && !guard) return tool;
  const earlier = sources.get(execute);
  const schema = isObject(inputSchema) && 'jsonSchema' in inputSchema ? inputSchema.jsonSchema : inputSchema;
  const definition = definitionOf(name, schema instanceof Promise ? undefined : schema, description);
  const effect = effectOf(options, name) ?? earlier?.effect;
  const spec = toolSpec(name, 'framework', { effect, definition });
  const record = (input: unknown, call: CallOptions | undefined, fn: () => unknown): unknown =>
    invoke(spec, { args: () => input, callId: call?.toolCallId }, fn);
  const own = {
    execute: earlier?.own.execute ?? execute.bind(tool),
    needsApproval:
      earlier && earlier.ours.needsApproval === needsApproval ? earlier.own.needsApproval : bound(needsApproval, tool),
  };
  const ours: Hooks = guard
    ? guardedHooks(guard, spec, own, record)
    : { execute: (input, call) => record(input, call, () => own.execute(input, call)) };
  claim(ours.execute);
  sources.set(ours.execute, { own, ours, effect });
  return copyWith(tool, ours);
}

const bound = (hook: unknown, tool: object): Hooks['needsApproval'] =>
  typeof hook === 'function' ? hook.bind(tool) : Boolean(hook);

const copyWith = (tool: object, ...additions: object[]): object =>
  Object.create(
    Object.getPrototypeOf(tool),
    Object.assign({}, ...[tool, ...additions].map(Object.getOwnPropertyDescriptors)),
  );
