import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { smallestVisibleDrop } from '../../src/stats/paired-difference.ts';
import { chanceOfDrop } from '../../src/stats/permutation.ts';
import { consistencyOf, hasFallen } from '../../src/stats/sequential.ts';
import { createFisherTest, taroneCount } from '../../src/stats/task-tests.ts';
import { compareTasks } from '../../src/stats/verdict.ts';
import { seeded } from './simulation.ts';

const SEEDED = { seed: 7, numRuns: 150 };
const pair = (a, trialsA, b, trialsB, more = {}) => ({
  before: { passes: a, trials: trialsA },
  after: { passes: b, trials: trialsB },
  ...more,
});
const times = (count, task) => Array.from({ length: count }, () => ({ ...task }));
const tally = fc.integer({ min: 1, max: 8 }).chain((trials) => fc.nat(trials).map((passes) => ({ passes, trials })));
const pairs = (maxLength) => fc.array(fc.record({ before: tally, after: tally }), { minLength: 1, maxLength });

function choose(n, k) {
  let ways = k < 0 || k > n ? 0n : 1n;
  for (let index = 0; index < k; index++) ways = (ways * BigInt(n - index)) / BigInt(index + 1);
  return ways;
}

/** Every way to deal each task's passes between the two runs, with the number of orders that give it. */
function deals(tasks) {
  if (tasks.length === 0) return [{ dealt: [], ways: 1n }];
  const [{ before, after }, ...rest] = tasks;
  const passes = before.passes + after.passes;
  return deals(rest).flatMap(({ dealt, ways }) =>
    Array.from({ length: passes + 1 }, (_, drawn) => ({
      dealt: [pair(passes - drawn, before.trials, drawn, after.trials), ...dealt],
      ways: ways * choose(after.trials, drawn) * choose(before.trials, passes - drawn),
    })).filter((deal) => deal.ways > 0n),
  );
}

function shareOfDeals(tasks, holds) {
  const all = deals(tasks);
  const total = (some) => Number(some.reduce((sum, { ways }) => sum + ways, 0n));
  return total(all.filter(({ dealt }) => holds(dealt))) / total(all);
}

describe('the permutation test', () => {
  test.each([
    ['equal weights', () => 1],
    ['weights by consistency', consistencyOf],
  ])('equals a count of every deal, with %s', (_, weightOf) => {
    const score = (tasks) => tasks.reduce((sum, task) => sum + weightOf(task) * task.after.passes, 0);
    fc.assert(
      fc.property(pairs(4), (tasks) => {
        const counted = shareOfDeals(tasks, (dealt) => score(dealt) <= score(tasks));
        expect(chanceOfDrop(tasks, weightOf) / counted).toBeCloseTo(1, 9);
      }),
      SEEDED,
    );
  });

  test.each([
    [6, 0],
    [520, 480],
    [700, 200],
    [3, 40],
  ])("is McNemar's exact test for %i broken and %i fixed single trials, to its leading digits", (broke, fixed) => {
    let tail = 0n;
    for (let count = 0; count <= fixed; count++) tail += choose(broke + fixed, count);
    const tasks = [...times(broke, pair(1, 1, 0, 1)), ...times(fixed, pair(0, 1, 1, 1)), ...times(9, pair(1, 1, 1, 1))];
    expect(chanceOfDrop(tasks) / (Number(tail) / 2 ** (broke + fixed))).toBeCloseTo(1, 8);
  });

  test('takes 100,000 trials of one task, or one trial of 100,000 tasks', () => {
    // Both are two standard errors down, where the normal tail is 0.0228.
    expect(chanceOfDrop([pair(50_224, 100_000, 49_776, 100_000)])).toBeCloseTo(0.0228, 3);
    expect(chanceOfDrop([...times(50_316, pair(1, 1, 0, 1)), ...times(49_684, pair(0, 1, 1, 1))])).toBeCloseTo(
      0.0228,
      3,
    );
  });

  test('keeps its level in a task that is stopped at the first alarm, over every sequence of trials', () => {
    const fisher = createFisherTest();
    const cases = fc.record({
      trials: fc.integer({ min: 1, max: 12 }),
      depth: fc.integer({ min: 1, max: 12 }),
      rate: fc.integer({ min: 1, max: 19 }).map((twentieths) => twentieths / 20),
      level: fc.constantFrom(0.025, 0.005, 0.0005),
    });
    fc.assert(
      fc.property(cases, ({ trials, depth, rate, level }) => {
        const alarm = (before, passes, done) => {
          if (hasFallen({ before, after: { passes, trials: done } }, depth, level, fisher)) return 1;
          if (done === depth) return 0;
          return rate * alarm(before, passes + 1, done + 1) + (1 - rate) * alarm(before, passes, done + 1);
        };
        let chance = 0;
        for (let passes = 0; passes <= trials; passes++) {
          const ofBaseline = Number(choose(trials, passes)) * rate ** passes * (1 - rate) ** (trials - passes);
          chance += ofBaseline * alarm({ passes, trials }, 0, 0);
        }
        expect(chance).toBeLessThanOrEqual(level);
      }),
      { ...SEEDED, numRuns: 60 },
    );
    expect([5, 6].map((trials) => hasFallen(pair(10, 10, 0, trials), 12, 0.0005, fisher))).toEqual([false, true]);
  });
});

