import { diffRuns } from '../../src/analysis/compare/diff.ts';
import { createDigester } from '../../src/analysis/compare/digest.ts';
import { diffExitCode } from '../../src/analysis/summary/exit-code.ts';
import { adaptiveBatches } from '../../src/execution/baseline/adaptive.ts';
import { extraBatches } from '../../src/execution/baseline/extra-trials.ts';
import { schedule } from '../../src/execution/schedule.ts';
import { depthFor } from '../../src/stats/adaptive-rule.ts';

const BASELINE_TRIALS = 10;
export const FIXED_TRIALS = 5;

/** Mulberry32. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** True pass rates: 70% of the tasks at 98%, 20% at 70% and 10% at 20%. */
export const mixedSuite = (size) =>
  Array.from({ length: size }, (_, index) => (index < size * 0.7 ? 0.98 : index < size * 0.9 ? 0.7 : 0.2));
export const flakySuite = (size) => Array.from({ length: size }, (_, index) => 0.3 + (0.5 * index) / size);

export const SCENARIOS = {
  'no change': (rate) => rate,
  'one good task falls to 5%': (rate, index) => (index === 0 ? 0.05 : rate),
  'three fall to 30%': (rate, index) => (index < 3 ? 0.3 : rate),
  'all fall by a tenth': (rate) => rate * 0.9,
};

const idOf = (index) => ({ suite: 'suite', task: String(index), variant: 'model' });

export function rowOf({ suite, task, variant }, trial, hasPassed) {
  const status = hasPassed ? 'passed' : 'failed';
  const unknown = { stop: null, model_calls: null, tool_calls: null, usage: null, cost_usd: null, duration_ms: null };
  return { suite, task, variant, trial, status, source: 'live', grades: [], ...unknown };
}

const digestOf = (id, tasks, adaptive?) => ({
  id,
  origin: id,
  ref: id,
  complete: true,
  suites: [],
  tasks,
  adaptive,
  steps() {},
});

/** What each trial of each task would give, drawn in advance so that every way of running them meets the same luck. */
export const drawOutcomes = (rates, random) => rates.map((rate) => Array.from({ length: 30 }, () => random() < rate));

export function fixedRun(id, outcomes, trials) {
  const digester = createDigester();
  for (const [index, results] of outcomes.entries()) {
    for (let trial = 1; trial <= trials; trial++) digester.add(rowOf(idOf(index), trial, results[trial - 1]));
  }
  return digestOf(id, digester.tasks);
}

/** The runner's own rule and scheduler, with drawn outcomes in place of a model. It starts from `earlier` rows. */
export async function adaptiveRun(baseline, outcomes, { earlier = [], stopAfter = Number.POSITIVE_INFINITY } = {}) {
  const design = { rounds: FIXED_TRIALS, depth: depthFor(FIXED_TRIALS, outcomes.length, BASELINE_TRIALS) };
  const tasks = baseline.tasks.map((before, index) => ({ ...idOf(index), trials: FIXED_TRIALS, before }));
  const results = createDigester();
  const rows = [...earlier];
  for (const row of rows) results.add(row);
  async function work({ task, trial }) {
    rows.push(rowOf(task, trial, outcomes[task.task][trial - 1]));
    results.add(rows.at(-1));
  }
  for (const batch of adaptiveBatches({ design, leastRounds: 1, tasks, baseline }, results)) {
    await schedule(batch.values(), 8, work, () => rows.length >= stopAfter);
  }
  return { ...digestOf('adaptive', results.tasks, design), rows };
}

/**
 * The share of runs called `regressed`: of a fixed size, adaptive, adaptive against another baseline than the one that
 * steered it, and of a fixed size with the adaptive run as their baseline.
 */
export async function simulate({ rates, change = (rate, _index) => rate, runs, seed, later = false }) {
  const random = seeded(seed);
  const sums = { fixed: 0, adaptive: 0, otherBaseline: 0, asBaseline: 0, trials: 0 };
  const alarm = async (a, b) => Number((await diffRuns(a, b)).verdict === 'regressed');
  for (let run = 0; run < runs; run++) {
    const baseline = fixedRun('baseline', drawOutcomes(rates, random), BASELINE_TRIALS);
    const outcomes = drawOutcomes(rates.map(change), random);
    const adaptive = await adaptiveRun(baseline, outcomes);
    sums.trials += adaptive.rows.length;
    sums.adaptive += await alarm(baseline, adaptive);
    sums.fixed += await alarm(baseline, fixedRun('fixed', outcomes, FIXED_TRIALS));
    if (!later) continue;
    const other = fixedRun('other', drawOutcomes(rates, random), BASELINE_TRIALS);
    sums.otherBaseline += await alarm(other, adaptive);
    sums.asBaseline += await alarm(adaptive, other);
  }
  return Object.fromEntries(Object.entries(sums).map(([name, sum]) => [name, sum / runs]));
}

/**
 * A run against `baseline` as the runner plays it: fixed or adaptive, and then the extra trials. `outcomeOf` gives
 * undefined for a trial that has no recording.
 */
async function gatedRun(baseline, { trials, isAdaptive }, outcomeOf) {
  const tasks = baseline.tasks.map((before, index) => ({ ...idOf(index), trials, before }));
  const depth = depthFor(trials, tasks.length, baseline.tasks[0].marks.length);
  const design = isAdaptive ? { rounds: trials, depth } : undefined;
  const results = createDigester();
  let extras = 0;
  function play(batches, extra?) {
    for (const batch of batches) {
      for (const { task, trial } of batch) {
        const outcome = outcomeOf(task.task, trial);
        if (outcome !== undefined) results.add({ ...rowOf(task, trial, outcome), extra });
        if (extra) extras++;
      }
    }
  }
  const planned = tasks.flatMap((task) => Array.from({ length: trials }, (_, index) => ({ task, trial: index + 1 })));
  play(design ? adaptiveBatches({ design, leastRounds: 1, tasks, baseline }, results) : [planned]);
  play(extraBatches({ tasks, baseline, design }, results), true);
  return { code: diffExitCode(await diffRuns(baseline, digestOf('run', results.tasks, design))), extras };
}

/**
 * A baseline is made, the agent changes, its author records, and CI replays those recordings. Gives the share of runs
 * in which CI exits 0, the share in which it disagrees with the recording run, and the mean number of extra trials.
 */
export async function simulateFlow({ rates, change = (rate, _index) => rate, baselineTrials, runs, seed, ...size }) {
  const random = seeded(seed);
  const changed = rates.map(change);
  const sums = { green: 0, disagreed: 0, extras: 0 };
  for (let run = 0; run < runs; run++) {
    const baseline = fixedRun('baseline', drawOutcomes(rates, random), baselineTrials);
    const cassettes = rates.map(() => []);
    const recorded = await gatedRun(
      baseline,
      size,
      (task, trial) => (cassettes[task][trial] = random() < changed[task]),
    );
    const replayed = await gatedRun(baseline, size, (task, trial) => cassettes[task][trial]);
    sums.green += Number(replayed.code === 0);
    sums.disagreed += Number(replayed.code !== recorded.code);
    sums.extras += recorded.extras;
  }
  return Object.fromEntries(Object.entries(sums).map(([name, sum]) => [name, sum / runs]));
}

export const breakFirstTask = (rate, index) => (index === 0 ? 0 : rate);
