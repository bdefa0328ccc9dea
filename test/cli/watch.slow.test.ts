import { readdirSync, renameSync, rmSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { SuiteWatcher } from '../../src/workflows/run/watcher.ts';
import { project } from '../support/project.ts';

const task = { id: 'a', prompt: 'Hi', script: [{ say: 'yes' }], expect: [{ contains: 'yes' }] };
const limits = { max_turns: 20, max_cost_usd: 2, tool_timeout_seconds: 30, max_tool_output_chars: 4000 };

/** `after` does something, waits for the round that follows, and gives the suites of its runs. */
async function watching(shop, args = []) {
  const { child, seen, done } = shop.start(['run', '--watch', '--format', 'csv', ...args]);
  let rounds = 0;
  async function after(act) {
    const [from, errorsFrom] = [seen.stdout.length, seen.stderr.length];
    act();
    rounds++;
    await vi.waitFor(() => expect(seen.stderr.split('Watching for').length - 1).toBe(rounds), 30_000);
    const rows = seen.stdout.slice(from).split(/\r?\n/).slice(1, -1);
    return { ran: [...new Set(rows.map((row) => row.split(',')[0]))], rows, stderr: seen.stderr.slice(errorsFrom) };
  }
  return { first: await after(() => {}), after, child, done };
}

test('a save reruns only the suites that depend on the file', async () => {
  const shop = project({
    'evals/data.yaml': { tasks: [{ ...task, id: '{{id}}', dataset: 'rows.csv' }] },
    'evals/rows.csv': 'id\none\n',
    'evals/gated.yaml': { agent: { policy: 'policy.yaml' }, tasks: [task] },
    'evals/policy.yaml': { version: 1, default: 'deny', limits, tools: {} },
    'evals/scored.yaml': { rubric: '../rubric.yaml', tasks: [task] },
    'rubric.yaml': { criteria: { agrees: { grader: { contains: 'yes' } } } },
    'evals/files.yaml': { agent: { workspace: '../fixtures/site' }, tasks: [task] },
    'fixtures/site/deep/page.txt': 'one',
    'evals/tools.yaml': {
      agent: { tools: { count: { module: '../src/count.ts' } } },
      tasks: [{ ...task, script: [{ call: 'count' }], expect: [{ state: { n: 1 } }] }],
    },
    'src/count.ts':
      "import { n } from './n.js';\nexport default { state: () => ({ n: 0 }), run: (_, { state }) => (state.n = n) };",
    'src/n.ts': 'export const n: number = 1;',
  });
  const { first, after, child, done } = await watching(shop);
  expect(first.ran, first.stderr).toEqual(['data', 'files', 'gated', 'scored', 'tools']);
  const append = (file, text) => after(() => shop.write(file, shop.read(file) + text));

  expect((await append('evals/rows.csv', 'two\n')).ran).toEqual(['data']);
  expect((await append('evals/policy.yaml', '# edited\n')).ran).toEqual(['gated']);
  expect((await append('rubric.yaml', '# edited\n')).ran).toEqual(['scored']);
  expect((await after(() => shop.write('fixtures/site/deep/new.txt', 'two'))).ran).toEqual(['files']);
  const imported = await after(() => shop.write('src/n.ts', 'export const n: number = 2;'));
  expect(imported).toMatchObject({ rows: [expect.stringMatching(/^tools,.*failed/)] });
  expect(imported.stderr).toContain('Changed: src/n.ts');
  expect((await after(() => shop.write('evals/more/new.yaml', { tasks: [task] }))).ran).toEqual(['new']);

  expect(readdirSync(shop.path('reports'))).toHaveLength(5);
  child.kill('SIGINT');
  expect((await done).code).toBe(130);
});

test("it outlives broken saves, missing files and editors' atomic saves", async () => {
  const shop = project({ 'evals/a.yaml': { tasks: [task] }, 'evals/b.yaml': 'tasks: [' });
  const { first, after } = await watching(shop);
  expect(first).toMatchObject({ ran: ['a'], stderr: expect.stringContaining('evals/b.yaml:') });
  const replace = (content) =>
    after(() => {
      shop.write('evals/.b.tmp', content);
      renameSync(shop.path('evals/.b.tmp'), shop.path('evals/b.yaml'));
    });
  expect((await replace({ tasks: [task] })).ran).toEqual(['b']);
  expect((await replace({ tasks: [{ ...task, id: '{{id}}', dataset: '../rows.csv' }] })).stderr).toContain(
    'no file at',
  );
  expect((await after(() => shop.write('rows.csv', 'id\none\n'))).ran).toEqual(['b']);
  expect((await after(() => rmSync(shop.path('rows.csv')))).stderr).toContain('no file at');
});

test('a broken module holds up the other suites only until it is mended', async () => {
  const shop = project({
    'evals/a.yaml': { tasks: [task] },
    'evals/b.yaml': { agent: { tools: { t: { module: './t.js' } } }, tasks: [task] },
    'evals/t.js': 'export default {',
  });
  const { first, after } = await watching(shop);
  expect(first.ran).toEqual([]);
  expect((await after(() => shop.write('evals/t.js', 'export default { run() {} };'))).ran).toEqual(['a', 'b']);
});

test("a run's own output is no change, even inside a fixture", async () => {
  const shop = project({ 'evals/a.yaml': { agent: { workspace: '..' }, tasks: [task] } });
  const watcher = new SuiteWatcher(['.'], shop.dir, ['reports', 'fixtures/cassettes', 'out.json']);
  expect((await watcher.read()).affected).toHaveLength(1);
  for (const file of ['reports/1/run.json', 'fixtures/cassettes/a.jsonl', 'out.json', 'evals/.a.yaml.swp'])
    shop.write(file, '{}');
  expect((await watcher.read()).affected).toEqual([]);
  shop.write('notes.txt', 'new');
  expect((await watcher.read()).saved).toEqual([shop.path('notes.txt')]);
});

test('--watch refuses a fixed folder', async () => {
  expect(await project().run(['--watch'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--out') });
});
