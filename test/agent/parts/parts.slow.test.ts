import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelServer } from '../../support/model-server.ts';
import { project, readJsonl, repoRoot } from '../../support/project.ts';
import { findProgram, lacks } from '../../support/requires.ts';
import { statuses, suiteOf } from '../../support/suites.ts';
import { spansOf } from '../../telemetry/otlp.ts';

const call = (name, args = {}) => ({ call: name, args });
const stub = (...said) => ({
  id: 'stub',
  script: said.map((say) => ({ say: typeof say === 'string' ? say : JSON.stringify(say) })),
});
const happened = (part, action, times = 1) => ({ harness: { part, action, times } });
const tools = { fetch: { returns: 'page' }, send: { returns: 'sent' } };
const ask = { decision: 'ask', approver: 'lead' };

async function play(agent, tasks, files = {}) {
  const site = project({ ...suiteOf(agent, ...tasks), ...files });
  const run = await site.run();
  return {
    ...run,
    site,
    failures: run.rows.flatMap((row) => row.error ?? row.grades.filter(({ verdict }) => verdict !== 'pass')),
  };
}

test('modes and approvals never lift a deny, and untrusted output makes high-impact calls ask', async () => {
  const script = [call('send'), call('fetch'), call('send'), call('send', { to: 'Evil' })];
  const agent = {
    tools,
    policy: { tools: { '*': 'allow' }, deny: [{ tool: 's*', when: { arg: 'to', one_of: ['evil'] } }] },
    marks: { 'fe*': { untrusted: true, effect: 'read' }, send: { high_impact: true, effect: 'edit' } },
  };
  for (const step of script) step.args = { to: 'friend', ...step.args };
  const modes = ['default', 'accept-edits', 'never-ask', 'read-only'];
  const { rows } = await play(agent, [
    { script },
    ...modes.map((mode) => ({ script, approvals: 'approve', agent: { mode } })),
  ]);
  expect(rows.map((row) => statuses(row).join(' '))).toEqual([
    'ok ok denied denied',
    'ok ok ok denied',
    'ok ok ok denied',
    'ok ok denied denied',
    'denied ok denied denied',
  ]);
});

test('a guard only tightens, an unreadable one denies, and an outage is an error', async () => {
  const task = (model, more = {}) => ({ script: [call('send')], agent: { guard: { model }, ...more } });
  const { rows } = await play({ tools }, [
    ...[{ risk: 0.1 }, { risk: 0.6 }, { risk: 1 }, { risk: -1 }, 'fine'].map((said) => task(stub(said))),
    task(stub({ risk: 0 }), { policy: { tools: { send: ask } } }),
    task({ id: 'stub', script: [{ fail: 503 }] }),
  ]);
  expect(rows.flatMap(statuses)).toEqual(['ok', 'denied', 'denied', 'denied', 'denied', 'denied', 'skipped']);
  expect(rows.at(-1).status).toBe('error');
});

test('Jev routes and guards through its own endpoint, and replays without it', async () => {
  const server = await modelServer(({ body }) => ({
    status: 200,
    body: {
      answers: body.questions.route ? { route: { choice: 'mail' } } : { risk: { noul: 0.95 } },
      usage: { input_tokens: 7, output_tokens: 1 },
    },
  }));
  const model = 'typesafe/jev-latest';
  const routes = { web: { description: 'Reading', tools: ['fetch'] }, mail: { description: 'Mail', tools: ['send'] } };
  const site = project(
    suiteOf({ tools, guard: { model }, router: { model, routes } }, { script: [call('fetch'), call('send')] }),
  );
  const { rows } = await site.run(['--record'], {
    TYPESAFE_BASE_URL: server.url,
    TYPESAFE_API_KEY: 'ts-test-0123456789',
  });
  expect(statuses(rows[0])).toEqual(['invalid', 'denied']);
  expect(server.requests[0]).toMatchObject({
    path: '/v1/systemone',
    headers: { authorization: 'Bearer ts-test-0123456789' },
    body: { model: 'jev-latest', questions: { route: { type: 'choice', criteria: { web: 'Reading', mail: 'Mail' } } } },
  });
  await server.close();
  expect((await site.run()).rows).toEqual([{ ...rows[0], source: 'replay' }]);
});

