// Runs the examples under "In a framework" in docs/guard.md.
import { readFileSync } from 'node:fs';
import { Command, MemorySaver } from '@langchain/langgraph';
import { Agent, Runner } from '@openai/agents';
import { generateText, stepCountIs } from 'ai';
import { createAgent, FakeToolCallingModel } from 'langchain';
import { describe, expect, it, vi } from 'vitest';
import * as instrumentation from '../../../instrumentation/index.js';
import * as aiSdk from './ai-sdk.js';
import * as langChain from './langchain.js';
import { answerOf, PAIRS } from './mcp.js';
import { call, implementation, newGuard, ran, STRANGER } from './office.js';
import * as openAIAgents from './openai-agents.js';

const AsyncFunction = (async () => {}).constructor;
const page = readFileSync('docs/guard.md', 'utf8');

async function runExample(heading, given, ending = '') {
  const [, code] = new RegExp(`# ${heading}\n.*?\`\`\`js\n(.*?)\`\`\``, 's').exec(page);
  const names = { ...instrumentation, guard: await newGuard(), conversation: 'c', input: 'Mail it', ...given };
  return new AsyncFunction(...Object.keys(names), code + ending)(...Object.values(names));
}

it('refuses the refund of the first example', async () => {
  const result = await runExample('In a framework', { issueRefund: implementation('refund') }, 'return result;');
  expect([result, ran]).toEqual([{ refused: true, error: expect.stringContaining('approve') }, []]);
});

describe.each(
  Object.entries({
    'AI SDK': (turns) => ({
      generateText,
      stepCountIs,
      model: aiSdk.scriptedModel(turns),
      tools: aiSdk.plainTools(),
      messages: [{ role: 'user', content: 'Mail it' }],
    }),
    'OpenAI Agents': (turns) => ({
      agent: new Agent({ name: 'support', model: openAIAgents.scriptedModel(turns), tools: openAIAgents.plainTools() }),
      runner: new Runner({ tracingDisabled: true }),
    }),
    LangChain: (turns) => ({
      createAgent,
      Command,
      checkpointer: new MemorySaver(),
      model: new FakeToolCallingModel({ toolCalls: [...turns, []] }),
      tools: langChain.plainTools(),
    }),
    MCP: async (_, askSomeone) => ({
      client: await PAIRS['SDK 1'](undefined, () => answerOf(askSomeone())),
      params: { name: 'mail', arguments: STRANGER },
    }),
  }),
)('the example for %s', (heading, setUp) => {
  it.each([true, false])('asks once, and heeds the answer %s', async (isYes) => {
    const askSomeone = vi.fn(() => isYes);
    await runExample(heading, { askSomeone, ...(await setUp([[call('mail', STRANGER)]], askSomeone)) });
    expect([askSomeone.mock.calls.length, ran.length]).toEqual([1, Number(isYes)]);
  });
});
