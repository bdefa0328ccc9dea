import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { renderReply } from '../providers/synthetic-replies.ts';
import { healthy, PRICED, seeded, site, suiteOf, timeless } from './support.ts';

const refusal = (status, headers) => ({ status, headers, body: { error: { message: 'not now' } } });

function halfStream(request, afterwards) {
  const { body, headers } = renderReply(healthy(request), request, 'cut');
  return { raw: (response) => response.writeHead(200, headers).write(body.slice(0, 150), () => afterwards(response)) };
}

const FAULTS = [
  () => refusal(429, { 'retry-after-ms': '20' }),
  () => refusal(500),
  () => refusal(529),
  () => ({ raw: (response) => response.socket.resetAndDestroy() }),
  (request) => halfStream(request, (response) => response.destroy()),
  (request) => halfStream(request, () => {}),
];

test('1,000 trials get the same rows from a server that fails 30% of requests', { timeout: 240_000 }, async () => {
  const random = seeded(9);
  const counts = FAULTS.map(() => 0);
  let failureRate = 0;
  const model = { ...PRICED, stream: true, stall_seconds: 0.2 };
  const { json, rows } = await site(suiteOf(1000, { agent: { model } }), (request) => {
    if (random() >= failureRate) return healthy(request);
    const fault = Math.floor(random() * FAULTS.length);
    counts[fault]++;
    return FAULTS[fault](request);
  });
  const run = (out) => json('run', '--live', '--no-traces', '--concurrency', '64', '--out', out);
  await run('healthy');
  failureRate = 0.3;
  expect(await run('overloaded')).toMatchObject({ trials: 1000, failed: 142, errors: 0 });
  expect(timeless(rows('overloaded'))).toEqual(timeless(rows('healthy')));
  expect(Math.min(...counts)).toBeGreaterThan(100);
});

test('the requests in flight come down to what the provider allows', async () => {
  let [active, refused] = [0, 0];
  const { json } = await site(suiteOf(100), async (request) => {
    if (active >= 4) return ++refused && refusal(429, { 'retry-after-ms': '1' });
    active++;
    await sleep(30);
    active--;
    return healthy(request);
  });
  expect(await json('run', '--live', '--concurrency', '50')).toMatchObject({ trials: 100, errors: 0 });
  expect(refused).toBeLessThan(110);
});

test("retry-after holds back other trials too, and is not on the agent's clock", async () => {
  const arrivals = [];
  const suite = suiteOf(4, { agent: { limits: { timeout_seconds: 2 } } });
  const { json } = await site(suite, async (request, index) => {
    arrivals.push(performance.now());
    if (index === 0) return sleep(300, healthy(request));
    return index === 1 ? refusal(429, { 'retry-after': '3' }) : healthy(request);
  });
  expect(await json('run', '--live', '--concurrency', '2')).toMatchObject({ code: 0, passed: 4 });
  expect(arrivals[2] - arrivals[1]).toBeGreaterThan(2900);
});

test('a stalled stream is tried again before a short deadline can blame the agent', async () => {
  const suite = suiteOf(1, { agent: { model: { ...PRICED, stream: true }, limits: { timeout_seconds: 4 } } });
  const { json } = await site(suite, (request, index) => (index === 0 ? FAULTS[5](request) : healthy(request)));
  expect(await json('run', '--live')).toMatchObject({ code: 0, passed: 1 });
});
