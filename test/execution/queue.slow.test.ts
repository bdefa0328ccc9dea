import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { project } from '../support/project.ts';
import { lacks } from '../support/requires.ts';
import { fleet, workerOf } from './fleet.ts';
import { PASSWORD, redis, redisServer } from './redis.ts';
import { healthy, rowsIn, suiteOf, taskOf, timeless, USAGE, until } from './support.ts';

describe.skipIf(lacks('redis-server', redisServer))('a queue', { timeout: 240_000 }, () => {
  test('has one budget and one retry-after for all its workers, and can be resumed', async () => {
    const suite = suiteOf(30);
    const arrivals = [];
    const limited = (request, index) => {
      arrivals.push(performance.now());
      return index === 20 ? { status: 429, headers: { 'retry-after': '2' } } : sleep(20, healthy(request));
    };
    const { queue, server, evals, read } = await fleet(suite, limited, [suite, suite]);
    const first = await evals(['run', '--live', '--queue', queue.url, '--max-cost', '0.25', '--out', 'r', '--json']);
    expect(JSON.parse(first.stdout)).toMatchObject({ paid_usd: 0.25, halted: { kind: 'budget' } });
    expect(arrivals[21] - arrivals[20]).toBeGreaterThan(1900);
    const unnamed = await evals(['run', '--resume', 'r', '--max-cost', '5'], server.env);
    expect(unnamed).toMatchObject({ code: 2, stderr: expect.stringContaining('Add --queue') });
    const shown = await evals(['show', 'r']);
    expect(shown.stdout).toContain('evals run --resume r --queue QUEUE_URL --max-cost');
    expect(unnamed.output + shown.output + read('r/run.json')).not.toContain(PASSWORD);
    const second = await evals(['run', '--resume', 'r', '--queue', queue.url, '--max-cost', '5', '--json']);
    expect(JSON.parse(second.stdout)).toMatchObject({ complete: true, trials: 30, errors: 0, paid_usd: 0.6 });
    expect(server.requests).toHaveLength(61);
  });

  test('plays the extra trials that a baseline calls for, as one machine does', async () => {
    const suite = suiteOf(3);
    let isBroken = false;
    const model = (request) => (isBroken && taskOf(request) === 1 ? { say: 'wrong', usage: USAGE } : healthy(request));
    const { queue, server, evals, path } = await fleet(suite, model, [suite]);
    await evals(['run', '--live', '--trials', '3', '--out', 'before'], server.env);
    isBroken = true;
    const args = ['run', '--live', '--baseline', 'before', '--out'];
    const alone = await evals([...args, 'alone'], server.env);
    const queued = await evals([...args, 'queued', '--queue', queue.url]);
    const rows = rowsIn(path('queued'));
    expect(rows.filter(({ extra }) => extra).length, queued.output).toBeGreaterThan(0);
    expect([queued.code, timeless(rows)]).toEqual([alone.code, timeless(rowsIn(path('alone')))]);
  });

  test('is used again by a resume, which spends no key of its own', async () => {
    const suite = suiteOf(3);
    const { queue, server, evals } = await fleet(suite, healthy, [suite]);
    const admin = new Redis(queue.url);
    await admin.config('SET', 'requirepass', '');
    admin.disconnect();
    const open = `redis://${new URL(queue.url).host}`;
    expect((await evals(['run', '--live', '--queue', open, '--max-cost', '0.02', '--out', 'r'])).code).toBe(3);
    expect((await evals(['run', '--resume', 'r', '--max-cost', '5'], server.env)).code).toBe(0);
    expect(server.requests.map(workerOf)).toEqual(Array(6).fill(0));
  });

  test("brings back a command grader's recording", async () => {
    const suite = suiteOf(1, {
      agent: { workspace: {}, sandbox: { unconfined: true } },
      expect: [{ command: 'true' }],
    });
    const { queue, run, path } = await fleet(suite, () => ({ say: 'right' }), [suite]);
    expect((await run(['--record', '--queue', queue.url])).code).toBe(0);
    const files = readdirSync(path('fixtures/cassettes'), { recursive: true }).filter((name) => /jsonl$/.test(name));
    expect(files).toHaveLength(2);
  });

  test('brings back an image that only the worker has seen, and sends it out again for a replay', async () => {
    const image = Buffer.from('89504e470d0a1a0a0102', 'hex');
    const suite = suiteOf(1, { agent: { tools: { look: { module: './look.mjs' } } } });
    const look = `export default { run: () => [{ image: Buffer.from('${image.toString('hex')}', 'hex') }] };`;
    const { queue, evals, path } = await fleet(suite, healthy, [suite], { 'evals/look.mjs': look });
    for (const args of [
      ['--record', '--out', 'recorded'],
      ['--out', 'replayed'],
    ]) {
      const { code, output } = await evals(['run', '--queue', queue.url, ...args]);
      expect(code, output).toBe(0);
    }
    for (const folder of ['fixtures', 'recorded', 'replayed']) {
      const names = readdirSync(path(folder), { recursive: true }).filter((name) => name.endsWith('.png'));
      expect(
        names.map((name) => readFileSync(path(`${folder}/${name}`))),
        folder,
      ).toEqual([image]);
    }
  });

  test('brings back that changed code gave the recorded results', async () => {
    const suite = suiteOf(1, { agent: { tools: { look: { module: './look.mjs' } } } });
    const look = (comment) => `export default { run: () => 'seen' }; // ${comment}`;
    const { queue, server, workers, run, write } = await fleet(suite, healthy, [suite], {
      'evals/look.mjs': look('old'),
    });
    const onQueue = async (...args) => (await run([...args, '--queue', queue.url])).code;
    expect(await onQueue('--record')).toBe(0);
    const paid = server.requests.length;
    for (const edit of [write, workers[0].write]) edit('evals/look.mjs', look('new'));
    expect([await onQueue(), await onQueue('--record'), await onQueue(), (await run()).code]).toEqual([4, 0, 0, 0]);
    expect(server.requests).toHaveLength(paid);
  });

  test('a run of a later release is refused by its version, whatever else its offer holds', async () => {
    const { queue } = await fleet(suiteOf(1), healthy, [suiteOf(1)]);
    const client = new Redis(queue.url);
    onTestFinished(() => client.disconnect());
    let message = null;
    for (let heartbeat = 1; !message; heartbeat++) {
      await client.hset(
        'retake:offers',
        'later',
        JSON.stringify({ retake: '99.0.0', heartbeat, mode: { unheard: 'of' } }),
      );
      message = await client.blpop('retake:inbox:later', 0.3);
    }
    expect(JSON.parse(message[1]).request).toEqual({ type: 'refuse', reason: expect.stringContaining('99.0.0') });
  });

  test('a password that is not escaped is refused, and not shown', async () => {
    const { url } = await redis();
    const { evals } = project();
    for (const odd of ['%zz', '#x', '/x']) {
      const { code, output } = await evals(['worker', '--queue', url.replace(PASSWORD, `${PASSWORD}${odd}`)]);
      expect([code, output]).toEqual([2, expect.stringMatching(/^error: --queue .*percent-encode/)]);
      expect(output).not.toContain(PASSWORD);
    }
    expect((await evals(['run', `--queu=${url}`])).output).toContain(`'--queu=redis://[redacted]@127.0.0.1`);
  });

  test('a wrong password, none, and a server that is down are told at once', async () => {
    const queue = await redis();
    const { evals } = project({ 'evals/s.yaml': suiteOf(1) });
    const refusal = (cause) => ({ code: 2, stderr: expect.stringMatching(cause) });
    expect(await evals(['run', '--queue', queue.url.replace('123', '456')])).toMatchObject(refusal(/WRONGPASS/));
    expect(await evals(['run', '--queue', queue.url.replace(/:\w[^/]*@/, '')])).toMatchObject(refusal(/NOAUTH/));
    await queue.stop();
    expect(await evals(['worker', '--queue', queue.url])).toMatchObject(refusal(/Cannot use Redis.*ECONNREFUSED/));
  });

  test.each([
    ['99', /Cannot use Redis.*out of range/],
    ['staging', /--queue must be a URL/],
  ])('the database /%s is refused, and not taken for /0', async (database, cause) => {
    const { url } = await redis();
    const { seen, done } = project().start(['worker', '--queue', `${url}/${database}`]);
    await until(() => seen.stderr);
    expect(seen.stderr).toMatch(cause);
    expect((await done).code).toBe(2);
  });
});

test('a server that never answers is given up', async () => {
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { code, stderr } = await project().evals(['worker', '--queue', `redis://127.0.0.1:${server.address().port}`]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/Cannot use Redis.*no answer within 10 s/)]);
});
