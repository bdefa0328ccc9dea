import { expect, test } from 'vitest';
import { shortHash } from '../../src/base/hash.ts';
import { correctedRate } from '../../src/stats/agreement.ts';
import { judged, stubJudge, suite } from '../graders/judged.ts';
import { project } from '../support/project.ts';

const csv = (...groups) =>
  `\ufeffHuman,Judge\r\n${groups.map(([count, line]) => `${line}\r\n`.repeat(count)).join('')}`;

test("a run's judge is held against the labels given in review", async () => {
  const tasks = ['pass', 'pass', 'fail', 'unknown'].map((word) => {
    const model = { ...stubJudge(word) };
    return { expect: [{ not: { judge: { question: 'Rude?', model } } }] };
  });
  const { run, review, json, evals } = judged(suite({ trials: 2 }, ...tasks));
  const { out } = await run();
  expect(await evals(['calibrate', out])).toMatchObject({ code: 3, stderr: expect.stringContaining('evals review') });
  await review(out, Array(4).fill('p it shouts'), '--sample', '9');
  const [found] = (await json('calibrate', out)).criteria;
  expect(found).toMatchObject({
    labelled: 4,
    no_verdict: 1,
    confusion: { tp: 2, fn: 1, fp: 0, tn: 0 },
    tnr: null,
    variants: [{ judged: 6, corrected_pass_rate: null }],
    disagreements: [{ trial: { task: 't2' }, judge: 'fail', human: 'pass' }],
  });
  expect((await evals(['calibrate', out])).stdout).toMatch(/No corrected rate[\s\S]*it shouts\n +evals show/);
});

test('the pass rate is corrected for bias, unless the judge is no better than chance', async () => {
  const { evals } = project({
    'lenient.csv': csv(
      [45, 'pass,pass'],
      [5, 'pass,fail'],
      [15, 'fail,pass'],
      [35, 'fail,fail'],
      [90, ',pass'],
      [10, ',fail'],
    ),
    'coin.csv': csv([27, 'pass,pass'], [23, 'pass,fail'], [23, 'fail,pass'], [27, 'fail,fail']),
    'bad.csv': csv([1, 'pass,pass'], [1, 'pass,passable']),
  });
  const calibration = async (file) => JSON.parse((await evals(['calibrate', file, '--json'])).stdout).criteria[0];
  const { kappa, variants } = await calibration('lenient.csv');
  expect(kappa).toBeCloseTo(0.6, 9);
  // (0.75 + 0.7 − 1) / (0.9 + 0.7 − 1)
  expect(variants[0].corrected_pass_rate.rate).toBeCloseTo(0.75, 9);
  const [width, judgedWidth] = [variants[0].corrected_pass_rate, variants[0].judge_pass_rate].map(
    ({ interval: [low, high] }) => high - low,
  );
  expect(width).toBeGreaterThan(judgedWidth / 0.6);
  expect(await calibration('coin.csv')).toMatchObject({
    variants: [{ corrected_pass_rate: null }],
    refused: expect.stringContaining('no better than chance'),
  });
  expect(await evals(['calibrate', 'bad.csv'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/bad\.csv:3: .*passable/),
  });
});

test.each([
  [0.3, 0.9, 0.7, false],
  [0.8, 0.85, 0.85, false],
  [0.6, 0.9, 0.7, true],
])(
  'the corrected interval covers a true rate of %d (rates %d and %d, labels among the judged: %s)',
  (truth, tpr, tnr, isShared) => {
    let draws = 0;
    const chance = (rate) => Number.parseInt(shortHash(`${truth} ${draws++}`).slice(0, 8), 16) / 2 ** 32 < rate;
    const trial = () => {
      const isGood = chance(truth);
      return isGood ? (chance(tpr) ? 'tp' : 'fn') : chance(tnr) ? 'tn' : 'fp';
    };
    const covered = Array.from({ length: 300 }, () => {
      const trials = Array.from({ length: 200 }, trial);
      const confusion = { tp: 0, fn: 0, fp: 0, tn: 0 };
      for (const cell of isShared ? trials.slice(0, 100) : Array.from({ length: 100 }, trial)) confusion[cell]++;
      const { interval } = correctedRate(trials.filter((cell) => cell.endsWith('p')).length / 200, 200, confusion);
      return interval[0] <= truth && truth <= interval[1];
    });
    expect(covered.filter(Boolean).length / 300).toBeGreaterThan(0.92);
  },
);
