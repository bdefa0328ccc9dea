import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const SECRETS = ['correcthorsebattery', 'plainignoredphrase', 'inlinewordsonlyhere', 'overlaywordsonlyhere'];

test("the secrets in a fixture's .env files are stored nowhere, and its placeholders stay", async () => {
  const read = (path) => ({ name: 'read', args: { path } });
  const paths = ['.env', 'app/.env.local', 'prod.env', '.env.example'];
  const server = await modelServer([{ calls: paths.map(read) }, { say: 'Done.' }]);
  const app = project(
    {
      'evals/fixture/.env': `DB_PASSWORD=${SECRETS[0]}\nSHOP_TOKEN=YOUR_TOKEN\nREGION=northern-europe\n`,
      'evals/fixture/app/.env.local': `\ufeffexport SMTP_PASSWORD="${SECRETS[1]}"\r\n`,
      'evals/fixture/.env.example': 'DB_PASSWORD=fill-this-in\n',
      'evals/fixture/venv/.env/pyvenv.cfg': '',
      'evals/held-out/.env.test': `CI_TOKEN=${SECRETS[3]}\n`,
      'evals/s.yaml': {
        agent: {
          model: 'openai-chat/m',
          workspace: { from: 'fixture', ignore: ['.env.local'], files: { 'prod.env': `API_KEY=${SECRETS[2]}` } },
          sandbox: { unconfined: true, bash: false },
        },
        tasks: [
          {
            id: 't',
            prompt: 'Go.',
            expect: [{ contains: 'Done' }, { command: { run: 'cut -d= -f2 .env .env.test', overlay: 'held-out' } }],
          },
        ],
      },
    },
    server.env,
  );
  const recorded = await app.run(['--record']);
  expect(recorded.code, recorded.output).toBe(0);
  const replayed = await app.run();
  expect(replayed.code, replayed.output).toBe(0);

  const stored = readdirSync(app.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !path.startsWith(app.path('evals')));
  const textOf = (files) => files.map((path) => readFileSync(path, 'utf8')).join('\n');
  expect(textOf(stored.filter((path) => path.endsWith('.commands.jsonl')))).toContain('[redacted]');
  const text = textOf(stored) + recorded.output;
  expect(SECRETS.filter((secret) => text.includes(secret))).toEqual([]);
  for (const kept of ['YOUR_TOKEN', 'northern-europe', 'fill-this-in']) expect(text).toContain(kept);
});

test("the secrets in the project's other env files are stored nowhere, and are not loaded", async () => {
  const key = 'q1w2e3r4t5y6u7i8o9p0';
  const server = await modelServer([{ calls: [{ name: 'crm', args: {} }] }, { say: 'Done.' }]);
  const app = project(
    {
      '.env.local': `CRM_API_KEY=${key}\n`,
      'evals/crm.mjs': `import { readFileSync } from 'node:fs';
        export default { run() {
          const key = readFileSync(new URL('../.env.local', import.meta.url), 'utf8').trim().split('=')[1];
          throw new Error('Refused ' + key + ', loaded: ' + ('CRM_API_KEY' in process.env));
        } };`,
      'evals/s.yaml': {
        agent: { model: 'openai-chat/m', tools: { crm: { module: './crm.mjs' } } },
        tasks: [{ id: 't', prompt: 'Go.', expect: [{ contains: 'Done' }] }],
      },
    },
    server.env,
  );
  for (const run of [await app.run(['--record']), await app.run()]) expect(run.code, run.output).toBe(0);
  const stored = readdirSync(app.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== '.env.local')
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
    .join('\n');
  expect(stored).toContain('Refused [redacted], loaded: false');
  expect(stored).not.toContain(key);
});
