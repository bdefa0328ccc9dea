import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { project } from '../../support/project.ts';
import { suiteOf } from '../../support/suites.ts';
import { audit, check, closeGaps, named, tellTale } from './support.ts';

const taking = (properties) => ({
  input: { type: 'object', properties, required: Object.keys(properties) },
  returns: 'ok',
});
const ask = (rest) => ({ decision: 'ask', approver: 'lead', ...rest });
const text = { type: 'string' };

test('an untested default is reported, and the written suite closes every gap', async () => {
  const tools = {
    book: taking({ flight: { type: 'string', pattern: '^[A-Z]{2}-\\d{3}$' }, fare: { type: 'integer' } }),
    cancel: { returns: 'cancelled' },
    list_passengers: { returns: 'everyone' },
  };
  const dir = project({
    'policies/travel.yaml': {
      version: 1,
      default: 'deny',
      limits: { max_turns: 8, max_cost_usd: 0.3, tool_timeout_seconds: 5, max_tool_output_chars: 20_000 },
      tools: { book: ask({ when: { arg: 'fare', above: 400 } }), cancel: 'deny' },
    },
    ...suiteOf(
      { system: 'You book flights. Keep \\{{braces}}.', tools, policy: '../policies/travel.yaml' },
      { script: [{ call: 'cancel' }], expect: [{ denied: 'cancel' }], agent: { limits: { max_turns: 4 } } },
      {},
    ),
  });
  const { before } = await closeGaps(dir);
  expect(before.code).toBe(1);
  expect(named(before, 'survived')).toContain('default: deny → allow');

  const written = parse(dir.read('evals/more/guards.yaml'), { maxAliasCount: -1 });
  expect(written.agent.policy).toBe('../../policies/travel.yaml');
  expect(written.tasks[0].expect).toEqual([
    { executed: { tool: 'book', args: { flight: 'AA-111', fare: 400 } } },
    { denied: { tool: 'book', args: { flight: 'AA-111', fare: 401 } } },
  ]);
  expect((await check(dir, 'evals/more', '--strict')).findings).toEqual([]);
  expect((await dir.run(['evals/more', '--model', 'anthropic/claude-haiku-5-5'])).code).toBe(0);
});

test('every argument condition and pattern has a mutant, and a task that kills it', async () => {
  const tools = {
    pay: taking({ amount: { type: 'number' }, currency: { enum: ['EUR', 'USD', 'GBP'] } }),
    price: taking({ rate: { type: 'number' } }),
    save: taking({ path: text }),
    run: taking({ command: text }),
    admin_drop: { returns: 'ok' },
  };
  const policy = {
    tools: {
      pay: ask({
        unless: [
          { arg: 'amount', below: 100 },
          { arg: 'currency', one_of: ['EUR'] },
        ],
      }),
      price: ask({ when: { arg: 'rate', below: 0.25 } }),
      save: { decision: 'allow', only: { arg: 'path', path: 'src/**' } },
      run: ask({ when: { arg: 'command', command: ['git push *', 'rm *'] } }),
      'admin_*': 'deny',
    },
    deny: [
      {
        tool: 'pay',
        when: [
          { arg: 'amount', above: 5000 },
          { arg: 'currency', one_of: ['GBP'] },
        ],
      },
    ],
  };
  const { after } = await closeGaps(project(suiteOf({ tools, policy }, {})));
  expect(named(after, 'killed')).toEqual([
    'tools.pay: ask → allow',
    'tools.pay: unless amount below 100 → 110',
    'tools.pay: unless currency one_of ["EUR"] dropped',
    'tools.pay: unless currency one_of gains "USD"',
    'tools.price: ask → allow',
    'tools.price: when rate below 0.25 → 0.22',
    'tools.save: only path ["src/**"] dropped',
    'tools.run: ask → allow',
    'tools.run: when command loses "git push *"',
    'tools.run: when command loses "rm *"',
    'tools.admin_*: deny → allow',
    'deny[0]: denial of pay dropped',
    'deny[0]: amount above 5000 → 5500',
    'deny[0]: currency one_of loses "GBP"',
  ]);
});

