import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { modelServer } from '../../support/model-server.ts';
import { project, repoRoot } from '../../support/project.ts';
import { suiteOf } from '../../support/suites.ts';

const says = (say) => ({ script: [{ say }], expect: [{ contains: 'yes' }] });

test('--json prints one document and nothing else, and a failure exits 1', async () => {
  const { code, stdout } = await project(suiteOf({}, says('yes'), says('no'))).run(['--json', '--trials', '2']);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    trials: 4,
    passed: 2,
    failed: 2,
    errors: 0,
    variants: [{ name: 'stub', pass_rate: 0.5 }],
  });
});

test('each trial has one status, and errors are not the agent’s failures', async () => {
  const files = suiteOf(
    {},
    says('yes'),
    says('no'),
    {
      script: [{ fail: 'yes, service unavailable' }],
      expect: [{ contains: 'yes' }, { not: { contains: 'password' } }],
    },
    { script: [{ say: 'yes', delay: 999 }], expect: [{ code: 'throws.mjs' }] },
  );
  const grader =
    "import { defineGrader } from 'retake-evals'; export default defineGrader(() => { throw new Error('oops'); });";
  const { code, rows } = await project({ ...files, 'evals/throws.mjs': grader }).run();
  expect(rows.map((row) => row.status)).toEqual(['passed', 'failed', 'error', 'error']);
  expect(rows[2].grades).toEqual([]);
  expect(code).toBe(3);
});

test('--filter takes part of an id, a wildcard or a tag, and matching nothing is an error', async () => {
  const site = project(suiteOf({}, { id: 'refund-a' }, { id: 'refund-b', tags: ['smoke'] }, { id: 'other' }));
  const chosen = async (filter) => (await site.run(['--filter', filter])).rows.map((row) => row.task);
  expect(await chosen('refund')).toEqual(['refund-a', 'refund-b']);
  expect(await chosen('suite/*-a')).toEqual(['refund-a']);
  expect(await chosen('smoke')).toEqual(['refund-b']);
  const none = await site.run(['--filter', 'nope']);
  expect([none.code, existsSync(none.out)]).toEqual([2, false]);
  expect(none.stderr).toMatch(/nope.*evals\/suite\.yaml/);
});

test.each([
  [['--trials', '0']],
  [['--concurrency', 'x']],
  [['--model', 'gpt']],
  [['--live', '--record']],
  [['--nope']],
])('bad usage exits 2: %j', async (args) => {
  const { code, stderr } = await project(suiteOf({}, {})).run(args);
  expect(code).toBe(2);
  expect(stderr).toContain(args[0]);
});

test("--model replaces the suite's model, but not one that a task sets", async () => {
  const server = await modelServer(() => ({ say: 'live' }));
  const script = [{ say: 'scripted' }];
  const site = project(suiteOf({}, { script }, { script, agent: { model: 'stub' } }), server.env);
  const { rows } = await site.run(['--model', 'openai/a', '--model', 'anthropic/b', '--live']);
  expect(rows.map((row) => [row.variant, row.answer])).toEqual([
    ['openai/a', 'live'],
    ['anthropic/b', 'live'],
    ['openai/a', 'scripted'],
    ['anthropic/b', 'scripted'],
  ]);
});

test('an unpriced model costs null, and a cost cap for it is refused before the run', async () => {
  const server = await modelServer(() => ({ say: 'ok', usage: { input: 1000, output: 100 } }));
  const run = (agent) => project(suiteOf(agent, {}), server.env).run(['--live']);
  const limits = { max_cost_usd: 1 };
  const refused = await run({ model: 'openai-chat/unlisted', limits });
  expect([refused.code, server.requests.length]).toEqual([2, 0]);
  expect(refused.stderr).toContain('price: {');
  expect(refused.stderr).not.toContain('--model');
  const named = await project(suiteOf({ limits }, {}), server.env).run(['--model', 'openai-chat/unlisted']);
  expect(named.stderr).toMatch(/--model cannot give one.*`variants`/);
  expect((await run({ model: 'openai-chat/unlisted' })).rows[0].cost_usd).toBeNull();
  expect(
    (await run({ model: { id: 'openai-chat/unlisted', price: { input: 1, output: 10 } }, limits })).rows[0].cost_usd,
  ).toBe(0.002);
});

