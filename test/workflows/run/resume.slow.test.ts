import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { CENT, healthy, isJudge, pairwise, site, suiteOf, taskOf, timeless, until } from '../../execution/support.ts';
import { cliPath, readJsonl } from '../../support/project.ts';

const never = () => new Promise(() => {});
const REFUSED = { status: 400, body: { error: { message: 'no' } } };

test('a run that is interrupted twice and loses half a line ends with each trial once and all usage counted', async () => {
  let [hangAt, breakAt, answered] = [4, 1, 0];
  let isHanging = false;
  const { start, json, rows, read, write, server } = await site(suiteOf(10), (request) => {
    if (taskOf(request) === breakAt && request.turn === 2) return REFUSED;
    isHanging = taskOf(request) === hangAt && request.turn === 2;
    if (isHanging) return never();
    answered++;
    return healthy(request);
  });
  async function interrupt(signal, ...args) {
    isHanging = false;
    const { child, done } = start(['run', ...args]);
    await until(() => isHanging);
    child.kill(signal);
    expect(await done).toMatchObject({ code: 130, stdout: expect.stringContaining('evals run --resume r\n') });
  }
  await interrupt('SIGINT', '--live', '--out', 'r', '--concurrency', '1');
  write('r/trials.jsonl', read('r/trials.jsonl').slice(0, -200));
  expect(await json('show', 'r')).toMatchObject({ complete: false, trials: 4, errors: 1 });
  [hangAt, breakAt] = [7, -1];
  await interrupt('SIGTERM', '--resume', 'r');
  hangAt = -1;

  const summary = await json('run', '--resume', 'r');
  expect(summary).toMatchObject({ code: 1, complete: true, trials: 10, passed: 9, errors: 0 });
  expect(rows('r').map(({ task }) => task)).toEqual(Array.from({ length: 10 }, (_, n) => `t${n}`));
  expect(server.requests.filter((request) => taskOf(request) === 0)).toHaveLength(2);
  // Only the provider's error began again; the interrupted trials went on from their first reply.
  expect(answered).toBe(21);
  const spend = { usage: { output: 21_000 }, cost_usd: 0.21, paid_usd: 0.21, retried: { paid_usd: CENT } };
  expect(summary).toMatchObject(spend);
  expect(await json('show', 'r')).toMatchObject(spend);
  expect(await json('run', '--resume', 'r')).toMatchObject(spend);
  expect(answered).toBe(21);
});

test('a second writer is refused, and a killed one does not block', async () => {
  let isStuck = true;
  const { start, evals, server, path } = await site(suiteOf(3), (request) => (isStuck ? never() : healthy(request)));
  const first = start(['run', '--live', '--out', 'r']);
  await until(() => server.requests.length > 0);
  expect(await evals(['run', '--resume', 'r'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`r is being written by process ${first.child.pid}`),
  });
  first.child.kill('SIGKILL');
  await first.done;
  isStuck = false;
  expect((await evals(['run', '--resume', 'r'])).code).toBe(0);
  expect(readdirSync(path('r')).sort()).toEqual(['run.json', 'traces.jsonl', 'transcripts.jsonl', 'trials.jsonl']);
});

test('each changed file is refused by name, and so are other arguments', async () => {
  const limits = '{ max_turns: 5, max_cost_usd: 1, tool_timeout_seconds: 60, max_tool_output_chars: 400 }';
  const files = {
    'evals/s.yaml':
      'agent: { model: stub, policy: policy.yaml, workspace: work, tools: { look: { module: look.mjs } } }\n' +
      'tasks: [{ id: "t{{n}}", prompt: Go., dataset: rows.jsonl, expect: [{ stop: success }] }]\n',
    'evals/rows.jsonl': '{"n":1}\n',
    'evals/policy.yaml': `version: 1\ndefault: deny\ntools: { look: allow }\nlimits: ${limits}\n`,
    'evals/look.mjs': "import { run } from './helper.mjs';\nexport default { description: 'Looks.', run };\n",
    'evals/helper.mjs': "export const run = () => 'seen';\n",
    'evals/work/note.txt': 'note',
  };
  const { evals, write } = await site('', healthy, files);
  const first = await evals(['run', '--out', 'r']);
  expect(first.code, first.output).toBe(0);
  for (const [name, content] of Object.entries(files)) {
    write(name, `${content}\n`);
    const stderr = expect.stringContaining(`began: ${name.replace('/note.txt', '')} differs.`);
    expect(await evals(['run', '--resume', 'r'])).toMatchObject({ code: 2, stderr });
    write(name, content);
  }
  for (const other of [['--trials', '2'], ['--live'], ['--shard', '1/2']]) {
    expect(await evals(['run', '--resume', 'r', ...other])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('began as'),
    });
  }
  expect((await evals(['run', 'evals', '--resume', 'r'])).code).toBe(0);
});

