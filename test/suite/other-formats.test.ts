import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

test('a suite in JSONC or JSON5 is refused, and other such files are left alone', async () => {
  const { code, output } = await project({
    ...suiteOf({ model: 'stub' }, { script: [{ say: 'Hi.' }] }),
    'evals/a.jsonc': '// refunds\n{ "tasks": [{ "prompt": "Go." }] }',
    'evals/b.json5': "{ 'tasks': [{ 'prompt': 'Go.' }] }",
    'evals/settings.jsonc': '// editor\n{ "tabs": 2 }',
  }).run();
  expect(code).toBe(2);
  for (const name of ['a.jsonc', 'b.json5']) expect(output).toContain(`${name}: looks like a suite`);
  expect(output).not.toContain('settings.jsonc');
});
