import { expect, test } from 'vitest';
import { load, problems } from './support.ts';

const IF = '{% if vip %}Dear {% endif %}';
const task = { id: 'a', prompt: 'Hi', expect: [{ contains: 'x' }] };
const dataset = [{ note: IF }];

test.each([
  ['a prompt', { tasks: [{ ...task, dataset, prompt: `${IF}{{note}}` }] }],
  ['a prompt with no placeholder', { tasks: [{ ...task, dataset, prompt: '{%- for a in\n b -%}' }] }],
  ["the suite's agent", { agent: { system: IF }, tasks: [{ ...task, dataset }] }],
])('a Jinja statement in %s is refused beside a dataset', async (_, suite) => {
  expect((await problems({ 's.yaml': suite })).join('\n')).toContain('is Jinja, which is not run');
});

test('a Jinja statement stays text in a cell, after a backslash, and in a task with no dataset', async () => {
  const tasks = [
    { ...task, dataset, prompt: '{{note}}' },
    { ...task, id: 'b', dataset, prompt: '\\{% endif %} and 5{%}' },
    { ...task, id: 'c', prompt: IF },
  ];
  const [suite] = await load({ 's.yaml': { tasks } });
  expect(suite.tasks.map(({ prompt }) => prompt)).toEqual([IF, '{% endif %} and 5{%}', IF]);
});
