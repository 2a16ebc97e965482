import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { traceAiTools } from '../../../instrumentation/index.js';
import { eachTool, effects, inRun } from './office.js';

export const plainTools = (more = {}) =>
  Object.fromEntries(eachTool((name, inputSchema, execute) => [name, tool({ inputSchema, execute, ...more[name] })]));

/** Makes the calls of each turn, and then answers. It notes in `shown` what it is told of each. */
export function scriptedModel(turns, shown = {}) {
  const left = [...turns];
  const doGenerate = async ({ prompt }) => {
    for (const part of prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []))) {
      shown[part.toolCallId] = JSON.stringify(part.output);
    }
    const content = (left.shift() ?? []).map(({ id, name, args }) => ({
      type: 'tool-call',
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(args),
    }));
    const finishReason = { unified: content.length > 0 ? 'tool-calls' : 'stop' };
    return { content, finishReason, usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } }, warnings: [] };
  };
  const doStream = async (request) => {
    const { content, ...rest } = await doGenerate(request);
    return { stream: simulateReadableStream({ chunks: [...content, { type: 'finish', ...rest }] }) };
  };
  return new MockLanguageModelV4({ doGenerate, doStream });
}

/** The app gives the model only the newest message. `tamper` changes the saved history before it is resumed. */
export const aiSdk =
  ({ isStreamed, tools = plainTools(), tamper = (json) => json, ...settings } = {}) =>
  (guard) =>
  async (input, turns, approved) => {
    const reply = { shown: {}, pauses: 0 };
    const model = scriptedModel(turns, reply.shown);
    let messages = [{ role: 'user', content: input }];
    for (;;) {
      const [content, added] = await inRun(
        async () => {
          const guarded = traceAiTools(tools, { guard, effects });
          const request = { model, messages, tools: guarded, stopWhen: stepCountIs(9), ...settings };
          const result = await (isStreamed ? streamText(request) : generateText(request));
          return [(await result.steps).at(-1).content, await result.responseMessages];
        },
        { input, answer: () => undefined },
      );
      const asked = content.filter(({ type, isAutomatic }) => type === 'tool-approval-request' && !isAutomatic);
      if (asked.length === 0) return reply;
      reply.pauses += asked.length;
      const answers = asked.map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved }));
      messages = JSON.parse(tamper(JSON.stringify([...messages, ...added, { role: 'tool', content: answers }])));
    }
  };
