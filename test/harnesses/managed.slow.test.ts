import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { statuses, suiteOf } from '../support/suites.ts';
import { KEY, managedService } from './managed-service.ts';

const model = 'anthropic/claude-sonnet-5-6';
const base = { harness: 'managed-agents', model };
const lookup = { input: { type: 'object', required: ['id'] }, returns: 'shipped' };
const hang = { say: 'The answer is', instead() {} };
const bash = (command) => ({ name: 'bash', input: { command } });

async function live(turns, agent = {}, task = {}, intercept = undefined) {
  const service = await managedService(turns, intercept);
  const result = await project(suiteOf({ ...base, ...agent }, task)).run(['--live'], service.env);
  return { ...result, ...service, row: result.rows[0], received: service.sessions[0]?.received };
}

const gated = {
  ...base,
  system: 'Be brief.',
  tools: { lookup, refund: { returns: 'paid' } },
  limits: { max_cost_usd: 0.07 },
  policy: {
    tools: { lookup: 'allow', write: 'allow', web_search: 'allow', bash: { decision: 'ask', approver: 'owner' } },
    deny: [{ tool: 'write', when: { arg: 'path', path: 'secrets/**' } }],
  },
};
const gatedTask = { approvals: ['approve', 'reject'], follow_ups: ['And now?'], expect: [{ equals: 'Still done.' }] };
const gatedTurns = [
  {
    say: 'Looking.',
    calls: [bash('ls'), { name: 'lookup', input: { id: 1 } }, { name: 'lookup' }, { name: 'refund' }, bash('rm -r .')],
  },
  {
    calls: [
      { name: 'write', input: { file_path: '/workspace/a/../secrets/key', content: '' } },
      { name: 'write', input: { file_path: '/workspace/b', content: '' }, isError: true },
    ],
  },
  { say: 'Done.' },
  { say: 'Still done.' },
];

test("its own tools meet the gate, the suite's run in the registry, and follow-ups go to the same session", async () => {
  const { code, output, row, received, created, alive } = await live(gatedTurns, gated, gatedTask);
  expect(code, output).toBe(0);
  expect(statuses(row)).toEqual(['ok', 'ok', 'invalid', 'denied', 'denied', 'denied', 'failed']);
  expect(row.tool_calls[5].args).toEqual({ path: 'secrets/key', content: '' });
  expect(row).toMatchObject({
    model_calls: 4,
    usage: { input: 4000, output: 400, cache_read: 400 },
    cost_usd: 0.01124,
  });
  expect(received.slice(0, -1)).toMatchObject([
    { type: 'user.message', content: [{ text: 'Go.' }] },
    { result: 'allow' },
    { type: 'user.custom_tool_result', content: [{ text: 'shipped' }], is_error: false },
    { is_error: true },
    { is_error: true, content: [{ text: expect.stringContaining('Permission denied') }] },
    { result: 'deny', deny_message: expect.stringContaining('owner did not approve') },
    { result: 'deny' },
    { result: 'allow' },
    { type: 'user.message', content: [{ text: 'And now?' }] },
  ]);
  expect([...created.values()]).toMatchObject([
    {
      model: { id: 'claude-sonnet-5-6' },
      system: 'Be brief.',
      tools: [
        {
          default_config: { permission_policy: { type: 'always_ask' } },
          configs: [
            { name: 'web_fetch', enabled: false },
            { name: 'web_search', enabled: true },
          ],
        },
        { type: 'custom', name: 'lookup', input_schema: lookup.input },
        { type: 'custom', name: 'refund' },
      ],
    },
    { config: { networking: { type: 'limited' } } },
    { budget: { max_list_cost: { amount: '7', currency: 'USD' } } },
  ]);
  expect([...alive]).toEqual([]);
});

test('a recording replays with no key and no request, and a changed prompt, tool or model is drift', async () => {
  const service = await managedService(gatedTurns);
  const dir = project(suiteOf(gated, gatedTask));
  const recorded = await dir.run(['--record'], service.env);
  expect(recorded.code, recorded.output).toBe(0);
  const [cassette] = globSync('**/*.jsonl', { cwd: dir.dir, ignore: ['reports'], absolute: true });
  expect(readFileSync(cassette, 'utf8')).toContain('agent.custom_tool_use');
  expect(readFileSync(cassette, 'utf8')).not.toContain(KEY);

  const requests = service.routes.length;
  const env = { ANTHROPIC_BASE_URL: service.env.ANTHROPIC_BASE_URL };
  for (const flags of [[], ['--verify']]) {
    expect((await dir.run(flags, env)).rows).toEqual([{ ...recorded.rows[0], source: 'replay' }]);
  }
  for (const [field, agent, task] of [
    ['send[0].content[0].text', {}, { prompt: 'Stop.' }],
    ['send[0].content[0].text', {}, { follow_ups: ['And then?'] }],
    ['system', { system: 'Be long.' }],
    ['tools[1].description', { tools: { ...gated.tools, lookup: { ...lookup, description: 'Finds.' } } }],
    ['model.effort', { model: { id: model, params: { effort: 'low' } } }],
  ]) {
    dir.write('evals/suite.yaml', suiteOf({ ...gated, ...agent }, { ...gatedTask, ...task })['evals/suite.yaml']);
    const { code, rows } = await dir.run([], env);
    expect([code, rows[0].error.message]).toEqual([4, `the session differs from the recording at ${field}`]);
  }
  expect((await dir.run(['--model', 'anthropic/claude-opus-5-6'], env)).code).toBe(4);
  expect(service.routes).toHaveLength(requests);
});

