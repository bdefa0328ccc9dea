import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LOOP, lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { healthy, JUDGE, PRICED, site, suiteOf } from './support.ts';

const limitOf = ({ body }) => body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;
/** A model that would write 50,000 tokens, which cost $0.50. */
function wordy(request) {
  const output = Math.min(50_000, limitOf(request) ?? Number.POSITIVE_INFINITY);
  return { say: 'right', usage: { input: 10, output }, finish: output < 50_000 ? 'truncated' : undefined };
}

const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
const begun = { type: 'message_start', message: { content: [], usage: { input_tokens: 5, output_tokens: 1000 } } };
const chatUsage = { prompt_tokens: 5, completion_tokens: 1000 };
const streamed = (text, end) => ({
  raw: (response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(text, () => response[end]()),
});
/** Each costs a cent. */
const FAILED_ATTEMPTS = [
  ['a stream that ends early', 'anthropic', streamed(sse([begun]), 'end')],
  ['a broken connection', 'anthropic', streamed(sse([begun]), 'destroy')],
  ['a stream with an error', 'openai-chat', streamed(sse([{ usage: chatUsage }, { error: 'busy' }]), 'end')],
  ['a failed response', 'openai', { status: 200, body: { status: 'failed', usage: begun.message.usage } }],
  ['an error status', 'openai-chat', { status: 500, body: { error: 'busy', usage: chatUsage } }],
];

test.for(FAILED_ATTEMPTS)('the usage of %s is paid for, and its retries stop at the cap', async ([, id, failed]) => {
  let isDown = true;
  const suite = suiteOf(1, { agent: { model: { ...PRICED, id: `${id}/mock` } } });
  const { json, server } = await site(suite, (request) => (isDown ? failed : healthy(request)));
  const first = await json('run', '--live', '--max-cost', '0.025', '--out', 'r');
  expect(first).toMatchObject({ code: 3, paid_usd: 0.02, halted: { kind: 'budget' } });
  expect(server.requests).toHaveLength(2);
  isDown = false;
  const second = await json('run', '--resume', 'r', '--max-cost', '1');
  expect(second).toMatchObject({ code: 0, paid_usd: 0.04, retried: { paid_usd: 0.02 } });
});

test('an attempt that times out counts for what it had reported', async () => {
  const agent = { model: { ...PRICED, id: 'anthropic/mock' }, limits: { timeout_seconds: 1 } };
  const { json } = await site(suiteOf(1, { agent }), () => streamed(sse([begun]), 'flushHeaders'));
  expect(await json('run', '--live')).toMatchObject({ paid_usd: 0.01 });
});

test.for(['anthropic', 'openai', 'openai-chat'])('%s: a reply is limited to what is left', async (id) => {
  const params = id === 'anthropic' ? { max_tokens: 64_000 } : undefined;
  const suite = suiteOf(8, { agent: { model: { ...PRICED, id: `${id}/mock`, params } } });
  const { json, server, path } = await site(suite, wordy);
  const summary = await json('run', '--record', '--max-cost', '0.2');
  expect(summary).toMatchObject({ code: 3, failed: 0, passed: 0, paid_usd: 0.2, halted: { kind: 'budget' } });
  expect(server.requests.map(limitOf)).toEqual([20_000]);
  expect(existsSync(path('fixtures/cassettes'))).toBe(false);
});

test('calls in flight together cannot pass the cap, however short the first reply was', async () => {
  const { json } = await site(suiteOf(16), (request, index) => (index === 0 ? { say: 'right' } : wordy(request)));
  const summary = await json('run', '--live', '--max-cost', '3.2', '--concurrency', '16');
  expect(summary).toMatchObject({ code: 3, failed: 0, passed: 7, paid_usd: 3.00005 });
});

test('a server that ignores the limit cannot pass the cap unnoticed', async () => {
  const { json } = await site(suiteOf(1), () => ({ say: 'right', usage: { input: 10, output: 50_000 } }));
  const summary = await json('run', '--live', '--max-cost', '0.01');
  expect(summary).toMatchObject({ code: 3, paid_usd: 0.5, halted: { kind: 'budget' } });
});

test('a limit above what the model can write is left out again', async () => {
  const refusal = { status: 400, body: { error: { message: 'max_tokens is too large: at most 8192' } } };
  const { json } = await site(suiteOf(1), (request) => (limitOf(request) > 8192 ? refusal : healthy(request)));
  expect(await json('run', '--live', '--max-cost', '1')).toMatchObject({ code: 0, paid_usd: 0.02 });
});

test('a verdict that the cap cuts short is paid for in `evals grade`, and fails nothing', async () => {
  const { evals, json, write } = await site(suiteOf(1), (request) =>
    request.body.model === 'judge' ? wordy(request) : healthy(request),
  );
  await evals(['run', '--live', '--out', 'r']);
  write('evals/s.yaml', suiteOf(1, { judge: JUDGE, expect: [{ judge: 'Kind?' }] }));
  const summary = await json('grade', 'r', '--record', '--max-cost', '0.1');
  expect(summary).toMatchObject({ code: 3, failed: 0, paid_usd: 0.1, error_kinds: { budget: 1 } });
});

test.skipIf(lacksSandbox)("a program's request is limited too, and its failed attempts count", async () => {
  const server = await modelServer((request, index) => (index === 0 ? FAILED_ATTEMPTS[4][2] : wordy(request)));
  const { run } = withProgram(LOOP, {}, { model: PRICED });
  const { code, stdout } = await run(['--record', '--max-cost', '0.2', '--json'], server.env);
  expect([code, server.requests.map(limitOf)]).toEqual([3, [20_000, 19_000]]);
  expect(JSON.parse(stdout)).toMatchObject({ paid_usd: 0.2, error_kinds: { budget: 1 } });
});
