import { expect, test } from 'vitest';
import { project, readJsonl } from '../support/project.ts';
import { corpusPath } from './data.ts';

test("GPT-4o's airline failures come out as a few groups that name a tool, each trial with its turn", async () => {
  const file = corpusPath('benchmarks/tau-bench/gpt-4o-airline.trajectories.jsonl');
  const { evals, path } = project();
  await evals(['import', file, '--out', 'airline']);
  const { groups, failed } = JSON.parse((await evals(['explain', 'airline', '--json'])).stdout);
  const records = readJsonl(file).filter(({ reward }) => reward < 1);
  expect(failed).toBe(records.length);
  expect(groups.length).toBeLessThanOrEqual(6);
  expect(groups[0].count).toBeLessThan(failed / 3);
  for (const { title, trials } of groups) {
    expect(title).toMatch(/_reservation|ran out of steps/);
    for (const { turn } of trials) expect(turn).toBeGreaterThan(0);
  }
  const rows = readJsonl(path('airline/trials.jsonl'));
  for (const { task_id, trial, info } of records) {
    const row = rows.find((one) => one.task === `${task_id}` && one.trial === trial + 1);
    expect(row.grades[0].expected_calls).toEqual(
      info.task.actions.map(({ name, kwargs }) => ({ tool: name, args: kwargs })),
    );
  }
});
