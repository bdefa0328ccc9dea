import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const task = (id, step, more = {}) => ({ id, prompt: 'Go', script: [step], expect: [{ contains: 'yes' }], ...more });
const tasks = (count, name, step) => Array.from({ length: count }, (_, index) => task(`${name}${index}`, step));
const [yes, no] = [
  { say: 'yes', tokens: 1000 },
  { say: 'no', tokens: 1000 },
];
const sevenOfTen = [...tasks(7, 'good', yes), ...tasks(3, 'bad', no)];
// A cent for each trial.
const agent = { model: { id: 'stub', price: { input: 0, output: 10 } } };

test.each([
  ['a pass rate that is just reached', { thresholds: { pass_rate: 0.7 } }, 0, '1 of 1 check met'],
  ['a pass rate that is missed', { thresholds: { pass_rate: 0.71 } }, 1, 'at least 71.0%; got 70.0%'],
  ['a pass rate of zero', { thresholds: { pass_rate: 0 }, tasks: tasks(1, 'bad', no) }, 0, 'at least 0%'],
  ['pass^k', { trials: 2, thresholds: { pass_hat_k: { 2: 0.8 } } }, 1, 'pass^2 at least 80.0%'],
  ['a cost that is just kept', { thresholds: { pass_rate: 0, cost_per_trial_usd: 0.01 } }, 0, '2 of 2 checks'],
  ['a cost of zero', { thresholds: { pass_rate: 0, cost_per_trial_usd: 0 } }, 1, 'at most $0; got $0.0100'],
  ['a cost per pass', { thresholds: { pass_rate: 0, cost_per_pass_usd: 0.012 } }, 1, 'got $0.0143'],
  ['a cost limit, which excuses no failure', { thresholds: { cost_per_trial_usd: 1 } }, 1, '3 failed'],
  [
    'a critical task under a threshold that is met',
    { thresholds: { pass_rate: 0.1 }, tasks: [...sevenOfTen, task('vital', no, { critical: true })] },
    1,
    'vital: critical task; 1 failed trial',
  ],
  ["a task's own threshold", { tasks: [task('a', no, { thresholds: { pass_rate: 0 } })] }, 0, '✓ shop › a'],
  [
    "a failure beside another task's threshold",
    { tasks: [task('a', no, { thresholds: { pass_rate: 0 } }), task('b', no)] },
    1,
    '2 failed',
  ],
  ['a capability suite', { capability: true, thresholds: { pass_rate: 1 } }, 0, 'got 70.0% (does not gate)'],
  [
    'one pass among errors',
    { thresholds: { pass_rate: 0.9 }, tasks: [task('a', yes), ...tasks(9, 'down', { fail: 'outage' })] },
    3,
    'unknown, as not every trial was graded',
  ],
])('%s: the run and the stored run agree', async (_, suite, code, words) => {
  const site = project({ 'evals/shop.yaml': { agent, tasks: sevenOfTen, ...suite } });
  const run = await site.run();
  expect(run).toMatchObject({ code, stdout: expect.stringContaining(words) });
  site.write('evals/shop.yaml', 'changed since');
  expect(await site.evals(['show', run.out, '--exit-code'])).toMatchObject({ code, stdout: run.stdout });
});

test('a threshold or a capability suite excuses no other suite', async () => {
  const site = project({
    'evals/a.yaml': { capability: true, tasks: sevenOfTen },
    'evals/b.yaml': { thresholds: { pass_rate: 0.7 }, tasks: sevenOfTen },
  });
  expect((await site.run()).code).toBe(0);
  site.write('evals/c.yaml', { tasks: [task('a', no)] });
  expect((await site.run()).code).toBe(1);
  site.write('evals/c.yaml', 'tasks: [');
  expect((await site.run()).code).toBe(2);
});

test.each([
  [{ pass_rate: 90 }, 'write 0.9 for 90%'],
  [{ pass_hat_k: { 3: 0.5 } }, 'needs 3 trials of each task'],
  [{ passrate: 1 }, 'pass_rate'],
])('the thresholds %j are refused before anything runs', async (thresholds, message) => {
  const run = await project({ 'evals/a.yaml': { thresholds, tasks: sevenOfTen } }).run();
  expect(run).toMatchObject({ code: 2, rows: [], stderr: expect.stringContaining(message) });
});

test('with a baseline the verdict decides, critical tasks still gate, and the stored run agrees', async () => {
  const site = project({ 'evals/a.yaml': { tasks: [task('a', yes), task('b', no)] } });
  const baseline = (await site.run()).out;
  async function codesWith(suite) {
    site.write('evals/a.yaml', suite);
    const run = await site.run(['--baseline', baseline]);
    const shown = await site.evals(['show', run.out, '--exit-code']);
    expect(shown.stdout).toBe(run.stdout);
    return [run.code, shown.code];
  }
  expect(await codesWith({ tasks: [task('a', yes), task('b', no)] })).toEqual([0, 0]);
  expect(await codesWith({ tasks: [task('a', yes), task('b', no, { critical: true })] })).toEqual([1, 1]);
  expect(await codesWith({ thresholds: { pass_rate: 0 }, tasks: [task('a', no), task('b', no)] })).toEqual([1, 1]);
});