test('a pairwise judge that failed is asked again, about the trials that were already paid for', async () => {
  let isBroken = true;
  const { evals, rows, server } = await site(pairwise(3), (request) =>
    isBroken && isJudge(request) ? REFUSED : healthy(request),
  );
  expect((await evals(['run', '--live', '--out', 'r'])).code).toBe(3);
  isBroken = false;
  expect((await evals(['run', '--resume', 'r'])).code).toBe(0);
  expect(rows('r').map(({ status }) => status)).toEqual(Array(6).fill('passed'));
  expect(server.requests.filter((request) => !isJudge(request))).toHaveLength(12);
});

test('an adaptive run that is stopped goes on to the same trials and verdict', async () => {
  let broken = -1;
  const { evals, json, rows } = await site(suiteOf(6, { trials: 5 }), (request) =>
    taskOf(request) === broken ? { ...healthy({ ...request, turn: 2 }), say: 'wrong' } : healthy(request),
  );
  await evals(['run', '--live', '--out', 'reports/base']);
  broken = 2;
  const adaptive = ['run', '--live', '--baseline', 'latest', '--adaptive'];
  const whole = await json(...adaptive, '--out', 'whole');
  expect(await json(...adaptive, '--out', 'reports/r', '--max-cost', '0.13')).toMatchObject({ complete: false });
  const resumed = await json('run', '--resume', 'reports/r', '--max-cost', '10');
  expect(resumed).toMatchObject({ code: 1, paid_usd: whole.paid_usd, baseline: { verdict: 'regressed' } });
  expect(timeless(rows('reports/r'))).toEqual(timeless(rows('whole')));
});

test('a run that cannot write stops with the command that resumes it, and loses no trial', async () => {
  const { dir, path, server, json, rows } = await site(suiteOf(60));
  const script = 'ulimit -f 64; exec "$0" "$1" run --live --out r';
  const env = { PATH: process.env.PATH, ...server.env };
  const child = spawn('sh', ['-c', script, process.execPath, cliPath], { cwd: dir, env });
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  expect(stderr).toMatch(/Cannot write .*EFBIG.*evals run --resume r\n/s);
  expect(code).toBe(3);
  const saved = rows('r');
  expect(saved.length).toBeGreaterThan(0);
  expect(await json('show', 'r')).toMatchObject({ complete: false, trials: saved.length });

  const summary = await json('run', '--resume', 'r');
  expect(summary).toMatchObject({ complete: true, trials: 60, errors: 0 });
  expect(summary.paid_usd).toBeCloseTo(server.requests.length * CENT);
  expect(rows('r')).toEqual(expect.arrayContaining(saved));
  expect(readJsonl(path('r/transcripts.jsonl'))).toHaveLength(60);
  expect(readJsonl(path('r/traces.jsonl')).length).toBeGreaterThanOrEqual(60);
});

test('a run is resumed only on the server that it began on, whatever the key', async () => {
  let isDown = true;
  const { evals, read, server } = await site(suiteOf(1), (request) => (isDown ? REFUSED : healthy(request)));
  const other = await site(suiteOf(1));
  expect((await evals(['run', '--live', '--out', 'r'])).code).toBe(3);
  expect(read('r/run.json')).not.toContain(new URL(server.env.OPENAI_BASE_URL).host);
  isDown = false;
  const moved = await evals(['run', '--resume', 'r'], other.server.env);
  expect([moved.code, other.server.requests]).toEqual([2, []]);
  expect(moved.stderr).toContain('OPENAI_BASE_URL');
  const same = { OPENAI_BASE_URL: `${server.env.OPENAI_BASE_URL}/`, OPENAI_API_KEY: 'another-dummy-key' };
  expect((await evals(['run', '--resume', 'r'], same)).code).toBe(0);
});
