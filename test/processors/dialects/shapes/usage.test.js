import { describe, expect, it } from 'vitest';
import { span } from '../../../support/assembly.js';
import { ofBare, ofMessages } from '../../../support/dialects.js';

/** Each is given the tokens of the input, those read from the cache, those written to it, and the total. */
const TRACERS = {
  GenAI: (input, read, written, total) => ({
    'gen_ai.operation.name': 'chat',
    'gen_ai.usage.input_tokens': input,
    'gen_ai.usage.output_tokens': 10,
    'gen_ai.usage.cache_read.input_tokens': read,
    'gen_ai.usage.cache_creation.input_tokens': written,
    'gen_ai.usage.total_tokens': total,
  }),
  OpenInference: (input, read, written, total) => ({
    'openinference.span.kind': 'LLM',
    'llm.token_count.prompt': input,
    'llm.token_count.completion': 10,
    'llm.token_count.prompt_details.cache_read': read,
    'llm.token_count.prompt_details.cache_write': written,
    'llm.token_count.total': total,
  }),
  'AI SDK': (input, read, written, total) => ({
    'ai.operationId': 'ai.generateText.doGenerate',
    'ai.usage.inputTokens': input,
    'ai.usage.outputTokens': 10,
    'ai.usage.cachedInputTokens': read,
    'ai.usage.inputTokenDetails.cacheWriteTokens': written,
    'ai.usage.totalTokens': total,
  }),
};
const usageOf = (attributes) => ofBare(span('llm', attributes)).usage;

describe.each(Object.entries(TRACERS))('cached tokens in %s', (_, tracer) => {
  it.each([
    ['are added when they exceed the input', [20, 900, 100], 1020],
    ['are added when the total has them apart', [2000, 900, 100, 3010], 3000],
    ['are not added when the input may include them', [2000, 900, 100], 2000],
    ['are not added when the total has them within the input', [2000, 900, 100, 2010], 2000],
    ['are not added when they are the whole input', [900, 900], 900],
  ])('%s', (_, counts, inputTokens) => {
    expect(usageOf(tracer(...counts))).toEqual({ inputTokens, outputTokens: 10 });
  });
});

it.each([
  [{ input: 2000, output: 10, input_cache_read: 900 }, 2900, 10],
  [{ input: 2000, output: 10, input_cached_tokens: 900, output_reasoning_tokens: 50, total: 2960 }, 2900, 60],
  [{ input: 2000, output: 10, input_cache_read: 900, output_reasoning: 5, total: 2010 }, 2000, 10],
])("reads Langfuse's counts %j", (counts, inputTokens, outputTokens) => {
  const attributes = { 'langfuse.observation.type': 'generation', 'langfuse.observation.usage_details': counts };
  expect(usageOf(attributes)).toEqual({ inputTokens, outputTokens });
});

it.each([
  [{ input_tokens: 2000, output_tokens: 10, cache_read_input_tokens: 900, cache_creation_input_tokens: 100 }, 3000],
  [{ prompt_tokens: 2000, completion_tokens: 10, cache_read_input_tokens: 900 }, 2000],
  [{ input_tokens: 2000, output_tokens: 10, input_tokens_details: { cached_tokens: 900 }, total_tokens: 2010 }, 2000],
])("reads a provider's counts %j in a list of messages", (usage, inputTokens) => {
  expect(ofMessages([{ role: 'assistant', content: 'Hi', usage }]).usage).toEqual({ inputTokens, outputTokens: 10 });
});

describe('the tokens that a cache served, and the model', () => {
  const CACHED = { inputTokens: 3000, cacheReadTokens: 900, cacheWriteTokens: 100 };
  const turnOf = (attributes, name = 'llm') => ofBare(span(name, attributes)).turns[0];

  it.each([
    ['GenAI', { 'gen_ai.request.model': 'a', 'gen_ai.response.model': 'a-1', 'gen_ai.provider.name': 'p' }],
    ['AI SDK', { 'ai.model.id': 'a', 'ai.response.model': 'a-1', 'ai.model.provider': 'p' }],
    ['OpenInference', { 'llm.model_name': 'a-1', 'llm.provider': 'p' }],
  ])('are read from %s, with the input counted either way', (tracer, named) => {
    for (const input of [2000, 3000]) {
      const turn = turnOf({ ...TRACERS[tracer](input, 900, 100, 3010), ...named });
      expect(turn).toMatchObject({ usage: CACHED, model: { name: 'a-1', provider: 'p' } });
    }
  });

  it('are read from Claude Code, which counts them apart', () => {
    const counts = { input_tokens: 2000, output_tokens: 10, cache_read_tokens: 900, cache_creation_tokens: 100 };
    const turn = turnOf({ ...counts, model: 'a' }, 'claude_code.llm_request');
    expect(turn).toMatchObject({ usage: CACHED, model: { name: 'a' } });
  });

  it.each([
    { input: 2000, output: 10, input_cache_read: 900, input_cache_creation: 100, total: 3010 },
    { input: 2000, output: 10, cache_read_input_tokens: 900, cache_creation_input_tokens: 100, total: 3010 },
  ])("are read from Langfuse's %j", (counts) => {
    const turn = turnOf({
      'langfuse.observation.type': 'generation',
      'langfuse.observation.model.name': 'a',
      'langfuse.observation.usage_details': counts,
    });
    expect(turn).toMatchObject({ usage: CACHED, model: { name: 'a' } });
  });

  it.each([
    { input_tokens: 2100, output_tokens: 10, cache_read_input_tokens: 900 },
    { prompt_tokens: 3000, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 900 } },
    { input_tokens: 3000, output_tokens: 10, input_tokens_details: { cached_tokens: 900 } },
    { input_tokens: 3000, output_tokens: 10, input_token_details: { cache_read: 900 } },
  ])("are read from a provider's %j", (usage) => {
    const [turn] = ofMessages([{ role: 'assistant', content: 'Hi', model: 'a', usage }]).turns;
    expect(turn).toMatchObject({ usage: { inputTokens: 3000, cacheReadTokens: 900 }, model: { name: 'a' } });
  });
});
