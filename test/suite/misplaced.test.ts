import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

test('a suite inside a list or under a key is reported, as is a file reference in any spelling', async () => {
  const task = { script: [{ say: 'Hi.' }] };
  const suite = suiteOf({ model: 'stub' }, task)['evals/suite.yaml'];
  const files = {
    'evals/keyed.yaml': { suite },
    'evals/listed.json': JSON.stringify([suite]),
    'evals/spaced.yaml': { name: 'spaced', tasks: [{ ...suite.tasks[0], prompt: ' FILE://prompt.md\n' }] },
  };
  const { code, output } = await project({ 'evals/suite.yaml': suite, ...files }).run();
  expect(code).toBe(2);
  for (const name of Object.keys(files)) expect(output).toContain(name);
});
