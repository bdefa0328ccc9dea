import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const SERVER = `import { createInterface } from 'node:readline';
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
    'tools/list': { tools: [{ name: 'look', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'refused ' + process.argv.join().split(/[,:@]/).slice(3).join(' and ') }] },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method } = JSON.parse(line);
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'unknown' } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  }`;

const served = (own, more = {}) => ({
  ...suiteOf(
    { policy: { tools: { look: 'allow' } }, mcp: { own }, ...more },
    { script: [{ call: 'look', args: {} }, { say: 'Done.' }] },
  ),
  'evals/server.mjs': SERVER,
});

test("secrets in a server's arguments and a sandbox's variables reach no cassette or baseline", async () => {
  const secrets = ['Lit9Tok8en7Value6', 'Zq81xkPw77', 'q1w2e3r4t5y6u7i8'];
  const args = ['server.mjs', '--token', secrets[0], `postgres://app:${secrets[1]}@localhost/db`];
  const sandbox = { unconfined: true, env: { NPM_TOKEN: secrets[2] } };
  const site = project(served({ command: 'node', args }, { sandbox }));
  expect((await site.run(['--record'])).code).toBe(0);
  const { code, out } = await site.run();
  expect([code, (await site.evals(['baseline', out])).code]).toEqual([0, 0]);
  const stored = globSync(['fixtures/**', 'reports/baseline.json'], { cwd: site.dir }).map(site.read).join();
  expect(stored).toContain('refused [redacted]');
  expect(secrets.filter((secret) => stored.includes(secret))).toEqual([]);
});

test('the code behind a package script counts, and so does what a Python script imports', async () => {
  // Node serves, and ignores its argument, so that the test needs no Python.
  const scripts = { mcp: 'npm run -s serve', serve: 'node evals/server.mjs evals/main.py' };
  const code = {
    'package.json': JSON.stringify({ scripts }),
    'evals/server.mjs': SERVER,
    'evals/main.py': 'import os, logic\n',
    'evals/logic.py': 'from desk.tools import (\n  find,\n)\n',
    'evals/desk/tools/find.py': 'from ..db import *\n',
    'evals/desk/db.py': '',
  };
  const site = project({ ...served({ command: 'npm', args: ['run', '-s', 'mcp'] }), ...code, 'evals/other.py': '' });
  expect((await site.run(['--record'])).code).toBe(0);
  for (const file of ['package.json', 'evals/server.mjs', 'evals/desk/db.py']) {
    site.write(file, `${code[file]}\n`);
    expect((await site.run()).output).toContain(`${file} has changed`);
    site.write(file, code[file]);
  }
  site.write('evals/other.py', 'unused = 1');
  expect((await site.run()).code).toBe(0);
});
