import { chanceOfDrop, type TallyPair } from './permutation.ts';
import { consistencyOf, hasFallen, type SequentialDesign } from './sequential.ts';
import { createFisherTest } from './task-tests.ts';
import { allTrialsOf, groupsOf, LEVEL, type PairedTask } from './verdict.ts';

// The rules here only choose trials. The verdict's false alarms are bounded whatever they choose.

/** The futility boundary: how soon a suite that looks fine gets no more trials. Larger saves trials and loses power. */
const FUTILITY = 5;
/** Fewer trials than this show nothing, however well they went. */
const LEAST_TRIALS = 10;
/** A broken task is taken to keep this share of its passes. */
const BROKEN_SHARE = 0.2;
/** Suspects within this much of the likeliest are tried along with it. */
const NEAR_ENOUGH = 0.25;
const MOST_DEPTH_PER_ROUND = 6;

/**
 * The most trials of a suspect task: 2 × rounds + 3, or more if a small baseline needs more to show a total break.
 * It rests on the baseline's size and never on its results.
 */
export function depthFor(rounds: number, tasks: number, baselineTrials: number): number {
  const before = { passes: baselineTrials, trials: baselineTrials };
  const least = 2 * rounds + 3;
  for (let depth = least; depth <= MOST_DEPTH_PER_ROUND * rounds; depth++) {
    if (chanceOfDrop([{ before, after: { passes: 0, trials: depth } }]) <= LEVEL / tasks) return depth;
  }
  return least;
}

/**
 * Of the sampled tasks that look more broken than not, and could still be shown to be, those that look most so.
 * One broken task decides the verdict, so the others wait until these are cleared.
 */
export function worthDeepening<Task extends PairedTask>(sampled: readonly Task[], { depth }: SequentialDesign): Task[] {
  const fisher = createFisherTest();
  const suspects = sampled.flatMap((task) => {
    const { before, after } = allTrialsOf(task);
    const suspicion = suspicionOf({ before, after });
    if (after.trials >= depth || suspicion <= 0) return [];
    const atWorst = { before, after: { passes: after.passes, trials: depth } };
    return hasFallen(atWorst, depth, LEVEL / sampled.length, fisher) ? { task, suspicion } : [];
  });
  const most = suspects.reduce((top, { suspicion }) => Math.max(top, suspicion), 0);
  return suspects.filter(({ suspicion }) => suspicion > most - NEAR_ENOUGH).map(({ task }) => task);
}

/** The log likelihood ratio of the new trials: the task is broken, against it is unchanged. */
function suspicionOf({ before, after }: TallyPair): number {
  const usual = (before.passes + 0.5) / (before.trials + 1);
  const failures = after.trials - after.passes;
  const logLikelihood = (rate: number) => after.passes * Math.log(rate) + failures * Math.log(1 - rate);
  return logLikelihood(usual * BROKEN_SHARE) - logLikelihood(usual);
}

/** Whether the rounds that are left are unlikely to show a drop of the whole suite. The bar rises with each. */
export function isFutile(sampled: readonly PairedTask[], round: number, { rounds }: SequentialDesign): boolean {
  if (sampled.length > 0 && sampled.length * round < LEAST_TRIALS) return false;
  const bar = Math.exp((-FUTILITY * round) / rounds);
  return groupsOf(sampled).every((group) => chanceOfDrop(group, consistencyOf) > bar);
}
