import { expect, test } from 'vitest';
import { project } from '../../support/project.ts';

const limits = { max_turns: 100, max_cost_usd: 100, tool_timeout_seconds: 30, max_tool_output_chars: 4000 };
const policy = (tools, more = {}) => ({ version: 1, default: 'deny', limits: { ...limits, ...more }, tools });
const ask = { decision: 'ask', approver: 'lead' };
const task = (id, script, more = {}) => ({ id, prompt: 'Go.', script, expect: [{ stop: 'success' }], ...more });
const tools = { look: { returns: 'seen' }, pay: { returns: 'paid', delay: 10 }, wipe: { returns: 'wiped' } };

async function replay(p, ...args) {
  const { code, stdout } = await p.evals(['replay', ...args, '--json']);
  return { code, ...JSON.parse(stdout) };
}

const stub = { id: 'stub', script: [{ say: 'Notes.', tokens: 7, repeat: 9 }] };
const ownPolicy = policy({ look: 'allow', pay: ask, strict: 'allow', long: 'allow', slow: 'allow', helper: 'allow' });
const varied = {
  agent: {
    policy: '../policy.yaml',
    tools: {
      ...tools,
      strict: { input: { type: 'object', required: ['id'] } },
      long: { returns: 'x'.repeat(5000) },
      slow: { delay: 99 },
    },
    subagents: { helper: { description: 'Helps.', tools: ['look', 'wipe'] } },
  },
  tasks: [
    task(
      'refused',
      [{ calls: ['wipe', 'pay', 'pay', 'strict', 'nothing', 'long', 'slow'].map((call) => ({ call })) }],
      {
        approvals: ['approve', 'reject'],
      },
    ),
    task('bad-arguments', [{ call: 'pay', args: 'text' }]),
    task('talk', [{ say: 'One.' }, { call: 'look' }, { say: 'Two.' }], { follow_ups: ['More.'] }),
    task('delegates', [{ call: 'helper', args: { task: 'Look.' } }, { call: 'wipe' }, { say: 'No.' }, { say: 'Ok.' }]),
    task('cut-off', [{ call: 'wipe', finish: 'truncated' }]),
    task('outage', [{ call: 'look' }, { fail: 500 }]),
    task('capped', [{ call: 'look', repeat: 3 }], { agent: { limits: { max_turns: 2 } } }),
    task('compacted', [{ call: 'look', tokens: { input: 3000 } }, { say: 'Done.' }], {
      agent: { context: { max_tokens: 2000, model: stub } },
    }),
    task(
      'long',
      [...Array(30).keys()].map((n) => ({ call: 'look', args: { n }, tokens: 100_000 })),
      {
        agent: { limits: { max_tokens: 9_000_000 } },
      },
    ),
  ],
};

test('with nothing changed, or under its own policy, a run replays as it was, without its suite', async () => {
  const p = project({ 'evals/a.yaml': varied, 'policy.yaml': ownPolicy });
  const { out, rows } = await p.run();
  expect(p.read('reports/run-1/transcripts.jsonl')).toContain('compact_boundary');
  p.write('evals/a.yaml', 'gone');
  const calls = rows.flatMap((row) => row.tool_calls).length;
  expect(await replay(p, out)).toMatchObject({ code: 0, trials: 9, unchanged: 9, tool_calls: calls });
  expect(await replay(p, out, '--policy', 'policy.yaml')).toMatchObject({ unchanged: 9, denied: 2, asked: 2 });
});

test('a transcript that lost a result is drift', async () => {
  const p = project({ 'evals/a.yaml': { agent: { tools }, tasks: [task('a', [{ call: 'look' }])] } });
  const { out } = await p.run();
  const stored = JSON.parse(p.read('reports/run-1/transcripts.jsonl'));
  stored.events = stored.events.filter(({ type }) => type !== 'tool_call');
  p.write('reports/run-1/transcripts.jsonl', `${JSON.stringify(stored)}\n`);
  const { code, stdout } = await p.evals(['replay', out]);
  expect(code).toBe(4);
  expect(stdout).toContain('DRIFT a/a');
});

