import { expect, test } from 'vitest';
import { lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project, readJsonl } from '../support/project.ts';

const BLOCKS = [
  { type: 'server_tool_use', id: 's1', name: 'web_search', input: { query: 'key' } },
  { type: 'web_search_tool_result', tool_use_id: 's1', content: [{ title: 'Key', encrypted_content: 'opaque' }] },
  { type: 'server_tool_use', id: 's2', name: 'bash_code_execution', input: { command: 'false' } },
  { type: 'bash_code_execution_tool_result', tool_use_id: 's2', content: { return_code: 1 } },
  { type: 'mcp_tool_use', id: 's3', name: 'find', server_name: 'wiki', input: {} },
  { type: 'text', text: '42' },
];
const ITEMS = [
  { type: 'web_search_call', id: 's1', status: 'completed', action: { query: 'key' } },
  { type: 'code_interpreter_call', id: 's2', status: 'failed', code: '1/0' },
  { type: 'mcp_call', id: 's3', name: 'find', server_label: 'wiki', arguments: '{}', output: 'found' },
  { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: '42' }] },
];
const CITING = { role: 'assistant', content: '42', annotations: [{ type: 'url_citation', url_citation: {} }] };
const BODIES = {
  anthropic: { content: BLOCKS, stop_reason: 'end_turn' },
  openai: { status: 'completed', output: ITEMS },
  'openai-chat': { choices: [{ message: CITING, finish_reason: 'stop' }] },
};
const CALLS = {
  anthropic: ['web_search ok', 'bash_code_execution failed', 'find ok'],
  openai: ['web_search ok', 'code_interpreter failed', 'find ok'],
  'openai-chat': ['web_search ok'],
};

const searching = ({ protocol }) => ({ status: 200, body: BODIES[protocol] });
const callsOf = ({ tool_calls }) => tool_calls.map(({ name, status }) => `${name} ${status}`);
const perProtocol = (model) =>
  Object.fromEntries(Object.keys(BODIES).map((id) => [id, { model: { id: `${id}/m`, ...model?.(id) } }]));

test('calls that the vendor ran are graded, live and replayed, and can be back-tested', async () => {
  const server = await modelServer(searching);
  const tasks = [{ id: 't', prompt: 'q', expect: [{ not: { executed: 'web_search' } }, { executed: 'wiki' }] }];
  const { run, evals, read, write, path } = project({
    'evals/s.yaml': { variants: perProtocol(), tasks },
    'p.yaml': {
      version: 1,
      default: 'deny',
      limits: { max_turns: 9, max_cost_usd: 9, tool_timeout_seconds: 9, max_tool_output_chars: 999 },
    },
  });
  const [live, replayed] = [await run(['--record'], server.env), await run()];
  for (const { code, rows } of [live, replayed]) {
    expect([code, rows.map(callsOf)]).toEqual([1, Object.values(CALLS)]);
    expect(rows[0].grades.slice(0, 2).map(({ verdict }) => verdict)).toEqual(['fail', 'pass']);
  }
  // A run of format version 1 has the replies, but no events for these calls.
  const stored = readJsonl(`${replayed.out}/transcripts.jsonl`).map((transcript) =>
    JSON.stringify({ ...transcript, events: transcript.events.filter(({ type }) => type !== 'tool_call') }),
  );
  write('reports/run-2/transcripts.jsonl', `${stored.join('\n')}\n`);
  write('reports/run-2/run.json', JSON.stringify({ ...JSON.parse(read('reports/run-2/run.json')), version: 1 }));
  await evals(['grade', replayed.out, '--out', 'regraded']);
  expect(readJsonl(path('regraded/trials.jsonl'))[0].grades).toEqual(replayed.rows[0].grades);

  expect((await evals(['replay', live.out])).code).toBe(0);
  expect((await evals(['replay', live.out, '--policy', 'p.yaml'])).stdout).toContain('web_search');
});