test.each([
  ['error_max_turns', { max_turns: 2 }, [{ calls: [bash('ls')] }], 2],
  ['error_max_turns', { max_turns: 2 }, [{ calls: [{ name: 'lookup', input: { id: 1 } }] }], 2],
  ['error_max_tokens', { max_tokens: 3000 }, [{ calls: [bash('ls')] }], 3],
  ['error_no_progress', {}, [{ calls: [bash('ls')] }], 5],
  ['error_timeout', { timeout_seconds: 2 }, [hang], 1],
  ['error_max_budget_usd', {}, [{ instead: (session) => session.idle({ type: 'budget_reached' }) }], 0],
  ['refusal', {}, [{ say: 'No.', instead: (session) => session.idle({ type: 'refusal' }) }], 1],
])('%s with %o interrupts and removes the session, and replays', async (stop, limits, turns, model_calls) => {
  const { env, sessions, alive } = await managedService(turns);
  const dir = project(suiteOf({ ...base, limits, tools: { lookup } }, { expect: [{ stop }] }));
  const { rows } = await dir.run(['--record'], env);
  expect(rows).toMatchObject([{ status: 'passed', stop, model_calls }]);
  expect(sessions[0].received.at(-1)).toEqual({ type: 'user.interrupt' });
  expect([...alive]).toEqual([]);
  expect((await dir.run()).rows).toEqual([{ ...rows[0], source: 'replay' }]);
});

test("a module's tool and a compaction show in the transcript, and replay", async () => {
  const compact = (session) => {
    session.endRequest();
    session.emit({ type: 'agent.thread_context_compacted' });
    session.advance();
  };
  const turns = [{ calls: [{ name: 'double', input: { n: 4 } }] }, { instead: compact }, { say: 'Eight.' }];
  const { env, sessions } = await managedService(turns);
  const dir = project({
    ...suiteOf({ ...base, tools: { double: { module: './tools.ts' } } }, { expect: [{ equals: 'Eight.' }] }),
    'evals/tools.ts': `import { defineTool, z } from 'retake-evals';
      export const double = defineTool({ description: 'Doubles.', input: z.object({ n: z.number() }), run: ({ n }) => 2 * n });`,
  });
  for (const flags of [['--record'], []]) {
    const { rows, out, output } = await dir.run(flags, env);
    expect(rows, output).toMatchObject([{ status: 'passed', model_calls: 3 }]);
    expect((await dir.evals(['show', out, rows[0].task])).stdout).toMatch(/Turn 2.*compact.*Turn 3/is);
  }
  expect(sessions[0].received[1]).toMatchObject({ type: 'user.custom_tool_result', content: [{ text: '8' }] });
});

test('a dropped stream is resumed with no event lost or repeated', async () => {
  const dropAndFinish = (session) => {
    session.drop();
    session.emit({ type: 'agent.message', content: [{ type: 'text', text: 'Two.' }] });
    session.endRequest();
    session.idle({ type: 'end_turn' });
  };
  const { row, routes } = await live([{ calls: [bash('ls')] }, { say: 'One.', instead: dropAndFinish }]);
  expect(row).toMatchObject({
    status: 'passed',
    answer: 'One.\n\nTwo.',
    model_calls: 2,
    tool_calls: [{ status: 'ok' }],
  });
  expect(routes.filter((route) => route.endsWith('stream'))).toHaveLength(2);
});

test.each([
  ['the retries', { model: { id: model, retries: 1 } }, '2 attempts failed'],
  ['the deadline', { limits: { timeout_seconds: 2 } }, 'the event stream was down'],
])('a stream that stays down past %s is an error, and is not graded', async (_, agent, message) => {
  let streams = 0;
  const turns = [{ calls: [bash('ls')] }, { say: 'Half', instead: (session) => session.drop() }];
  const refuse = (route) => route.endsWith('stream') && streams++ > 0 && 503;
  const { row, alive } = await live(turns, agent, { expect: [{ contains: 'Half' }] }, refuse);
  expect(row).toMatchObject({ status: 'error', answer: null, grades: [] });
  expect(row.error.message).toContain(message);
  expect([...alive]).toEqual([]);
});

const failing = (type, retry) => (session) =>
  session.emit({ type: 'session.error', error: { type, message: 'it broke', retry_status: { type: retry } } });