describe('the verdict', () => {
  test('says that no drop could be seen only where a fall to zero would not be', () => {
    expect(compareTasks([pair(5, 5, 4, 5)]).smallestVisibleDrop).toBe(1);
    expect(compareTasks([pair(3, 3, 2, 3)]).smallestVisibleDrop).toBeNull();
    expect(compareTasks([]).smallestVisibleDrop).toBeNull();
  });

  test('is `regressed` in at most one deal of twenty, whatever the tasks', () => {
    fc.assert(
      fc.property(pairs(3), (tasks) => {
        expect(shareOfDeals(tasks, (dealt) => compareTasks(dealt).verdict === 'regressed')).toBeLessThanOrEqual(0.05);
      }),
      SEEDED,
    );
  });

  test('mirrors when the runs swap, ignores the order of tasks, and keeps delta inside its interval', () => {
    fc.assert(
      fc.property(pairs(30), (tasks) => {
        const result = compareTasks(tasks);
        const mirrored = compareTasks(tasks.map(({ before, after }) => ({ before: after, after: before })));
        expect(mirrored.pValue).toBeCloseTo(result.pImproved, 9);
        expect(mirrored.delta).toBeCloseTo(-result.delta, 12);
        if (result.verdict === 'improved') expect(mirrored.verdict).toBe('regressed');
        expect(compareTasks(tasks.toReversed())).toMatchObject({ verdict: result.verdict, delta: result.delta });
        expect(result.interval[0]).toBeLessThanOrEqual(result.delta);
        expect(result.interval[1]).toBeGreaterThanOrEqual(result.delta);
      }),
      SEEDED,
    );
  });

  test('lets no number of fixes hide a break', () => {
    const broken = pair(1, 1, 0, 1, { isExact: true });
    fc.assert(
      fc.property(pairs(30), (tasks) => {
        expect(compareTasks([...tasks, broken]).regressed).toContain(broken);
      }),
      SEEDED,
    );
    expect(compareTasks([pair(10, 10, 0, 10), ...times(40, pair(0, 10, 10, 10))]).verdict).toBe('regressed');
    expect(compareTasks([pair(0, 1, 1, 1, { isExact: true }), pair(1, 1, 0, 1)]).verdict).toBe('inconclusive');
  });

  test("lets no variant's gain hide another's loss", () => {
    const tasks = [...times(8, pair(1, 1, 0, 1, { group: 'x' })), ...times(30, pair(0, 1, 1, 1, { group: 'y' }))];
    expect(compareTasks(tasks)).toMatchObject({ verdict: 'regressed', pValue: 2 / 256 });
  });

  test('pays no correction for tasks that always pass', () => {
    const tasks = [pair(5, 5, 0, 5), ...times(499, pair(5, 5, 5, 5))];
    expect(taroneCount(tasks, 0.025)).toBe(1);
    expect(compareTasks(tasks).regressed).toEqual([tasks[0]]);
  });

  test('calls agreement `unchanged` only when there is enough of it, and no suspect', () => {
    expect(compareTasks(times(5, pair(1, 1, 1, 1)))).toMatchObject({
      verdict: 'inconclusive',
      smallestVisibleDrop: null,
    });
    expect(compareTasks(times(200, pair(1, 1, 1, 1))).verdict).toBe('unchanged');
    const withSuspect = compareTasks([
      pair(5, 5, 0, 5),
      ...times(200, pair(3, 5, 2, 5)),
      ...times(200, pair(2, 5, 3, 5)),
    ]);
    expect([withSuspect.verdict, withSuspect.suspect.length]).toEqual(['inconclusive', 1]);
    expect(compareTasks([])).toMatchObject({ verdict: 'inconclusive', delta: null });
  });

  test.each([
    [100, 1, 0.8],
    [50, 5, 0.9],
    [20, 10, 0.6],
  ])('catches its smallest visible drop about four times in five (%i tasks, %i trials)', (size, trials, rate) => {
    const random = seeded(3);
    const draw = (chance) => Array.from({ length: trials }, random).filter((value) => value < chance).length;
    const suite = (drop) => Array.from({ length: size }, () => pair(draw(rate), trials, draw(rate - drop), trials));
    let caught = 0;
    for (let run = 0; run < 300; run++) caught += Number(chanceOfDrop(suite(smallestVisibleDrop(suite(0)))) <= 0.025);
    expect(caught / 300).toBeGreaterThan(0.72);
    expect(caught / 300).toBeLessThan(0.95);
  });
});
