/** Guards a LangChain tool. A pause is a LangGraph interrupt, in the shape of LangChain's own approval of one call. */

import type { Answer, GuardedCall } from '../../guarded-calls/guarded-call.js';
import type { Ending } from '../../guarded-calls/outcome.js';
import { isObject, override } from '../../shared.js';

/** LangGraph keeps the answers to a task's interrupts here, in order. */
interface Scratchpad {
  readonly interruptCounter: number;
  readonly resume: readonly unknown[];
  readonly nullResume?: unknown;
  readonly currentTaskInput?: unknown;
}

export interface RunConfig {
  readonly toolCall?: { readonly id?: string };
  readonly state?: unknown;
  readonly metadata?: { readonly lc_agent_name?: string };
  readonly interrupt?: (value: object) => unknown;
  readonly configurable?: {
    readonly thread_id?: string | number;
    readonly __pregel_checkpointer?: unknown;
    readonly __pregel_scratchpad?: Scratchpad;
  };
}

const taskInputOf = (config: RunConfig): unknown => config.configurable?.__pregel_scratchpad?.currentTaskInput;

export function historyOf(config: RunConfig): readonly unknown[] {
  const state = config.state ?? taskInputOf(config);
  const messages = isObject(state) && !Array.isArray(state) ? state.messages : state;
  return Array.isArray(messages) ? messages : [];
}

/** A resumed task runs again from its start, so its other calls would run twice, and could take this one's answer. */
function sharesTask(config: RunConfig): boolean {
  const input = taskInputOf(config);
  if (isObject(input) && 'lg_tool_call' in input) return false;
  const turn = historyOf(config).findLast((message) => isObject(message) && message.type === 'ai');
  return isObject(turn) && Array.isArray(turn.tool_calls) && turn.tool_calls.length > 1;
}

function answerIn(resumed: unknown): Answer | undefined {
  if (!isObject(resumed) || (resumed.type !== 'approve' && resumed.type !== 'reject')) return undefined;
  const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  const decision = resumed.type === 'approve' ? 'approved' : 'denied';
  return { decision, approver: text(resumed.approver), message: text(resumed.message) };
}

/** Throws LangGraph's interrupt to pause. LangGraph then calls the tool anew, with the answer. */
export async function decide(call: GuardedCall, tool: string, args: unknown, config: RunConfig): Promise<void> {
  const { interrupt, configurable: { __pregel_checkpointer: saver, __pregel_scratchpad: pad } = {} } = config;
  if (!interrupt || !saver || !pad) return call.decide();
  if (sharesTask(config)) {
    await call.check();
    return call.isAsked ? call.refuseUnasked('To have a person asked, make this call on its own.') : undefined;
  }
  // A waiting answer is read before the guard is asked, or a refusal would be missed if the guard now allows the call.
  if (!answerIn(pad.resume[pad.interruptCounter + 1] ?? pad.nullResume)) {
    await call.check();
    if (!call.isAsked) return;
    call.pause();
  }
  const resumed = interrupt({
    type: 'tool_approval',
    tool_call_id: call.callId,
    name: tool,
    args,
    description: call.reason,
  });
  const [answer] = isObject(resumed) && Array.isArray(resumed.decisions) ? resumed.decisions : [resumed];
  await call.resume(answerIn(answer) ?? { decision: 'denied' });
}

export const endingOf = (hasArtifact: boolean): Ending => ({
  isLastChunkResult: true,
  // The tool's own interrupt is a pause. A command to the parent graph is thrown too, by a call that did run.
  isPause: (thrown) => isObject(thrown) && thrown.is_bubble_up === true,
  outcomeOf(returned) {
    const result = hasArtifact && Array.isArray(returned) ? returned[0] : returned;
    if (!isObject(result) || result.type !== 'tool' || !result.lc_direct_tool_output) return { result };
    return result.status === 'error' ? { error: result.content } : { result: result.content };
  },
});

/** The tool calls that were refused. LangChain passes the one object all the way to `_call`. */
export const refusedCalls = new WeakSet<object>();

/**
 * A refusal is returned as text, since an error that is thrown ends the run under any `wrapToolCall` middleware. This
 * marks the message that LangChain makes of that text as an error.
 */
export function markRefusals(tool: object): void {
  const { call } = tool as { call(input: unknown, config?: RunConfig, ...rest: unknown[]): Promise<unknown> };
  override(tool, 'call', async function (this: unknown, input: unknown, config?: RunConfig, ...rest: unknown[]) {
    const output = await call.call(this, input, config, ...rest);
    if (config?.toolCall && refusedCalls.delete(config.toolCall) && isObject(output)) {
      // A checkpoint saves a message as the fields that it was made from.
      for (const fields of [output, output.lc_kwargs]) if (isObject(fields)) fields.status = 'error';
    }
    return output;
  });
}
