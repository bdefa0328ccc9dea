import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openRun } from '../../src/store/reader.ts';
import { healthy, seeded, site, suiteOf, taskOf, timeless, until } from './support.ts';

const TRIALS = 150;

/** Kills one run 50 times: while it starts up and rewrites its files, or some way into its calls. */
async function survive(seed) {
  const random = seeded(seed);
  const finished = new Map();
  const repeated = [];
  let allowance = Number.POSITIVE_INFINITY;
  const { start, evals, rows, dir, path, server } = await site(suiteOf(TRIALS), (request) => {
    if (finished.has(`t${taskOf(request)}`)) repeated.push(taskOf(request));
    return allowance-- > 0 ? healthy(request) : new Promise(() => {});
  });
  await evals(['run', '--live', '--no-traces', '--out', 'whole']);
  let args = ['--live', '--no-traces', '--concurrency', '3', '--out', 'r'];
  for (let kill = 0; kill < 50; kill++) {
    allowance = 5;
    const [isEarly, calls, delayMs] = [random() < 0.5, 1 + Math.floor(random() * 6), random() * 12];
    const before = server.requests.length;
    const { child, seen, done } = start(['run', ...args]);
    if (isEarly && kill > 0) await until(() => holdsLock(path('r'), child.pid));
    else await until(() => server.requests.length >= before + calls);
    await sleep(isEarly ? delayMs * 10 : delayMs);
    child.kill('SIGKILL');
    expect((await done).code, seen.stderr).toBeNull();
    args = ['--resume', 'r'];

    const run = await openRun('r', dir);
    const now = new Map();
    for await (const { row } of run.records()) now.set(row.task, row);
    expect(run.manifest.complete).toBe(false);
    expect([...finished.keys()].map((task) => now.get(task))).toEqual([...finished.values()]);
    for (const [task, row] of now) finished.set(task, row);
  }
  expect(finished.size).toBeGreaterThan(10);
  allowance = Number.POSITIVE_INFINITY;
  expect((await evals(['run', ...args])).code).toBe(1);
  expect(repeated).toEqual([]);
  expect(timeless(rows('r'))).toEqual(timeless(rows('whole')));
}

const holdsLock = (dir, pid) => readdirSync(dir).some((name) => name.includes(`-${pid}-`));

test('100 kills at random moments lose no trial and repeat none', { timeout: 240_000 }, async () => {
  await Promise.all([survive(1), survive(2)]);
});
