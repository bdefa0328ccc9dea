import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { managedService } from '../harnesses/managed-service.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';
import { PROTOCOLS, served } from './harness.ts';

async function awaitsLateHeaders(protocol) {
  const { ask } = await served({ id: `${protocol}/m`, retries: 0 }, () => sleep(310_000, { say: 'The whole answer' }));
  expect((await ask()).message.text).toBe('The whole answer');
}

async function reopensSilentStream() {
  const finishUnheard = (session) => {
    session.streams.clear();
    session.endRequest();
    session.idle({ type: 'end_turn' });
  };
  const { env, routes } = await managedService([
    { calls: [{ name: 'bash', input: { command: 'ls' } }] },
    { say: 'One.', instead: finishUnheard },
  ]);
  const agent = { harness: 'managed-agents', model: { id: 'anthropic/claude-sonnet-5-6', retries: 0 } };
  const { rows } = await project(suiteOf(agent, {})).run(['--live'], env);
  expect(rows).toMatchObject([{ status: 'passed', answer: 'One.' }]);
  expect(routes.filter((route) => route.endsWith('stream'))).toHaveLength(2);
}

// One test, so that the waits overlap.
test('headers are awaited for over five minutes, and a silent hosted stream is opened again at no retry', async () => {
  await Promise.all([...PROTOCOLS.map(awaitsLateHeaders), reopensSilentStream()]);
}, 400_000);
