import { expect, test } from 'vitest';
import { breakFirstTask, flakySuite, mixedSuite, simulateFlow } from './simulation.ts';

const SIZES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

/** The mean over runs of 1 to 10 trials. bench/cases/baseline-gate.mjs has enough runs to bound each size alone. */
async function overSizes(scenario) {
  const results = [];
  for (const trials of SIZES) results.push(await simulateFlow({ ...scenario, trials, runs: 30, seed: trials }));
  expect(results.filter(({ disagreed }) => disagreed > 0)).toEqual([]);
  return results.reduce((sum, { green }) => sum + green, 0) / SIZES.length;
}

const MODES = [
  ['fixed', false],
  ['adaptive', true],
] as const;

test.each(MODES)('%s runs: a reliable task that breaks exits 0 at most 1% of the time', async (_, isAdaptive) => {
  const broken = { change: breakFirstTask, isAdaptive };
  expect(await overSizes({ ...broken, rates: mixedSuite(20), baselineTrials: 5 })).toBeLessThanOrEqual(0.01);
  expect(await overSizes({ ...broken, rates: [1, ...flakySuite(4)], baselineTrials: 1 })).toBe(0);
});

test.each(MODES)('%s runs: an unchanged agent is stopped at most 5% of the time', async (_, isAdaptive) => {
  expect(await overSizes({ rates: mixedSuite(20), baselineTrials: 5, isAdaptive })).toBeGreaterThanOrEqual(0.95);
  expect(await overSizes({ rates: flakySuite(10), baselineTrials: 10, isAdaptive })).toBeGreaterThanOrEqual(0.95);
});
