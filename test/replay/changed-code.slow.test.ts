import { cpSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { LOOP, lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const model = 'anthropic/some-model';
/** Calls `look` with 1 and then 2, and answers. */
const looksTwice = ({ turn }) => (turn < 3 ? { calls: [{ name: 'look', args: { n: turn } }] } : { say: 'Done.' });
const logging = (body) => `import { appendFileSync } from 'node:fs';
  appendFileSync('loads.log', 'x');
  export default { run({ n }) { appendFileSync('calls.log', String(n)); ${body} } };`;
const withModule = { model, tools: { look: { module: './look.mjs' } } };

async function recorded(files, handler = looksTwice) {
  const server = await modelServer(handler);
  const site = project(files);
  const recording = await site.run(['--record'], server.env);
  expect(recording.code, recording.output).toBe(0);
  server.requests.length = 0;
  for (const log of ['loads.log', 'calls.log']) rmSync(site.path(log), { force: true });
  return { server, site };
}

function cassetteFiles(site) {
  const names = globSync('**', { cwd: site.path('fixtures/cassettes') });
  return Object.fromEntries(names.map((name) => [name, site.read(`fixtures/cassettes/${name}`)]));
}

const kinds = ({ rows }) => Object.fromEntries(rows.map((row) => [row.task, row.error?.kind ?? row.status]));

test('an edit that changes no result stops a replay unrun, and is settled in one file with no key', async () => {
  const { site } = await recorded({ ...suiteOf(withModule, {}, {}), 'evals/look.mjs': logging('return n') });
  const before = cassetteFiles(site);
  site.write('evals/look.mjs', logging('return n + 0'));
  const stopped = await site.run();
  expect([stopped.code, existsSync(site.path('loads.log'))]).toEqual([4, false]);
  expect(stopped.output).toContain('evals/look.mjs has changed');
  expect((await site.evals(['check', '--strict'])).code).toBe(4);

  expect((await site.run(['--record', '--filter', 'task-1'])).code).toBe(0);
  expect(kinds(await site.run())).toEqual({ 'task-1': 'passed', 'task-2': 'drift' });
  expect((await site.run(['--record'])).code).toBe(0);
  expect((await site.run()).code).toBe(0);
  expect(site.read('calls.log')).toBe('1212');
  expect(cassetteFiles(site)).toEqual({ ...before, 'code.jsonl': expect.any(String) });
});

test('the model is called from the first result that differs, and a failure there blesses nothing', async () => {
  const priced = { ...withModule, model: { id: model, price: { input: 1000, output: 0 } } };
  const { site, server } = await recorded({ ...suiteOf(priced, {}), 'evals/look.mjs': logging('return n') });
  const before = cassetteFiles(site);
  site.write('evals/look.mjs', logging('return n * n'));
  const keyless = await site.run(['--record']);
  expect([keyless.code, cassetteFiles(site)]).toEqual([3, before]);
  expect(keyless.output).toContain('ANTHROPIC_API_KEY is not set');

  rmSync(site.path('calls.log'));
  const { code, stdout } = await site.run(['--record', '--json'], server.env);
  expect([code, server.requests.map(({ turn }) => turn), site.read('calls.log')]).toEqual([0, [3], '12']);
  expect(JSON.parse(stdout)).toMatchObject({ cost_usd: 0.03, paid_usd: 0.01 });
  expect((await site.run()).code).toBe(0);
});

test.skipIf(lacksSandbox)(
  'a program as the harness keeps its replies in the same way',
  async () => {
    const server = await modelServer(looksTwice);
    const site = withProgram(LOOP, {}, { ...withModule, model: 'openai-chat/some-model' });
    site.write('evals/look.mjs', logging('return n'));
    expect((await site.run(['--record'], server.env)).code).toBe(0);
    const before = site.cassette();
    site.write('evals/look.mjs', logging('return n + 0'));
    expect([(await site.run()).code, (await site.run(['--record'])).code]).toEqual([4, 0]);
    expect(cassetteFiles(site)).toEqual(expect.objectContaining({ 'code.jsonl': expect.any(String) }));
    expect(site.cassette()).toBe(before);
    site.write('evals/look.mjs', logging('return n * n'));
    expect([(await site.run(['--record'], server.env)).code, (await site.run()).code]).toEqual([0, 0]);
    expect([server.requests.map(({ turn }) => turn), site.read('calls.log')]).toEqual([[1, 2, 3, 3], '121212']);
  },
  60_000,
);

test('other drift keeps the replies before it too', async () => {
  const fake = (second) => ({ model, tools: { look: { sequence: [{ returns: 1 }, second] } } });
  const { site, server } = await recorded(suiteOf(fake({ returns: 2 }), {}));
  site.write('evals/suite.yaml', suiteOf(fake({ fail: 'down' }), {})['evals/suite.yaml']);
  expect([(await site.run()).code, (await site.evals(['check'])).code]).toEqual([4, 4]);
  expect((await site.run(['--record'], server.env)).code).toBe(0);
  expect(server.requests.map(({ turn }) => turn)).toEqual([3]);
  expect((await site.run()).code).toBe(0);
});

test('every way of importing a file counts, in a moved CRLF checkout too, and installed packages do not', async () => {
  const tool = (imports, value = 'value') => `${imports}\nexport default { run: async () => ${value} };\n`;
  const entries = {
    'esm.mjs': tool("import value from '../lib/esm.mjs';"),
    'cjs.cjs': "const value = require('../lib/cjs.cjs');\nmodule.exports = { run: () => value };",
    'json.mjs': tool("import value from '../lib/esm.json' with { type: 'json' };"),
    'typed.ts': tool("import value from '../lib/typed';"),
    'typed-json.ts': tool("import value from '../lib/typed.json';"),
    'alias.ts': tool("import value from '@/alias';"),
    'lazy.mjs': tool('', "(await import('../lib/' + 'lazy.mjs')).default"),
    'lazy-typed.ts': tool('', "(await import('../lib/lazy-typed')).default"),
    'linked.mjs': tool("import value from 'linked';"),
    'installed.mjs': tool("import value from 'installed';"),
  };
  const esm = 'export default 1;\n';
  const imported = {
    ...Object.fromEntries(
      ['esm.mjs', 'typed.ts', 'alias.ts', 'lazy.mjs', 'lazy-typed.ts'].map((n) => [`lib/${n}`, esm]),
    ),
    'lib/cjs.cjs': 'module.exports = 1;\n',
    'lib/esm.json': '[1]\n',
    'lib/typed.json': '[1]\n',
    'packages/linked/index.js': 'module.exports = 1;\n',
    'node_modules/installed/index.js': 'module.exports = 1;\n',
  };
  const tasks = Object.keys(entries).map((name) => ({
    id: name,
    agent: { tools: { look: { module: `./${name}` } } },
    script: [{ call: 'look' }, { say: 'Done.' }],
    expect: [{ executed: { tool: 'look', status: 'ok' } }],
  }));
  const files = {
    ...suiteOf({}, ...tasks),
    ...Object.fromEntries(Object.entries(entries).map(([name, text]) => [`evals/${name}`, text])),
    ...imported,
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } }',
  };
  const [site, moved] = [project(files), project(files)];
  for (const { path } of [site, moved]) symlinkSync('../packages/linked', path('node_modules/linked'));
  const recording = await site.run(['--record']);
  expect(recording.code, recording.output).toBe(0);
  cpSync(site.path('fixtures'), moved.path('fixtures'), { recursive: true });
  for (const [name, text] of Object.entries(imported)) moved.write(name, text.replaceAll('\n', '\r\n'));
  expect(new Set((await moved.run()).rows.map((row) => `${row.status} ${row.source}`))).toEqual(
    new Set(['passed replay']),
  );

  for (const [name, text] of Object.entries(imported)) moved.write(name, text.replace('1', '2'));
  const drifted = Object.fromEntries(Object.keys(entries).map((name) => [name, 'drift']));
  expect(kinds(await moved.run())).toEqual({ ...drifted, 'installed.mjs': 'passed' });
}, 60_000);

