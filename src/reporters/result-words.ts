import { exitCodeOf } from '../analysis/summary/exit-code.ts';
import type { RunSummary } from '../analysis/summary/summary.ts';
import type { Check } from '../analysis/summary/thresholds.ts';
import { formatCount, joinPresent } from '../core/figures.ts';
import { EXIT } from '../core/run.ts';
import type { Grade, TrialError, TrialId } from '../core/trial.ts';
import { formatStatuses, resultNotes } from './score-figures.ts';
import type { Style } from './style.ts';

export const ERROR_TITLES: Record<TrialError['kind'], string> = {
  provider: 'Provider error',
  drift: 'Drift',
  grader: 'Could not grade',
  harness: 'Harness error',
  interrupted: 'Interrupted',
  budget: 'Budget spent',
};

export function resultTitle(summary: RunSummary, style: Style): string {
  // The grades are another tool's, and decide no exit code.
  if (summary.mode === 'import' && summary.complete && !summary.regraded) return style.green('Imported');
  const isOpen = summary.baseline?.gates && summary.baseline.verdict === 'inconclusive';
  return {
    [EXIT.passed]: isOpen ? style.yellow('? Inconclusive') : style.green('✓ Passed'),
    [EXIT.failed]: style.red('✗ Failed'),
    [EXIT.usage]: '',
    [EXIT.unevaluated]: style.yellow(summary.complete ? '! Could not evaluate' : '! Incomplete'),
    [EXIT.drift]: style.yellow('! Recordings missing or drifted'),
    [EXIT.interrupted]: style.yellow('! Interrupted'),
  }[exitCodeOf(summary)];
}

export function resultCounts(summary: RunSummary, style: Style): string {
  const notRun = summary.planned_trials - summary.trials;
  const counts = joinPresent([formatStatuses(summary, style), notRun > 0 && `${formatCount(notRun)} not run`], ', ');
  return joinPresent([counts, ...resultNotes(summary)]);
}

export function checkMark({ result }: Check, style: Style): string {
  return { met: style.green('✓'), missed: style.red('✗'), unknown: style.yellow('!') }[result];
}

/** `shop › refund [terse]`, as yet unescaped. */
export function placeName(
  { suite, task, variant }: Pick<TrialId, 'suite' | 'variant'> & { task: string | null },
  summary: RunSummary,
): string {
  return `${suite}${task === null ? '' : ` › ${task}`}${summary.variants.length > 1 ? ` [${variant}]` : ''}`;
}

/** A line for each grade that did not pass, as yet unescaped. */
export function failureReasons(grades: readonly Grade[]): string[] {
  return grades.flatMap((grade) => (grade.verdict === 'pass' ? [] : `${gradeLabel(grade)}: ${grade.reason}`));
}

export function gradeLabel({ grader, criterion, verdict }: Grade): string {
  return `${criterion ?? grader}${verdict === 'fail' ? '' : ` (${verdict})`}`;
}
