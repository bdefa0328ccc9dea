import { roundUsd } from '../../core/model/usage.ts';
import type { TaskTally } from '../../stats/pass-rate.ts';

// Cost figures cover the same trials as the pass rate: the graded ones, with each task weighing the same.
// A trial that an outage cut short would make its variant look cheap.

/** One task's graded trials, and what they cost together. Null if that of any is unknown. */
export interface CostTally extends TaskTally {
  costUsd: number | null;
}

export interface CostPerPass {
  mean: number;
  worst: number;
}

/** Null where a cost is unknown, or no trial was graded. */
export function costPerTrial(tasks: readonly CostTally[]): number | null {
  const means = meansOf(tasks);
  return means?.length ? roundUsd(sum(means.map(({ usd }) => usd)) / means.length) : null;
}

/**
 * `mean` is the cost a trial over the pass rate. `worst` is the same for the most expensive task. What the tasks that
 * never passed cost is shared among the passes in both, so `worst` is never the lower. Null too where nothing passed.
 */
export function costPerPass(tasks: readonly CostTally[]): CostPerPass | null {
  const means = meansOf(tasks) ?? [];
  const passing = means.filter(({ rate }) => rate > 0);
  if (passing.length === 0) return null;
  const passes = sum(passing.map(({ rate }) => rate));
  const sharedUsd = sum(means.map(({ usd, rate }) => (rate > 0 ? 0 : usd))) / passes;
  const dearestUsd = passing.reduce((most, { usd, rate }) => Math.max(most, usd / rate), 0);
  return { mean: roundUsd(sum(means.map(({ usd }) => usd)) / passes), worst: roundUsd(dearestUsd + sharedUsd) };
}

function meansOf(tasks: readonly CostTally[]): { usd: number; rate: number }[] | undefined {
  if (tasks.some(({ costUsd }) => costUsd === null)) return undefined;
  return tasks
    .filter(({ trials }) => trials > 0)
    .map(({ costUsd, passes, trials }) => ({ usd: (costUsd ?? 0) / trials, rate: passes / trials }));
}

/** In ascending order, so that the result does not depend on which trial ended first. */
function sum(values: readonly number[]): number {
  return Float64Array.from(values)
    .sort()
    .reduce((total, value) => total + value, 0);
}
