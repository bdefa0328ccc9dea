import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { lacksSandbox, withProgram } from './support.ts';

const task = { expect: [{ not: { contains: 'refund' } }] };

test('a module that says nothing, with no reply seen, passes no negated text check', async () => {
  const app = project({
    'evals/app.mjs': `export default ({ prompt }) => {
      if (prompt === 'exits') process.exit(0);
      return { empty: '', blank: ' ', speaks: 'Hello.' }[prompt];
    };`,
    'evals/s.yaml': {
      agent: { harness: { module: './app.mjs' } },
      tasks: ['nothing', 'empty', 'blank', 'exits', 'speaks'].map((id) => ({ id, prompt: id, ...task })),
    },
  });
  const { code, rows, output } = await app.run();
  expect(rows, output).toHaveLength(5);
  expect(
    rows.filter(({ status }) => status === 'passed').map((row) => row.task),
    output,
  ).toEqual(['speaks']);
  expect(output).toContain('no reply of a model was seen');
  expect(code).not.toBe(0);
});

test.skipIf(lacksSandbox)('nor does a command that prints nothing', async () => {
  const { code, rows } = await withProgram('', task).run();
  expect(rows[0].grades).toMatchObject([{ verdict: 'unknown' }]);
  expect(code).not.toBe(0);
});
