import { rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

test("a link that a tool imports through, and a file that it reads as it loads, count as the tool's code", async () => {
  const server = await modelServer(({ turn }) =>
    turn < 2 ? { calls: [{ name: 'look', args: {} }] } : { say: 'Done.' },
  );
  const site = project({
    ...suiteOf({ model: 'anthropic/some-model', tools: { look: { module: './look.mjs' } } }, {}),
    'evals/look.mjs': `import { readFileSync } from 'node:fs';
      import { readFile } from 'node:fs/promises';
      import { rate } from '../current/rate.mjs';
      const loaded = [readFileSync('a.txt', 'utf8'), await readFile(new URL('../b.txt', import.meta.url), 'utf8')];
      readFileSync('.env');
      export default { run: () => [rate, loaded, readFileSync('live.txt', 'utf8')] };`,
    'v1/rate.mjs': 'export const rate = 1;',
    'v2/rate.mjs': 'export const rate = 2;',
    ...Object.fromEntries(['a.txt', 'b.txt', 'live.txt', '.env'].map((name) => [name, 'A=1'])),
  });
  symlinkSync('v1', site.path('current'));
  const recording = await site.run(['--record'], server.env);
  expect(recording.code, recording.output).toBe(0);
  for (const name of ['live.txt', '.env']) site.write(name, 'A=2');
  expect((await site.run()).code).toBe(0);

  for (const name of ['a.txt', 'b.txt']) {
    site.write(name, 'A=2');
    expect(await site.run()).toMatchObject({ code: 4, output: expect.stringContaining(`${name} has changed`) });
    site.write(name, 'A=1');
  }
  rmSync(site.path('current'));
  symlinkSync('v2', site.path('current'));
  expect(await site.run()).toMatchObject({ code: 4, output: expect.stringContaining('current#link has changed') });
}, 60_000);
