import { clip, plural } from '../../base/text.ts';
import { formatCost, formatCount, joinPresent } from '../../core/figures.ts';
import type { Overview, RunIndex } from '../api.ts';
import { formatDate } from './format.ts';
import { Notice } from './parts.tsx';
import type { Query } from './route.ts';

export interface RunProps {
  run: string;
  index: RunIndex;
  query: Query;
}

export function RunHeader({ title, index: { summary, tasks, warnings } }: { title: string; index: RunIndex }) {
  return (
    <>
      <header class="heading">
        <h1>{title}</h1>
        <span class="muted">
          {joinPresent([
            plural(tasks.length, 'task'),
            plural(summary.trials, 'trial'),
            summary.cost_usd === null ? 'cost unknown' : formatCost(summary.cost_usd),
            Object.keys(summary.sources).join(', '),
            formatDate(summary.date),
            summary.git_commit?.slice(0, 7),
          ])}
        </span>
      </header>
      {!summary.complete && (
        <Notice>
          This run is incomplete: it has {formatCount(summary.trials)} of {plural(summary.planned_trials, 'trial')}.{' '}
          {summary.halted?.message}
        </Notice>
      )}
      <ForkNotice summary={summary} />
      {warnings.map((warning) => (
        <Notice key={warning}>{warning}</Notice>
      ))}
    </>
  );
}

export function ForkNotice({ summary: { fork } }: { summary: Overview }) {
  if (!fork) return null;
  const changes = Object.entries(fork.change).map(([what, to]) => `${what.replace('_', ' ')}: ${clip(`${to}`, 200)}`);
  return (
    <Notice>
      Forked in turn {fork.turn} from {joinPresent([fork.run, fork.variant, `trial ${fork.trial}`])}, with{' '}
      {changes.join('; ') || 'no change'}
    </Notice>
  );
}