test('hooks, approvers and a fake that became a module count, but not a module that had no part', async () => {
  const asks = { policy: { tools: { look: { decision: 'ask', approver: 'lead' } } }, approver: { module: './ok.mjs' } };
  const suite = (look) =>
    suiteOf(
      { model, tools: { look: { returns: 1 } } },
      { id: 'hook', agent: { hooks: { before_tool: './hook.mjs' } } },
      { id: 'approver', agent: asks },
      { id: 'swapped', agent: { tools: { look } } },
      { id: 'unused', agent: { tools: { other: { module: './look.mjs' } } } },
    );
  const modules = (comment) => ({
    'evals/hook.mjs': `export default () => {} // ${comment}`,
    'evals/ok.mjs': `export default () => true // ${comment}`,
    'evals/look.mjs': `export default { run: () => 1 } // ${comment}`,
  });
  const { site } = await recorded({ ...suite({ returns: 1 }), ...modules('old') });
  for (const entry of Object.entries({ ...suite({ module: './look.mjs' }), ...modules('new') })) site.write(...entry);
  expect(kinds(await site.run())).toEqual({ hook: 'drift', approver: 'drift', swapped: 'drift', unused: 'passed' });
  site.write('evals/ok.mjs', 'export default () => false');
  expect(kinds(await site.run(['--verify']))).toMatchObject({ hook: 'passed', approver: 'drift' });
});

