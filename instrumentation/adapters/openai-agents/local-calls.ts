/** Records the calls that the runner makes in this process: function, shell, patch and computer tools, and handoffs. */

import { failRunningTool, invoke, type ToolSpec, toolSpec } from '../../call.js';
import { captured } from '../../capture.js';
import { definitionOf } from '../../schema.js';
import { isObject, override, safely } from '../../shared.js';
import { claim, effectOf, isClaimed } from '../options.js';
import { parsedArguments } from './arguments.js';
import { currentAgentsSpan, currentOtelSpan, inFrameworkTrace } from './framework-spans.js';
import type { OpenAIAgentOptions } from './options.js';
import { wrapNextCall } from './wrap-next-call.js';

export interface RunContext {
  isToolApproved(call: { toolName: string; callId: string }): boolean | undefined;
}

export interface Tool {
  readonly type: string;
  readonly name: string;
  readonly description?: string;
  readonly parameters?: unknown;
  readonly shell?: object;
  readonly editor?: object;
}

export interface ToolCall {
  readonly callId?: string;
  readonly arguments?: string;
  readonly action?: object;
  readonly actions?: readonly object[];
  readonly operation?: { readonly type: string };
}

export interface Handoff {
  readonly toolName: string;
  onInvokeHandoff(context: unknown, input: string): unknown;
}

const EDITOR_METHODS: Readonly<Record<string, string>> = {
  create_file: 'createFile',
  update_file: 'updateFile',
  delete_file: 'deleteFile',
};

const argumentsOf = ({ arguments: text, actions, action, operation }: ToolCall): unknown =>
  actions?.length ? { actions } : (action ?? operation ?? parsedArguments(text));

const outputOf = (result: unknown): unknown => (isObject(result) && result.output) || '';

/** For each call that is followed from hook to hook, a function that takes its output. */
const awaitingEnd = new WeakMap<ToolCall, (output: string) => void>();

export function onToolStart(runContext: RunContext, tool: Tool, call: ToolCall, options: OpenAIAgentOptions): void {
  // The framework's traces have this one name for every computer tool.
  const name = tool.type === 'computer' ? 'computer' : tool.name;
  const agentsSpan = currentAgentsSpan();
  const ownSpan = agentsSpan?.spanData.type === 'function' ? agentsSpan : undefined;
  const { callId } = call;
  const isApproved = callId !== undefined && runContext.isToolApproved({ toolName: tool.name, callId });
  const frameworkSpan = ownSpan && currentOtelSpan(options);
  const record = (more: Partial<ToolSpec>, fn: () => unknown, args = (): unknown => argumentsOf(call)): unknown => {
    const spec = toolSpec(name, 'framework', { effect: effectOf(options, name), ...more });
    return invoke(spec, { args, callId, isApproved, frameworkSpan }, fn);
  };
  const ofFunction: Partial<ToolSpec> = {
    definition: definitionOf(name, tool.parameters, tool.description),
    // The framework turns what a function throws into a result for the model.
    failureOf: (result) => (ownSpan?.error || isFailureText(result) ? String(result) : undefined),
  };
  const ofOutput: Partial<ToolSpec> = { contentOf: (result) => captured(outputOf(result), 'result', name) };
  const edit = EDITOR_METHODS[call.operation?.type ?? ''];

  // The hook is not shown a function's arguments when they are invalid.
  if (wrapNextCall(tool, 'invoke', (fn, [, text]) => record(ofFunction, fn, () => parsedArguments(String(text)))))
    return;
  if (tool.shell && wrapNextCall(tool.shell, 'run', (fn) => record(ofOutput, fn))) return;
  if (tool.editor && edit && wrapNextCall(tool.editor, edit, (fn) => record(ofOutput, () => applyPatch(fn)))) return;
  // A computer's call is several calls of its methods, and a frozen object cannot be wrapped.
  record(tool.type === 'computer' ? OF_COMPUTER : ofFunction, () => new Promise((end) => awaitingEnd.set(call, end)));
}

export function onToolEnd(call: ToolCall, output: string): void {
  awaitingEnd.get(call)?.(output);
}

/** In place of base64, the framework gives no text if an action throws, one word if it is aborted, or the words of a refusal. */
const NO_SCREENSHOT = /^(?:aborted)?$| /;

/** The result is a screenshot, which no rule can read. */
const OF_COMPUTER: Partial<ToolSpec> = {
  contentOf: () => undefined,
  failureOf: (output) => (NO_SCREENSHOT.test(String(output)) ? String(output) : undefined),
};

const isFailureText = (result: unknown): boolean =>
  typeof result === 'string' && result.startsWith('An error occurred while running the tool');

/** An editor may return its failure, which the framework's own span does not show. */
async function applyPatch(edit: () => unknown): Promise<unknown> {
  const result = await edit();
  if (isObject(result) && result.status === 'failed') safely(() => failRunningTool(String(result.output ?? '')));
  return result;
}

/** A handoff is a call like any other, and its result names the agent that takes over. */
export function traceHandoff(handoff: Handoff, options: OpenAIAgentOptions): void {
  const { onInvokeHandoff } = handoff;
  if (isClaimed(onInvokeHandoff)) return;
  function traced(this: Handoff, runContext: unknown, input: string): unknown {
    const { toolName: name } = this;
    const spec = toolSpec(name, 'framework', {
      effect: effectOf(options, name),
      contentOf: (next) => captured({ assistant: isObject(next) && next.name }, 'result', name),
    });
    const details = { args: (): unknown => parsedArguments(input) };
    return inFrameworkTrace(options, () => invoke(spec, details, () => onInvokeHandoff.call(this, runContext, input)));
  }
  claim(traced);
  override(handoff, 'onInvokeHandoff', traced);
}