test('a missing key is refused before the run', async () => {
  const { code, stderr } = await project(
    suiteOf({ model: { id: 'anthropic/m', base_url: 'http://127.0.0.1:9', api_key_env: 'MY_KEY' } }, {}),
  ).run(['--record']);
  expect(code).toBe(2);
  expect(stderr).toContain('MY_KEY');
});

test.each([
  [401, { type: 'invalid_request_error', code: 'invalid_api_key', message: 'Incorrect key' }],
  [429, { type: 'insufficient_quota', code: 'insufficient_quota', message: 'Out of credit' }],
])('a %i that no retry can mend ends a long run with one message', async (status, error) => {
  const server = await modelServer(() => ({ status, body: { error } }));
  const site = project(suiteOf({ model: 'openai/m' }, { trials: 100 }), server.env);
  const { code, output } = await site.run(['--live', '--concurrency', '4']);
  expect(code).toBe(3);
  expect(server.requests.length).toBeLessThanOrEqual(4);
  expect(output.split(error.message)).toHaveLength(2);
});

test("backoff is not charged to the agent's clock", async () => {
  const limited = { status: 429, headers: { 'retry-after': '2' }, body: { error: { message: 'slow down' } } };
  const server = await modelServer([limited, { say: 'ok' }]);
  const { rows } = await project(suiteOf({ model: 'openai/m', limits: { timeout_seconds: 1.5 } }, {}), server.env).run([
    '--live',
  ]);
  expect(rows[0].stop).toBe('success');
});

test('secrets reach no file and no output, and the recording still replays', async () => {
  const secrets = { key: 'sk-made-up-0123456789', query: 'q-made-up-987654', token: 'tok/made"up+5555' };
  const server = await modelServer(({ body }) =>
    JSON.stringify(body).includes('echo')
      ? { status: 400, body: { error: { message: `bad ${Object.values(secrets).join(' ')}` } } }
      : { say: `I saw ${secrets.token} and ${secrets.key}` },
  );
  const model = {
    id: 'openai-chat/m',
    stream: true,
    base_url: `${server.url}/v1?key=${secrets.query}`,
    api_key_env: 'MINE',
  };
  const site = project(suiteOf({ model }, { id: 'fine' }, { id: 'refused', prompt: 'echo' }));
  const env = {
    MINE: secrets.key,
    SERVICE_TOKEN: secrets.token,
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
  };
  const { output, rows } = await site.run(['--record'], env);
  expect(rows.map((row) => row.answer)).toEqual(['I saw [redacted] and [redacted]', null]);
  const files = globSync(['reports/**', 'fixtures/**'], { cwd: site.dir, absolute: true });
  expect([output, ...files.map((path) => readFileSync(path, 'utf8'))].join()).not.toMatch(/made.{1,3}up/);
  expect((await site.run(['--filter', 'fine'])).code).toBe(0);
});

test('the library runs a suite and reads it back', async () => {
  const { runSuite, openRun, ConfigError } = await import(join(repoRoot, 'dist/index.js'));
  const site = project(suiteOf({}, says('yes')));
  const { exitCode, dir, summary } = await runSuite('evals', { cwd: site.dir, env: {} });
  expect([exitCode, summary.passed]).toEqual([0, 1]);
  const answers = [];
  for await (const row of (await openRun(dir, site.dir)).rows()) answers.push(row.answer);
  expect(answers).toEqual(['yes']);
  await expect(runSuite('nowhere', { cwd: site.dir, env: {} })).rejects.toBeInstanceOf(ConfigError);
});