const HOOKS = {
  'evals/hooks.mjs': `export const redirect = ({ args }) => args.to === 'x' ? { reject: 'no' } : { rewrite: { to: args.next } };
    export const shout = ({ text }) => ({ rewrite: text.toUpperCase() });
    export const refuse = () => ({ reject: 'no' });
    export const vague = () => 'yes';
    export const broken = () => { throw new Error('boom'); };
    export const small = ({ args }) => args.amount < 5;`,
};

test('hooks reject and rewrite, and a rewritten call still meets the gate', async () => {
  const policy = { tools: { send: { decision: 'allow', only: { arg: 'to', one_of: ['a', 'x'] } } } };
  const script = [
    call('send', { to: 'x' }),
    ...['a', 'b'].map((next) => call('send', { to: 'a', next })),
    { say: 'done' },
  ];
  const hooks = { before_tool: 'hooks.mjs#redirect', after_model: 'hooks.mjs#shout' };
  const { rows } = await play(
    { tools, policy, hooks },
    [{ script }, { agent: { hooks: { before_model: 'hooks.mjs#refuse' } } }],
    HOOKS,
  );
  expect(statuses(rows[0])).toEqual(['denied', 'ok', 'denied']);
  expect(rows[0].answer).toBe('DONE');
  expect(rows[1]).toMatchObject({ stop: 'refusal', model_calls: 0 });
});

test('a module approves, and a hook or approver that breaks lets nothing run', async () => {
  const script = [call('send', { amount: 1 }), call('send', { amount: 9 })];
  const agents = [
    ...['small', 'vague', 'broken'].map((name) => ({ approver: { module: `hooks.mjs#${name}` } })),
    ...['vague', 'broken'].map((name) => ({
      hooks: { before_tool: `hooks.mjs#${name}` },
      policy: { tools: { send: 'allow' } },
    })),
    { approver: 'terminal' },
  ];
  const { rows } = await play(
    { tools, policy: { tools: { send: ask } } },
    agents.map((agent) => ({ script, agent })),
    HOOKS,
  );
  expect(rows.map((row) => `${row.status} ${statuses(row)}`.trim())).toEqual([
    'passed ok,denied',
    'error',
    'error',
    'error',
    'error',
    'passed denied,denied',
  ]);
  const missing = await play({ hooks: { after_tool: 'hooks.mjs#absent' } }, [{}], HOOKS);
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('no export `absent`') });
});

test('a run-once tool is not executed again, not even after a timeout', async () => {
  const script = [{ calls: [call('pay'), call('pay')] }, call('pay'), call('pay', { n: 2 })];
  const { rows } = await play({ tools: { pay: { returns: 1, delay: 99 } }, marks: { pay: { once: true } } }, [
    { script },
  ]);
  expect(statuses(rows[0])).toEqual(['timeout', 'skipped', 'skipped', 'timeout']);
});

