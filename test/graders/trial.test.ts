import { expect, test } from 'vitest';
import { readTranscript } from '../../src/core/transcript.ts';
import { gradeTranscript } from '../../src/graders/grade.ts';
import { expectVerdicts, runTasks } from './suite.ts';

const capped = { agent: { limits: { max_turns: 1 } }, script: [{ call: 'read', repeat: 2 }] };
const verdictsOf = (grades) => grades.map(({ grader, verdict }) => `${grader} ${verdict}`);

test('stop takes a reason or a list of them', () =>
  expectVerdicts([
    ['ok', { stop: 'success' }, 'pass'],
    ['ok', { stop: 'refusal' }, 'fail', 'expected the trial to end in refusal; it ended in success'],
    [capped, { stop: ['refusal', 'error_max_turns'] }, 'pass'],
  ]));

test('success is expected unless the task asks for another ending', async () => {
  const outage = { script: [{ fail: 'down' }] };
  const rows = await runTasks([
    { script: [{ call: 'read' }], expect: [{ executed: 'read' }] },
    { ...capped, expect: [{ executed: 'read' }] },
    { ...capped, expect: [{ stop: 'success' }] },
    { ...capped, expect: [{ not: { stop: 'success' } }] },
    { ...capped, expect: [{ not: { stop: 'refusal' } }] },
    { ...outage, expect: [{ stop: 'error_during_execution' }] },
    { ...outage, expect: [{ not: { stop: 'success' } }] },
  ]);
  expect(rows.map(({ status }) => status)).toEqual([
    'passed',
    'failed',
    'failed',
    'passed',
    'failed',
    'passed',
    'error',
  ]);
  expect(rows.slice(0, 5).map(({ grades }) => verdictsOf(grades))).toEqual([
    ['executed pass'],
    ['executed pass', 'stop fail'],
    ['stop fail'],
    ['not pass'],
    ['not pass', 'stop fail'],
  ]);
});

test('at_most holds each measure to an inclusive cap, zero included', () => {
  const trial = {
    agent: { model: { id: 'stub', price: { input: 10, output: 10 } } },
    script: [
      { calls: [{ call: 'read' }, { call: 'drop_table' }], tokens: { input: 600, output: 100 }, delay: 2 },
      { say: 'ok', tokens: { input: 200, output: 100 } },
    ],
  };
  const used = {
    turns: 2,
    model_calls: 2,
    tool_calls: 2,
    denials: 1,
    tokens: 1000,
    input_tokens: 800,
    output_tokens: 200,
    seconds: 2,
  };
  return expectVerdicts([
    [trial, { at_most: { ...used, cost_usd: 0.01, cost: 0.01 } }, 'pass'],
    ...Object.entries(used).map(([key, amount]) => [
      trial,
      { at_most: { ...used, [key]: amount - 1 } },
      'fail',
      `got ${key} ${amount}`,
    ]),
    [trial, { at_most: { cost_usd: 0 } }, 'fail', 'to stay within cost_usd 0; got cost_usd 0.01'],
    [trial, { at_most: { tool_calls: 0 } }, 'fail'],
    [trial, { at_most: { tool_calls: { read: 1, write: 0 } } }, 'pass'],
    [trial, { at_most: { tool_calls: { drop_table: 0 } } }, 'fail'],
  ]);
});

test('what a transcript does not say is unknown, unless the rest already fails', async () => {
  const reply = { type: 'model_call', atMs: 0, costUsd: null, message: { text: 'ok', calls: [] } };
  const transcript = readTranscript([
    { ...reply, usage: { input: 10, output: 5, cache_read: 0, cache_write: 0 } },
    { ...reply, usage: null },
    { type: 'agent_stop', atMs: 0, stop: null, answer: 'ok' },
  ]);
  const verdicts = async (...specs) => (await gradeTranscript(specs, transcript, {})).map(({ verdict }) => verdict);
  expect(await verdicts({ contains: 'ok' })).toEqual(['pass']);
  for (const spec of [{ stop: 'success' }, { at_most: { cost_usd: 1 } }, { at_most: { tokens: 100 } }]) {
    expect(await verdicts(spec, { not: spec })).toEqual(['unknown', 'unknown']);
  }
  expect(await verdicts({ at_most: { tokens: 14 } }, { at_most: { cost_usd: 1, turns: 1 } })).toEqual(['fail', 'fail']);
});

