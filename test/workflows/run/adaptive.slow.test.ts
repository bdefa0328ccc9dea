import { expect, test } from 'vitest';
import {
  adaptiveRun,
  drawOutcomes,
  FIXED_TRIALS,
  fixedRun,
  flakySuite,
  mixedSuite,
  SCENARIOS,
  seeded,
  simulate,
} from '../../stats/simulation.ts';

// A quick version of bench/cases/adaptive.mjs.
test.each(Object.keys(SCENARIOS))('%s: half the trials of a fixed run, with its power', async (name) => {
  const { trials, adaptive, fixed } = await simulate({
    rates: mixedSuite(50),
    change: SCENARIOS[name],
    runs: 200,
    seed: 1,
  });
  expect(trials).toBeLessThanOrEqual((50 * FIXED_TRIALS) / 2);
  if (name === 'no change') expect(adaptive).toBeLessThanOrEqual(0.05);
  else expect(adaptive).toBeGreaterThanOrEqual(Math.max(0.6, fixed - 0.05));
});

test.each([
  ['10 tasks', mixedSuite(10), 300],
  ['50 flaky tasks', flakySuite(50), 200],
  ['500 tasks', mixedSuite(500), 20],
])('stopping early raises few false alarms on %s, in later comparisons too', async (_, rates, runs) => {
  const { adaptive, otherBaseline, asBaseline } = await simulate({ rates, runs, seed: 2, later: true });
  expect(Math.max(adaptive, otherBaseline, asBaseline)).toBeLessThanOrEqual(0.05);
});

test('a run that is cut off anywhere goes on from its rows to the same trials', async () => {
  const random = seeded(5);
  const trialsOf = ({ rows }) => rows.map(({ task, trial }) => `${task} ${trial}`).sort();
  for (const change of Object.values(SCENARIOS)) {
    const baseline = fixedRun('baseline', drawOutcomes(mixedSuite(30), random), 10);
    const outcomes = drawOutcomes(mixedSuite(30).map(change), random);
    const whole = await adaptiveRun(baseline, outcomes);
    for (let stopAfter = 1; stopAfter <= whole.rows.length; stopAfter += 3) {
      const { rows } = await adaptiveRun(baseline, outcomes, { stopAfter });
      expect(rows).toHaveLength(stopAfter);
      expect(trialsOf(await adaptiveRun(baseline, outcomes, { earlier: rows.toReversed() }))).toEqual(trialsOf(whole));
    }
  }
});
