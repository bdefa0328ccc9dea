import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { lacks } from '../support/requires.ts';
import { fleet, workerOf } from './fleet.ts';
import { PASSWORD, redisServer } from './redis.ts';
import { healthy, PRICED, pairwise, rowsIn, suiteOf, timeless, until } from './support.ts';

describe.skipIf(lacks('redis-server', redisServer))('a queue', { timeout: 240_000 }, () => {
  test("gives one machine's rows and recordings, though a worker is killed and Redis restarts empty", async () => {
    const suite = pairwise(40);
    // Replies are held back, so that each mishap comes in mid-run however slow any process is.
    const callers = new Set();
    const held = async (request, index) => {
      callers.add(workerOf(request));
      await until(() => callers.size >= 3);
      if (workerOf(request) === 0 && request.turn === 2) workers[0].child.kill('SIGKILL');
      if (index >= 110 && workerOf(request) !== 0) await until(() => seen.stderr.includes('is down'));
      return healthy(request);
    };
    const { queue, server, workers, start, evals, path, read } = await fleet(suite, held, [suite, suite, suite]);
    const { done, seen } = start(['run', '--record', '--queue', queue.url, '--out', 'r', '--json']);
    await until(() => workers[0].child.killed && server.requests.length > 110);
    await queue.stop();
    await until(() => seen.stderr.includes('is down'));
    await queue.start();
    const { code, stdout, output } = await done;
    expect([code, output]).toEqual([1, expect.stringContaining('is gone')]);
    // At most the killed worker's calls in flight are paid for twice.
    expect(server.requests.length).toBeLessThanOrEqual(240 + 8);
    expect(JSON.parse(stdout).paid_usd).toBeGreaterThanOrEqual(2.4);
    expect(output + read('r/run.json')).not.toContain(PASSWORD);

    await evals(['run', '--live', '--out', 'alone'], server.env);
    expect(timeless(rowsIn(path('r')))).toEqual(timeless(rowsIn(path('alone'))));
    expect(existsSync(workers[1].path('fixtures'))).toBe(false);
    await evals(['run', '--out', 'replayed']);
    expect((await evals(['run', '--queue', queue.url, '--out', 'queued'])).code).toBe(1);
    expect(read('queued/trials.jsonl')).toBe(read('replayed/trials.jsonl'));
    workers[1].child.kill('SIGTERM');
    expect((await workers[1].done).code).toBe(0);
  });

  test('a worker that joins while Redis is down takes trials once it is back', async () => {
    const suite = suiteOf(2, { agent: { tools: { look: { module: './look.mjs' } } } });
    const look = `import { existsSync } from 'node:fs';
      console.error('loading');
      while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20));
      export default { run: () => 'seen' };`;
    const { queue, server, workers, run } = await fleet(suite, healthy, [suite], { 'evals/look.mjs': look });
    const [{ seen, write }] = workers;
    const running = run(['--live', '--queue', queue.url]);
    await until(() => seen.stderr.includes('loading'));
    await queue.stop();
    write('go', '');
    await until(() => seen.stderr.includes('Joined'));
    // Longer than a poll, so that the first request for trials has failed.
    await sleep(1000);
    await queue.start();
    await until(() => server.requests.length > 0);
    expect((await running).code).toBe(0);
  });

  test('keeps its cap and pays nothing twice when Redis restarts empty with calls in flight', async () => {
    const suite = suiteOf(30, { agent: { model: { ...PRICED, params: { max_tokens: 1000 } } } });
    let isBack = false;
    const held = async (request, index) => {
      if (index >= 10) await until(() => isBack);
      return healthy(request);
    };
    const { queue, server, start, evals } = await fleet(suite, held, [suite, suite]);
    const { done, seen } = start(['run', '--live', '--queue', queue.url, '--max-cost', '0.4', '--out', 'r', '--json']);
    await until(() => server.requests.length >= 14);
    await queue.stop();
    await until(() => seen.stderr.includes('is down'));
    await queue.start();
    await until(() => seen.stderr.includes('is back'));
    isBack = true;
    const { stdout, stderr } = await done;
    expect(JSON.parse(stdout)).toMatchObject({ paid_usd: 0.4, halted: { kind: 'budget' } });
    expect([server.requests.length, stderr.includes('is gone')]).toEqual([40, false]);
    const resumed = await evals(['run', '--resume', 'r', '--queue', queue.url, '--max-cost', '5', '--json']);
    expect(JSON.parse(resumed.stdout)).toMatchObject({ complete: true, errors: 0, paid_usd: 0.6 });
    expect(server.requests).toHaveLength(60);
  });

  test('pays nothing twice when Redis hangs for longer than a lock lasts', async () => {
    const suite = suiteOf(3);
    const hanging = async (request, index) => {
      if (index === 0) {
        queue.signal('SIGSTOP');
        await sleep(12_000);
        queue.signal('SIGCONT');
        await sleep(3000);
      }
      return healthy(request);
    };
    const { queue, server, run } = await fleet(suite, hanging, [suite, suite]);
    const { code, output } = await run(['--live', '--queue', queue.url]);
    expect([code, server.requests.length], output).toEqual([0, 6]);
    expect(output).not.toContain('is gone');
  });

  test("gives a killed worker's trial to another, with the reply that it paid for", async () => {
    const suite = suiteOf(1);
    const killing = (request, index) => {
      if (index === 1) workers[workerOf(request)].child.kill('SIGKILL');
      return healthy(request);
    };
    const { queue, server, workers, evals } = await fleet(suite, killing, [suite, suite]);
    const { code, stdout } = await evals(['run', '--live', '--queue', queue.url, '--max-cost', '1', '--json']);
    expect([code, JSON.parse(stdout).paid_usd]).toEqual([0, 0.02]);
    expect(server.requests.map(({ turn }) => turn)).toEqual([1, 2, 2]);
  });

  test("makes no further call once the run's process is dead, and a stopped worker finishes its trial", async () => {
    const suite = suiteOf(1);
    const stopping = async (request, index) => {
      if (index === 0) await (first.child.kill('SIGKILL') && first.done);
      if (index === 1) workers[0].child.kill('SIGTERM');
      return healthy(request);
    };
    const { queue, server, workers, start, evals } = await fleet(suite, stopping, [suite]);
    const first = start(['run', '--live', '--queue', queue.url, '--out', 'r']);
    await first.done;
    expect((await evals(['run', '--resume', 'r', '--queue', queue.url])).code).toBe(0);
    expect(server.requests.map(({ turn }) => turn)).toEqual([1, 1, 2]);
    expect((await workers[0].done).code).toBe(0);
  });

  test('a worker whose suite differs refuses the work', async () => {
    const { queue, server, evals } = await fleet(suiteOf(3), healthy, [suiteOf(4)]);
    const { code, stderr } = await evals(['run', '--live', '--queue', queue.url]);
    expect(stderr).toMatch(/refuses the run: .*evals\/s.yaml differs/);
    expect([code, server.requests.length]).toEqual([3, 0]);
  });
});
