import { expect, test } from 'vitest';
import { findPricer, hasListPrice } from '../../src/providers/prices.ts';

test.each([
  'anthropic/claude-haiku-5-5',
  'anthropic/claude-sonnet-4-20250514',
  'anthropic/claude-sonnet-4-5-20250929',
  'anthropic/claude-sonnet-5-6-20261201',
  'openai/gpt-6.3-astra',
  'openai-chat/gpt-4o-2024-08-06',
])('%s has a list price', async (id) => {
  expect(await hasListPrice(id)).toBe(true);
});

test.each([
  'anthropic/claude-mythos-5-2',
  'anthropic/claude-opus-4-10',
  'openai/gpt-99',
  'openai-chat/claude-opus-4-1-distill',
  'openai-chat/gpt-oss-120b',
  'openai-chat/deepseek-chat',
  'openai-chat/llama3.2',
])('%s on a server that we do not know has none', async (id) => {
  expect(await hasListPrice(id, 'http://127.0.0.1:11434/v1')).toBe(false);
});

test("an open model has its host's price", async () => {
  expect(await hasListPrice('openai-chat/deepseek-chat', 'https://api.deepseek.com/v1')).toBe(true);
});

test.each([
  ['anthropic/claude-opus-5-6', 'anthropic/claude-opus-5-5', { cache_write_1h_tokens: 4000, web_searches: 3 }],
  ['openai/gpt-6.2-sol', 'openai/gpt-6.1-sol', { web_searches: 3 }],
])('%s has the surcharges of %s, whose base rates it shares', async (newer, older, surcharges) => {
  const [ours, listed] = await Promise.all([findPricer(newer), findPricer(older)]);
  for (const input of [20_000, 300_000]) {
    const usage = { input, output: 500, cache_read: 1000, cache_write: 9000 };
    expect(ours(usage, surcharges)).toBeCloseTo(listed(usage, surcharges), 8);
  }
});