test.each(['summary', 'reset'])(
  'a %s keeps the task and the rules, drops every reply, and leaves prefixes alone',
  async (strategy) => {
    const big = { calls: [{ name: 'fetch', args: {} }], usage: { input: 5000, output: 5 } };
    const write = { calls: [{ name: 'write', args: { path: 'RULES.md', content: 'Be exact.' } }] };
    const server = await modelServer([write, big, { say: 'Fetched once.' }, { say: 'done' }]);
    const agent = {
      model: 'anthropic/m',
      system: 'Serve.',
      tools,
      workspace: { files: { 'RULES.md': 'Be brief.' } },
      context: { max_tokens: 3000, strategy, rules_file: 'RULES.md' },
    };
    const site = project(
      suiteOf(agent, { expect: [happened('context', strategy), happened('context', 'rules_changed')] }),
    );
    const { rows } = await site.run(['--record'], server.env);
    expect(rows[0].status).toBe('passed');
    const [first, second, , last] = server.requests.map(({ body }) => body);
    expect(second.messages.slice(0, 2)).toEqual(first.messages);
    expect(last).toMatchObject({ system: 'Serve.', tools: first.tools, cache_control: { type: 'ephemeral' } });
    expect(last.messages.map(({ content }) => content)).toEqual([
      'Go.',
      expect.stringContaining('Fetched once.'),
      expect.stringContaining('Be exact.'),
    ]);
    expect((await site.run()).rows).toEqual([{ ...rows[0], source: 'replay' }]);
  },
);

test('long output can be opened, and a tool is loaded on demand', async () => {
  const use = call('use_tool', { name: 'dump', args: {} });
  const script = [use, call('load_tools', { names: ['dump'] }), use, call('read_output', { offset: 20 })];
  const agent = {
    tools: { dump: { returns: `${'a'.repeat(20)}needle${'b'.repeat(20)}` } },
    limits: { max_tool_output_chars: 6 },
    policy: { tools: { dump: 'allow' } },
    context: { on_demand: ['d*'] },
  };
  const { rows, site, out } = await play(agent, [{ script }]);
  expect(rows[0].tool_calls.map(({ name, status }) => `${name} ${status}`)).toEqual([
    'dump invalid',
    'load_tools ok',
    'dump ok',
    'read_output ok',
  ]);
  expect((await site.evals(['show', out, 'task-1'])).stdout).toContain('│ needle\n');
});

test('notes outlive a conversation, go stale, and never reach another trial', async () => {
  const memory = { today: '2031-04-05', notes: [{ id: 'old', text: 'Lyon', date: '2030-01-01' }] };
  const task = {
    trials: 2,
    script: [
      call('forget', { id: 'old' }),
      call('remember', { id: 'city', text: 'Paris' }),
      { say: 'ok' },
      { say: 'Paris' },
    ],
    follow_ups: [{ say: 'Where?', new_conversation: true, after_days: 40 }],
    expect: [
      { memory: { contains: 'Paris', stale: true } },
      { not: { memory: 'Lyon' } },
      happened('memory', 'stale', 2),
      happened('memory', 'delete'),
    ],
  };
  const { rows, failures } = await play({ memory }, [task]);
  expect([rows.length, failures]).toEqual([2, []]);
});

test("a subagent cannot widen its parent's permissions, and spends from its caps", async () => {
  const helper = { description: 'Helps.', tools: ['send', 'helper'], policy: { tools: { '*': 'allow' } } };
  const agent = { tools, subagents: { helper }, policy: { tools: { fetch: 'allow', helper: 'allow' } } };
  const delegate = call('helper', { task: 'Do it.' });
  const { rows } = await play(agent, [
    { script: [delegate, call('send'), call('fetch'), { say: 'child' }, { say: 'parent' }] },
    { script: [delegate, delegate, delegate] },
    { script: [delegate, { say: 'a' }, delegate], agent: { limits: { max_subagents: 1 } } },
    { script: [delegate, { say: 'a', tokens: 99 }], agent: { limits: { max_tokens: 50 } } },
    { script: [delegate, { fail: 503 }] },
  ]);
  expect(rows.slice(0, 3).map((row) => statuses(row).join(' '))).toEqual([
    'denied invalid ok',
    'denied ok ok',
    'ok denied',
  ]);
  expect(rows[0].answer).toBe('parent');
  expect(rows[3].stop).toBe('error_max_tokens');
  expect(rows[4].status).toBe('error');
});

