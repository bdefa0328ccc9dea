import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

test('a new file that takes the place of an import is drift, and one that was never loaded is not', async () => {
  const task = { script: [{ call: 'look' }, { say: 'Done.' }], expect: [{ executed: { tool: 'look', status: 'ok' } }] };
  const site = project({
    ...suiteOf({ model: 'stub', tools: { look: { module: './look.ts' } } }, task),
    'evals/look.ts': "import read from './db';\nexport default { run: () => read() };",
    'evals/look.js': '// Build output, which is not committed.',
    'evals/db/index.ts': 'export default () => 1;',
  });
  expect((await site.run(['--record'])).code).toBe(0);
  expect((await site.run()).code).toBe(0);
  rmSync(site.path('evals/look.js'));
  expect((await site.run()).code).toBe(0);

  site.write('evals/db.ts', "export default () => { throw new Error('down'); };");
  const { code, output } = await site.run();
  expect([code, output]).toEqual([4, expect.stringContaining('evals/db.ts has changed')]);
  expect((await site.run(['--record'])).code).toBe(1);
});
