import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SuiteWatcher } from '../../../src/workflows/run/watcher.ts';
import { modelServer } from '../../support/model-server.ts';
import { project } from '../../support/project.ts';
import { suiteOf } from '../../support/suites.ts';

const SERVER = `import { createInterface } from 'node:readline';
import '#version';
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const start = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } };
  const result = { initialize: start, 'tools/list': { tools: [] } }[method];
  const answer = result ? { result } : { error: { code: -32601, message: 'unknown' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}`;

test('resuming and watching see code behind aliases, links, lazy imports and MCP servers', async () => {
  const agent = { tools: { look: { module: './look.ts' } }, mcp: { own: { command: 'node', args: ['server.mjs'] } } };
  const code = {
    'src/aliased.ts': 'export const a: number = 1;',
    'src/lazy é.ts': 'export const b = 1;',
    'packages/linked/index.js': "module.exports = require('./inner');",
    'packages/linked/inner.js': 'exports.c = 1;',
    'evals/server.mjs': SERVER,
    'src/version.mjs': 'export {};',
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
  };
  const site = project({
    ...suiteOf(agent, { script: [{ say: 'Done.' }] }),
    ...code,
    'package.json': '{ "imports": { "#version": "./src/version.mjs" } }',
    'src/unused.ts': '',
    'evals/look.ts': `import { a } from '@/aliased';
      import { c } from 'linked';
      // import '../src/unused.ts';
      export default { run: async () => a + c + (await import('../src/lazy é.js')).b };`,
  });
  mkdirSync(site.path('node_modules'));
  symlinkSync(site.path('packages/linked'), site.path('node_modules/linked'));
  const { out, output, code: exitCode } = await site.run();
  expect(exitCode, output).toBe(0);
  const watcher = new SuiteWatcher(['evals'], site.dir, []);
  await watcher.read();

  site.write('src/unused.ts', '\n');
  for (const [name, text] of Object.entries(code)) site.write(name, `${text}\n`);
  const resumed = await site.evals(['run', '--resume', out]);
  const names = Object.keys(code).sort();
  expect(resumed.code).toBe(2);
  expect(resumed.stderr.match(/(?<=began: |, )[^,:]+(?= differs)/g)?.sort()).toEqual(names);
  expect((await watcher.read()).saved.sort()).toEqual(names.map((name) => site.path(name)));
});

test('grading does not record beside a run that is recording', async () => {
  const held = [];
  const server = await modelServer((_, index) =>
    index === 0 ? { say: 'Done.' } : new Promise((resolve) => held.push(resolve)),
  );
  const site = project(suiteOf({ model: 'anthropic/m' }, {}), server.env);
  const { out } = await site.run(['--live']);
  const recording = site.run(['--record']);
  await expect.poll(() => held.length, { timeout: 30_000 }).toBe(1);
  const grade = () => site.evals(['grade', out, '--record']);
  expect(await grade()).toMatchObject({ code: 2, stderr: expect.stringContaining('is being written by') });
  held[0]({ say: 'Done.' });
  expect([(await recording).code, (await grade()).code]).toEqual([0, 0]);
});
