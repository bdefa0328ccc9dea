import { expect, test } from 'vitest';
import { project, readJsonl } from '../../support/project.ts';

const outputsOf = (p, run) =>
  readJsonl(p.path(run, 'transcripts.jsonl'))[0].events.flatMap((event) => event.output ?? event.text ?? []);

test('a failed trial becomes a task that fails in the same way, and no file is overwritten', async () => {
  const agent = {
    system: 'Be careful.',
    tools: {
      poll: { input: { type: 'object', required: ['id'] }, sequence: [{ fail: 'busy' }, { returns: { ok: true } }] },
      pay: { returns: 'paid' },
      wipe: {},
    },
    policy: { tools: { poll: 'allow', pay: { decision: 'ask', approver: 'user' } } },
  };
  const script = [
    { call: 'poll' },
    { call: 'poll', args: { id: 1 }, repeat: 2 },
    { say: 'Ready.' },
    { calls: [{ call: 'pay' }, { call: 'pay' }, { call: 'wipe' }] },
    { say: 'Paid.' },
  ];
  const task = { id: 't', prompt: 'Go.', follow_ups: ['Pay.'], approvals: ['reject', 'approve'], script };
  const p = project({ 'old.yaml': { agent, tasks: [{ ...task, expect: [{ not: { executed: 'pay' } }] }] } });
  const before = await p.run(['old.yaml']);
  expect((await p.evals(['task', 'latest', 't'])).stdout).toContain('evals run evals/t.yaml');
  const after = await p.run(['evals/t.yaml']);
  const { status, tool_calls, answer, grades } = before.rows[0];
  expect(after.rows).toMatchObject([{ status, tool_calls, answer, grades }]);
  expect([status, outputsOf(p, 'reports/run-2')]).toEqual(['failed', outputsOf(p, 'reports/run-1')]);

  p.write('evals/t.yaml', 'mine');
  expect(await p.evals(['task', 'latest', 't'])).toMatchObject({ code: 2, stderr: expect.stringContaining('exists') });
  expect(p.read('evals/t.yaml')).toBe('mine');
});

test.each([
  ['error_max_turns', { max_turns: 3 }],
  ['error_no_progress', { max_repeats: 7 }],
])('a trial that ended in %s does so again', async (stop, limits) => {
  const task = { id: 't', prompt: 'Go.', script: [{ call: 'look', repeat: 9 }], expect: [{ stop: 'success' }] };
  const p = project({ 'old.yaml': { agent: { tools: { look: {} }, limits }, tasks: [task] } });
  const { model_calls } = (await p.run(['old.yaml'])).rows[0];
  await p.evals(['task', 'latest', 't']);
  expect((await p.run()).rows).toMatchObject([{ stop, model_calls }]);
});

test('braces, odd tool names, long outputs and long transcripts come through', async () => {
  const odd = 'Hi {{name}}, \\{{kept}}, {{{x}}}\r\n 007: #\u001b';
  const call = (name, args, content) => [
    {
      role: 'assistant',
      tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: JSON.stringify(args) } }],
    },
    { role: 'tool', tool_call_id: 'c', content },
  ];
  const log = [
    { role: 'user', content: odd },
    ...call('a.b', { '{{key}}': odd }, odd),
    ...call('a_b', {}, 'x'.repeat(9000)),
    ...call('a_b', { more: '007' }, '007'),
    ...call('__proto__', 'bare text', 'null'),
    { role: 'user', content: 'Stop that.' },
    { role: 'assistant', content: 'Thinking.' },
    ...Array(25)
      .fill(call('poll', {}, 'wait'))
      .flat(),
  ];
  const p = project({ 'chat.json': JSON.stringify(log) });
  await p.evals(['import', 'chat.json', '--out', 'logs']);
  const [{ task }] = readJsonl(p.path('logs/trials.jsonl'));
  await p.evals(['task', 'logs', task]);
  const { rows, output } = await p.run();
  expect(rows, output).toMatchObject([{ status: 'passed', stop: 'success' }]);
  expect(outputsOf(p, 'reports/run-1')).toEqual(outputsOf(p, 'logs'));
});
