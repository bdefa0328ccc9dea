import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const text = fc.string({ unit: 'grapheme', maxLength: 30 });
const call = fc.record({
  name: fc.constantFrom('echo', 'flaky', 'slow', 'pay', 'secret', 'missing'),
  args: fc.dictionary(fc.constantFrom('amount', 'note'), fc.oneof(fc.integer({ min: 0, max: 100 }), text), {
    noNullPrototype: true,
  }),
});
const anyReply = fc.record({
  say: text,
  calls: fc.array(call, { maxLength: 3 }),
  usage: fc.record({ input: fc.nat(900), output: fc.nat(900) }),
});
// An empty reply is billed only for its frame. With more, it counts as one that the server lost.
const reply = anyReply.map((one) =>
  one.say || one.calls.length > 0 ? one : { ...one, usage: { ...one.usage, output: 3 } },
);
const scenario = fc.record({
  replies: fc.array(reply, { minLength: 1, maxLength: 6 }),
  approvals: fc.array(fc.constantFrom('approve', 'reject'), { maxLength: 3 }),
  limits: fc.record({
    max_turns: fc.integer({ min: 1, max: 8 }),
    max_tokens: fc.nat(9000),
    max_tool_output_chars: fc.nat(40),
  }),
});

const tools = {
  echo: { returns: 'x😀'.repeat(12) },
  flaky: { sequence: [{ fail: 'busy' }, { returns: { ok: true } }] },
  slow: { returns: 1, delay: 99 },
  pay: { returns: 'paid' },
  secret: { returns: 'never' },
};
const policy = {
  tools: {
    echo: 'allow',
    flaky: 'allow',
    slow: 'allow',
    pay: { decision: 'ask', approver: 'lead', when: { arg: 'amount', above: 50 } },
  },
};

test.each([
  ['anthropic/m', false, 1],
  ['anthropic/m', true, 2],
  ['openai/m', false, 3],
  ['openai/m', true, 4],
  ['openai-chat/m', false, 5],
  ['openai-chat/m', true, 6],
])('any trial on %s (streamed: %s) replays as it was recorded', async (id, stream, seed) => {
  // One process plays the whole sample, since a process for each case would be slow.
  const scenarios = fc.sample(scenario, { seed, numRuns: 40 });
  const server = await modelServer(({ body, turn }) => {
    const index = Number(/scenario (\d+)/.exec(JSON.stringify(body))[1]);
    return scenarios[index].replies[turn - 1] ?? { say: 'done' };
  });
  const tasks = scenarios.map(({ approvals, limits }, index) => ({
    prompt: `scenario ${index}`,
    approvals,
    agent: { limits },
  }));
  const site = project(suiteOf({ model: { id, stream }, tools, policy }, ...tasks));

  const recording = await site.run(['--record'], server.env);
  await server.close();
  const first = await site.run(['--concurrency', '1']);
  const second = await site.run(['--concurrency', '16']);

  expect(recording.rows.filter((row) => row.status === 'error')).toEqual([]);
  expect(new Set(recording.rows.flatMap((row) => row.tool_calls.map((made) => made.status))).size).toBeGreaterThan(3);
  expectSameTrials(recording, first, second);
});

function expectSameTrials(recording, first, second) {
  expect(first.rows).toEqual(recording.rows.map((row) => ({ ...row, source: 'replay' })));
  const file = (run, name) => readFileSync(join(run.out, name), 'utf8');
  expect(file(second, 'trials.jsonl')).toBe(file(first, 'trials.jsonl'));
  const transcripts = (run) =>
    file(run, 'transcripts.jsonl')
      .split('\n')
      .map((line) => line && JSON.stringify(JSON.parse(line).events))
      .sort();
  expect(transcripts(first)).toEqual(transcripts(recording));
}

const partCall = fc.oneof(
  call,
  fc.constantFrom(
    { name: 'helper', args: { task: 'Help.' } },
    { name: 'remember', args: { id: 'a', text: 'A fact.' } },
    { name: 'recall', args: { query: '' } },
    { name: 'forget', args: { id: 'old' } },
    { name: 'read_output', args: {} },
    { name: 'load_tools', args: { names: ['flaky'] } },
    { name: 'use_tool', args: { name: 'flaky', args: {} } },
    { name: 'pay', args: { amount: 1 } },
  ),
);

test.each([
  ['anthropic/m', 7],
  ['openai/m', 8],
  ['openai-chat/m', 9],
])('any trial with every part of the harness on %s replays as it was recorded', async (model, seed) => {
  const calls = fc.array(partCall, { maxLength: 3 });
  const replies = fc.sample(fc.record({ say: text, calls, input: fc.nat(2400), risk: fc.nat(10) }), {
    seed,
    numRuns: 997,
  });
  const server = await modelServer(({ body }, index) => {
    const { say, calls, input, risk } = replies[index % replies.length];
    const answers = {
      guard: { risk: risk / 10 },
      router: { route: risk > 4 ? 'all' : 'few' },
      verifier: { done: risk > 3, findings: say },
    };
    if (body.model in answers) return { say: JSON.stringify(answers[body.model]) };
    return { say: `${say}.`, calls: body.tools ? calls : [], usage: { input, output: 5 } };
  });
  const role = (name) => ({ model: model.replace(/m$/, name) });
  const agent = {
    model,
    tools,
    policy: { tools: { ...policy.tools, '*': 'allow', secret: 'deny' } },
    limits: { max_turns: 12, max_tool_output_chars: 20 },
    marks: { echo: { untrusted: true }, pay: { high_impact: true, once: true } },
    approver: { module: 'code.mjs#toss' },
    hooks: {
      before_model: 'code.mjs#watch',
      after_model: 'code.mjs#watch',
      before_tool: 'code.mjs#watch',
      after_tool: 'code.mjs#stamp',
    },
    guard: { ...role('guard'), tools: ['pay', 'echo'] },
    router: {
      ...role('router'),
      routes: { all: { description: 'All' }, few: { description: 'Few', tools: ['pay', 'h*'] } },
    },
    memory: { notes: [{ id: 'old', text: 'Old.', date: '2020-01-01' }] },
    subagents: { helper: { description: 'Helps.', tools: ['*'], max_turns: 2 } },
    verifier: role('verifier'),
    user: { ...role('user'), instructions: 'Ask.', max_messages: 1 },
  };
  const tasks = Array.from({ length: 16 }, (_, index) => ({
    follow_ups: index % 3 ? [] : [{ say: 'Again.', new_conversation: true }],
    agent: { context: { max_tokens: 2000, strategy: index % 2 ? 'summary' : 'reset', on_demand: ['flaky'] } },
  }));
  const site = project({
    ...suiteOf(agent, ...tasks),
    'evals/code.mjs': `export const toss = ({ args }) => 'amount' in args;
      export const watch = () => {};
      export const stamp = ({ output }) => ({ rewrite: output + Date.now() });`,
  });

  // One at a time, so that the seed alone decides which reply each request gets.
  const recording = await site.run(['--record', '--concurrency', '1'], server.env);
  await server.close();
  expect(recording.rows.filter((row) => row.status === 'error')).toEqual([]);
  const seen = readFileSync(join(recording.out, 'transcripts.jsonl'), 'utf8');
  for (const part of ['context', 'memory', 'hook', 'guard', 'router', 'verifier'])
    expect(seen).toContain(`"part":"${part}"`);
  for (const mark of ['"compact_boundary"', '"agent":"helper#1"', '"from":"model"']) expect(seen).toContain(mark);
  expectSameTrials(recording, await site.run(['--concurrency', '1']), await site.run(['--concurrency', '16']));
});