test("a local MCP server's script and command count, and its data does not", async () => {
  const server = `import { appendFileSync } from 'node:fs';
    import { createInterface } from 'node:readline';
    const results = {
      initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
      'tools/list': { tools: [{ name: 'look', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'a cat' }] },
    };
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, method } = JSON.parse(line);
      appendFileSync(process.argv[2], 'x');
      const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'unknown' } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
    }`;
  const suite = (...more) =>
    suiteOf(
      {
        model,
        policy: { tools: { look: 'allow' } },
        mcp: { own: { command: 'node', args: ['server.mjs', 'data.txt', ...more] } },
      },
      {},
    );
  const { site } = await recorded({ ...suite(), 'evals/server.mjs': server, 'evals/data.txt': '' });
  expect((await site.run()).code).toBe(0);
  site.write('evals/server.mjs', `${server} // edited`);
  expect((await site.run()).output).toContain('evals/server.mjs has changed');
  expect([(await site.run(['--record'])).code, (await site.run()).code]).toEqual([0, 0]);
  site.write('evals/suite.yaml', suite('--flag')['evals/suite.yaml']);
  expect((await site.run()).output).toContain('the MCP server own is not the one');
});

test('a resumed trial keeps the replies that it paid for before the quota ran out', async () => {
  const quota = {
    status: 429,
    body: { error: { type: 'insufficient_quota', code: 'insufficient_quota', message: 'No credit.' } },
  };
  const server = await modelServer((request, index) => (index === 2 ? quota : looksTwice(request)));
  const site = project(suiteOf({ model: 'openai-chat/some-model', tools: { look: { returns: 1 } } }, {}), server.env);
  const { code, out } = await site.run(['--record']);
  expect([code, (await site.evals(['run', '--resume', out])).code]).toEqual([3, 0]);
  expect(server.requests.map(({ turn }) => turn)).toEqual([1, 2, 3, 3]);
});

test('one run at a time records a suite, but its shards may do so together', async () => {
  const held = [];
  const server = await modelServer(() => new Promise((resolve) => held.push(resolve)));
  const site = project(suiteOf({ model }, {}, {}), server.env);
  const shards = ['1/2', '2/2'].map((shard) => site.run(['--record', '--shard', shard]));
  await expect.poll(() => held.length, { timeout: 30_000 }).toBe(2);
  const second = await site.run(['--record']);
  expect([second.code, second.stderr]).toEqual([2, expect.stringContaining('is being written by')]);
  for (const answer of held) answer({ say: 'Done.' });
  expect((await Promise.all(shards)).map(({ code }) => code)).toEqual([0, 0]);
  expect([server.requests.length, Object.keys(cassetteFiles(site)).length]).toEqual([2, 2]);
});

test('a silent provider is an error that leaves the recordings', async () => {
  const { site } = await recorded(suiteOf({ model: { id: model, stream: false } }, {}), () => ({ say: 'Done.' }));
  const before = cassetteFiles(site);
  const hurried = { model: { id: model, stream: false }, limits: { timeout_seconds: 0.3 } };
  site.write('evals/suite.yaml', suiteOf(hurried, {})['evals/suite.yaml']);
  const silent = await modelServer(() => ({ raw: () => {} }));
  const { code, rows } = await site.run(['--record-all'], silent.env);
  expect([code, rows[0].error.kind, cassetteFiles(site)]).toEqual([3, 'provider', before]);
});

test.each([
  ['still writing is the agent timing out', '{"type":"content_block_delta","index":0}', 'failed'],
  ['only pinging is silent', '{"type":"ping"}', 'provider'],
])('at the deadline, a stream that is %s', async (_, event, outcome) => {
  const server = await modelServer(() => ({
    raw(response) {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      const timer = setInterval(() => response.write(`data: ${event}\n\n`), 20);
      response.on('close', () => clearInterval(timer));
    },
  }));
  const site = project(suiteOf({ model: { id: model, stall_seconds: 60 }, limits: { timeout_seconds: 2 } }, {}));
  expect(kinds(await site.run(['--live'], server.env))).toEqual({ 'task-1': outcome });
});

test('a fixture that differs only in its line ends says so', async () => {
  const files = { ...suiteOf({ model, workspace: '../start' }, {}), 'start/a.txt': 'a\nb\n' };
  const { site } = await recorded(files, () => ({ say: 'Done.' }));
  site.write('start/a.txt', 'a\r\nb\r\n');
  expect((await site.run()).rows[0].error.message).toMatch(/a\.txt differs only in its line ends.*\.gitattributes/);
  site.write('start/a.txt', 'a\r\nc\r\n');
  expect((await site.run()).rows[0].error.message).not.toContain('line ends');
});
