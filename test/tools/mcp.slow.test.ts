import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler, legacyStatelessFallback } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { allowing, call, processesWith, world } from '../sandbox/world.ts';
import { repoRoot } from '../support/project.ts';
import { create } from './mcp-server.mjs';

const node = (...args) => ({ command: process.execPath, args });
const desk = (mark = '') => node(join(repoRoot, 'test/tools/mcp-server.mjs'), mark);
const policy = allowing('era', 'desk_count', 'key', 'env', 'refuse', 'crash', 'hang', 'deploy');
const calls = (...names) => names.map((name) => call(name));
const fromEnv = (name) => `\${${name}}`;

async function overHttp(handle) {
  const seen = [];
  const server = createServer(async (incoming, outgoing) => {
    seen.push(incoming.headers.authorization);
    const { method, headers } = incoming;
    const body = method === 'POST' ? await buffer(incoming) : undefined;
    const response = await handle(new Request(`http://127.0.0.1${incoming.url}`, { method, headers, body }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    for await (const chunk of response.body ?? []) outgoing.write(chunk);
    outgoing.end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, seen };
}

test('the real filesystem server works on the workspace, and its recording replays until its command changes', async () => {
  const files = node(
    join(repoRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js'),
    '<workspace>',
  );
  const script = [
    call('list_allowed_directories'),
    call('write_file', { path: '/retake/workspace/pom.xml', content: '<project>\n' }),
    call('search_files', { path: '.', pattern: '*.xml' }),
    call('read_text_file', { path: '../home' }),
    call('move_file', { source: 'pom.xml', destination: 'b' }),
  ];
  const agent = {
    workspace: { tools: [] },
    mcp: { files },
    policy: allowing(...script.slice(0, 4).map((step) => step.call)),
  };
  const app = world({ agent, tasks: [{ script }] });
  const live = await app.seen(['--record']);
  expect(live.calls.map(([status]) => status)).toEqual(['ok', 'ok', 'ok', 'failed', 'denied']);
  expect([live.calls[2][1], live.changed]).toEqual(['/retake/workspace/pom.xml', ['pom.xml']]);
  expect(app.read(app.recordings()[0])).not.toContain(app.dir);
  expect((await app.run(['--verify'])).code).toBe(0);

  expect((await app.seen()).calls).toEqual(live.calls);
  app.writeSuite([{ script }], { mcp: { files: { command: 'no-such-program' } } });
  expect((await app.run()).code).toBe(4);
  expect([app.leftovers(), processesWith(app.dir)]).toEqual([[], []]);
});

test('each trial has a stdio server of its own, found by discovery, with only the variables that it is given', async () => {
  const mcp = { desk: { ...desk(), env: { GIVEN: fromEnv('SOURCE') } } };
  const tasks = [{ script: calls('era', 'desk_count', 'env', 'refuse', 'key', 'key'), trials: 2 }];
  const { trials } = await world({ agent: { mcp, policy }, tasks, env: { SOURCE: 'yes', WITHHELD: 'no' } }).seen();
  for (const { calls } of trials) {
    expect(calls.slice(0, 4)).toEqual([
      ['ok', 'modern'],
      ['ok', '1'],
      ['ok', 'yes undefined'],
      ['failed', 'Not today.'],
    ]);
    expect(calls[4]).toEqual(calls[5]);
  }
  expect(trials[0].calls[4]).not.toEqual(trials[1].calls[4]);
});

test('a request for input is answered from `answers`, and otherwise declined', async () => {
  const script = calls('deploy');
  const tasks = [{ script }, { script, agent: { mcp: { desk: { ...desk(), answers: { confirm: true } } } } }];
  const { trials } = await world({ agent: { mcp: { desk: desk() }, policy }, tasks }).seen();
  expect(trials.map(({ calls }) => calls[0][1])).toEqual(['held', 'deployed']);
});

test.each([
  ['modern', () => createMcpHandler(create).fetch],
  ['legacy', () => legacyStatelessFallback(create)],
])('a %s server works over HTTP, and its credential is stored nowhere', async (era, handler) => {
  const { url, seen } = await overHttp(handler());
  const mcp = { desk: { url, headers: { Authorization: 'Bearer made-up-0123456789' }, tools: ['era'], prefix: 'd_' } };
  const app = world({ agent: { mcp, policy: allowing('d_era') }, tasks: [{ script: calls('d_era', 'd_key') }] });
  const result = await app.seen(['--record']);
  expect(result.calls).toEqual([
    ['ok', era],
    ['invalid', expect.stringContaining('The tools are: d_era.')],
  ]);
  expect(new Set(seen)).toEqual(new Set(['Bearer made-up-0123456789']));
  expect(app.read('reports/run-1/run.json') + app.read(app.recordings()[0])).not.toContain('made-up');
  const requests = seen.length;
  expect([(await app.run()).code, seen.length]).toEqual([0, requests]);
});

test('an older server that quits at discovery is started again with the old handshake', async () => {
  const server = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: '2025-03-26', capabilities: { tools: {} }, serverInfo: { name: 'old', version: '1' } },
      'tools/list': { tools: [{ name: 'era', inputSchema: { type: 'object', properties: { a: { type: 'string', pattern: '(?i)a', $ref: '#/gone' } } } }] },
      'tools/call': { content: [{ type: 'text', text: 'old' }, { type: 'audio', data: '', mimeType: 'audio/wav' }] },
    }[method];
    if (id === undefined) return;
    if (!result) process.exit(1);
    console.log('chatter');
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });`;
  const tasks = [{ script: [call('era', { a: 'A' })] }];
  const app = world({ agent: { mcp: { old: node('./old.cjs') }, policy }, tasks, files: { 'evals/old.cjs': server } });
  expect((await app.seen()).calls).toEqual([['ok', 'old\n[audio/wav left out]']]);
});

test('a hanging call times out and a crash is an error, and neither leaves a process', async () => {
  const mark = randomUUID();
  const agent = { mcp: { desk: desk(mark) }, policy, limits: { tool_timeout_seconds: 2 } };
  const { rows } = await world({ agent, tasks: [{ script: calls('hang', 'era') }, { script: calls('crash') }] }).run();
  expect(rows[0].tool_calls.map(({ status }) => status)).toEqual(['timeout', 'ok']);
  expect(rows[1].error.message).toBe('the MCP server desk failed during crash: it exited with code 7');
  expect(processesWith(mark)).toEqual([]);
});

test.each([
  ['is not installed', { command: 'no-such-program' }, /desk did not start: no-such-program cannot be started/],
  ['exits', node('-e', 'console.error("no database"); process.exit(4)'), /code 4\s+no database/],
  [
    'never answers',
    { ...node('-e', 'setInterval(() => {}, 1000)', '<workspace>'), start_timeout_seconds: 1 },
    /no answer within 1 s/,
  ],
  ['lacks a variable', { ...desk(), env: { A: fromEnv('NOT_SET') } }, /NOT_SET is not set/],
  ['lacks a tool', { ...desk(), tools: ['eras'] }, /no tool eras; it has era,/],
  ['has no address', { url: 'nonsense' }, /desk did not start: Invalid URL/],
])('a server that %s is named before anything runs', async (_, server, message) => {
  const app = world({ agent: { workspace: {}, mcp: { desk: server } }, tasks: [{}] });
  const { code, output } = await app.run();
  expect([code, output]).toEqual([2, expect.stringMatching(message)]);
  expect([app.leftovers(), processesWith(app.dir)]).toEqual([[], []]);
});

test('Ctrl-C while a server is starting leaves nothing behind', async () => {
  const app = world({
    agent: { workspace: {}, mcp: { slow: node('-e', 'setInterval(() => {}, 1000)', '<workspace>') } },
    tasks: [{}],
  });
  const { child, done } = app.start(['run']);
  await vi.waitUntil(() => processesWith(app.dir).length > 0, { timeout: 20_000, interval: 100 });
  child.kill('SIGINT');
  expect((await done).code).toBe(130);
  expect([app.leftovers(), processesWith(app.dir)]).toEqual([[], []]);
});
