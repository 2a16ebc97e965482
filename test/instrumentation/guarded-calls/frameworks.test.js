// What must hold in every framework, with the spans graded afterwards.
import { OpenTelemetry } from '@ai-sdk/otel';
import { LangChainInstrumentation } from '@arizeai/openinference-instrumentation-langchain';
import { OpenAIAgentsInstrumentation } from '@arizeai/openinference-instrumentation-openai-agents';
import * as callbacks from '@langchain/core/callbacks/manager';
import { awaitAllCallbacks } from '@langchain/core/callbacks/promises';
import * as agents from '@openai/agents';
import { beforeAll, describe } from 'vitest';
import { recordSpans } from '../recorder.js';
import { aiSdk } from './ai-sdk.js';
import { langChain } from './langchain.js';
import { mcp, PAIRS } from './mcp.js';
import { holdsTheGuard } from './office.js';
import { openAIAgents } from './openai-agents.js';
import { plainLoop } from './plain-tools.js';

const spans = recordSpans();
const instrumentation = new OpenAIAgentsInstrumentation();
instrumentation.manuallyInstrument(agents);
agents.setTracingDisabled(false);

describe('tool', () => holdsTheGuard(plainLoop, spans, { canAsk: false }));

describe.each([
  ['the AI SDK', aiSdk()],
  ['the AI SDK, streaming', aiSdk({ isStreamed: true })],
  ['the AI SDK, with its telemetry', aiSdk({ telemetry: { integrations: [new OpenTelemetry()] } })],
  ['OpenAI Agents', openAIAgents()],
  ['OpenAI Agents, resumed in memory', openAIAgents({ isSaved: false })],
  ['OpenAI Agents, with OpenInference', openAIAgents({ instrumentation })],
  ['LangChain', langChain()],
  ...Object.keys(PAIRS).map((pair) => [`an MCP client, with ${pair}`, mcp(pair, 'client')]),
])('%s', (_, open) => holdsTheGuard(open, spans));

describe.each(Object.keys(PAIRS))('an MCP server, with %s', (pair) =>
  holdsTheGuard(mcp(pair, 'server'), spans, { seesMessages: false }),
);

describe('LangChain, with OpenInference and no `run`', () => {
  beforeAll(() => new LangChainInstrumentation().manuallyInstrument(callbacks));
  holdsTheGuard(langChain({ around: (fn) => fn().finally(awaitAllCallbacks) }), spans);
});
