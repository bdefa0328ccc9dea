import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { managedService } from '../harnesses/managed-service.ts';
import { LOOP, lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { CENT, healthy, JUDGE, PRICED, site, suiteOf, USAGE } from './support.ts';

const judged = (count) => suiteOf(count, { judge: JUDGE, expect: [{ judge: 'Kind?' }] });

test('the cap holds with many calls in flight and judges, and a resume pays for nothing twice', async () => {
  const { evals, json, rows, server } = await site(judged(30), (request) => sleep(5, healthy(request)));
  const first = await evals(['run', '--live', '--max-cost', '0.555', '--concurrency', '20', '--out', 'r']);
  expect(first).toMatchObject({ code: 3, stdout: expect.stringContaining('evals run --resume r --max-cost') });
  expect(server.requests).toHaveLength(55);
  expect(await json('show', 'r')).toMatchObject({
    complete: false,
    failed: 0,
    paid_usd: 0.55,
    halted: { kind: 'budget' },
  });
  expect(new Set(rows('r').map(({ error }) => error?.kind))).toContain('budget');

  expect(await json('run', '--resume', 'r')).toMatchObject({ code: 3, failed: 0 });
  expect(server.requests.length).toBeLessThanOrEqual(56);
  expect(await json('run', '--resume', 'r', '--max-cost', '2')).toMatchObject({ code: 0, passed: 30, paid_usd: 0.9 });
  expect(server.requests).toHaveLength(90);
});

test.for([PRICED.price, { input: 0, output: 0 }])('far from the cap, calls at %o still overlap', async (price) => {
  let [active, most] = [0, 0];
  const { json } = await site(suiteOf(6, { agent: { model: { ...PRICED, price } } }), async (request) => {
    most = Math.max(most, ++active);
    await sleep(100);
    active--;
    return healthy(request);
  });
  expect(await json('run', '--live', '--max-cost', '100')).toMatchObject({ code: 0, complete: true });
  expect(most).toBeGreaterThan(1);
});

test('a simulated user counts', async () => {
  const user = { model: PRICED, instructions: 'Go on.', max_messages: 50 };
  const { json, server } = await site(suiteOf(1, { agent: { user } }), () => ({ say: 'right', usage: USAGE }));
  expect(await json('run', '--live', '--max-cost', '0.06')).toMatchObject({ code: 3, failed: 0, paid_usd: 6 * CENT });
  expect(server.requests).toHaveLength(6);
});

test('a priced stub counts', async () => {
  const model = { ...PRICED, id: 'stub', script: [{ say: 'right', tokens: 1000 }] };
  const { json } = await site(suiteOf(20, { agent: { model } }));
  expect(await json('run', '--max-cost', '0.05', '--out', 'r')).toMatchObject({ code: 3, passed: 5, cost_usd: 0.05 });
  expect(await json('run', '--resume', 'r', '--max-cost', '0.2')).toMatchObject({ code: 0, cost_usd: 0.2 });
});

test('a judge with no price is refused before any call, and a cap of 0 allows none', async () => {
  const { evals, write, server } = await site({ ...judged(2), judge: 'openai-chat/unlisted' });
  expect(await evals(['run', '--live', '--max-cost', '1'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no price is known for openai-chat/unlisted'),
  });
  write('evals/s.yaml', judged(2));
  expect((await evals(['run', '--live', '--max-cost', '0'])).code).toBe(3);
  expect(server.requests).toHaveLength(0);
});

test('a hosted session counts as one call', async () => {
  const service = await managedService([{ say: 'right' }]);
  const agent = { harness: 'managed-agents', model: 'anthropic/claude-sonnet-5-6' };
  const { run } = project({ 'evals/s.yaml': suiteOf(1, { agent }) }, service.env);
  const [{ cost_usd }] = (await run(['--live'])).rows;
  const { code, rows } = await run(['--live', '--trials', '6', '--max-cost', (2.5 * cost_usd).toFixed(8)]);
  expect(rows.map(({ status, error }) => error?.kind ?? status).sort()).toEqual([
    ...Array(4).fill('budget'),
    'passed',
    'passed',
  ]);
  expect([code, service.sessions.length]).toEqual([3, 3]);
});

test.skipIf(lacksSandbox)('a program as the harness is cut off, and goes on from its paid reply', async () => {
  const server = await modelServer(healthy);
  const { run, evals } = withProgram(LOOP, {}, { model: PRICED, tools: { look: { returns: 'seen' } } });
  const { code, rows, out } = await run(['--record', '--max-cost', '0.015'], server.env);
  expect([code, rows[0].error.kind, server.requests.length]).toEqual([3, 'budget', 1]);
  expect((await evals(['run', '--resume', out, '--max-cost', '1'], server.env)).code).toBe(0);
  expect(server.requests).toHaveLength(2);
  expect((await run()).code).toBe(0);
});

test('with 16 trials starting at once, a cap below the first call is passed by that call alone', async () => {
  const { json, server } = await site(suiteOf(32), (request) => sleep(20, healthy(request)));
  const summary = await json('run', '--live', '--max-cost', '0.005', '--concurrency', '16');
  expect(summary).toMatchObject({ code: 3, paid_usd: CENT });
  expect(server.requests).toHaveLength(1);
});

test('money is set aside for a thinking budget', async () => {
  const params = { thinking: { type: 'enabled', budget_tokens: 100_000 } };
  const model = { ...PRICED, id: 'anthropic/mock', params };
  const reply = (_, index) => sleep(20, { say: 'right', usage: { input: 10, output: index === 0 ? 100 : 100_000 } });
  const { json } = await site(suiteOf(16, { agent: { model } }), reply);
  expect(await json('run', '--live', '--max-cost', '3.5', '--concurrency', '16')).toMatchObject({ paid_usd: 3.001 });
});

test('`evals grade` stops at its cap, needs no price for the agent, and goes on from recorded verdicts', async () => {
  const agent = { model: 'openai-chat/unlisted' };
  const { evals, json, write, server } = await site(suiteOf(6, { agent }));
  await evals(['run', '--live', '--out', 'r']);
  write('evals/s.yaml', suiteOf(6, { agent, judge: JUDGE, expect: [{ judge: 'Kind?' }] }));
  const grade = (cap) => json('grade', 'r', '--record', '--max-cost', cap);
  expect(await grade('0.025')).toMatchObject({ code: 3, failed: 0, paid_usd: 0.02, halted: { kind: 'budget' } });
  expect(await grade('1')).toMatchObject({ code: 0, passed: 6, paid_usd: 0.04 });
  expect(server.requests).toHaveLength(12 + 6);
});

test('`evals fork` stops at its cap, which counts no replayed turn', async () => {
  const { evals, json, server } = await site(suiteOf(1));
  await evals(['run', '--live', '--out', 'r']);
  const summary = await json('fork', 'r', 't0', '--turn', '2', '--trials', '8', '--live', '--max-cost', '0.035');
  expect(summary).toMatchObject({ code: 3, passed: 3, failed: 0, paid_usd: 0.03, halted: { kind: 'budget' } });
  expect(server.requests).toHaveLength(2 + 3);
});
