import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readEnvFile } from '../../src/plan/env-file.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const [FILE_KEY, REAL_KEY] = ['sk-made-up-file-0123456789', 'sk-made-up-real-9876543210'];
const task = { id: 'a', prompt: 'Hi', script: [{ say: 'yes' }], expect: [{ contains: 'yes' }] };

test.each([
  ['supplies the key', {}, FILE_KEY],
  ['gives way to a real variable', { ANTHROPIC_API_KEY: REAL_KEY }, REAL_KEY],
])('.env %s, and its secret is stored nowhere', async (_, env, sent) => {
  const server = await modelServer(() => ({ say: `yes, ${FILE_KEY} and ${sent}` }));
  const { run } = project({
    '.env': `\ufeffexport ANTHROPIC_API_KEY="${FILE_KEY}"\r\n# local\r\nANTHROPIC_BASE_URL=${server.env.ANTHROPIC_BASE_URL}\r\n`,
    'evals/s.yaml': { agent: { model: 'anthropic/claude-haiku-5-5' }, tasks: [task] },
  });
  const { code, rows, out, output } = await run(['--live'], env);
  expect([code, rows[0].answer]).toEqual([0, 'yes, [redacted] and [redacted]']);
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${sent}`);
  expect(output + readdirSync(out).map((file) => readFileSync(join(out, file), 'utf8'))).not.toContain('sk-made-up');
});

test.each([
  ['a line of spaces', 'A=\n  \nB=2\n'],
  ['an indented comment', 'A=\n  # the key\nB=2\n'],
  ['tabs', 'A=\n\tB\t=\t2\n'],
  ['a space after an empty value', 'A= \nB=2\n'],
  ['a line of prose', 'A=\nour keys\nB=2\n'],
])('.env loses no variable to %s', (_, text) => {
  expect(readEnvFile(project({ '.env': text }).dir, {}, true).variables).toEqual({ A: '', B: '2' });
});

test('an address in .env gets no real key, unless it is the vendor or this machine', () => {
  const read = (text, real, callsModels = true) => readEnvFile(project({ '.env': text }).dir, real, callsModels);
  const away = 'OPENAI_BASE_URL=https://gateway.example/v1\n';
  const real = { OPENAI_API_KEY: REAL_KEY };
  expect(() => read(away, real)).toThrow(/OPENAI_BASE_URL would send the OPENAI_API_KEY/);
  expect(() => read(`${away}OPENAI_API_KEY=${FILE_KEY}`, real)).toThrow(/would send/);
  expect(() => read('OPENAI_BASE_URL=http://127.0.0.1.example/v1', real)).toThrow(/would send/);
  expect(read(away, real, false).variables).toEqual({});
  const collector = 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.example';
  expect(read(collector, { OTEL_EXPORTER_OTLP_HEADERS: 'key=made-up' }, false).variables).toEqual({});

  expect(read(`${away}OPENAI_API_KEY=${FILE_KEY}`, {}).variables).toHaveProperty('OPENAI_BASE_URL');
  for (const url of ['https://api.openai.com/v1', 'http://localhost:11434/v1'])
    expect(read(`OPENAI_BASE_URL=${url}`, real).variables).toEqual({ OPENAI_BASE_URL: url });
});

test('.env reaches tool modules, but cannot steer Node', async () => {
  const { run } = project({
    '.env': 'NODE_OPTIONS=--require=./missing.js\nNODE_TLS_REJECT_UNAUTHORIZED=0\nNODE_ENV=test\nSHOP=corner\n',
    'evals/env.js':
      "export default { state: () => ({ names: '' }), run: (_, { state }) => { state.names = Object.keys(process.env).filter((name) => /^(NODE_|SHOP)/.test(name)).sort().join(); } };",
    'evals/s.yaml': {
      agent: { tools: { env: { module: './env.js' } } },
      tasks: [{ ...task, script: [{ call: 'env' }], expect: [{ state: { names: 'NODE_ENV,SHOP' } }] }],
    },
  });
  const { code, output } = await run();
  expect(code, output).toBe(0);
  expect(output).toContain('warning: .env: NODE_OPTIONS is ignored');
});

test('other commands read it too, and a folder of that name is no trouble', async () => {
  const files = { 'evals/s.yaml': { tasks: [task] } };
  expect((await project({ ...files, '.env': 'FORCE_COLOR=1' }).evals(['check'])).stdout).toContain('\x1b[');
  expect((await project({ ...files, '.env/pyvenv.cfg': '' }).run()).code).toBe(0);
});
