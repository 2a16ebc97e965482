import { context, propagation, trace } from '@opentelemetry/api';
import { node, tracing } from '@opentelemetry/sdk-node';
import { afterAll, beforeAll, describe } from 'vitest';
import { aiSdk } from './ai-sdk.js';
import { langChain } from './langchain.js';
import { mcp } from './mcp.js';
import { holdsTheGuard } from './office.js';
import { openAIAgents } from './openai-agents.js';
import { plainLoop } from './plain-tools.js';

describe.each([
  ['with no SDK', () => {}],
  ['sampled out', () => new node.NodeTracerProvider({ sampler: new tracing.AlwaysOffSampler() }).register()],
])('%s', (_, setUp) => {
  beforeAll(setUp);
  afterAll(() => {
    for (const api of [trace, context, propagation]) api.disable();
  });
  describe('tool', () => holdsTheGuard(plainLoop, undefined, { canAsk: false }));
  describe('the AI SDK', () => holdsTheGuard(aiSdk()));
  describe('OpenAI Agents', () => holdsTheGuard(openAIAgents()));
  describe('LangChain', () => holdsTheGuard(langChain()));
  describe('an MCP client', () => holdsTheGuard(mcp('SDK 1', 'client')));
});
