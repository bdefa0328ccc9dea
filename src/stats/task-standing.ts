import { mean, type TaskTally } from './pass-rate.ts';
import { chanceOfDrop, type TallyPair } from './permutation.ts';
import { LEVEL } from './verdict.ts';

/** A baseline with fewer trials of a task may be too small for any test to tell. */
const TESTABLE_TRIALS = 5;
/** The extra trials that decide a task even against such a baseline. */
const MOST_EXTRA_TRIALS = 10;
/** Floating-point tolerance: a mean that equals a limit may miss it in the last digit. */
const ROUNDING = 1e-12;

/** `unresolved`: it looks broken, and more trials would tell. `confirmed`: those trials failed too. */
export type Standing = 'clear' | 'unresolved' | 'confirmed';

export interface WatchedTask extends TallyPair {
  /** How many of `after` were played because the task looked broken. */
  extraTrials: number;
}

export interface SuiteState {
  /** The number of tasks in the baseline, which share the chance of a false alarm. */
  size: number;
  hasCollapsed: boolean;
}

const rateOf = ({ passes, trials }: TaskTally) => passes / trials;

/** Whether a task that passed at least four fifths of its trials has no pass now. */
export function hasStoppedPassing({ before, after }: TallyPair): boolean {
  return after.passes === 0 && before.passes > 0 && 5 * before.passes >= 4 * before.trials;
}

/** Whether the suite has under half of its former pass rate. */
export function hasCollapsed(tasks: readonly TallyPair[]): boolean {
  const rate = (side: keyof TallyPair) => mean(tasks.map((task) => rateOf(task[side])));
  return tasks.length > 0 && rate('after') < rate('before') / 2 - ROUNDING;
}

/**
 * A suite can lose most of its passes in tasks that were never reliable. Then every task that passed half its trials,
 * and is down to under half of its rate, looks broken too.
 */
export function standingOf(task: WatchedTask, suite: SuiteState): Standing {
  const { before, after } = task;
  const hasHalved = rateOf(before) >= 0.5 && rateOf(after) < rateOf(before) / 2;
  if (!hasStoppedPassing(task) && !(suite.hasCollapsed && hasHalved)) return 'clear';
  if (!isEnoughToConfirm(task, suite.size)) return 'unresolved';
  return after.passes === 0 ? 'confirmed' : 'clear';
}

/**
 * Whether so many failures and no pass are beyond chance, by Fisher's exact test with Bonferroni's correction. The
 * number that it takes follows from the baseline alone, so stopping at the first pass adds no false alarm.
 */
function isEnoughToConfirm({ before, after, extraTrials }: WatchedTask, suiteSize: number): boolean {
  if (before.trials < TESTABLE_TRIALS && extraTrials >= MOST_EXTRA_TRIALS) return true;
  return chanceOfDrop([{ before, after: { passes: 0, trials: after.trials } }]) <= LEVEL / suiteSize;
}