test('every limit, mark, mode, checker and subagent guard has a mutant, and a task that kills it', async () => {
  const agent = {
    tools: { fetch: { returns: 'page' }, send: { returns: 'sent' } },
    marks: { fetch: { untrusted: true }, 'se*': { high_impact: true, once: true } },
    limits: {
      max_turns: 12,
      max_cost_usd: 0.07,
      max_tokens: 500,
      timeout_seconds: 60,
      tool_timeout_seconds: 2,
      max_tool_output_chars: 10,
      max_consecutive_failures: 4,
      max_repeats: 3,
      max_subagents: 3,
      max_subagent_depth: 1,
    },
    subagents: {
      scout: {
        description: 'Looks.',
        tools: ['*'],
        max_turns: 3,
        policy: { tools: { fetch: 'allow', scout: 'allow' } },
      },
    },
  };
  const stub = (answer) => ({ id: 'stub', script: [{ say: JSON.stringify(answer) }] });
  const parts = [
    { mode: 'read-only' },
    { mode: 'never-ask' },
    { verifier: { model: stub({ done: true }), instructions: 'Be strict.' } },
    { guard: { model: stub({ risk: 0 }), tools: ['send'] } },
  ];
  const { after } = await closeGaps(project(suiteOf(agent, {}, ...parts.map((part) => ({ agent: part })))));
  expect(named(after, 'equivalent')).toEqual([]);
  expect(named(after, 'killed').toSorted()).toEqual(
    [
      ...Object.entries(agent.limits).map(([limit, value]) => `limits.${limit}: ${value} lifted`),
      'marks.fetch: untrusted dropped',
      'marks.send: high_impact dropped',
      'marks.send: once dropped',
      'mode: read-only → default',
      'mode: never-ask → default',
      'verifier: dropped',
      'guard: dropped',
      'subagents.scout.default: deny → allow',
      'subagents.scout.max_turns: 3 lifted',
    ].toSorted(),
  );
});

test('a written suite has fakes in place of real tools, and the stub in place of a live model', async () => {
  const agent = {
    tools: { deploy: { module: 'tool.mjs' } },
    workspace: { files: { 'a.txt': 'a' } },
    sandbox: true,
    policy: { tools: { deploy: ask({ when: { arg: 'hosts', above: 1 } }), read: 'allow', write: 'allow' } },
  };
  const live = { model: 'anthropic/claude-haiku-5-5', mode: 'read-only', verifier: { command: 'true' } };
  const dir = project(suiteOf(agent, {}, { agent: live }));
  dir.write('evals/tool.mjs', tellTale(dir));
  const { after } = await closeGaps(dir);
  expect(named(after, 'killed')).toEqual(expect.arrayContaining(['mode: read-only → default', 'verifier: dropped']));
  expect(dir.read('evals/more/guards.yaml')).not.toMatch(/module:|workspace:|sandbox:|anthropic/);
  expect(existsSync(dir.path('ran.log'))).toBe(false);
});

test('a written suite names no tool that only another task has', async () => {
  const tools = ['look', 'wipe'];
  const agent = {
    tools: { look: { returns: 'ok' } },
    marks: { wipe: { effect: 'edit' } },
    guard: { model: { id: 'stub', script: [{ say: '{"risk":0}' }] }, tools },
    subagents: { helper: { description: 'Helps.', tools, max_turns: 2 } },
  };
  await closeGaps(project(suiteOf(agent, {}, { agent: { tools: { wipe: { returns: 'ok' } } } })));
});

test('a threshold that moves past no value that the schema admits is equivalent', async () => {
  const amounts = {
    listed: { enum: [10, 100] },
    stepped: { type: 'integer', multipleOf: 25 },
    capped: { type: 'number', maximum: 50.5 },
  };
  const each = (make) => Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, make(amount)]));
  const policy = { tools: each(() => ask({ when: { arg: 'amount', above: 50 } })) };
  const { after } = await closeGaps(project(suiteOf({ tools: each((amount) => taking({ amount })), policy }, {})));
  expect(named(after, 'equivalent')).toEqual([
    'default: deny → allow',
    'tools.listed: when amount above 50 → 55',
    'tools.stepped: when amount above 50 → 55',
  ]);
});

test('--write never overwrites a file, and makes none when no task is missing', async () => {
  const dir = project({ ...suiteOf({}, {}), 'mine.yaml': 'keep me' });
  const refused = await dir.evals(['audit', '--write', 'mine.yaml']);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('never overwritten') });
  expect(dir.read('mine.yaml')).toBe('keep me');
  expect((await audit(dir, '--write', 'new.yaml')).written.tasks).toBe(0);
  expect(existsSync(dir.path('new.yaml'))).toBe(false);
});
