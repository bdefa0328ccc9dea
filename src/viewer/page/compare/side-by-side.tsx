import { useMemo } from 'preact/hooks';
import { findDivergence } from '../../../analysis/compare/divergence.ts';
import { entryOf } from '../../../base/maps.ts';
import { joinPresent } from '../../../core/figures.ts';
import { trialKey } from '../../../core/trial.ts';
import { addressOf } from '../../address.ts';
import type { RunIndex, TrialView } from '../../api.ts';
import { mostTelling, placeOfTask, type TrialBrief, trialsOf } from '../../task-trials.ts';
import { reports } from '../client.ts';
import { useLoaded } from '../hooks.ts';
import { Card, Pill, Select, When } from '../parts.tsx';
import { type Query, setQuery, trialAddress, trialIdOf } from '../route.ts';
import type { RunProps } from '../run-header.tsx';
import { GradeList } from '../trial/grades.tsx';
import { type Entry, type Thread, threadOf } from '../trial/thread.ts';
import { EntryView, Setup } from '../trial/transcript.tsx';
import { useTurnKeys } from '../trial/turn-keys.ts';

interface Side {
  run: string;
  /** The task's trials in that run. */
  trials: TrialBrief[];
  view: TrialView;
}

/** The trial that the address names, or the nearest to it. */
async function loadSide(run: string, index: RunIndex, query: Query, avoid?: TrialView): Promise<Side> {
  const task = index.tasks[placeOfTask(index, trialIdOf(query))];
  const trials = task ? trialsOf(index, task) : [];
  const others = trials.filter(({ id }) => !avoid || trialKey(id) !== trialKey(avoid.row));
  const ofVariant = others.filter(({ id }) => id.variant === query.variant);
  const chosen =
    trials.find(({ id }) => id.variant === query.variant && `${id.trial}` === query.trial) ??
    mostTelling(ofVariant) ??
    others[0] ??
    trials[0];
  if (!chosen) throw new Error(`${run} has no task ${query.task}.`);
  return { run, trials, view: await reports().trial({ run, ...chosen.id }) };
}

export function SideBySide({ run, index, query, base, names }: RunProps & { base: string; names: string[] }) {
  const { suite, task, variant, trial, baseVariant = variant, baseTrial } = query;
  const loaded = useLoaded(async (): Promise<[Side, Side]> => {
    const b = await loadSide(run, index, query);
    const baseQuery = { suite, task, variant: baseVariant, trial: baseTrial };
    return [
      await loadSide(base, await reports().index({ run: base }), baseQuery, base === run ? b.view : undefined),
      b,
    ];
  }, [run, base, suite, task, variant, trial, baseVariant, baseTrial]);
  const chooseBase = (name: string) => setQuery({ base: name, baseVariant: '', baseTrial: '', turn: '' });
  return (
    <>
      <header class="heading">
        <h1>
          <span class="muted">{suite} › </span>
          {task}
        </h1>
        <span class="muted">
          against <Select label="Earlier run" value={base} options={names} onChange={chooseBase} />
        </span>
        <span class="spacer" />
        {base !== run && !index.summary.fork && <a href={addressOf(run, 'compare', { base })}>All changes</a>}
      </header>
      <When loaded={loaded}>{(sides) => <Columns sides={sides} turn={query.turn} />}</When>
    </>
  );
}

/** A user's message stands with the turn that answers it, and anything else with the turn before it. */
function byTurn({ entries }: Thread): Map<number, Entry[]> {
  const groups = new Map<number, Entry[]>();
  let turn = 0;
  for (const entry of entries) {
    if (entry.type === 'turn') turn = entry.turn;
    const place = entry.type === 'user_message' ? turn + 1 : Math.max(1, turn);
    entryOf(groups, place, () => []).push(entry);
  }
  return groups;
}

function Columns({ sides, turn }: { sides: [Side, Side]; turn: string | undefined }) {
  const [a, b] = sides;
  const divergence = useMemo(() => findDivergence(a.view.events, b.view.events), [sides]);
  const threads = useMemo(() => sides.map(({ view }) => threadOf(view.events)), [sides]);
  const names = sides.map(({ run, view: { row } }) => joinPresent([run, row.variant, `trial ${row.trial}`]));
  const groups = threads.map(byTurn);
  const turns = [...new Set(groups.flatMap((group) => [...group.keys()]))].sort((x, y) => x - y);
  useTurnKeys(turn ?? (divergence ? `${divergence.turn}` : undefined), sides);
  return (
    <div class="columns">
      <div class="row heads">
        <SideHead side={a} onChoose={(baseVariant, baseTrial) => setQuery({ baseVariant, baseTrial, turn: '' })} />
        <SideHead side={b} onChoose={(variant, trial) => setQuery({ variant, trial, turn: '' })} />
      </div>
      {!divergence && <p class="divergence same">The two transcripts say and do the same</p>}
      <div class="row">
        {threads.map(({ start }, place) => (
          <div key={place}>{start && <Setup start={start} />}</div>
        ))}
      </div>
      {turns.map((number) => (
        <div key={number} class={`row ${number === divergence?.turn ? 'parts' : ''}`} data-turn={number} tabindex={-1}>
          {number === divergence?.turn && <p class="divergence">They part at turn {number}</p>}
          {groups.map((group, place) => (
            <div key={place} data-side={names[place]}>
              {group.get(number)?.map((entry, order) => (
                <EntryView key={order} entry={entry} />
              ))}
            </div>
          ))}
        </div>
      ))}
      <div class="row">
        {sides.map(({ view }, place) => (
          <Card key={place} title="Grades" note={names[place]}>
            <GradeList grades={view.row.grades} />
          </Card>
        ))}
      </div>
    </div>
  );
}

function SideHead({
  side: { run, trials, view },
  onChoose,
}: {
  side: Side;
  onChoose(variant: string, trial: number): void;
}) {
  const options = trials.map(
    ({ id, status }) => [trialKey(id), joinPresent([id.variant, `trial ${id.trial}`, status])] as const,
  );
  const choose = (key: string) => {
    const id = trials.find((trial) => trialKey(trial.id) === key)?.id;
    if (id) onChoose(id.variant, id.trial);
  };
  return (
    <div>
      <a class="strong" href={trialAddress(run, view.row)}>
        {run}
      </a>
      <Pill state={view.row.status} />
      <Select label={`Trial of ${run}`} value={trialKey(view.row)} options={options} onChange={choose} />
    </div>
  );
}
