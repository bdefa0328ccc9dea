import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadSuites } from '../../src/suite/load.ts';
import { project } from '../support/project.ts';
import { load, problems, SUITE } from './support.ts';

const suiteOf = (prompt, dataset, agent?) => ({
  's.yaml': { agent, tasks: [{ id: dataset ? 't{{id}}' : 't', prompt, dataset, expect: [{ contains: 'x' }] }] },
});
const promptsOf = async (files) => (await load(files))[0].tasks.map(({ prompt }) => prompt);

test('a placeholder may index a list, or name any column', async () => {
  const row = { id: 1, choices: ['a', { text: 'b' }], 'meta:topic': 'c', 'Price ($)': 'd' };
  const prompt = '{{choices[0]}} {{ choices[1]["text"] }} {{meta:topic}} {{Price ($)}} {{"n": 1}}';
  expect(await promptsOf(suiteOf(prompt, [row]))).toEqual(['a b c d {{"n": 1}}']);
  const code = '<p style={{ color: "red" }}>{{#each items}}';
  expect(await promptsOf(suiteOf(code, undefined))).toEqual([code]);
});

test.each([
  ['{{q[2]}}', ['a'], 'has no value'],
  ['{{q | upper}}', 'a', 'has no value'],
  ['{{#each q}}', 'a', 'has no value'],
  ['See {{q}}', 'file://page.txt', 'the file not read'],
  ['See {{q}}', [{ type: 'image_url', image_url: { url: 'a.png' } }], 'holds content parts'],
  ['{{q}}', '[{"type":"text","text":"Hi"}]', 'holds content parts'],
  ['{{q}}', [{ role: 'user', content: 'Hi' }], 'holds chat messages'],
])('%s with %j does not reach the model as it is', async (prompt, q, message) => {
  expect(await problems(suiteOf(prompt, [{ id: 1, q }]))).toEqual([expect.stringContaining(message)]);
});

test('content parts go as JSON on request', async () => {
  const q = [{ type: 'text', text: 'Hi' }];
  expect(await promptsOf(suiteOf('{{q | json}}', [{ id: 1, q }]))).toEqual([JSON.stringify(q)]);
});

test('a file address in place of instructions, and a mask in another dialect, are refused', async () => {
  const found = await problems(suiteOf('file:///srv/q.md', undefined, { system: 'file://p.md', masks: ['\\d+\\Z'] }));
  expect(found.join('\n').match(/the file not read|\$ for the end/g)).toHaveLength(3);
});

test.each([{ path: '.*\\.pem$' }, { path: '^secrets/' }, { command: 'rm\\s+-rf' }])(
  'a regular expression in a policy, which takes globs, is refused: %j',
  async (when) => {
    const policy = { deny: [{ tool: 'bash', when: { arg: 'a', ...when } }] };
    expect(await problems(suiteOf('Hi', undefined, { policy }))).toEqual([expect.stringContaining('not a regular')]);
  },
);

test('a quote in a TSV file is a character, unless a spreadsheet wrote it', async () => {
  const read = (text) => promptsOf({ ...suiteOf('{{q}}', 'd.tsv'), 'd.tsv': `id\tq\n${text}` });
  expect(await read('1\t"So it began\n2\tplain\n3\ta 12" record\n')).toEqual(['"So it began', 'plain', 'a 12" record']);
  expect(await read('1\t"So it began\n2\tit is 12"\n')).toEqual(['"So it began', 'it is 12"']);
  expect(await read('1\t"Emma" is by whom?')).toEqual(['"Emma" is by whom?']);
  expect(await read('1\t"two\nlines"\n2\t"a ""b"""\n')).toEqual(['two\nlines', 'a "b"']);
});

test.each(['1,"open\n2,plain\n3,"shut"\n', '1,"Emma" is by whom?\n'])(
  'a stray quote in CSV is named: %j',
  async (text) => {
    const found = await problems({ ...suiteOf('{{q}}', 'd.csv'), 'd.csv': `id,q\n${text}` });
    expect(found).toEqual([expect.stringContaining('text outside its quotes')]);
  },
);

test('the rows of a dataset may be under a key, if only one key holds any', async () => {
  const files = (data) => ({ ...suiteOf('{{q}}', 'd.json'), 'd.json': JSON.stringify(data) });
  const rows = [{ id: 1, q: 'Hi' }];
  expect(await promptsOf(files({ name: 'set', tags: ['a'], cases: rows }))).toEqual(['Hi']);
  expect(await problems(files({ train: rows, test: rows }))).toEqual([expect.stringContaining('(train, test)')]);
});

const task = { id: 'a', prompt: 'Hi', expect: [{ contains: 'x' }] };
test.each([{ taks: [task] }, { tests: [task] }, { Tasks: [{ id: 'a', prompt: 'Hi' }] }, [task], task])(
  'a JSON suite of the wrong shape is reported beside a sound one: %j',
  async (suite) => {
    expect((await problems({ 'a.yaml': SUITE, 'b.json': JSON.stringify(suite) }))[0]).toMatch(/^b\.json/);
  },
);

test('a link that leads nowhere is reported, in a folder or by a glob', async () => {
  const app = project({ 'evals/a.yaml': SUITE });
  for (const name of ['b.yaml', 'shared']) symlinkSync('../gone', app.path('evals', name));
  await expect(loadSuites(['evals'], app.dir)).rejects.toThrow(/b\.yaml.*shared/s);
  await expect(loadSuites(['evals/*.yaml'], app.dir)).rejects.toThrow('b.yaml');
  expect(await loadSuites(['evals/a*'], app.dir)).toHaveLength(1);
});

test('a JSON suite that is empty or has text before it is reported beside a sound one', async () => {
  const json = JSON.stringify({ tasks: [task] });
  const found = await problems({
    'a.yaml': SUITE,
    'b.json': `// Refunds\n${json}`,
    'c.json': `suite = ${json}`,
    'd.json': '',
  });
  expect(found).toEqual([
    expect.stringMatching(/^b\.json.*no comments/),
    expect.stringMatching(/^c\.json/),
    'd.json:1: the file is empty',
  ]);
});

test('each filter must match a task', async () => {
  const app = project({ 'evals/good.yaml': SUITE, 'evals/safety.yaml': SUITE });
  const { code, output } = await app.run(['--filter', 'good', '--filter', 'saftey']);
  expect([code, output]).toEqual([2, expect.stringContaining('no task matches --filter saftey;')]);
});
