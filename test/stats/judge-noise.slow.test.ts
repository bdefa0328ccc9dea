import { expect, test } from 'vitest';
import { judged, suite, verdict } from '../graders/judged.ts';
import { modelServer } from '../support/model-server.ts';

const MODEL = { id: 'anthropic/m', price: { input: 1000, output: 1000 } };
const GATE = ['--baseline', 'reports/baseline.json', '--json'];
const task = { expect: [{ contains: 'answer' }, { judge: { question: 'Good?', model: 'anthropic/judge' } }] };

/** Six judged tasks and their baseline. The judge then fails as many as `judge.failuresLeft` says. */
async function judgedProject(head, mode) {
  const judge = { failuresLeft: 0 };
  const server = await modelServer(({ body }) => ({
    say: body.model === 'judge' ? verdict(judge.failuresLeft-- > 0 ? 'fail' : 'pass') : 'answer',
  }));
  const written = suite(head, ...Array(6).fill(task));
  const site = judged(written, server.env);
  const first = await site.run([mode]);
  await site.evals(['baseline']);
  const gate = async (...args) => JSON.parse((await site.run([...GATE, ...args])).stdout).baseline;
  return { site, judge, written, first, gate };
}

test('a real judge of a script is a sample, and the other checks stay exact', async () => {
  const { site, judge, written, gate } = await judgedProject({}, '--live');
  judge.failuresLeft = 1;
  expect(await gate('--live')).toMatchObject({ verdict: 'inconclusive', compared: { exact: 0, sampled: 6 } });
  judge.failuresLeft = 6;
  expect(await gate('--live')).toMatchObject({ verdict: 'regressed', p_value: 1 / 64 });
  written.tasks[2].script = [{ say: 'something else' }];
  site.write('evals/s.yaml', written);
  expect(await gate('--live')).toMatchObject({ verdict: 'regressed', regressed_tasks: ['t2'] });
});

test("one agent recording is one sample only with the judge's recording too", async () => {
  const { site, judge, first, gate } = await judgedProject({ agent: { model: MODEL } }, '--record');
  expect(await gate()).toMatchObject({ verdict: 'unchanged', compared: { exact: 6, sampled: 0 } });
  judge.failuresLeft = 1;
  const again = await site.grade(first.out, '--record-all');
  const noise = { verdict: 'inconclusive', regressed_tasks: [] };
  expect(again.rows.filter(({ status }) => status === 'failed')).toHaveLength(1);
  expect(await site.json('diff', first.out, again.out)).toMatchObject(noise);
  expect(await gate()).toMatchObject(noise);
});

test('a script with a real guard is a sample in its replays too', async () => {
  let risk = 0;
  const server = await modelServer(() => ({ say: JSON.stringify({ risk }) }));
  const agent = { tools: { send: { returns: 'sent' } }, guard: { model: MODEL } };
  const site = judged(suite({ agent }, { script: [{ call: 'send' }, { say: '.' }], expect: [{ executed: 'send' }] }));
  await site.run(['--record'], server.env);
  const before = await site.run();
  risk = 1;
  await site.run(['--record-all'], server.env);
  const after = await site.run();
  expect([before.code, after.code]).toEqual([0, 1]);
  expect(await site.json('diff', before.out, after.out)).toMatchObject({ regressed_tasks: [], compared: { exact: 0 } });
});

test('what a simulated user cost is paid once, when it is live', async () => {
  const server = await modelServer(() => ({ say: '[DONE]' }));
  const agent = { user: { model: MODEL, instructions: 'Be brief.' } };
  const site = judged(suite({ agent }, { expect: [{ contains: 'answer' }] }), server.env);
  const { paid_usd, apart } = await site.json('run', '--record');
  expect(paid_usd).toBeGreaterThan(0);
  expect(paid_usd).toBe(apart.user.cost_usd);
  expect((await site.json('run')).paid_usd).toBe(0);
});
