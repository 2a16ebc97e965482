/** Records the calls that the runner makes in this process: function, shell, patch and computer tools, and handoffs. */

import { failRunningTool, invoke, type ToolSpec, toolSpec } from '../../call.js';
import { captured } from '../../capture.js';
import type { Outcome } from '../../guarded-calls/outcome.js';
import { isObject, override, safely } from '../../shared.js';
import { claim, effectOf, isClaimed } from '../options.js';
import { parsedArguments } from './arguments.js';
import { currentAgentsSpan, currentOtelSpan, inFrameworkTrace } from './framework-spans.js';
import { decided, type GuardedAgent } from './guard.js';
import type { OpenAIAgentOptions } from './options.js';
import { type RunContext, specOf, type Tool } from './tools.js';
import { wrapNextCall } from './wrap-next-call.js';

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

/** How one kind of tool's calls are recorded, refused and reported to a guard. */
interface Kind extends Partial<ToolSpec> {
  readonly refuse: (reason: string) => unknown;
  readonly outcomeOf: (returned: unknown) => Outcome;
}

export function onToolStart(runContext: RunContext, tool: Tool, call: ToolCall, owner: GuardedAgent): void {
  const { options } = owner;
  const agentsSpan = currentAgentsSpan();
  const ownSpan = agentsSpan?.spanData.type === 'function' ? agentsSpan : undefined;
  const { callId } = call;
  const isApproved = callId !== undefined && runContext.isToolApproved({ toolName: tool.name, callId });
  const frameworkSpan = ownSpan && currentOtelSpan(options);
  const record = (spec: ToolSpec, fn: () => unknown, args = (): unknown => argumentsOf(call)): unknown =>
    invoke(spec, { args, callId, isApproved, frameworkSpan }, fn);
  const run = (
    { refuse, outcomeOf, ...more }: Kind,
    fn: () => unknown,
    args = (): unknown => argumentsOf(call),
  ): unknown => {
    const spec = specOf(tool, options, more);
    if (!options.guard) return record(spec, fn, args);
    const guarded = async (): Promise<unknown> =>
      (await decided(runContext, owner, tool, spec, args(), callId))?.run(fn, refuse, { outcomeOf });
    return record(spec, guarded, args);
  };
  // The framework turns what a function throws into a result for the model.
  const failureOf = (result: unknown): string | undefined =>
    ownSpan?.error || isFailureText(result) ? String(result) : undefined;
  const ofFunction: Kind = {
    failureOf,
    refuse: (reason) => reason,
    outcomeOf: (result) => (failureOf(result) === undefined ? { result } : { error: String(result) }),
  };
  const ofOutput = (refuse: Kind['refuse']): Kind => ({
    contentOf: (result) => captured(outputOf(result), 'result', tool.name),
    refuse,
    outcomeOf: (result) => (isFailedPatch(result) ? { error: outputOf(result) } : { result: outputOf(result) }),
  });
  const edit = EDITOR_METHODS[call.operation?.type ?? ''];

  // The hook is not shown a function's arguments when they are invalid.
  if (wrapNextCall(tool, 'invoke', (fn, [, text]) => run(ofFunction, fn, () => parsedArguments(String(text))))) return;
  if (tool.shell && wrapNextCall(tool.shell, 'run', (fn) => run(ofOutput(refuseCommand), fn))) return;
  if (tool.editor && edit && wrapNextCall(tool.editor, edit, (fn) => run(ofOutput(refusePatch), () => applyPatch(fn))))
    return;
  if (options.guard && tool.type !== 'computer')
    throw new TypeError(`the guard cannot stop the frozen tool "${tool.name}"`);
  // A computer's call is several calls of its methods, and a frozen object cannot be wrapped.
  const spec = specOf(tool, options, tool.type === 'computer' ? OF_COMPUTER : { failureOf });
  record(spec, () => new Promise((end) => awaitingEnd.set(call, end)));
}

const refuseCommand = (stderr: string): object => ({
  output: [{ stdout: '', stderr, outcome: { type: 'exit', exitCode: null } }],
});
const refusePatch = (output: string): object => ({ status: 'failed', output });
const isFailedPatch = (result: unknown): boolean => isObject(result) && result.status === 'failed';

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
  if (isFailedPatch(result)) safely(() => failRunningTool(String(outputOf(result))));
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
