import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project, readJsonl, repoRoot } from '../support/project.ts';
import { statuses, suiteOf } from '../support/suites.ts';
import { spansOf } from '../telemetry/otlp.ts';

const model = 'anthropic/m';
const tools = { fetch: { returns: 'card 4242' }, send: { returns: 'sent' } };
const call = (name, args = {}) => ({ calls: [{ name, args }] });
const routes = { web: { description: 'Reading', tools: ['fetch'] }, all: { description: 'The rest' } };
const HOOKS = {
  'evals/hooks.mjs': `export const hide = ({ messages }) => ({ rewrite: messages.map(({ text }) => '>' + text.replace('4242', '#')) });
    export const censor = ({ text, calls }) => text === 'rude' || calls[0]?.name === 'send' ? { reject: 'not that' } : undefined;
    export const withhold = () => ({ reject: 'private' });`,
};

/** Records one task, checks that it replays to the same row and spans, and gives what the model was sent. */
async function sent(agent, task, answers) {
  const server = await modelServer(answers);
  const site = project({ ...suiteOf({ model, tools, ...agent }, task), ...HOOKS });
  const live = await site.run(['--record'], server.env);
  const requests = server.requests.map(({ body }) => JSON.stringify(body.messages));
  await server.close();
  const replay = await site.run();
  expect(replay.rows, live.output).toEqual([{ ...live.rows[0], source: 'replay' }]);
  const [spans, replayed] = [live, replay].map(({ out }) =>
    spansOf(readJsonl(`${out}/traces.jsonl`)).map(({ name }) => name),
  );
  expect(replayed).toEqual(spans);
  return { row: live.rows[0], requests, spans };
}

test('what before_model takes out reaches no model, and no message is rewritten twice', async () => {
  const agent = {
    hooks: { before_model: 'hooks.mjs#hide' },
    router: { model, routes },
    guard: { model },
    context: { max_tokens: 3000 },
  };
  const { row, requests } = await sent(agent, { prompt: 'Pay with 4242.' }, [
    { say: '{"route": "all"}' },
    { ...call('fetch'), usage: { input: 5000, output: 5 } },
    { say: '{"risk": 0}' },
    { say: 'Fetched.' },
    { say: 'done' },
  ]);
  expect(row.answer).toBe('done');
  expect(requests.filter((request) => request.includes('4242'))).toEqual([]);
  expect(requests.map((request) => /(>*)Pay with #/.exec(request)?.[1])).toEqual(Array(5).fill('>'));
});

test('a rejected reply runs no call and is no answer, and a rejected output is withheld', async () => {
  const hooks = { after_model: 'hooks.mjs#censor', after_tool: 'hooks.mjs#withhold' };
  const answers = [call('send'), call('fetch'), { say: 'rude' }, { say: 'polite' }];
  const { row, requests } = await sent({ hooks }, {}, answers);
  expect([statuses(row), row.answer]).toEqual([['skipped', 'ok'], 'polite']);
  expect(requests.at(-1)).toMatch(/Not run: not that.*withheld: private.*rejected: not that/);
  expect(requests.at(-1)).not.toContain('4242');
});

test('memory loads the newest notes that fit, and a search finds even one that never would', async () => {
  const notes = [
    { id: 'older', text: 'Lyon', date: '2031-04-01' },
    { id: 'newer', text: 'Paris', date: '2031-04-02' },
    { id: 'long', text: 'Rome '.repeat(40), date: '2031-04-03' },
  ];
  const memory = { today: '2031-04-05', max_chars: 100, notes };
  const { requests } = await sent({ memory }, {}, [call('recall', { query: 'rome' }), { say: 'done' }]);
  expect(requests.map((request) => [...new Set(request.match(/Lyon|Paris|Rome|2 more notes/g))])).toEqual([
    ['Paris', '2 more notes'],
    ['Paris', '2 more notes', 'Rome'],
  ]);
});

test('all the parts together have spans, and replay exactly', async () => {
  const agent = {
    workspace: { files: { 'RULES.md': 'Be brief.' } },
    hooks: { after_model: 'hooks.mjs#censor' },
    router: { model, routes },
    guard: { model, tools: ['fetch'] },
    marks: { fetch: { once: true } },
    context: { rules_file: 'RULES.md' },
    memory: {},
    subagents: { helper: { description: 'Helps.', tools: ['fetch', 'remember'] } },
    verifier: { model },
    user: { model, instructions: 'Ask.' },
  };
  const { row, spans } = await sent(agent, {}, [
    { say: '{"route": "all"}' },
    call('helper', { task: 'Fetch.' }),
    call('fetch'),
    { say: '{"risk": 0}' },
    call('remember', { id: 'a', text: 'b' }),
    { say: 'fetched' },
    call('fetch'),
    { say: 'done' },
    { say: '{"done": true}' },
    { say: '[DONE]' },
  ]);
  expect([row.status, statuses(row)]).toEqual(['passed', ['ok', 'ok', 'ok', 'skipped']]);
  const acts = ['router route', 'context rules', 'hook observe', 'guard allow', 'memory write', 'verifier accept'];
  expect(spans).toEqual(expect.arrayContaining([...acts, 'registry duplicate', 'invoke_agent helper']));
});

test("a router's unreadable answer takes the fallback, and is an error without one", async () => {
  const router = { model: { id: 'stub', script: [{ say: '{"route": "other"}' }] }, routes };
  const script = [{ call: 'fetch' }, { call: 'send' }];
  const tasks = [{ script, agent: { router: { ...router, fallback: 'web' } } }, { script }];
  const { rows } = await project(suiteOf({ tools, router }, ...tasks)).run();
  expect(rows.map((row) => [row.status, ...statuses(row)])).toEqual([['passed', 'ok', 'invalid'], ['error']]);
});

test('read_output opens the latest output, even one that came before', async () => {
  const agent = {
    tools: { a: { returns: 'aaaaaaaa' }, b: { returns: 'bbbbbbbb' } },
    limits: { max_tool_output_chars: 6 },
    context: {},
  };
  const { requests } = await sent(agent, {}, [...['a', 'b', 'a', 'read_output'].map((name) => call(name)), {}]);
  expect(requests.at(-1)).toContain('aaaaaa\\n[2 more');
});

test('a misspelt tool name is refused before the run, but not one that another task has', async () => {
  const server = join(repoRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const mcp = { files: { command: process.execPath, args: [server, '.'] } };
  const agents = [
    { marks: { sned: { once: true } } },
    { guard: { model: 'stub', tools: ['sned'] } },
    { policy: { tools: { '*': 'allow' }, deny: [{ tool: 'fetchh' }] } },
    { policy: { tools: { '*': 'allow', fetchh: 'deny' } } },
    { mcp, marks: { write_flie: { high_impact: true }, write_file: { once: true } } },
  ];
  for (const agent of agents) {
    const { code, stderr } = await project(suiteOf({ tools, ...agent }, {})).run();
    expect([code, stderr]).toEqual([2, expect.stringMatching(/suite.yaml:\d+.* names (sned|fetchh|write_flie), /)]);
    expect(stderr).not.toContain('names write_file');
  }
  const shared = { marks: { send: { once: true } }, policy: { tools: { '*': 'allow' }, deny: [{ tool: 'bash' }] } };
  const { code } = await project(suiteOf(shared, {}, { agent: { tools } })).run(['--filter', 'task-1']);
  expect(code).toBe(0);
});
