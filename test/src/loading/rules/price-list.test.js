import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { dollarsFor } from '../../../../processors/rules/spending/prices.js';
import { listedPrice } from '../../../../src/loading/rules/price-list.js';

const NOW_MS = Date.parse('2026-01-15T12:00:00Z');
const inputRate = (model, atMs = NOW_MS) => listedPrice(model, atMs)?.input;

test("our arithmetic gives the library's own price, for each model of the large providers", async () => {
  const providers = (await waitForUpdate()).filter(({ id }) => /^(openai|anthropic|google|aws|perplexity)$/.test(id));
  let compared = 0;
  for (const { id: provider, models } of providers) {
    for (const { id: name } of models) {
      const price = listedPrice({ name, provider }, NOW_MS);
      // The larger prompt reaches the dearer tier of a model that has one.
      for (const inputTokens of price ? [5000, 500_000] : []) {
        const given = {
          input_tokens: inputTokens,
          output_tokens: 700,
          cache_read_tokens: 900,
          cache_write_tokens: 300,
        };
        const theirs = calcPrice(given, name, { providerId: provider, timestamp: new Date(NOW_MS) });
        if (!theirs) continue;
        const usage = { inputTokens, outputTokens: 700, cacheReadTokens: 900, cacheWriteTokens: 300 };
        expect(dollarsFor(usage, price), `${provider} ${name}`).toBeCloseTo(theirs.total_price, 9);
        compared++;
      }
    }
  }
  expect(compared).toBeGreaterThan(200);
});

test('a call is priced at its own time, and not at all without one if the price has changed', () => {
  const rates = ['2025-06-01', '2025-07-01'].map((day) => inputRate({ name: 'o3' }, Date.parse(day)));
  expect([...rates, listedPrice({ name: 'o3' }, null), inputRate({ name: 'gpt-4o' }, null)]).toEqual([
    10,
    2,
    'needs_time',
    2.5,
  ]);
});

test.each([
  [{ name: 'gpt-4o-2024-08-06', provider: 'openai.chat' }, 2.5],
  [{ name: 'gpt-4o', provider: 'langchain' }, 2.5],
  [{ name: 'openai/gpt-4o', provider: 'litellm' }, 2.5],
  [{ name: 'models/gemini-2.0-flash' }, 0.1],
  [{ name: 'claude-3-5-haiku-20241022', provider: 'openai' }, 0.8],
  [{ name: 'gpt-4o-2031-01-01', requested: 'gpt-4o' }, 2.5],
  [{ name: 'house-large', requested: 'gpt-4o' }, undefined],
  [{ name: 'whisper-1', provider: 'openai' }, undefined],
  [{ name: `gpt-4o-${'x'.repeat(300)}` }, undefined],
])('%j costs %s', (model, rate) => {
  expect(inputRate(model)).toBe(rate);
});
