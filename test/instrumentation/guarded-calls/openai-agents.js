import * as agents from '@openai/agents';
import { traceOpenAIAgent } from '../../../instrumentation/index.js';
import { eachTool, effects, inRun } from './office.js';

// The framework's default processor uploads to OpenAI.
agents.setTraceProcessors([]);

export const plainTools = (more = {}) =>
  eachTool((name, parameters, execute) => agents.tool({ name, description: name, parameters, execute, ...more[name] }));

const itemOf = ({ id, name, args, item }) =>
  item ? { callId: id, ...item } : { type: 'function_call', callId: id, name, arguments: JSON.stringify(args) };

/** Makes the calls of each turn, and then answers. It notes in `shown` what it is told of each. */
export function scriptedModel(turns, shown = {}) {
  const left = [...turns];
  const done = {
    type: 'message',
    role: 'assistant',
    status: 'completed',
    content: [{ type: 'output_text', text: 'Done.' }],
  };
  return {
    async getResponse({ input }) {
      for (const { callId, output } of input) if (output !== undefined) shown[callId] = JSON.stringify(output);
      return { usage: new agents.Usage(), output: left.shift()?.map(itemOf) ?? [done] };
    },
  };
}

/** The app gives the model only the newest message, and tells `run` nothing of it. */
export const openAIAgents =
  ({ isSaved = true, instrumentation, tools = plainTools, approval, ...settings } = {}) =>
  (guard) =>
  async (input, turns, isApproved) => {
    const reply = { shown: {}, pauses: 0 };
    const model = scriptedModel(turns, reply.shown);
    const build = () => {
      const agent = new agents.Agent({ name: 'office', model, tools: tools(), ...settings });
      return traceOpenAIAgent(agent, { guard, effects, instrumentation });
    };
    const runner = new agents.Runner({ tracingDisabled: !instrumentation });
    let [agent, state] = [build(), input];
    for (;;) {
      const result = await inRun(() => runner.run(agent, state));
      if (result.interruptions.length === 0) return reply;
      if (isSaved) agent = build();
      state = isSaved ? await agents.RunState.fromString(agent, result.state.toString()) : result.state;
      for (const asked of state.getInterruptions()) {
        reply.pauses++;
        state[isApproved ? 'approve' : 'reject'](asked, approval);
      }
    }
  };