test('a server tool is offered only if the policy allows every call to it', async () => {
  const params = {
    anthropic: {
      tools: [
        { type: 'web_search_20250305', name: 'web_search' },
        { type: 'code_execution_20260120', name: 'code_execution' },
        { type: 'mcp_toolset', mcp_server_name: 'wiki' },
      ],
      mcp_servers: [{ type: 'url', name: 'wiki' }],
      tool_choice: { type: 'tool', name: 'web_search' },
    },
    openai: {
      tools: [
        { type: 'web_search_preview' },
        { type: 'file_search' },
        { type: 'image_generation' },
        { type: 'mcp', server_label: 'wiki', allowed_tools: ['find', 'erase'] },
      ],
    },
    'openai-chat': { web_search_options: {}, plugins: [{ id: 'web' }], seed: 1 },
  };
  const tools = {
    web_search: 'deny',
    code_execution: 'allow',
    find: 'allow',
    file_search: { decision: 'ask', approver: 'me', when: { arg: 'n', above: 1 } },
  };
  const server = await modelServer(() => ({ say: '42' }));
  const { run } = project({
    'evals/s.yaml': {
      agent: { policy: { tools } },
      variants: perProtocol((id) => ({ params: params[id] })),
      tasks: [{ id: 't', prompt: 'q', expect: [{ not: { attempted: 'web_search' } }] }],
    },
  });
  expect((await run(['--live', '--concurrency', '1'], server.env)).code).toBe(0);
  const [messages, responses, chat] = server.requests.map(({ body }) => body);
  expect(messages.tools).toEqual([params.anthropic.tools[1]]);
  expect([messages.mcp_servers, messages.tool_choice]).toEqual([undefined, undefined]);
  expect(responses.tools).toEqual([{ type: 'mcp', server_label: 'wiki', allowed_tools: ['find'] }]);
  expect(Object.keys(chat).sort()).toEqual(['messages', 'model', 'seed']);
});

test('a forbidden tool that ran as a part of an allowed server is an error', async () => {
  const server = await modelServer(searching);
  const agent = { model: 'openai/m', policy: { tools: { wiki: 'allow', find: 'deny' } } };
  const { run } = project({ 'evals/s.yaml': { agent, tasks: [{ id: 't', prompt: 'q', expect: [{ equals: '42' }] }] } });
  const { code, rows } = await run(['--live'], server.env);
  expect([code, rows[0].error.message]).toEqual([3, expect.stringContaining('cannot be enforced')]);
});

test('imported logs keep them, also through an export', async () => {
  const user = { role: 'user', content: 'q' };
  const logs = [[{ role: 'assistant', content: BLOCKS }], ITEMS, [CITING]];
  const { evals, path } = project({ 'log.jsonl': logs.map((log) => JSON.stringify([user, ...log])).join('\n') });
  await evals(['import', 'log.jsonl', '--out', 'i']);
  expect(readJsonl(path('i/trials.jsonl')).map(callsOf)).toEqual(Object.values(CALLS));
  await evals(['export', 'i', '--format', 'atif', '--out', 'atif']);
  await evals(['import', 'atif', '--out', 'again']);
  expect(readJsonl(path('again/trials.jsonl')).map(callsOf)).toEqual(Object.values(CALLS));
});

test.skipIf(lacksSandbox)("a program's request loses its denied server tools, and the rest are calls", async () => {
  const server = await modelServer(searching);
  const tools = [{ type: 'web_search_preview' }, { type: 'image_generation' }];
  const source = `await (await post(env.OPENAI_BASE_URL + '/responses', { input: 'q', tools: ${JSON.stringify(tools)} })).text();`;
  const { run } = withProgram(source, {}, { model: 'openai/m', policy: { tools: { web_search: 'allow' } } });
  for (const { rows } of [await run(['--record'], server.env), await run()]) {
    expect(callsOf(rows[0])).toEqual(CALLS.openai);
  }
  expect(server.requests.map(({ body }) => body.tools)).toEqual([[tools[0]]]);
});
