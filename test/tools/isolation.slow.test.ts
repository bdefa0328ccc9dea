import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { calling, play } from './play.ts';

const UNRULY = `
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
export const ping = { run: () => 'pong' };
export const count = { state: () => ({ n: 0 }), run: (_, { state }) => ++state.n };
export const scribble = { run: (_, { state }) => (state.note = 'undeclared') };
export const spin = { async run() { await sleep(1); for (;;); } };
export const hang = {
  run(_, { state, signal }) {
    signal.addEventListener('abort', () => (state.aborted = true));
    return new Promise(() => setInterval(() => {}, 1000));
  },
};
export const block = { run() { console.log('blocking'); for (;;); } };
export const exitOnce = {
  run() {
    if (existsSync('exited')) return 'fine';
    writeFileSync('exited', '');
    process.exit(0);
  },
};
export const stray = { run() { Promise.reject(new Error('nobody caught me')); } };
export const chatty = {
  run() {
    console.log('said on stdout');
    process.stdout.write('written raw');
    console.error('said on stderr');
    setInterval(() => {}, 1000);
  },
};
export const meet = {
  async run() {
    writeFileSync('here-' + Math.random(), '');
    while (readdirSync('.').filter((name) => name.startsWith('here-')).length < 3) await sleep(5);
  },
};`;

const unruly = (names, options = {}) =>
  play({
    files: { 'evals/unruly.mjs': UNRULY },
    tools: Object.fromEntries(names.map((name) => [name, { module: './unruly.mjs' }])),
    script: calling(...names),
    ...options,
  });
const limits = { tool_timeout_seconds: 0.5 };

test('a tool that hangs times out, gets its signal and leaves the state usable', async () => {
  const { calls, state, code } = await unruly(['count', 'hang'], { limits, script: calling('count', 'hang', 'count') });
  expect(calls.map(([status]) => status)).toEqual(['ok', 'timeout', 'ok']);
  expect([state, code]).toEqual([{ n: 2, aborted: true }, 0]);
});

test('a busy loop times out, and a trial without state goes on', async () => {
  const { calls } = await unruly(['spin', 'ping'], { limits });
  expect(calls.map(([status]) => status)).toEqual(['timeout', 'ok']);
});

test.each([
  ['count', 'spin'],
  ['scribble', 'spin'],
  ['spin', 'scribble'],
])('state that a busy loop may have cost is never graded: %s, then %s', async (...names) => {
  const { rows, code } = await unruly(names, { limits });
  expect(rows[0]).toMatchObject({ status: 'error', grades: [], error: { kind: 'harness' } });
  expect(rows[0].error.message).toContain('state is lost');
  expect(code).toBe(3);
});

test('process.exit in a tool is an error of that trial alone', async () => {
  const { rows, code } = await unruly(['exitOnce'], { args: ['--trials', '2', '--concurrency', '1'] });
  expect(rows.map(({ status }) => status)).toEqual(['error', 'passed']);
  expect(rows[0].error.message).toContain('process.exit(0)');
  expect(code).toBe(3);
});

test('an error that a tool leaves uncaught makes its trial an error', async () => {
  const { rows } = await unruly(['stray']);
  expect(rows[0].error).toMatchObject({ kind: 'harness', message: expect.stringContaining('nobody caught me') });
});

test('what a module prints goes to standard error, and its timers do not hold the process', async () => {
  const { stdout, stderr } = await unruly(['chatty'], { args: ['--json'] });
  expect(JSON.parse(stdout).passed).toBe(1);
  expect(stderr).toContain('said on stdout\nwritten rawsaid on stderr\n');
});

test('trials whose tools wait run side by side', async () => {
  const { trials } = await unruly(['meet'], { args: ['--trials', '3', '--concurrency', '3'] });
  expect(trials.map(({ calls }) => calls)).toEqual(Array(3).fill([['ok', '']]));
});

test('Ctrl-C ends a run whose tool is in a busy loop', async () => {
  const { app } = await unruly(['block'], { script: [{ say: 'Not yet.' }] });
  app.write('evals/suite.yaml', app.read('evals/suite.yaml').replace('say: Not yet.', 'call: block'));
  const { child, seen, done } = app.start(['run']);
  await expect.poll(() => seen.stderr, { timeout: 30_000 }).toContain('blocking');
  child.kill('SIGINT');
  expect((await done).code).toBe(130);
});

const graded = (source, names, agent = {}) =>
  project({
    'evals/graders.ts': source,
    'evals/suite.yaml': {
      name: 'graders',
      agent,
      tasks: names.map((id) => ({
        id,
        prompt: 'Go.',
        script: [{ say: 'Paris' }],
        expect: [{ code: `./graders.ts#${id}` }],
      })),
    },
  }).run();

test('only true and a passing verdict pass a code grader', async () => {
  const expected = {
    yes: 'pass',
    no: 'fail',
    unsure: 'unknown',
    truthy: 'error',
    silent: 'error',
    throws: 'error',
    exits: 'error',
  };
  const { rows } = await graded(
    `import { defineGrader } from 'retake-evals';
    export const yes = defineGrader(async (trial) => trial.answer === 'Paris');
    export const no = () => false;
    export const unsure = () => ({ verdict: 'unknown', reason: 'cannot tell' });
    export const truthy = () => ({ pass: false });
    export const silent = () => {};
    export const throws = () => { throw new Error('broken'); };
    export const exits = () => process.exit(0);`,
    Object.keys(expected),
  );
  const grades = Object.fromEntries(rows.map((row) => [row.task, row.grades.find(({ grader }) => grader === 'code')]));
  expect(Object.fromEntries(Object.entries(grades).map(([id, { verdict }]) => [id, verdict]))).toEqual(expected);
  expect(grades.throws.reason).toContain('evals/graders.ts:7: broken');
});

test('a grader that is missing is reported before anything runs', async () => {
  const { code, stderr } = await graded('export const present = () => true;', ['absent']);
  expect(code).toBe(2);
  expect(stderr).toContain('no export `absent` for a grader; the file exports present');
});
