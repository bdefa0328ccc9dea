import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project, readJsonl } from '../support/project.ts';
import { corpusPath } from './data.ts';

const SLOW = { timeout: 240_000 };
const pathOf = (file) => corpusPath('benchmarks', file);
const expectedOf = (file) => JSON.parse(readFileSync(pathOf('expected.json'), 'utf8')).files[file];
const near = (value) => expect.closeTo(value, 5);
const allNear = (values) => Object.fromEntries(Object.entries(values).map(([k, value]) => [k, near(value)]));

/** Two real systems differ on some tasks, which a diff leaves unresolved with exit code 3. */
async function json(site, args) {
  const { code, stdout, output } = await site.evals([...args, '--json']);
  expect(args[0] === 'diff' ? [0, 1, 3] : [0, 1], output).toContain(code);
  return { code, ...JSON.parse(stdout) };
}

async function importFile(site, file, out) {
  await json(site, ['import', '--format', 'scores', file, '--out', out, '--no-traces']);
  return json(site, ['show', out]);
}

/** `rewards` maps each task to the rewards of its trials. */
function importRewards(site, name, rewards) {
  const rows = rewards.flatMap(([task_id, each]) => each.map((reward) => JSON.stringify({ task_id, reward })));
  site.write(`${name}.jsonl`, rows.join('\n'));
  return importFile(site, `${name}.jsonl`, name);
}

function expectRates(summary, { trials, successes, mean_of_task_means, pass_at_k, pass_hat_k }) {
  expect(summary).toMatchObject({ trials, passed: successes });
  expect(summary.variants).toMatchObject([
    { pass_rate: near(mean_of_task_means), pass_at_k: allNear(pass_at_k), pass_hat_k: allNear(pass_hat_k) },
  ]);
}

/** The corpus gives a minus b, and a diff B minus A. */
async function expectPair(site, { a, b, tasks, mean_diff, t_ci95 }) {
  const diff = await json(site, ['diff', b, a]);
  expect(diff).toMatchObject({ delta: near(mean_diff), interval: t_ci95.map(near), compared: { sampled: tasks } });
  return diff;
}

test.each([
  'tau-bench/gpt-4o-airline.rewards.jsonl',
  'tau-bench/gpt-4o-airline.trajectories.jsonl',
  'tau2-bench/toolorchestra-airline.rewards.jsonl',
])('the rates of %s', async (file) => {
  expectRates(await importFile(project(), pathOf(file), 'run'), expectedOf(file));
});

test("tau-bench's published pass^1 to pass^4 for GPT-4o on airline", async () => {
  const { variants } = await importFile(project(), pathOf('tau-bench/gpt-4o-airline.rewards.jsonl'), 'run');
  expect(Object.values(variants[0].pass_hat_k).map((rate) => rate.toFixed(3))).toEqual([
    '0.420',
    '0.273',
    '0.220',
    '0.200',
  ]);
});

test("CRUXEval's pass@1 to pass@10", async () => {
  const file = 'cruxeval/codellama-7b-input.jsonl';
  const rewards = readJsonl(pathOf(file)).map(({ task_id, passed }) => [task_id, passed]);
  expectRates(await importRewards(project(), 'crux', rewards), expectedOf(file));
});

test('the rates, intervals and pairs of SWE-bench Verified', SLOW, async () => {
  const file = 'swe-bench-verified/resolved.jsonl';
  const { systems, pairs } = expectedOf(file);
  const site = project();
  for (const { system, resolved } of readJsonl(pathOf(file))) {
    const rewards = Object.entries(resolved).map(([task, reward]) => [task, [reward]]);
    const { passed, variants } = await importRewards(site, system, rewards);
    expect([passed, variants[0].interval]).toEqual([systems[system].resolved, systems[system].wilson95.map(near)]);
  }
  expect(pairs.length).toBeGreaterThan(0);
  for (const pair of pairs) {
    await expectPair(site, pair);
    const [better, worse] = pair.a_better >= pair.b_better ? [pair.a, pair.b] : [pair.b, pair.a];
    const { p_value, verdict, code } = await json(site, ['diff', better, worse]);
    // At a tie, twice the one-sided p passes 1, where the two-sided one is cut off.
    expect(Math.min(1, 2 * p_value)).toBeCloseTo(pair.exact_sign_p, 5);
    expect([verdict === 'regressed', code]).toEqual(pair.exact_sign_p <= 0.05 ? [true, 1] : [false, 3]);
  }
});

test('the rates and paired intervals of Terminal-Bench 2, with its uneven trials', SLOW, async () => {
  const file = 'terminal-bench-2/successes.jsonl';
  const { systems, pairs } = expectedOf(file);
  const site = project();
  for (const { system, tasks } of readJsonl(pathOf(file))) {
    const rewards = Object.entries(tasks).map(([task, { successes, trials }]) => [
      task,
      Array.from({ length: trials }, (_, trial) => Number(trial < successes)),
    ]);
    expectRates(await importRewards(site, system, rewards), systems[system]);
  }
  expect(pairs.length).toBeGreaterThan(0);
  for (const pair of pairs) await expectPair(site, pair);
});
