import { Command, MemorySaver } from '@langchain/langgraph';
import { createAgent, FakeToolCallingModel, tool } from 'langchain';
import { vi } from 'vitest';
import { traceLangChainTools } from '../../../instrumentation/index.js';
import { eachTool, effects, inRun } from './office.js';

// Any of these would upload the runs to LangSmith.
for (const name of ['LANGSMITH_TRACING', 'LANGSMITH_TRACING_V2', 'LANGCHAIN_TRACING', 'LANGCHAIN_TRACING_V2']) {
  vi.stubEnv(name, undefined);
}

export const plainTools = (more = {}) =>
  eachTool((name, schema, fn) => tool(more[name]?.fn ?? fn, { name, schema, ...more[name] }));

/** The checkpointer keeps the history, as serialised state. */
export const langChain =
  ({ around = inRun, tools = plainTools, beforeResume = (guard) => guard, ...settings } = {}) =>
  (firstGuard) => {
    const checkpointer = new MemorySaver();
    let guard = firstGuard;
    // The model numbers its replies, and one with the number of an earlier one would replace it.
    const script = [];
    return async (input, turns, isApproved) => {
      const model = new FakeToolCallingModel({ index: script.length, toolCalls: script });
      script.push(...turns, []);
      const reply = { pauses: 0, asked: [] };
      for (let next = { messages: input }; ; guard = await beforeResume(guard)) {
        const guarded = traceLangChainTools(tools(), { guard, effects });
        const agent = createAgent({ model, tools: guarded, checkpointer, ...settings });
        const config = { configurable: { thread_id: 'c' } };
        const { messages, __interrupt__: asked = [] } = await around(() => agent.invoke(next, config), {
          answer: () => undefined,
        });
        const results = messages.filter(({ type }) => type === 'tool');
        const shown = Object.fromEntries(results.map(({ tool_call_id, content }) => [tool_call_id, content]));
        if (asked.length === 0) return { ...reply, shown, results };
        reply.pauses += asked.length;
        reply.asked.push(...asked.map(({ value }) => value));
        const answer = { type: isApproved ? 'approve' : 'reject', approver: 'on-call' };
        next = new Command({ resume: Object.fromEntries(asked.map(({ id }) => [id, answer])) });
      }
    };
  };
