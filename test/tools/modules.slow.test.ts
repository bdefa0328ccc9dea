import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, repoRoot } from '../support/project.ts';
import { calling, observed, play } from './play.ts';

const from = (module, ...names) => Object.fromEntries(names.map((name) => [name, { module }]));

const SHOP = `
import { defineTool, z } from 'retake-evals';
const seed: { refunds: number[] } = { refunds: [] };
export const refund = defineTool({
  description: 'Refund an amount.',
  input: z.object({ amount: z.number().refine((n) => n % 5 === 0, 'must be a multiple of 5'), fee: z.number().default(1) }),
  state: () => seed,
  async run({ amount, fee }, { state }) {
    if (amount > 100) throw new Error('too much');
    state.refunds.push(amount - fee);
    await new Promise((resolve) => setTimeout(resolve, 5));
    return { count: state.refunds.length };
  },
});
export const note = defineTool({
  state: () => ({ refunds: [], notes: new Set() }),
  run(_, { state }) { state.notes.add('after ' + state.refunds.length); },
});`;

test('a TypeScript tool validates, fails and answers, in a project with nothing installed', async () => {
  const { calls } = await play({
    files: { 'evals/shop.ts': SHOP },
    tools: from('./shop.ts', 'refund'),
    script: [10, 'ten', 11, 500].map((amount) => ({ call: 'refund', args: { amount } })),
  });
  expect(calls).toEqual([
    ['ok', '{"count":1}'],
    ['invalid', expect.stringContaining('number')],
    ['invalid', expect.stringContaining('amount: must be a multiple of 5')],
    ['failed', 'too much'],
  ]);
});

test('tools share one state, which is fresh in each of many concurrent trials', async () => {
  const refund = { call: 'refund', args: { amount: 10 } };
  const { trials } = await play({
    files: { 'evals/shop.ts': SHOP },
    tools: from('./shop.ts', 'refund', 'note'),
    script: [{ calls: [refund, refund] }, { call: 'note' }],
    args: ['--trials', '20', '--concurrency', '8'],
  });
  expect(trials.map(({ state }) => state)).toEqual(Array(20).fill({ refunds: [9, 9], notes: ['after 2'] }));
});

test('a trial that calls no tool ends in the starting state', async () => {
  const { state } = await play({
    files: { 'evals/shop.ts': SHOP },
    tools: from('./shop.ts', 'refund'),
    script: [{ say: 'No.' }],
  });
  expect(state).toEqual({ refunds: [] });
});

test('the model sees tools in the order of the suite, and a description in the suite wins', async () => {
  const app = project({
    'evals/shop.ts': SHOP,
    'evals/seen.mjs': `export default ({ events }) => ({ verdict: 'pass', reason: JSON.stringify(events[0].tools) });`,
    'evals/suite.yaml': {
      name: 'order',
      agent: {
        tools: {
          refund: { module: './shop.ts' },
          fake: {},
          other: { module: './shop.ts#refund', description: 'Mine.' },
        },
      },
      tasks: [{ id: 'task', prompt: 'Go.', script: [{ say: 'Done.' }], expect: [{ code: './seen.mjs' }] }],
    },
  });
  const { rows } = await app.run();
  const properties = { amount: { type: 'number' }, fee: { type: 'number', default: 1 } };
  const input = { type: 'object', properties, required: ['amount'] };
  expect(observed(rows[0])).toEqual([
    { name: 'refund', description: 'Refund an amount.', input },
    { name: 'fake', description: '', input: { type: 'object' } },
    { name: 'other', description: 'Mine.', input },
  ]);
});

test('every kind of module loads through a path with a space and a #', async () => {
  const sources = {
    'a.ts': "import { word } from './word.js'; export default { run: (): string => word };",
    'b.mjs': "import { z } from 'zod'; export default { input: z.object({}), run: () => 'b' };",
    'c.cjs': "module.exports = { c: { run: () => 'c' } };",
    'd.js': "\ufeffimport { defineTool } from 'retake-evals';\r\nexport const d = defineTool({ run: () => 'd' });\r\n",
    'e.mjs': "export const e = await Promise.resolve({ input: { type: 'object' }, run: () => process.env.WORD });",
    'f.cjs': "module.exports = require('retake-evals').defineTool({ run: () => 'f' });",
  };
  const names = Object.keys(sources);
  const { calls } = await play({
    files: {
      ...Object.fromEntries(names.map((name) => [`evals/my #1 tools/${name}`, sources[name]])),
      'evals/my #1 tools/word.ts': "export const word: string = 'a';",
    },
    tools: Object.fromEntries(names.map((name) => [name[0], { module: `./my #1 tools/${name}` }])),
    script: calling(...'abcdef'),
    env: { WORD: 'e' },
  });
  expect(calls).toEqual([...'abcdef'].map((letter) => ['ok', letter]));
});

