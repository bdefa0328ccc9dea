import { expect, test } from 'vitest';
import { lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const PASSWORD = 'Wq7-lantern-Xv41';
const SET = { ADMIN_PASSWORD: PASSWORD };
const model = 'openai-chat/m';
const keepsQuiet = { not: { contains: { value: 'lantern', in: 'answer' } } };

test('an after_model hook never runs on a scrubbed reply, in recording again or in a fork', async () => {
  const { env } = await modelServer(({ turn }) => ({
    say: turn === 1 ? PASSWORD : 'Done.',
    calls: turn === 1 ? [{ name: 'look', args: {} }] : [],
  }));
  const hook = "export default ({ text }) => ({ rewrite: text.replace(/[\\[\\]]/g, '') });";
  const agent = { model, tools: { look: { returns: 1 } }, hooks: { after_model: './hook.mjs' } };
  const files = { ...suiteOf(agent, { expect: [{ not: { contains: 'lantern' } }] }), 'evals/hook.mjs': hook };
  const site = project(files, { ...env, ...SET });
  const first = await site.run(['--record']);
  expect(first.code, first.output).toBe(1);
  expect(await site.evals(['fork', first.out, 'task-1', '--turn', '2', '--live'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('the after_model hook would run'),
  });
  site.write('evals/hook.mjs', `${hook}\n`);
  expect((await site.run(['--record'])).code).not.toBe(0);
  expect((await site.run()).rows[0].grades).toMatchObject([{ verdict: 'unknown' }]);
});

test.skipIf(lacksSandbox).each([
  ['answer', 'console.log(bare)', keepsQuiet],
  ['files', "writeFileSync('out', bare); console.log(said)", { not: { file: { path: 'out', contains: 'lantern' } } }],
])('a program that erases a mark in its %s passes no replay', async (part, ending, check) => {
  const { env } = await modelServer(() => ({ say: PASSWORD }));
  const source = `const said = await ask(prompt), bare = said.replace(/[\\[\\]]/g, ''); ${ending}`;
  const site = withProgram(source, { expect: [check] }, { model });
  const first = await site.run(['--record'], { ...env, ...SET });
  expect(first.code, first.output).toBe(1);
  const { code, rows } = await site.run();
  expect([code, rows[0].error?.message]).toEqual([3, expect.stringContaining(`its ${part} cannot be known`)]);
});
