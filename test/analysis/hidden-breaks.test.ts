import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const task = (id, say = 'yes') => ({ id, prompt: 'Well?', script: [{ say }], expect: [{ equals: 'yes' }] });

test('a met threshold excuses a new task that fails, but not one that takes the place of a reliable task', async () => {
  const suiteWith = (...more) => ({ thresholds: { pass_rate: 0.5 }, tasks: [task('a'), task('b'), ...more] });
  const app = project({ 'evals/s.yaml': suiteWith(task('old')) });
  const { out } = await app.run();
  app.write('evals/s.yaml', suiteWith(task('old'), task('new', 'no')));
  expect((await app.run(['--baseline', out])).code).toBe(0);
  app.write('evals/s.yaml', suiteWith(task('new', 'no')));
  expect((await app.run(['--baseline', out, '--report', 'junit.xml'])).code).toBe(1);
  expect(app.read('junit.xml')).toMatch(/name="new"[^>]*>\s*<failure/);
});

test('each trial has a seed of its own, and its recording replays', async () => {
  const server = await modelServer(() => ({ say: 'yes' }));
  const tasks = [{ id: 't', prompt: 'Well?', expect: [{ equals: 'yes' }] }];
  const agent = { model: { id: 'openai-chat/m', params: { seed: 5 } } };
  const app = project({ 'evals/s.yaml': { agent, trials: 3, tasks } }, server.env);
  expect((await app.run(['--record'])).code).toBe(0);
  expect((await app.run()).code).toBe(0);
  expect(server.requests.map(({ body }) => body.seed).sort()).toEqual([5, 6, 7]);
});