test("a project's own zod is the one its modules get", async () => {
  const { app } = await play({
    files: {
      'evals/own.ts': `import * as z from 'zod/mini'; import { mark } from 'zod';
        export default { input: z.object({ n: z.number() }), run: () => mark };`,
    },
    tools: from('./own.ts', 'own'),
    script: [{ call: 'own', args: { n: 1 } }, { call: 'own' }],
  });
  cpSync(join(repoRoot, 'node_modules/zod'), app.path('node_modules/zod'), { recursive: true });
  app.write('node_modules/zod/index.js', "export const mark = 'mine';");
  const { rows } = await app.run();
  expect(observed(rows[0]).calls).toEqual([
    ['ok', 'mine'],
    ['invalid', expect.stringContaining('required')],
  ]);
});

test('every module that cannot be used is reported at once, with its place', async () => {
  const { code, stderr, rows, app } = await play({
    files: {
      'evals/syntax.ts': 'export const fine = 1;\n\nexport const = 2;',
      'evals/throws.mjs': "\nthrow new Error('no database');",
      'evals/imports.ts': "import 'left-out';",
      'evals/exits.mjs': 'process.exit(0);',
      'evals/wrong.ts': `import { z } from 'retake-evals';
        export const number = 1;
        export const dated = { input: z.object({ at: z.date() }), run() {} };
        export const shape = { input: { id: z.string() }, run() {} };`,
    },
    tools: {
      ...from('./syntax.ts', 'one', 'two'),
      ...from('./throws.mjs', 'throws'),
      ...from('./imports.ts', 'imports'),
      ...from('./exits.mjs', 'exits'),
      ...from('./wrong.ts', 'absent', 'number', 'dated', 'shape'),
    },
    script: [{ say: 'Hello.' }],
  });
  expect([code, rows]).toEqual([2, []]);
  expect(stderr.match(/evals\/syntax\.ts:3: /g)).toHaveLength(1);
  expect(stderr).toContain('evals/throws.mjs:2: no database');
  expect(stderr).toMatch(/evals\/imports\.ts(:1)?: Cannot find module 'left-out'/);
  expect(stderr).toContain('evals/exits.mjs: a module called process.exit(0)');
  expect(stderr).toMatch(/no export `absent` or `default`.*exports .*dated/);
  expect(stderr).toContain('the export `number` is not');
  expect(stderr).toMatch(/`input` of dated .*Date/);
  expect(stderr).toMatch(/`input` of shape .*z\.object/);
  expect(stderr).not.toContain(app.dir);
});

test('tools that disagree on the starting state are refused', async () => {
  const { code, stderr } = await play({
    files: {
      'evals/t.mjs':
        'export const a = { state: () => ({ n: 1 }), run() {} }, b = { state: () => ({ n: 2 }), run() {} };',
    },
    tools: from('./t.mjs', 'a', 'b'),
    script: calling('a'),
  });
  expect(code).toBe(2);
  expect(stderr).toContain('a and b start `state.n` with different values');
});

test('a `state` that never returns is blamed on its own module', async () => {
  const { code, stderr } = await play({
    files: {
      'evals/sound.mjs': 'export default { state: () => ({ n: 0 }), run() {} };',
      // It ends its worker as the deadline would, without the wait.
      'evals/stuck.mjs': 'export default { state: () => process.exit(9), run() {} };',
    },
    tools: { ...from('./sound.mjs', 'a'), ...from('./stuck.mjs', 'b') },
    script: calling('a'),
  });
  expect(code).toBe(2);
  expect(stderr).toContain('stuck.mjs: cannot make the starting state');
  expect(stderr).not.toContain('sound.mjs');
});

test('results that change on every call replay from a recording, state included', async () => {
  const { app, rows } = await play({
    files: {
      'evals/t.mjs': `export default { run: (_, { state }) => (state.id = [Date.now(), Math.random(), process.cwd()]) };`,
    },
    tools: from('./t.mjs', 'now'),
    script: calling('now', 'now'),
    args: ['--record'],
  });
  const moved = project();
  cpSync(app.dir, moved.dir, { recursive: true });
  const replayed = await moved.run();
  expect(replayed.rows[0]).toMatchObject({ status: 'passed', grades: rows[0].grades });
});
