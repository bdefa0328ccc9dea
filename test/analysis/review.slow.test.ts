import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesUnder, judged, stubJudge, suite, verdict } from '../graders/judged.ts';
import { modelServer } from '../support/model-server.ts';

const shownRow = async (json, run) => (await json('show', run, 't0')).transcripts[0];

test('a label sits beside machine grades, survives regrading, can be cleared, and fits one transcript only', async () => {
  const written = (say, delay) =>
    suite({ judge: stubJudge('pass') }, { script: [{ say, delay }], expect: [{ human: 'Kind?' }, { judge: 'Kind?' }] });
  const { run, review, grade, json, read, write, path } = judged(written('Hello.', 1));
  const first = await run();
  expect([first.code, first.rows[0].status]).toEqual([3, 'pending']);
  const [stored, before] = [read('reports/run-1/trials.jsonl'), await shownRow(json, first.out)];

  await review(first.out, ['what?', 'f too curt']);
  const labelled = await shownRow(json, first.out);
  expect(labelled.status).toBe('failed');
  expect(labelled.grades[0].reason).toContain('first labelled it fail: too curt');
  expect(labelled.grades[1]).toEqual({
    ...before.grades[1],
    labels: [{ by: 'first', at: expect.any(String), verdict: 'fail', note: 'too curt' }],
  });
  expect(read('reports/run-1/trials.jsonl')).toBe(stored);

  const regraded = await grade(first.out);
  expect(regraded.rows[0].grades).toEqual(labelled.grades);
  write('evals/s.yaml', written('Hello.', 9));
  expect((await run()).code).toBe(1);
  write('evals/s.yaml', written('Hello!', 1));
  expect((await run()).rows[0].status).toBe('pending');

  await review(first.out, ['c'], '--all');
  expect(filesUnder(path('fixtures'))).toEqual([]);
  expect(await shownRow(json, first.out)).toEqual(before);
  expect((await shownRow(json, regraded.out)).grades).toEqual(before.grades);
});

test('several people vote, a tie stays pending, and a rubric is scored once they decide', async () => {
  const criteria = { calm: { grader: { not: { human: 'Rude?' } }, weight: 3 }, long: { grader: { contains: 'zzz' } } };
  const { run, review, json } = judged(suite({ rubric: { pass_score: 0.7, criteria } }, {}));
  const { out, rows } = await run();
  expect(rows[0]).toMatchObject({ status: 'pending', score: null });
  await review(out, ['f']);
  expect(await shownRow(json, out)).toMatchObject({ status: 'passed', score: 0.75 });
  await review(out, ['p'], '--all', '--by', 'second');
  expect(await shownRow(json, out)).toMatchObject({ status: 'pending', score: null });
  await review(out, ['pass'], '--by', '../third');
  expect(await shownRow(json, out)).toMatchObject({ status: 'failed', score: 0 });
});

test('review is blind until the label is given, takes unknowns first, and comes back to the same sample', async () => {
  const tasks = Array.from({ length: 12 }, (_, index) => ({
    expect: [{ judge: { question: 'Kind?', model: stubJudge(index === 7 ? 'unknown' : 'pass') } }],
  }));
  const { run, review } = judged(suite({ variants: { candidate: {} } }, ...tasks));
  const { out } = await run();
  const shown = async (answers, ...args) => (await review(out, answers, ...args)).stdout.match(/answer \d+/g);
  expect((await review(out, [])).stdout).toContain('Nothing in');
  expect((await review(out, ['s', 's'], '--sample', '3')).stdout).not.toMatch(/candidate|stub|because|verdict/);
  expect((await shown([], '--unknowns', '--sample', '3'))[0]).toBe('answer 7');

  const sample = await shown(['s', 's', 's'], '--sample', '3');
  expect(sample).toHaveLength(3);
  expect(await shown(['s', 's', 's'], '--sample', '3', '--seed', '2')).not.toEqual(sample);
  expect((await review(out, ['p', 'q'], '--sample', '3')).stdout).toMatch(/candidate[\s\S]*because/);
  expect(await shown(['s', 's', 's'], '--sample', '3')).toEqual(sample.slice(1));
});

test('a label from a newer release is refused by name, and never passes a trial', async () => {
  const { run, review, evals, path, read, write } = judged(suite({}, { expect: [{ human: 'Kind?' }] }));
  const { out } = await run();
  await review(out, ['p']);
  const file = `fixtures/labels/${readdirSync(path('fixtures/labels'), { recursive: true }).at(-1)}`;
  write(file, `\ufeff${read(file).replaceAll('\n', '\r\n')}`);
  expect((await run()).code).toBe(0);
  write(file, read(file).replace('"version": 2', '"version": 3'));
  const { code, stderr } = await evals(['show', out]);
  expect(code).toBe(2);
  expect(stderr).toContain(`${file}: has label format version 3`);
  expect((await run()).rows[0]).toMatchObject({ status: 'error', error: { message: expect.stringContaining(file) } });
});

test('review shows only the part of the setup that every variant has', async () => {
  const variants = {
    plain: { system: 'Never refund.' },
    tuned: { system: 'Never refund.\nBe a pirate.', tools: { parrot: { returns: 'Squawk' } } },
  };
  const agent = { tools: { ledger: { returns: 'none' } } };
  const { run, review } = judged(suite({ agent, variants }, { expect: [{ human: 'Kind?' }] }));
  const { stdout } = await review((await run()).out, ['s', 's']);
  const [, first, second] = stdout.split(/\d of 2/).map((shown) => shown.split('Question')[0]);
  expect(first).toMatch(/ledger[\s\S]*Never refund[\s\S]*left out/);
  expect(second).toBe(first);
  expect(stdout).not.toMatch(/pirate|parrot/);
});

test.each(['anthropic', 'openai', 'openai-chat'])(
  'over %s, stopped trials are judged, and a label fits the replay but no other reply',
  async (vendor) => {
    const replies = {
      loop: { calls: [{ name: 'look', args: {} }] },
      empty: { say: '' },
      refuse: { say: 'No.', finish: 'refusal' },
    };
    const server = await modelServer(({ body }) =>
      body.model === 'judge' ? { say: verdict('pass') } : replies[/do-(\w+)/.exec(JSON.stringify(body))[1]],
    );
    const agent = { model: `${vendor}/agent`, tools: { look: { returns: 1 } }, limits: { max_turns: 2 } };
    const tasks = Object.keys(replies).map((name) => ({
      prompt: `do-${name}`,
      script: undefined,
      expect: [{ judge: 'Good?' }, { human: 'Kind?' }],
    }));
    const { run, review } = judged(suite({ agent, judge: `${vendor}/judge` }, ...tasks), server.env);
    const verdicts = ({ rows }, place) => rows.map(({ grades }) => grades[place].verdict);
    const recorded = await run(['--record']);
    expect(recorded.rows.map(({ stop }) => stop)).toEqual(['error_max_turns', 'success', 'refusal']);
    expect(verdicts(recorded, 0)).toEqual(['pass', 'pass', 'pass']);
    await review(recorded.out, ['f', 'f', 'f']);
    expect(verdicts(await run(), 1)).toEqual(['fail', 'fail', 'fail']);
    replies.empty.say = 'Hello.';
    expect(verdicts(await run(['--live']), 1)).toEqual(['fail', 'pending', 'fail']);
  },
);
