import type { TaskTally } from './pass-rate.ts';

/** One task's independent trials in two runs. */
export interface TallyPair {
  before: TaskTally;
  after: TaskTally;
}

/** Chances of `first`, `first + 1`, … */
interface Distribution {
  first: number;
  chances: Float64Array;
}

/** `count` tasks whose score is `weight` times a variable with these log chances, of 0, 1, … */
interface Stratum {
  logChances: number[];
  weight: number;
  count: number;
}

/** Chances this far below the largest cannot change a result's leading twelve digits. */
const NEGLIGIBLE = 1e-20;

/** Every trial of both runs ended alike, so no permutation could differ. Most tasks need no test. */
export function isUnanimous({ before, after }: TallyPair): boolean {
  const passes = before.passes + after.passes;
  return passes === 0 || passes === before.trials + after.trials;
}

/** The fewest passes that `after` can have, given the passes of both runs together. */
export function fewestPasses({ before, after }: TallyPair): number {
  return Math.max(0, before.passes + after.passes - before.trials);
}

/**
 * The exact chance that `after` has so few passes, if each task's trials were dealt between the runs at random: the
 * lower tail of a sum of hypergeometrics (Birch 1964, JRSS B 26:313). For one task it is Fisher's exact test, and for
 * one trial a side McNemar's. `weightOf` gives whole numbers, and must not look at which run a pass fell in.
 *
 * The distributions are tilted to centre on the observed sum before they are convolved, so that their far ends can be
 * cut off, which keeps the time near linear, while a tiny p-value keeps its digits.
 */
export function chanceOfDrop(pairs: readonly TallyPair[], weightOf: (pair: TallyPair) => number = () => 1): number {
  const strata = new Map<string, Stratum>();
  let observed = 0;
  for (const pair of pairs) {
    if (isUnanimous(pair)) continue;
    const { before, after } = pair;
    const key = `${before.trials} ${after.trials} ${before.passes + after.passes}`;
    const stratum = strata.get(key) ?? { logChances: hypergeometric(pair), weight: weightOf(pair), count: 0 };
    strata.set(key, stratum);
    stratum.count++;
    observed += stratum.weight * (after.passes - fewestPasses(pair));
  }
  const open = [...strata.values()];
  const tilt = tiltTowards(open, observed + 0.5);
  let sum: Distribution = { first: 0, chances: Float64Array.of(1) };
  let logScale = 0;
  for (const stratum of open) {
    const { chances, logTotal } = tilted(stratum, tilt);
    const spaced = new Float64Array((chances.length - 1) * stratum.weight + 1);
    for (const [value, chance] of chances.entries()) spaced[value * stratum.weight] = chance;
    sum = convolve(power({ first: 0, chances: spaced }, stratum.count), sum);
    logScale += stratum.count * logTotal;
  }
  let tail = 0;
  for (const [index, chance] of sum.chances.entries()) {
    const below = observed - sum.first - index;
    if (below >= 0) tail += chance * Math.exp(tilt * below);
  }
  // Rounded, so that a p-value of exactly 1/40 is not decided by its last bit.
  return Math.min(1, Number((tail * Math.exp(logScale - tilt * observed)).toPrecision(12)));
}

/** The log chances of each number of passes that `after` can have, from the fewest, up to a common term. */
function hypergeometric(pair: TallyPair): number[] {
  const { before, after } = pair;
  const passes = before.passes + after.passes;
  const logs = [0];
  for (let drawn = fewestPasses(pair), log = 0; drawn < Math.min(passes, after.trials); drawn++) {
    log += Math.log(((passes - drawn) * (after.trials - drawn)) / ((drawn + 1) * (before.trials - passes + drawn + 1)));
    logs.push(log);
  }
  const { logTotal } = normalised(logs);
  return logs.map((log) => log - logTotal);
}

function normalised(logs: readonly number[]): { chances: number[]; logTotal: number } {
  const largest = logs.reduce((most, log) => Math.max(most, log));
  const relative = logs.map((log) => Math.exp(log - largest));
  const total = relative.reduce((sum, value) => sum + value);
  return { chances: relative.map((value) => value / total), logTotal: largest + Math.log(total) };
}

function tilted({ logChances, weight }: Stratum, tilt: number) {
  return normalised(logChances.map((log, value) => log + tilt * weight * value));
}

/** Any tilt gives the same answer, so it is enough that the mean comes within two deviations of the target. */
function tiltTowards(strata: readonly Stratum[], target: number): number {
  let [low, high, tilt] = [-32, 0, 0];
  for (let step = 0; step < 50; step++) {
    let [mean, variance] = [0, 0];
    for (const stratum of strata) {
      const { chances } = tilted(stratum, tilt);
      const own = chances.reduce((sum, chance, value) => sum + chance * value, 0);
      const spread = chances.reduce((sum, chance, value) => sum + chance * (value - own) ** 2, 0);
      mean += stratum.count * stratum.weight * own;
      variance += stratum.count * stratum.weight ** 2 * spread;
    }
    if ((mean - target) ** 2 <= 4 * variance || (step === 0 && mean < target)) break;
    if (mean > target) high = tilt;
    else low = tilt;
    tilt = (low + high) / 2;
  }
  return tilt;
}

function power(base: Distribution, count: number): Distribution {
  if (count === 1) return base;
  const half = power(base, count >> 1);
  const square = convolve(half, half);
  return count % 2 === 0 ? square : convolve(base, square);
}

function convolve(a: Distribution, b: Distribution): Distribution {
  const chances = new Float64Array(a.chances.length + b.chances.length - 1);
  for (let i = 0; i < a.chances.length; i++) {
    const chance = a.chances[i] as number;
    if (chance === 0) continue;
    for (let j = 0; j < b.chances.length; j++) {
      chances[i + j] = (chances[i + j] as number) + chance * (b.chances[j] as number);
    }
  }
  const start = chances.findIndex((chance) => chance > NEGLIGIBLE);
  const end = chances.findLastIndex((chance) => chance > NEGLIGIBLE);
  return { first: a.first + b.first + start, chances: chances.subarray(start, end + 1) };
}
