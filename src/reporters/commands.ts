import type { RunSummary } from '../analysis/summary/summary.ts';
import { shellWord } from '../base/text.ts';
import type { TrialId } from '../core/trial.ts';
import { plainLine } from './style.ts';

export function command(words: readonly string[]): string {
  return ['evals', ...words].map((word) => shellWord(plainLine(word))).join(' ');
}

/** The command that shows one trial's transcript, with only the options that this run needs to single it out. */
export function showCommand(summary: RunSummary, runRef: string, { suite, task, variant, trial }: TrialId): string {
  const options = [
    ...(summary.suites.some(({ name }) => name !== suite) ? ['--suite', suite] : []),
    ...(summary.variants.length > 1 ? ['--variant', variant] : []),
    ...(summary.trials_per_task > 1 ? ['--trial', String(trial)] : []),
  ];
  const readsAsOption = runRef.startsWith('-') || task.startsWith('-');
  return command(readsAsOption ? ['show', ...options, '--', runRef, task] : ['show', runRef, task, ...options]);
}

/** `--record` keeps a cassette that still replays, so drift in the real tools needs `--record-all`. */
export function recordCommand({ selection, mode, regraded }: RunSummary): string {
  if (regraded) return command(['grade', ...regraded, '--record']);
  return command(['run', ...selection, mode === 'verify' ? '--record-all' : '--record']);
}

export function resumeCommand({ halted, needs_queue_url }: RunSummary, runRef: string): string {
  const queue = needs_queue_url ? ['--queue', 'QUEUE_URL'] : [];
  return command([
    'run',
    '--resume',
    runRef,
    ...queue,
    ...(halted?.kind === 'budget' ? ['--max-cost', 'HIGHER_USD'] : []),
  ]);
}
