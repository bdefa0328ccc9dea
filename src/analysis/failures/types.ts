import type { TrialId } from '../../core/trial.ts';

/** `turn` is null where the failed check is about no one turn. */
export type FailedTrial = TrialId & { turn: number | null };

/** Failed trials with one cause. */
export interface ExplainedGroup {
  title: string;
  count: number;
  /** The number of different tasks. */
  tasks: number;
  variants: { name: string; count: number }[];
  /** Where rare causes of one kind were merged: each of them, largest first. */
  causes: { title: string; count: number }[];
  /** A few trials, of different tasks where there are several. */
  examples: (FailedTrial & { reason: string })[];
  trials: FailedTrial[];
}

/** The document of `evals explain --json`. */
export interface Explanation {
  trials: number;
  failed: number;
  /** Trials that could not be evaluated. No group holds them. */
  errors: number;
  variants: string[];
  /** Largest first. Each failed trial is in exactly one. */
  groups: ExplainedGroup[];
}
