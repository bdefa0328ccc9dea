import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

test('a parameter that the API rejects is named before the run, which ends early', async () => {
  const { env, requests } = await modelServer(() => ({
    status: 400,
    body: { error: { message: 'top_k: Extra inputs' } },
  }));
  const model = { id: 'anthropic/claude-haiku-5-5', params: { top_k: 1 } };
  const { evals, run } = project(
    { 'evals/a.yaml': { agent: { model }, tasks: [{ id: 't', prompt: 'Hi', expect: [{ contains: 'a' }] }] } },
    env,
  );
  expect((await evals(['check'])).output).toContain('rejects every request with `top_k`');
  const { code, stderr } = await run(['--live', '--trials', '30', '--concurrency', '1']);
  expect(stderr).toContain('rejects every request with `top_k`');
  expect([code, requests.length]).toEqual([3, 5]);
});

test('a judge is asked for an explanation, and its refusal is quoted', async () => {
  const body = { content: [], stop_reason: 'refusal', stop_details: { explanation: 'Blocked by a classifier.' } };
  const { env, requests } = await modelServer(() => ({ status: 200, body }));
  const tasks = [{ id: 't', prompt: 'Hi', script: [{ say: 'Hello' }], expect: [{ judge: 'Is it polite?' }] }];
  const { run } = project({ 'evals/a.yaml': { judge: 'anthropic/m', agent: { model: 'stub' }, tasks } }, env);
  expect((await run(['--live'])).output).toContain('Blocked by a classifier.');
  expect(requests[0].body.system).toContain('a short explanation');
  expect(requests[0].body.system).not.toContain('reasoning');
});