const step = (call, args = {}) => ({ call, args, tokens: { input: 900, output: 100 } });
const spending = {
  agent: {
    model: { id: 'stub', price: { input: 100, output: 100 } },
    tools,
    subagents: { helper: { description: 'Helps.', tools: ['wipe'] } },
  },
  tasks: [
    task('quiet', [step('look'), { say: 'Done.' }]),
    task('busy', [step('look'), step('pay'), step('helper', { task: 'Wipe.' }), step('wipe'), {}, step('pay'), {}]),
  ],
};

test('a policy is held against every call, also past a cap and inside a subagent that it denies', async () => {
  const p = project({ 'evals/a.yaml': spending, 'policy.yaml': policy({ look: 'allow', pay: ask }, { max_turns: 3 }) });
  const { out } = await p.run();
  const result = await replay(p, out, '--policy', 'policy.yaml');
  expect(result).toMatchObject({ code: 0, changed: 1, unchanged: 1, asked: 2, denied: 2, hypothetical: 3 });
  expect(result.results[1].decisions.map((call) => [call.tool, call.rule, call.hypothetical])).toEqual([
    ['pay', 'tools.pay', false],
    ['helper', 'default', true],
    ['wipe', 'default', true],
    ['pay', 'tools.pay', true],
  ]);
  expect(result.results[1].stopped).toMatchObject({ after_turn: 3, hypothetical: true });
  const { stdout } = await p.evals(['replay', out, '--policy', 'policy.yaml']);
  expect(stdout).toContain('denied 2 calls and sent 2 for approval');
  expect(stdout).toContain('the rest of its transcript is hypothetical');
});

test.each([
  [['--max-turns', '4'], 'error_max_turns', 4, { turns: 3, tokens: 1000, cost_usd: 0.1 }],
  [['--max-cost-usd', '0.3'], 'error_max_budget_usd', 3, { turns: 4, tokens: 2000, cost_usd: 0.2 }],
  [['--max-tokens', '1500'], 'error_max_tokens', 2, { turns: 5, tokens: 3000, cost_usd: 0.3 }],
  [['--timeout-seconds', '5'], 'error_timeout', 2, { turns: 5, tokens: 3000, cost_usd: 0.3 }],
])('%j says where a trial stops and what that saves', async (flags, stop, after_turn, saved) => {
  const p = project({ 'evals/a.yaml': spending });
  const result = await replay(p, (await p.run()).out, ...flags);
  expect(result).toMatchObject({ stopped: 1, saved });
  expect(result.results[1].stopped).toMatchObject({ stop, after_turn, saved });
});

test('an imported log replays with repeated ids and an open end, and what it does not say stays unknown', async () => {
  const call = (name) => [
    { role: 'assistant', tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: '{}' } }] },
    { role: 'tool', tool_call_id: 'c', content: name },
  ];
  const user = { role: 'user', content: 'Hi.' };
  const p = project({
    'tool.json': JSON.stringify([user, ...call('look'), user, ...call('pay')]),
    'user.json': JSON.stringify([user, { role: 'assistant', content: 'Hello.' }, user]),
  });
  await p.evals(['import', 'tool.json', 'user.json', '--out', 'logs']);
  expect(await replay(p, 'logs')).toMatchObject({ code: 0, unchanged: 2, turns: 3, tool_calls: 2 });
  expect(await replay(p, 'logs', '--max-turns', '1', '--max-cost-usd', '1')).toMatchObject({
    stopped: 1,
    saved: { turns: 1, tokens: null, cost_usd: null },
    unchecked: { max_cost_usd: 1 },
  });
});

test('a bad cap or policy is refused', async () => {
  const p = project({ 'evals/a.yaml': spending, 'policy.yaml': { version: 1 } });
  await p.run();
  expect(await p.evals(['replay', '--max-turns', 'many'])).toMatchObject({ code: 2 });
  const { code, stderr } = await p.evals(['replay', '--policy', 'policy.yaml']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('policy.yaml:1')]);
});