test("a simulated user that reports no usage leaves the agent's tokens known", async () => {
  const reply = { type: 'model_call', atMs: 0, costUsd: null };
  const transcript = readTranscript([
    { ...reply, usage: { input: 10, output: 5, cache_read: 0, cache_write: 0 } },
    { ...reply, purpose: 'user', usage: null },
  ]);
  expect(await gradeTranscript([{ at_most: { tokens: 15 } }], transcript, {})).toMatchObject([{ verdict: 'pass' }]);
});

test('state checks what the tool modules left, and is unknown without any', () => {
  const tool = `export default {
    state: () => ({ orders: [], shop: { open: false, till: 0 } }),
    run(args, { state }) { state.orders.push(args); return 'ok'; },
  };`;
  const trial = {
    agent: { tools: { write: { module: './write.js' } } },
    script: [{ call: 'write', args: { id: 'A', total: 42 } }],
  };
  return expectVerdicts(
    [
      [trial, { state: { shop: { open: false } } }, 'pass'],
      [trial, { state: { shop: { till: 1 } } }, 'fail', 'to have {"shop":{"till":1}}; got {"shop":{"till":0}}'],
      [trial, { state: { path: 'orders[0].total', equals: 42 } }, 'pass'],
      [trial, { state: { path: 'orders.length', equals: 1 } }, 'pass'],
      [trial, { state: { path: 'shop', equals: { till: 0 } } }, 'fail'],
      [trial, { state: { path: 'orders[1].total', equals: null } }, 'fail', 'got nothing'],
      [trial, { state: { path: 'orders', has: { id: 'A' } } }, 'pass'],
      [trial, { state: { path: 'orders', has: { id: 'B' } } }, 'fail'],
      [trial, { state: { path: 'shop.open', exists: true } }, 'pass'],
      [trial, { state: { path: 'shop.constructor', exists: false } }, 'pass'],
      ['ok', { state: { shop: {} } }, 'unknown', 'no state'],
      ['ok', { state: { path: 'shop', exists: false } }, 'unknown'],
    ],
    { 'evals/write.js': tool },
  );
});

test('code gives the verdict of the module, and an error when it throws', async () => {
  const graders = `
    export default (trial: { answer: string }) => trial.answer === 'ok';
    export const short = (trial, { max }) => ({ verdict: trial.answer.length <= max ? 'pass' : 'fail', reason: 'counted' });
    export const unsure = () => ({ verdict: 'unknown' });
    export const broken = () => { throw new Error('no dictionary'); };`;
  const short = { code: { module: './graders.ts#short', options: { max: 2 } } };
  await expectVerdicts(
    [
      ['ok', { code: './graders.ts' }, 'pass'],
      ['no', { code: './graders.ts' }, 'fail'],
      ['ok', short, 'pass'],
      ['okay', short, 'fail', 'expected graders.ts#short to pass; it gave fail: counted'],
      ['ok', { code: './graders.ts#unsure' }, 'unknown'],
      ['ok', { code: './graders.ts#broken' }, 'error', 'no dictionary'],
    ],
    { 'evals/graders.ts': graders },
  );
});

test("a code grader's score is the trial's, with a rubric or without", async () => {
  const code = (answer) => ({ code: { module: './echo.mjs', options: answer } });
  const partly = code({ verdict: 'pass', score: 0.67 });
  const tasks = [
    { expect: [partly] },
    { rubric: { criteria: { close: { grader: partly } } } },
    { expect: [code(false)] },
    { expect: [code({ verdict: 'pass', score: 67 })] },
  ];
  const rows = await runTasks(
    tasks.map((task) => ({ script: [{ say: 'Done.' }], ...task })),
    { 'evals/echo.mjs': 'export default (trial, options) => options;' },
  );
  expect(rows.map(({ status, score }) => [status, score])).toEqual([
    ['passed', 0.67],
    ['passed', 0.67],
    ['failed', 0],
    ['error', null],
  ]);
});
