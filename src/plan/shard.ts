import type { Shard } from '../core/run.ts';
import type { Task } from '../suite/types.ts';
import { type Cell, type PlannedTrial, plannedTrials } from './plan.ts';

/** Assigns trials round-robin. The variants' trials of one task and number stay together, for `versus` judges. */
export function* shardTrials(cells: readonly Cell[], { index, count }: Shard): Generator<PlannedTrial> {
  let task: Task | undefined;
  let [dealt, first] = [0, 0];
  for (const trial of plannedTrials(cells)) {
    if (trial.cell.task !== task) {
      task = trial.cell.task;
      first = dealt;
      dealt += trial.cell.trials;
    }
    if ((first + trial.id.trial - 1) % count === index - 1) yield trial;
  }
}