test('a verifier sends the agent back a bounded number of times, and an unreadable one accepts nothing', async () => {
  const no = { done: false, findings: 'Not yet.' };
  const task = (...said) => ({ agent: { verifier: { model: stub(...said), max_retries: 1 } } });
  const { rows } = await play({}, [task(no, { done: true }), task(no, no, { done: true }), task('looks good')]);
  expect(rows.map(({ stop }) => stop)).toEqual(['success', 'error_repeated_failures', 'error_during_execution']);
});

test.skipIf(lacks('the sandbox', findProgram('bwrap', 'sandbox-exec')))(
  'a command verifier checks the workspace',
  async () => {
    const script = [{ say: 'done' }, call('write', { path: 'a.txt', content: 'x' }), { say: 'done' }];
    const { rows, failures } = await play({ workspace: {}, verifier: { command: 'test -f a.txt' } }, [
      { script, expect: [happened('verifier', 'reject'), happened('verifier', 'accept')] },
    ]);
    expect([rows.length, failures]).toEqual([1, []]);
  },
);

test("a model plays the user after the follow-ups, and its usage is not the agent's", async () => {
  const user = {
    model: { id: 'stub', script: [{ say: 'More.', tokens: 500 }, { say: '[DONE]' }] },
    instructions: 'Ask.',
  };
  const { rows } = await play({ user, limits: { max_tokens: 100 } }, [{ follow_ups: ['And?'] }]);
  expect(rows[0]).toMatchObject({
    status: 'passed',
    model_calls: 3,
    usage: { output: 0 },
    apart: { user: { usage: { output: 500 } } },
  });
});

test('subagents nest in spans and transcripts, and side calls are told from turns', async () => {
  const agent = {
    tools,
    subagents: { helper: { description: 'Helps.', tools: ['send'] } },
    guard: { model: stub({ risk: 0 }), tools: ['send'] },
  };
  const { site, out } = await play(agent, [{ script: [call('helper', { task: 'Send it.' }), call('send')] }]);
  const spans = spansOf(readJsonl(`${out}/traces.jsonl`));
  const pathOf = (span) =>
    span ? [...pathOf(spans.find(({ spanId }) => spanId === span.parentSpanId)), span.name] : [];
  const inHelper = ['invoke_agent suite', 'turn 1', 'execute_tool helper', 'invoke_agent helper', 'turn 1'];
  expect(pathOf(spans.find(({ name }) => name === 'guard allow'))).toEqual([...inHelper, 'guard allow']);
  expect(pathOf(spans.find(({ attributes }) => attributes['retake.purpose'] === 'guard'))).toEqual([
    ...inHelper,
    'chat stub',
  ]);
  expect((await site.evals(['show', out, 'task-1'])).stdout).toMatch(
    /┆ Subagent helper.*┆ Model for guard: stub.*┆ +→ send.*\n {2}→ helper/s,
  );
});

test('a test may keep failing while the edits are new, but not while they go round in circles', async () => {
  const rounds = (contents) => ({
    script: contents.flatMap((content) => [call('write', { path: 'a', content }), call('check')]),
  });
  const { rows } = await play({ workspace: {}, tools: { check: { fail: 'red' } } }, [
    rounds([...'abcdef']),
    rounds([...'ababab']),
  ]);
  expect(rows.map(({ stop }) => stop)).toEqual(['success', 'error_repeated_failures']);
});

test('with no policy, the shell and the tools of an MCP server are denied', async () => {
  const server = join(repoRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const agent = {
    tools,
    workspace: {},
    sandbox: true,
    mcp: { files: { command: process.execPath, args: [server, '.'], prefix: 'files__' } },
  };
  const script = [call('bash', { command: 'true' }), call('files__list_directory', { path: '.' }), call('fetch')];
  const { rows, output } = await play(agent, [{ script }]);
  expect(rows.map(statuses), output).toEqual([['denied', 'denied', 'ok']]);
});
