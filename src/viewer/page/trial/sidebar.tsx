import { clip } from '../../../base/text.ts';
import { formatCost, formatPercent } from '../../../core/figures.ts';
import type { TrialView } from '../../api.ts';
import { useGrowingCount } from '../hooks.ts';
import { Card, toneOf } from '../parts.tsx';
import { withQuery } from '../route.ts';
import { GradeList } from './grades.tsx';
import { isJudgeCall, type Thread, type TurnBlock, turnsOf } from './thread.ts';
import { StepView } from './transcript.tsx';

export function Sidebar({ view, thread, turn }: { view: TrialView; thread: Thread; turn: string | undefined }) {
  const { grades, score, apart } = view.row;
  const passed = grades.filter(({ verdict }) => verdict === 'pass').length;
  const judgeCalls = view.events.filter(isJudgeCall);
  const turns = turnsOf(thread);
  const drawn = useGrowingCount(turns.length);
  return (
    <aside class="sidebar">
      <Card
        title="Grades"
        note={
          typeof score === 'number'
            ? `score ${formatPercent(score)}`
            : grades.length > 0
              ? `${passed} of ${grades.length} passed`
              : undefined
        }
      >
        <GradeList grades={grades} />
      </Card>
      {judgeCalls.length > 0 && (
        <Card title="Judge calls" note={apart?.judge && formatCost(apart.judge.cost_usd)}>
          <div class="padded stack tight">
            {judgeCalls.map((call, place) => (
              <StepView key={place} step={call} />
            ))}
          </div>
        </Card>
      )}
      {turns.length > 1 && (
        <nav class="card outline" aria-label="Turns">
          {turns.slice(0, drawn).map((entry, place) => (
            <a
              key={place}
              href={withQuery({ tab: undefined, turn: entry.turn })}
              aria-current={`${entry.turn}` === turn}
            >
              <span class="muted">{entry.turn}</span>
              <Gist turn={entry} />
            </a>
          ))}
        </nav>
      )}
    </aside>
  );
}

function Gist({ turn: { reply, steps } }: { turn: TurnBlock }) {
  const calls = steps.filter((step) => step.type === 'tool_call');
  if (calls.length === 0)
    return <span>{reply?.type === 'model_call' ? clip(reply.message.text, 80) : 'No reply'}</span>;
  return (
    <span>
      {calls.map(({ name, status }, place) => (
        <code key={place} class={status === 'ok' ? '' : toneOf(status)} title={status}>
          {name}{' '}
        </code>
      ))}
    </span>
  );
}