test.each([
  ['it broke', failing('model_overloaded_error', 'exhausted')],
  ['ended the session', (session) => session.emit({ type: 'session.status_terminated' })],
  ['retries_exhausted', (session) => session.idle({ type: 'retries_exhausted' })],
  ['before the model had finished', (session) => session.idle({ type: 'end_turn' })],
  ['a call that it never made', (session) => session.idle({ type: 'requires_action', event_ids: ['sevt_99'] })],
  ['cannot be read', (session) => session.emit({ type: 'agent.message', content: 3 })],
])('a session that goes wrong is an error: %s', async (message, instead) => {
  const { row, alive } = await live([{ say: 'Half', instead }]);
  expect(row).toMatchObject({ status: 'error', answer: null, error: { message: expect.stringContaining(message) } });
  expect([...alive]).toEqual([]);
});

test('a request that the service tries again is one turn', async () => {
  const retry = (session) => {
    session.endRequest(true);
    failing('model_overloaded_error', 'retrying')(session);
    session.advance();
  };
  const { row } = await live([{ say: 'Ha', instead: retry }, { say: 'Whole.' }], { limits: { max_turns: 1 } });
  expect(row).toMatchObject({ status: 'passed', answer: 'Whole.', model_calls: 1, usage: { output: 200 } });
});

test('a forbidden tool that the service runs without asking is an error', async () => {
  const { row } = await live([{ calls: [{ ...bash('ls'), unasked: true }] }], { mode: 'read-only' });
  expect(row.error.message).toContain('ran bash without asking');
});

test('a bad key ends the run, and is not printed', async () => {
  const { env, routes } = await managedService([]);
  const bad = { ...env, ANTHROPIC_API_KEY: 'sk-ant-a-wrong-key' };
  const { code, output } = await project(suiteOf(base, {}, {}, {})).run(['--live', '--concurrency', '1'], bad);
  expect([code, routes]).toEqual([3, ['POST agents']]);
  expect(output).toContain('check ANTHROPIC_API_KEY');
  expect(output).not.toContain(bad.ANTHROPIC_API_KEY);
});

test('a request that was turned away is sent again, and one that may have worked is not', async () => {
  const refusals = [429, 500];
  const { row, routes, alive } = await live([], {}, {}, (route) => route === 'POST sessions' && refusals.shift());
  expect(row.error.message).toContain('HTTP 500');
  expect(routes.filter((route) => route === 'POST sessions')).toHaveLength(2);
  expect([...alive]).toEqual([]);
});

test('what cannot be removed is named, and the rest still goes', async () => {
  const { row, output, alive } = await live(
    [{ say: 'Hi.' }],
    {},
    {},
    (route) => route === 'DELETE environments' && 400,
  );
  expect([row.status, ...alive]).toEqual(['passed', 'environments_1']);
  expect(output).toContain('the environment environments_1 is left on the service');
});

test.each(['POST environments', 'GET sessions events'])('Ctrl-C during %s leaves nothing behind', async (moment) => {
  const service = await managedService([hang], async (route) => {
    if (route !== moment) return;
    running.child.kill('SIGINT');
    await new Promise((resolve) => setTimeout(resolve, 200));
  });
  const running = project(suiteOf(base, {})).start(['run', '--live'], service.env);
  expect((await running.done).code).toBe(130);
  expect(service.created.size).toBeGreaterThan(1);
  expect([...service.alive]).toEqual([]);
});

test.each([
  ['cannot run stub', { model: 'stub' }],
  ['cannot run openai/gpt-5.5', { model: 'openai/gpt-5.5' }],
  ['`agent.workspace` is on this machine', { workspace: { files: { a: 'b' } } }],
  ['`agent.sandbox` is on this machine', { sandbox: true }],
  ['`limits.max_subagents` needs the reference loop', { limits: { max_subagents: 1 } }],
  ['`agent.context` needs the reference loop', { context: { offload: false } }],
  ['`new_conversation` needs', {}, { follow_ups: [{ say: 'Hi.', new_conversation: true }] }],
  ['not `temperature`', { model: { id: model, params: { temperature: 0 } } }],
  ['has a tool grep of its own', { tools: { grep: lookup } }],
  ['glob is called list', { policy: { tools: { glob: 'deny' } } }],
])('refused before the run: %s', async (message, agent, task = {}) => {
  const { code, output, routes } = await live([], agent, task);
  expect(output).toContain(message);
  expect([code, routes]).toEqual([2, []]);
});

test('what cannot be removed after Ctrl-C is named too', async () => {
  const service = await managedService([hang], (route) => {
    if (route === 'GET sessions events') running.child.kill('SIGINT');
    return route === 'POST agents archive' && 400;
  });
  const running = project(suiteOf(base, {})).start(['run', '--live'], service.env);
  expect((await running.done).output).toContain('the agent agents_0 is left on the service');
});

test("a long id in a call's arguments keeps its digits", async () => {
  const args = { id: 1851234567890123457n };
  const turns = [{ calls: [{ name: 'lookup', input: args }] }, { say: 'Done.' }];
  const { code, output } = await live(
    turns,
    { tools: { lookup: { ...lookup, input: { type: 'object', properties: { id: { maximum: 2n ** 63n - 1n } } } } } },
    { expect: [{ executed: { tool: 'lookup', args } }] },
  );
  expect(code, output).toBe(0);
});
