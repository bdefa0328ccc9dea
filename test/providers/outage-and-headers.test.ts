import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { modelServer, OPENAI_KEY } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';
import { sseText } from './synthetic-replies.ts';

test('one pass among nine provider errors meets no threshold, and the rate says what it covers', async () => {
  const tasks = Array.from({ length: 10 }, (_, index) => ({ script: [index === 0 ? { say: 'ok' } : { fail: 503 }] }));
  const suite = suiteOf({}, ...tasks)['evals/suite.yaml'];
  const { code, stdout } = await project({ 'evals/suite.yaml': { ...suite, thresholds: { pass_rate: 0.9 } } }).run();
  expect(code).toBe(3);
  expect(stdout).toMatch(/100%.*\n.*1 of 10 graded/);
});

test('neither a cookie nor a key streamed in pieces is stored, however often it is recorded', async () => {
  const pieces = [OPENAI_KEY.slice(0, 5), OPENAI_KEY.slice(5, 11), OPENAI_KEY.slice(11)];
  const body = `${sseText(pieces.map((content) => ({ choices: [{ delta: { content } }] })))}data: [DONE]\n\n`;
  const headers = { 'content-type': 'text/event-stream', 'set-cookie': 'session=made-up-cookie' };
  const { env } = await modelServer(() => ({ status: 200, headers, body }));
  const dir = project(suiteOf({ model: { id: 'openai-chat/m', stream: true } }, {}));
  await dir.run(['--record'], env);
  await dir.run(['--record-all'], env);
  expect((await dir.run()).rows).toMatchObject([{ source: 'replay', answer: '[redacted]' }]);
  const stored = globSync('{fixtures,reports}/**', { cwd: dir.dir }).map(dir.read).join();
  for (const secret of ['made-up-cookie', pieces[2]]) expect(stored).not.toContain(secret);
});
