import type { RunSummary } from '../analysis/summary/summary.ts';
import type { Grade, TrialError, TrialId } from '../core/trial.ts';

export const ERROR_TITLES: Record<TrialError['kind'], string> = {
  provider: 'Provider error',
  drift: 'Drift',
  grader: 'Could not grade',
  harness: 'Harness error',
  interrupted: 'Interrupted',
  budget: 'Budget spent',
};

/** `shop › refund [terse]`. Not escaped. */
export function taskName(
  { suite, task, variant }: Pick<TrialId, 'suite' | 'variant'> & { task: string | null },
  summary: RunSummary,
): string {
  return `${suite}${task === null ? '' : ` › ${task}`}${summary.variants.length > 1 ? ` [${variant}]` : ''}`;
}

/** A line for each grade that did not pass. Not escaped. */
export function failureReasons(grades: readonly Grade[]): string[] {
  return grades.flatMap((grade) => (grade.verdict === 'pass' ? [] : `${gradeLabel(grade)}: ${grade.reason}`));
}

export function gradeLabel({ grader, criterion, verdict }: Grade): string {
  return `${criterion ?? grader}${verdict === 'fail' ? '' : ` (${verdict})`}`;
}
