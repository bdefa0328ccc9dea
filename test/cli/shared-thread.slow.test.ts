import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const ACME = 'made-up-0123456789';
const model = { id: 'custom/m', provider: './own.mjs', api_key_env: 'ACME' };
const siteOf = (body, task = {}) =>
  project(
    {
      ...suiteOf({ model }, task),
      'evals/own.mjs': `const key = process.env.ACME;
        const reply = { message: { role: 'assistant', text: 'Hi', calls: [] }, finish: 'done', usage: null, listCostUsd: 0 };
        export default { open: (_spec, { bytesOf }) => async (request) => { ${body}; return reply; } };`,
    },
    { ACME },
  );
const PAUSE = 'await new Promise((resolve) => setTimeout(resolve, 200))';

test.each([
  ['throws from a timer', `setTimeout(() => { throw new Error('bad ' + key); }); ${PAUSE}`, 3],
  ['leaves a rejection unhandled', `Promise.reject('bad ' + key); ${PAUSE}`, 3],
  ['throws after the result', `setTimeout(() => { throw new Error('bad ' + key); }, 1000)`, 3],
  [
    'logs',
    `console.log('bad', key); console.error({ key }); process.emitWarning(key); process.stdout.write(key); ${PAUSE}`,
    0,
  ],
])('a provider that %s prints no secret', async (_, body, expected) => {
  const { code, output, stderr } = await siteOf(body).run(['--live']);
  expect(stderr).toContain('bad [redacted]');
  expect(output).not.toContain(ACME);
  expect(code).toBe(expected);
});

test("a provider's timer neither keeps the command alive nor changes its result", async () => {
  expect((await siteOf('setInterval(() => {}, 50)').run(['--live'])).code).toBe(0);
  const failing = siteOf('setTimeout(() => process.exit(0), 1000)', { expect: [{ contains: 'Bye' }] });
  expect((await failing.run(['--live'])).code).toBeGreaterThan(0);
});

test('SIGTERM ends a command whose provider keeps a timer', async () => {
  const site = siteOf(`setInterval(() => console.log('tick'), 50); await new Promise(() => {})`);
  const { child, done } = site.start(['run', '--live']);
  child.stderr.once('data', () => child.kill('SIGTERM'));
  expect((await done).code).toBe(130);
});

test("a provider gets an image's bytes", async () => {
  const task = { prompt: ['Read it.', { image: './a.gif' }], expect: [{ equals: 'GIF89a dot' }] };
  const site = siteOf('reply.message.text = bytesOf(request.messages[0].media[0]).toString()', task);
  site.write('evals/a.gif', 'GIF89a dot');
  const { code, output } = await site.run(['--live']);
  expect(code, output).toBe(0);
});

test('SIGTERM ends a command whose sandbox keeps a timer and never starts', { timeout: 60_000 }, async () => {
  const agent = { sandbox: { module: './own.mjs' }, policy: { tools: { bash: 'allow' } } };
  const source = `export default { start: () => new Promise(() => setInterval(() => console.log('tick'), 50)) };`;
  const script = [{ call: 'bash', args: { command: 'true' } }, { say: 'Hi' }];
  const { child, done } = project({ ...suiteOf(agent, { script }), 'evals/own.mjs': source }).start(['run']);
  child.stderr.once('data', () => child.kill('SIGTERM'));
  const { code, output } = await done;
  expect(code).toBeGreaterThan(0);
  expect(output.replace(/\s+/g, ' ')).toContain('interrupt');
});
