import { describe, expect, test } from 'vitest';
import { healthy, isJudge, pairwise, site as siteOf } from '../../execution/support.ts';
import { modelServer } from '../../support/model-server.ts';
import { project } from '../../support/project.ts';

const GATE = ['--baseline', 'reports/baseline.json'];

/** Four tasks with a recorded baseline of five passes each, and then an edited prompt. `failuresLeft` is by task. */
async function editedProject(more = {}) {
  const failuresLeft = {};
  const server = await modelServer(({ body }) => ({
    say: failuresLeft[/Do (\w+)/.exec(JSON.stringify(body.messages))[1]]-- > 0 ? 'no' : 'yes',
  }));
  const tasks = ['a', 'b', 'c', 'd'].map((id) => ({ id, prompt: `Do ${id}.`, expect: [{ equals: 'yes' }] }));
  const suite = (system) => ({ agent: { model: 'anthropic/claude-haiku-5-5', system }, tasks, ...more });
  const site = project({ 'evals/s.yaml': suite('Old.') }, server.env);
  await site.run(['--record', '--trials', '5']);
  await site.evals(['baseline']);
  site.write('evals/s.yaml', suite('New.'));
  server.requests.length = 0;
  return { site, server, failuresLeft };
}

const extrasOf = ({ rows }) => rows.filter(({ extra }) => extra).map(({ task, trial }) => `${task}${trial}`);

describe('a reliable task with no pass', () => {
  test('is cleared by the trials that --record keeps, with no flag', async () => {
    const { site, server, failuresLeft } = await editedProject();
    failuresLeft.b = 2;
    const recorded = await site.run(['--record']);
    expect([recorded.code, extrasOf(recorded)]).toEqual([1, ['b2', 'b3']]);
    const replayed = await site.run([...GATE, '--json']);
    expect([replayed.code, extrasOf(replayed), server.requests.length]).toEqual([0, ['b2', 'b3'], 6]);
    expect(JSON.parse(replayed.stdout).variants[0].pass_rate).toBe(0.75);
    await site.evals(['baseline', '--force']);
    expect(site.read('reports/baseline.json')).toContain('"outcomes":"F",');
  });

  test('exits 3 where no model may be called, and the printed command settles it', async () => {
    const { site, failuresLeft } = await editedProject();
    failuresLeft.b = 99;
    const baseline = site.read('reports/baseline.json');
    site.write('reports/baseline.json', 'damaged');
    expect((await site.run(['--record'])).stderr).toContain("no task was checked against the project's baseline");
    site.write('reports/baseline.json', baseline);

    const open = await site.run([...GATE, '--report', 'out.xml', '--report', 'out.md']);
    const diff = await site.evals(['diff', 'reports/baseline.json', open.out]);
    const shown = await site.evals(['show', open.out, '--exit-code']);
    expect([open.code, diff.code, shown.code]).toEqual([3, 3, 3]);
    const settle = ['run', ...GATE, '--record'];
    for (const text of [open.stdout, diff.stdout, site.read('out.xml'), site.read('out.md')]) {
      expect(text).toContain(`evals ${settle.join(' ')}`);
    }
    expect((await site.evals(settle)).code).toBe(1);
    const replayed = await site.run([...GATE, '--json']);
    expect([replayed.code, JSON.parse(replayed.stdout).baseline.regressed_tasks]).toEqual([1, ['b']]);
    expect((await site.evals(['diff', 'reports/baseline.json', replayed.out])).code).toBe(1);
  });

  test('is confirmed by a live run, filtered or adaptive, and after a resume', async () => {
    const { site, failuresLeft } = await editedProject();
    failuresLeft.b = 99;
    for (const args of [
      ['--filter', 's/b'],
      ['--adaptive', '--trials', '1'],
    ]) {
      expect((await site.run([...GATE, '--live', ...args])).code).toBe(1);
    }
    const whole = await site.run([...GATE, '--live']);
    expect(extrasOf(whole)).toEqual(['b2', 'b3', 'b4', 'b5']);
    const trials = site.read('reports/run-4/trials.jsonl').split('\n');
    site.write('reports/run-4/trials.jsonl', `${trials.slice(0, 6).join('\n')}\n`);
    expect((await site.evals(['run', '--resume', whole.out])).code).toBe(1);
    expect(site.read('reports/run-4/trials.jsonl').match(/"trial":\d/g)).toEqual(trials.join().match(/"trial":\d/g));
  });

  test('gets its extra trials in one shard, and the merged run is judged by them', async () => {
    const { site, failuresLeft } = await editedProject();
    failuresLeft.b = 99;
    for (const index of [1, 2]) {
      await site.evals(['run', ...GATE, '--live', '--trials', '2', '--shard', `${index}/2`, '--out', `s${index}`]);
    }
    const { code, stdout } = await site.evals(['merge', 's1', 's2', '--json']);
    expect([code, JSON.parse(stdout).baseline.regressed_tasks]).toEqual([1, ['b']]);
  });

  test('under one variant has its opponent played beside it, for a pairwise judge', async () => {
    let isBroken = false;
    const { run, evals } = await siteOf(pairwise(1), (request) =>
      isBroken && !isJudge(request) && JSON.stringify(request.body).includes('Be warm')
        ? { say: 'wrong' }
        : healthy(request),
    );
    await run(['--live', '--trials', '5']);
    await evals(['baseline']);
    isBroken = true;
    const { code, rows, out } = await run([...GATE, '--live']);
    expect([code, rows.map(({ variant, status }) => `${variant} ${status}`)]).toEqual([
      1,
      Array(4).fill(['old passed', 'new failed']).flat(),
    ]);
    expect((await evals(['show', out, '--trial', '2'])).code).toBe(0);
  });

  test('meets no threshold through its extra trials', async () => {
    const { site, failuresLeft } = await editedProject({ thresholds: { pass_rate: 0.8 } });
    failuresLeft.b = 1;
    const run = await site.run([...GATE, '--live']);
    expect([run.code, extrasOf(run)]).toEqual([1, ['b2']]);
  });
});
