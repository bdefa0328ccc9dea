import { useState } from 'preact/hooks';
import type { RunDiff, TaskChange } from '../../../analysis/compare/diff-types.ts';
import { plural } from '../../../base/text.ts';
import { formatCount, joinPresent } from '../../../core/figures.ts';
import { addressOf } from '../../address.ts';
import { formatP, formatPoints, formatRate } from '../format.ts';
import { Card, Empty, Facts, Notice, Pill, Table } from '../parts.tsx';
import { useRowKeys } from '../row-keys.ts';
import { Value } from '../trial/text.tsx';

const ROWS_AT_FIRST = 50;

const GROUPS: Record<keyof RunDiff['tasks'], [title: string, note: string]> = {
  broke: ['Broke', ''],
  unresolved: ['Unresolved', 'looks broken, in too few trials to be sure'],
  suspect: ['Suspect', 'fell by more than chance would explain, had it been the only task'],
  fell: ['Fell', 'from all passes to none, in too few trials to tell from chance'],
  fixed: ['Fixed', ''],
  rose: ['Rose', 'from no passes to all, in too few trials to tell from chance'],
  flaky: ['Flaky', 'both passed and failed within one run'],
  errored: ['With trials left out', 'no rate or test counts an error'],
  uncompared: ['Not compared', 'without a graded trial in one of the runs'],
  redefined: ['Redefined', 'the task or its graders changed'],
  added: ['Added', ''],
  removed: ['Removed', ''],
};

export function DiffReport({ run, base, diff }: { run: string; base: string; diff: RunDiff }) {
  useRowKeys();
  const { verdict, delta, interval, p_value, smallest_visible_drop: visible, compared, a, b } = diff;
  const groups = (Object.keys(GROUPS) as (keyof typeof GROUPS)[]).filter((group) => diff.tasks[group].length > 0);
  return (
    <>
      <Facts
        facts={{
          Verdict: <Pill state={verdict} />,
          'Pass rate': `${formatRate(a.pass_rate)} → ${formatRate(b.pass_rate)}`,
          Change: delta !== null && `${formatPoints(delta)} points`,
          '95% interval': compared.sampled > 0 && interval?.map(formatPoints).join(' to '),
          'p, of a drop': p_value !== null && formatP(p_value),
          'Smallest visible drop': !!visible && `${(visible * 100).toFixed(1)} points`,
          Compared:
            joinPresent(
              [
                compared.exact > 0 && `${plural(compared.exact, 'task')} exactly`,
                compared.sampled > 0 && `${plural(compared.sampled, 'task')} as samples`,
              ],
              ', ',
            ) || 'no task',
        }}
      />
      {diff.graders_changed && (
        <Notice>The graders or the judge changed, so a difference may not be the agent's.</Notice>
      )}
      {diff.gaps.map((gap) => (
        <Notice key={gap}>
          No all-clear: {gap}. A is {a.ref}, and B is {b.ref}.
        </Notice>
      ))}
      {diff.unexcused > 0 && (
        <Notice>
          {plural(diff.unexcused, 'failure')} in tasks that {a.ref} lacks.
        </Notice>
      )}
      {[a, b].map(({ ref, complete }) => !complete && <Notice key={ref}>{ref} is incomplete.</Notice>)}
      {groups.length === 0 && (
        <Empty title="No task changed">Any transcript can still be opened side by side from its own page.</Empty>
      )}
      {groups.map((group) => (
        <Changes key={group} run={run} base={base} group={group} changes={diff.tasks[group]} />
      ))}
      {diff.config.length > 0 && (
        <Card title="Configuration">
          <Table head={['Setting', base, run]}>
            {diff.config.map((change, place) => (
              <tr key={place}>
                <td>
                  <code>{change.path}</code>
                </td>
                {change.diff ? (
                  <td colSpan={2} class="main-cell">
                    <Value value={change.diff} />
                  </td>
                ) : (
                  [change.a, change.b].map((value, side) => (
                    <td key={side} class="main-cell">
                      <Value value={value ?? '–'} />
                    </td>
                  ))
                )}
              </tr>
            ))}
          </Table>
        </Card>
      )}
    </>
  );
}

function Changes({
  run,
  base,
  group,
  changes,
}: {
  run: string;
  base: string;
  group: keyof typeof GROUPS;
  changes: TaskChange[];
}) {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const [title, note] = GROUPS[group];
  const tally = (side: TaskChange['a']) => (side ? `${side.passes}/${side.trials}` : '–');
  return (
    <Card title={title} note={joinPresent([formatCount(changes.length), note])}>
      <Table head={['Task', 'Variant', 'Passed', 'Difference']}>
        {changes
          .slice(0, limit)
          .map(({ suite, task, variant, a, b, parting, error, changed, newly_failing }, place) => {
            const sides = { base, suite, task, variant, trial: parting?.trial_b, baseTrial: parting?.trial_a };
            const href =
              a && b ? addressOf(run, 'compare', sides) : addressOf(b ? run : base, 'trials', { suite, q: task });
            return (
              <tr key={place} class="change">
                <td class="main-cell">
                  <a class="run-name" href={href} title={suite}>
                    {task}
                  </a>
                </td>
                <td class="muted">{variant}</td>
                <td>
                  {tally(a)} → {tally(b)}
                </td>
                <td class="main-cell muted">
                  {joinPresent([
                    parting && `they part at turn ${parting.turn}`,
                    parting === null && 'the transcripts are the same',
                    newly_failing && `now fails ${newly_failing.join(', ')}`,
                    changed && `${changed.join(' and ')} changed`,
                    error,
                  ])}
                </td>
              </tr>
            );
          })}
      </Table>
      {changes.length > limit && (
        <footer>
          <button type="button" class="link" onClick={() => setLimit(limit * 4)}>
            Show more
          </button>
        </footer>
      )}
    </Card>
  );
}
