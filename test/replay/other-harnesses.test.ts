import { expect, test } from 'vitest';
import { managedService } from '../harnesses/managed-service.ts';
import { LOOP, lacksSandbox, withProgram } from '../harnesses/support.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const tools = { lookup: { returns: 'shipped' }, refund: { returns: 'paid' } };
const policy = { tools: { lookup: 'allow' } };

async function expectReplayButNoFork(p, env = {}) {
  const { out, rows } = await p.run(['--live'], env);
  expect(rows[0].tool_calls.map(({ status }) => status)).toEqual(['ok', 'denied']);
  const replayed = await p.evals(['replay', out, '--json']);
  expect(JSON.parse(replayed.stdout)).toMatchObject({ unchanged: 1, turns: 2, tool_calls: 2 });
  const forked = await p.evals(['fork', out, rows[0].task, '--turn', '1', '--live'], env);
  expect(forked).toMatchObject({ code: 2, stderr: expect.stringContaining('another harness') });
}

test.skipIf(lacksSandbox)("a program's trial replays, and is not forked", async () => {
  const script = [{ calls: [{ call: 'lookup' }, { call: 'refund' }] }, { say: 'Done.' }];
  await expectReplayButNoFork(withProgram(LOOP, { script }, { tools, policy }));
});

test("a managed agent's trial replays, and is not forked", async () => {
  const { env } = await managedService([{ calls: [{ name: 'lookup' }, { name: 'refund' }] }, { say: 'Done.' }]);
  const agent = { harness: 'managed-agents', model: 'anthropic/claude-sonnet-5-6', tools, policy };
  await expectReplayButNoFork(project(suiteOf(agent, {})), env);
});
