import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const SECRET = 'c47e09b1d2aa63f5e8';

test('a task id that holds a secret is refused, and nothing is recorded', async () => {
  const tasks = [{ id: `login-${SECRET}`, prompt: 'Hi', expect: [{ contains: 'Hi' }] }];
  const app = project({ '.env': `SHOP_TOKEN=${SECRET}`, 'evals/s.yaml': { agent: { model: 'openai-chat/m' }, tasks } });
  const { code, output } = await app.run(['--record'], (await modelServer([{ say: 'Hi' }])).env);
  expect([code, existsSync(app.path('fixtures'))]).toEqual([2, false]);
  expect(output).toContain('login-[redacted] holds a secret');
});

test('so is the name of a variant', async () => {
  const tasks = [{ id: 't', prompt: 'Hi', script: [{ say: 'Hi' }], expect: [{ contains: 'Hi' }] }];
  const variants = { [`key-${SECRET}`]: {} };
  const app = project({ '.env': `SHOP_TOKEN=${SECRET}`, 'evals/s.yaml': { variants, tasks } });
  expect((await app.run()).output).toContain('key-[redacted] holds a secret');
});

test("a label's note loses the key of any variable that the run named", async () => {
  const { url } = await modelServer([{ say: 'Hi' }]);
  const model = { id: 'openai-chat/m', base_url: `${url}/v1`, api_key_env: 'GATEWAY' };
  const tasks = [{ id: 't', prompt: 'Hi', expect: [{ human: 'Is it polite?' }] }];
  const app = project({ '.env': `GATEWAY=${SECRET}`, 'evals/s.yaml': { agent: { model }, tasks } });
  const { out } = await app.run(['--live']);
  const { child, done } = app.start(['review', out, '--by', 'ann']);
  child.stdin.end(`pass tried it with ${SECRET}\n`);
  await done;
  const file = readdirSync(app.path('fixtures/labels'), { recursive: true }).find((name) => /\.json$/.test(`${name}`));
  expect(JSON.parse(app.read(`fixtures/labels/${file}`)).note).toBe('tried it with [redacted]');
});
