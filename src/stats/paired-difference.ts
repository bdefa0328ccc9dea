import { mean } from './pass-rate.ts';
import { chanceOfDrop, type TallyPair } from './permutation.ts';
import { Z_95 } from './wilson.ts';

/** The 80th percentile of the standard normal distribution. */
const Z_POWER = 0.8416212335729143;
/** The 97.5th percentiles of Student's t for 1 to 5 degrees of freedom, where the series below is poor. */
const SMALL_T = [12.706205, 4.302653, 3.182446, 2.776445, 2.570582];

export function differenceOf({ before, after }: TallyPair): number {
  return after.passes / after.trials - before.passes / before.trials;
}

/**
 * Half the width of the paired t interval (95%) over tasks. We depart from it by a floor, the share of trials that
 * could differ without one being seen, since a few tasks that happen to agree would otherwise give no width at all.
 */
export function marginOf(pairs: readonly TallyPair[]): number {
  if (pairs.length === 0) return 0;
  const trials = pairs.reduce((sum, { before, after }) => sum + Math.min(before.trials, after.trials), 0);
  const floor = 1 - 0.025 ** (1 / trials);
  if (pairs.length === 1) return Math.max(floor, Z_95 * Math.sqrt(0.5 / trials));
  const differences = pairs.map(differenceOf);
  const centre = mean(differences);
  const variance = mean(differences.map((difference) => (difference - centre) ** 2)) / (pairs.length - 1);
  return Math.max(floor, studentT(pairs.length - 1) * Math.sqrt(variance));
}

/** Abramowitz and Stegun 26.7.5. */
function studentT(freedom: number): number {
  const z = Z_95;
  const terms = [
    z,
    (z ** 3 + z) / 4,
    (5 * z ** 5 + 16 * z ** 3 + 3 * z) / 96,
    (3 * z ** 7 + 19 * z ** 5 + 17 * z ** 3 - 15 * z) / 384,
    (79 * z ** 9 + 776 * z ** 7 + 1482 * z ** 5 - 1920 * z ** 3 - 945 * z) / 92160,
  ];
  return SMALL_T[freedom - 1] ?? terms.reduce((sum, term, order) => sum + term / freedom ** order, 0);
}

/**
 * The fall in pass rate, spread over the tasks, that the suite test would catch four times in five; null if even a
 * fall to zero would not do. A normal approximation, in which each lost pass adds noise of its own.
 */
export function smallestVisibleDrop(pairs: readonly TallyPair[], criticalZ = Z_95, level = 0.025): number | null {
  let [trials, expected, shortfall, variance, share] = [0, 0, 0, 0, 0];
  for (const { before, after } of pairs) {
    const all = before.trials + after.trials;
    const rate = (before.passes + after.passes) / all;
    trials += after.trials;
    expected += (after.trials * before.passes) / before.trials;
    shortfall += after.trials * rate - after.passes;
    variance += (before.trials * after.trials * rate * (1 - rate)) / (all - 1);
    share += (after.trials * before.trials) / all;
  }
  // What one lost pass adds to the shortfall.
  const step = share / trials;
  // Leave the observed shift out of the variance.
  const noise = Math.max(0, variance - Math.abs(shortfall) * (1 - step));
  for (let lost = 1; lost <= expected; lost++) {
    const bar = criticalZ * Math.sqrt(noise + lost * step * (1 - step));
    const scatter = Z_POWER * Math.sqrt(noise + lost * step ** 2 * (1 - lost / expected));
    if (lost * step - 0.5 >= bar + scatter) return lost / trials;
  }
  // The approximation is too pessimistic for a handful of trials, where the exact test is cheap.
  const atZero = pairs.map(({ before, after }) => ({ before, after: { passes: 0, trials: after.trials } }));
  return chanceOfDrop(atZero) <= level ? expected / trials : null;
}
