import type { RunDigest } from './digest.ts';

/** Enough to show that one of two variants fails a task outright. */
const FRESH_TRIALS = 10;

/** The arguments of the `evals` command that gives B's unresolved tasks more trials. Null where B was imported. */
export function resolvingArguments(a: RunDigest, b: RunDigest): string[] | null {
  if (!b.selection || b.tasks.some(({ kind }) => kind === 'imported')) return null;
  const mode = b.mode === 'live' ? '--live' : '--record';
  if (b.variant === undefined) {
    const baseline = a.variant === undefined ? a.ref : `${a.ref}@${a.variant}`;
    return ['run', ...withOption(b.selection, '--baseline', baseline), mode];
  }
  // A run cannot hold one of its variants against a baseline, so all of them get more trials.
  const most = b.tasks.reduce((top, { marks }) => Math.max(top, marks.length), 0);
  return ['run', ...withOption(b.selection, '--trials', String(Math.max(FRESH_TRIALS, 2 * most))), mode];
}

function withOption(selection: readonly string[], name: string, value: string): string[] {
  const at = selection.indexOf(name);
  return at < 0 ? [...selection, name, value] : selection.with(at + 1, value);
}
