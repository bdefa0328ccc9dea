import { expect, test } from 'vitest';
import { PROTOCOLS, served } from './harness.ts';
import { renderReply } from './synthetic-replies.ts';

test.each(PROTOCOLS)(
  '%s reads a stream of 60,000 events without holding up the run',
  { timeout: 15_000 },
  async (protocol) => {
    const say = 'Léa said'.repeat(60_000);
    const { ask } = await served({ id: `${protocol}/m`, stream: true }, [{ say }]);
    expect((await ask()).message.text === say).toBe(true);
  },
);

test.each(['\r\n', '\r'])('the lines of a stream may end in %j', async (ending) => {
  const { ask } = await served({ id: 'anthropic/m', stream: true, retries: 0 }, (request) => {
    const whole = renderReply({ say: 'Hello' }, request, 'r');
    return { ...whole, body: whole.body.replaceAll('\n', ending) };
  });
  expect((await ask()).message.text).toBe('Hello');
});
