import { entryOf } from '../../base/maps.ts';
import type { TrialEvent } from '../../core/event.ts';
import { type TrialError, type TrialId, trialKey } from '../../core/trial.ts';
import { opponentsOf } from '../../plan/grading-plan.ts';
import type { Cell, PlannedTrial } from '../../plan/plan.ts';
import type { Task } from '../../suite/types.ts';

export interface Opponent {
  events: readonly TrialEvent[];
  error?: TrialError | undefined;
}

/** Hands a trial to the `versus` judges of the other variants. */
export interface Opponents {
  /** Called as a trial starts, so that one which starts later can wait for it. */
  offer(trial: PlannedTrial, playing: Promise<Opponent>): void;
  /** Undefined for a trial that this process has not started. */
  find(id: TrialId): Promise<Opponent> | undefined;
  /** Called once a trial is graded. When all of its variants are, their transcripts are let go. */
  release(trial: PlannedTrial): void;
}

export function createOpponents(cells: readonly Cell[]): Opponents {
  const variantCounts = new Map<Task, number>();
  for (const { task } of cells) {
    if (opponentsOf(task).length > 0) variantCounts.set(task, (variantCounts.get(task) ?? 0) + 1);
  }
  const rounds = new Map<string, { byVariant: Map<string, Promise<Opponent>>; graded: number }>();
  const roundOf = (id: TrialId) => trialKey({ ...id, variant: '' });
  return {
    offer({ id, cell }, playing) {
      if (!variantCounts.has(cell.task)) return;
      entryOf(rounds, roundOf(id), () => ({ byVariant: new Map(), graded: 0 })).byVariant.set(id.variant, playing);
    },
    find: (id) => rounds.get(roundOf(id))?.byVariant.get(id.variant),
    release({ id, cell }) {
      const round = rounds.size > 0 ? rounds.get(roundOf(id)) : undefined;
      if (round && ++round.graded === variantCounts.get(cell.task)) rounds.delete(roundOf(id));
    },
  };
}
