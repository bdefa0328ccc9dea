import { expect, test } from 'vitest';
import { served } from './harness.ts';

async function usageOf(id, events) {
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
  const { ask } = await served({ id, stream: true }, [{ status: 200, body }]);
  return (await ask()).usage;
}

const messages = (first, last) =>
  usageOf('anthropic/m', [
    { type: 'message_start', message: { content: [], usage: first } },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: last },
    { type: 'message_stop' },
  ]);

test.for([
  [{ input_tokens: 500 }, { input_tokens: 0, output_tokens: 12 }, { input: 500, output: 12 }],
  [{ input_tokens: 5, cache_read_input_tokens: 95 }, { input_tokens: 5, cache_read_input_tokens: 0 }, { input: 100 }],
  [{ input_tokens: 100 }, { input_tokens: 0, cache_read_input_tokens: 100 }, { input: 100, cache_read: 100 }],
  [{ input_tokens: 0 }, { input_tokens: 70, output_tokens: 3 }, { input: 70, output: 3 }],
])('a stream that reports %o and then %o used %o', async ([first, last, usage]) => {
  expect(await messages(first, last)).toMatchObject(usage);
});

test('a last chunk of zeros leaves the counts as they were', async () => {
  const choices = [{ delta: { content: 'hi' }, finish_reason: 'stop' }];
  const chunks = [
    { choices, usage: { prompt_tokens: 500, completion_tokens: 2 } },
    { choices: [], usage: { prompt_tokens: 0, completion_tokens: 0 } },
  ];
  expect(await usageOf('openai-chat/m', chunks)).toMatchObject({ input: 500, output: 2 });
});

test('usage of nothing but zeros is unknown', async () => {
  expect(await messages({ input_tokens: 0 }, { output_tokens: 0 })).toBeNull();
});

test("the vendor's own compaction counts", async () => {
  const own = { input_tokens: 10, output_tokens: 1 };
  const iterations = [
    { type: 'compaction', input_tokens: 900, output_tokens: 50 },
    { type: 'message', ...own },
  ];
  expect(await messages(own, { ...own, iterations })).toMatchObject({ input: 910, output: 51 });
});
