import type { TallyPair } from './permutation.ts';
import type { Fisher } from './task-tests.ts';

/** The limits of a run that looks at its results as it goes. They are set before it starts. */
export interface SequentialDesign {
  /** The most rounds, in each of which every task gets a trial. */
  rounds: number;
  /** The most trials of a suspect task. */
  depth: number;
}

/**
 * What a p-value is multiplied by when the run could have stopped after any of so many rounds. The power is a fit to
 * Pocock's constant boundary (1977, Biometrika 64:191), which holds whatever made the run stop.
 */
export function lookPenalty(rounds: number): number {
  return rounds ** 0.75;
}

/**
 * A lost pass tells more in a task that seldom fails, so such tasks count up to five times. The weight sees only both
 * runs' trials together, which leaves the permutation test exact.
 */
export function consistencyOf({ before, after }: TallyPair): number {
  const failing = 1 - (before.passes + after.passes) / (before.trials + after.trials);
  return Math.min(5, Math.round(1.2 / (failing + 0.15)));
}

/**
 * Whether a task that was tried up to `depth` times has fallen, at `level`. Two tests of fixed size share the level: of
 * the first half of its trials, which is enough for a task that always fails, and of them all. The second counts trials
 * that were never run as passes, so that no way of choosing when to stop can favour an alarm. It has the whole level
 * where the baseline is too small for the first ever to tell.
 */
export function hasFallen({ before, after }: TallyPair, depth: number, level: number, fisher: Fisher): boolean {
  const noPass = { passes: 0, trials: Math.floor(depth / 2) };
  const canEndEarly = fisher({ before: { passes: before.trials, trials: before.trials }, after: noPass }) <= level / 2;
  const share = canEndEarly ? level / 2 : level;
  if (
    canEndEarly &&
    after.passes === 0 &&
    after.trials >= noPass.trials &&
    fisher({ before, after: noPass }) <= share
  ) {
    return true;
  }
  const unrun = Math.max(0, depth - after.trials);
  return fisher({ before, after: { passes: after.passes + unrun, trials: after.trials + unrun } }) <= share;
}
