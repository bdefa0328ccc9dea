import { execFileSync, spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { failed, row, storeRun } from '../store/samples.ts';
import { cliPath, project } from '../support/project.ts';

const task = (id, say = 'Done.') => ({ id, prompt: 'Go.', script: [{ say }], expect: [{ contains: 'Done' }] });
const suite = (tasks, agent = {}) => ({ name: 'shop', agent: { model: 'stub', ...agent }, tasks });

/** Pastes a printed command into a shell. */
const paste = (p, command) =>
  execFileSync('sh', ['-c', `evals() { "$NODE" "$CLI" "$@"; }; ${command}`], {
    cwd: p.dir,
    env: { PATH: process.env.PATH, NODE: process.execPath, CLI: cliPath },
    encoding: 'utf8',
  });

test('show gives the summary that the run gave, and exits 0 although it failed', async () => {
  const p = project({ 'evals/shop.yaml': suite([task('good'), task('bad', 'No.')]) });
  const ran = await p.evals(['run', '--json', '--trials', '2']);
  const shown = await p.evals(['show', 'latest', '--json']);
  expect([ran.code, shown.code]).toEqual([1, 0]);
  expect(JSON.parse(shown.stdout)).toEqual(JSON.parse(ran.stdout));
  expect(JSON.parse(shown.stdout)).toMatchObject({
    ...{ trials: 4, passed: 2, failed: 2, errors: 0 },
    variants: [{ pass_rate: 0.5, pass_at_k: { 1: 0.5, 2: 0.5 }, pass_hat_k: { 1: 0.5, 2: 0.5 } }],
  });
  expect((await p.evals(['show'])).stdout).toContain('✗ Failed  2 passed, 2 failed');
});

test('a transcript shows each turn, what the gate decided, and the grades', async () => {
  const script = [
    { think: 'Look first.', calls: [{ call: 'find', args: { id: 7 } }, { call: 'erase' }] },
    { call: 'pay' },
    { say: 'No.' },
  ];
  const agent = {
    tools: { find: { returns: 'order 7' }, erase: { returns: 'gone' }, pay: { returns: 'paid' } },
    policy: 'policy.yml',
  };
  const p = project({
    'shop.yaml': suite([{ ...task('refund'), script, approvals: { pay: 'reject' } }], agent),
    'policy.yml': {
      ...{ version: 1, default: 'deny' },
      limits: { max_turns: 9, max_cost_usd: 1, tool_timeout_seconds: 9, max_tool_output_chars: 999 },
      tools: { find: { decision: 'allow' }, pay: { decision: 'ask', approver: 'lead' } },
    },
  });
  await p.run(['shop.yaml']);
  const { stdout } = await p.evals(['show', 'run-1', 'refund']);
  expect(stdout).toMatch(/Turn 1.*Look first\..*Turn 2.*Turn 3.*│ No\..*Stop {2}success.*✗ fail contains:/s);
  expect(stdout).toContain('→ find {"id":7}\n    ok  gate: allow (tools.find)\n    │ order 7');
  expect(stdout).toContain('denied  gate: deny (default)');
  expect(stdout).toContain('denied  gate: ask lead (tools.pay), rejected by');
});

test('every printed command shows its own trial, whatever the task is called', async () => {
  const p = project();
  const names = ["it's $HOME `id`", '--json', 'two\nlines\x1b[2J'];
  const others = [row('--json', { suite: 'other' }), row('--json', { variant: 'other' }), row('--json', { trial: 2 })];
  storeRun(p.dir, [...names.map((name) => failed(name)), ...others], 'my run');
  const commands = (await p.evals(['show', 'my run'])).stdout.match(/evals show .*/g);
  expect(commands.map((command) => paste(p, command).match(/^━━.*/gm))).toEqual(
    ["it's $HOME `id`", '--json', 'two\\nlines\\x1b[2J'].map((name) => [`━━ shop › ${name} · stub · trial 1 · failed`]),
  );
});

test("a model's text cannot drive the terminal or pose as a line of the report", async () => {
  const say = '\x1b]0;title\x07\x9b2J\r\u202e\0\n::error::boom';
  const p = project({ 'evals/shop.yaml': suite([task('odd', say)]) });
  const ran = await p.run();
  const shown = await p.evals(['show', ran.out, 'odd']);
  expect(ran.rows[0].answer).toBe(say);
  expect(shown.stdout).toContain('│ \\x1b]0;title\\x07\\x9b2J\\x0d\\u202e\\x00\n  │ ::error::boom');
  expect((ran.output + shown.output).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
});

test.each(['import', 'calibrate'])('the JSON of %s escapes what could drive a terminal', async (command) => {
  const p = project({ 'scores.csv': 'task_id,variant,reward,human,judge\na,x\x9b2J\u202ey,1,pass,pass\n' });
  const { stdout } = await p.evals([command, 'scores.csv', '--json']);
  expect(stdout).toContain('x\\u009b2J\\u202ey');
});

test('a task as JSON is one document with its rows and events', async () => {
  const p = project();
  storeRun(p.dir, [row('a'), failed('a', { trial: 2 }), row('b')]);
  expect(JSON.parse((await p.evals(['show', 'run', 'a', '--json'])).stdout)).toMatchObject({
    ...{ trials: 2, passed: 1, failed: 1, complete: true },
    transcripts: [{ trial: 1, events: [{ text: 'About a' }] }, { trial: 2 }],
  });
});

test('a last row that was cut short is reported, and the run counts as incomplete', async () => {
  const p = project();
  storeRun(p.dir, [row('a'), row('b')]);
  p.write('run/trials.jsonl', p.read('run/trials.jsonl').slice(0, -30));
  const { code, stdout, stderr } = await p.evals(['show', 'run', '--json']);
  expect(code).toBe(0);
  expect(stderr).toContain('trials.jsonl:2: the last row was cut short');
  expect(JSON.parse(stdout)).toMatchObject({ trials: 1, complete: false });
});

test('latest is the run that started last, whatever its name', async () => {
  const p = project();
  const { manifest } = storeRun(p.dir, [row('a')], 'reports/a');
  storeRun(p.dir, [row('a')], 'reports/z');
  p.write('reports/z/run.json', JSON.stringify({ ...manifest, id: 'old', date: '2020-01-01T00:00:00Z' }));
  expect(JSON.parse((await p.evals(['show', '--json'])).stdout).id).toBe(manifest.id);
});

test.each([
  [['latest'], 'There is no run under reports/'],
  [['nowhere'], 'nowhere is not a run: there is no such folder'],
  [['run/trials.jsonl'], 'is not a folder with a run.json'],
  [['foreign'], 'its run.json was not written by Retake'],
  [['newer'], 'run format version 99, from a newer Retake'],
  [['broken'], 'run.json: cannot be read'],
  [['run', 'refnud'], 'has no task "refnud". The nearest are: refund, '],
  [['run', 'refund', '--trial', '2'], 'has no trial "2" for task "refund". It has: 1'],
])('show %j is refused with its cause', async (args, message) => {
  const p = project({
    'foreign/run.json': '{}',
    'newer/run.json': '{"format":"retake-run","version":99}',
    'broken/run.json': '{"format":',
  });
  storeRun(
    p.dir,
    [...'abcdef', 'refund'].map((name) => row(name)),
  );
  const { code, stdout, stderr } = await p.evals(['show', ...args]);
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toContain(message);
});

test('of several runs started into one folder, one gets it', async () => {
  const p = project({ 'evals/shop.yaml': suite([task('good')]) });
  const results = await Promise.all([1, 2, 3].map(() => p.evals(['run', '--out', 'shared'])));
  expect(results.map(({ code }) => code).sort()).toEqual([0, 2, 2]);
  expect(JSON.parse((await p.evals(['show', 'shared', '--json'])).stdout)).toMatchObject({ trials: 1, complete: true });
});

test('a reader that closes the pipe early is no error', async () => {
  const p = project({ 'evals/shop.yaml': suite([task('long', 'Done. '.repeat(50_000))]) });
  await p.run(['--trials', '5']);
  const { child, done } = p.start(['show', 'latest', 'long']);
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await done).toMatchObject({ code: 0, stderr: '' });
});

test('a run that finds no room to write says so, and opens afterwards', async () => {
  const p = project({ 'evals/shop.yaml': suite([task('long', 'Done. '.repeat(5000))]) });
  const args = [process.execPath, cliPath, 'run', '--trials', '100', '--out', 'run'];
  const ran = spawnSync('sh', ['-c', 'ulimit -f 2000; exec "$@"', 'sh', ...args], {
    ...{ cwd: p.dir, env: { PATH: process.env.PATH }, encoding: 'utf8' },
  });
  expect(ran.status).toBe(3);
  expect(ran.stderr).toMatch(/error: Cannot write the run to run: EFBIG.*kept\.\n.*evals run --resume run\n$/);
  const saved = JSON.parse((await p.evals(['show', 'run', 'long', '--json'])).stdout);
  expect(saved.complete).toBe(false);
  expect(saved.transcripts).toHaveLength(saved.trials);
});
