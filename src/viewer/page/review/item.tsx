import type { ComponentChildren } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { describeError } from '../../../base/error.ts';
import type { TrialEvent } from '../../../core/event.ts';
import { joinPresent } from '../../../core/figures.ts';
import { LABEL_VERDICTS, type LabelVerdict } from '../../../core/label.ts';
import { readTranscript } from '../../../core/transcript.ts';
import type { BlindItem } from '../../api.ts';
import { reviewApi } from '../client.ts';
import { useKeys, useLoaded } from '../hooks.ts';
import { Card, Notice, toneOf, When } from '../parts.tsx';
import { trialAddress } from '../route.ts';
import { GradeList, Labels } from '../trial/grades.tsx';
import { hasOutcome, OutcomeView } from '../trial/outcome.tsx';
import { Text } from '../trial/text.tsx';
import { threadOf } from '../trial/thread.ts';
import { Transcript } from '../trial/transcript.tsx';

interface ItemProps {
  run: string;
  by: string;
  item: BlindItem;
  onSaved(item: BlindItem): void;
  /** Shown above the question. */
  children: ComponentChildren;
}

export function Item({ children, ...props }: ItemProps) {
  const { run, by, item } = props;
  const loaded = useLoaded(() => reviewApi.events({ run, by, id: item.id }), [run, item.id]);
  return (
    <div class="trial review">
      <aside class="sidebar">
        {children}
        <Question {...props} isRead={loaded.value !== undefined} />
        {item.hidden ? (
          <Revealed run={run} by={by} hidden={item.hidden} />
        ) : (
          <p class="muted small">The variant and any judge's verdict stay hidden until you have answered.</p>
        )}
      </aside>
      <div class="trial-main stack">
        <h2>
          <span class="muted">{item.suite} › </span>
          {item.task}
        </h2>
        <When loaded={loaded}>{(events) => <Evidence events={events} />}</When>
      </div>
    </div>
  );
}

function Evidence({ events }: { events: TrialEvent[] }) {
  const [thread, { outcome }] = useMemo(() => [threadOf(events), readTranscript(events)] as const, [events]);
  return (
    <>
      <Transcript thread={thread} />
      {hasOutcome(outcome) && <OutcomeView outcome={outcome} />}
    </>
  );
}

/** `isRead` keeps a hasty key from labelling a transcript that is not yet on the screen. */
function Question({ run, by, item, onSaved, isRead }: Omit<ItemProps, 'children'> & { isRead: boolean }) {
  const note = useRef<HTMLInputElement>(null);
  const [error, setError] = useState<string>();
  const saving = useRef(Promise.resolve());
  function save(verdict: LabelVerdict | null): void {
    if (!isRead) return;
    const change = { run, by, id: item.id, verdict, note: note.current?.value };
    setError(undefined);
    // One after another, so that the last key pressed is the label that stays.
    saving.current = saving.current
      .then(() => reviewApi.label(change))
      .then(onSaved, (failure: unknown) => setError(`Not saved. ${describeError(failure)}`));
  }
  useKeys({
    ...Object.fromEntries(LABEL_VERDICTS.map((verdict) => [verdict.charAt(0), () => save(verdict)])),
    x: () => save(null),
    n: () => note.current?.focus(),
  });
  return (
    <section class="card question">
      <span class="muted small">{item.criterion ?? 'Question'}</span>
      <Text text={item.question} />
      {item.detail && (
        <div class="muted detail">
          <Text text={item.detail} />
        </div>
      )}
      <input
        ref={note}
        aria-label="Note"
        placeholder="Add a note (n)"
        maxLength={4000}
        defaultValue={item.label?.note}
        onChange={() => item.label && save(item.label.verdict)}
        onKeyDown={(event) => ['Enter', 'Escape'].includes(event.key) && event.currentTarget.blur()}
      />
      <div class="answers">
        {LABEL_VERDICTS.map((verdict) => (
          <button
            key={verdict}
            type="button"
            class={toneOf(verdict)}
            disabled={!isRead}
            aria-pressed={item.label?.verdict === verdict}
            onClick={() => save(verdict)}
          >
            {verdict} <kbd>{verdict.charAt(0)}</kbd>
          </button>
        ))}
      </div>
      {item.label && (
        <output class="muted small">
          Saved as {by}.{' '}
          <button type="button" class="link" onClick={() => save(null)}>
            Clear
          </button>
        </output>
      )}
      {error && <Notice tone="bad">{error}</Notice>}
    </section>
  );
}

function Revealed({
  run,
  by,
  hidden: { trial, grade, labels },
}: {
  run: string;
  by: string;
  hidden: NonNullable<BlindItem['hidden']>;
}) {
  return (
    <Card title="Revealed">
      {grade.asked?.of === 'judge' && <GradeList grades={[{ ...grade, labels: undefined }]} />}
      <footer>
        <a href={trialAddress(run, trial)}>{joinPresent([trial.variant, `trial ${trial.trial}`])}</a>
        <Labels labels={labels.filter((label) => label.by !== by)} />
      </footer>
    </Card>
  );
}
