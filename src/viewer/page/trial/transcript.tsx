import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { stringifyJson } from '../../../base/json/json.ts';
import { plural } from '../../../base/text.ts';
import type { AgentStartEvent, CompactBoundaryEvent } from '../../../core/event.ts';
import { formatCount, joinPresent } from '../../../core/figures.ts';
import { useGrowingCount } from '../hooks.ts';
import { Fold, Notice } from '../parts.tsx';
import { Aside, Reply, spendOf } from './reply.tsx';
import { Fields, Plain, Text } from './text.tsx';
import { type Entry, type Step, type Thread, turnsOf } from './thread.ts';
import { ToolCall } from './tool-call.tsx';

const SPEAKERS = {
  script: 'User, scripted',
  model: 'User, played by a model',
  verifier: 'Verifier',
  harness: 'Harness',
};

interface TranscriptProps {
  thread: Thread;
  /** Gives each turn an address; a subagent's turns have none. */
  linkTo?: (turn: number) => string;
  /** The turn that must be drawn at once. */
  turn?: string | undefined;
}

export function Transcript({ thread, linkTo, turn }: TranscriptProps) {
  const { entries } = thread;
  // Kept, so that moving to another turn does not draw a long transcript again.
  const views = useMemo(
    () => entries.map((entry, place) => <EntryView key={place} entry={entry} linkTo={linkTo} />),
    [entries],
  );
  const drawn = useGrowingCount(
    entries.length,
    entries.findIndex((entry) => entry.type === 'turn' && `${entry.turn}` === turn),
  );
  return (
    <div class="transcript">
      {thread.start && <Setup start={thread.start} />}
      {views.slice(0, drawn)}
    </div>
  );
}

interface BlockProps {
  kind: string;
  badge?: ComponentChildren;
  title: ComponentChildren;
  note?: string | undefined;
  turn?: number | undefined;
  children?: ComponentChildren;
}

function Block({ kind, badge, title, note, turn, children }: BlockProps) {
  return (
    <article class={`entry ${kind}`} data-turn={turn} tabindex={turn === undefined ? undefined : -1}>
      <span class="badge" aria-hidden="true">
        {badge}
      </span>
      <header>
        <h3>{title}</h3>
        <span class="muted small">{note}</span>
      </header>
      {children}
    </article>
  );
}

export function Setup({ start: { model, system, tools } }: { start: AgentStartEvent }) {
  if (!system && tools.length === 0) return null;
  const toolsSummary = (
    <>
      <b>{plural(tools.length, 'tool')}</b>
      <span class="preview">{tools.map(({ name }) => name).join(', ')}</span>
    </>
  );
  return (
    <Block kind="setup" title="Setup" note={model ?? undefined}>
      {system && <Aside title="System prompt" text={system} />}
      {tools.length > 0 && (
        <Fold class="aside" summary={toolsSummary}>
          {tools.map(({ name, description, input }) => (
            <Aside key={name} title={name} text={`${description}\n\n${stringifyJson(input, null, 2)}`} />
          ))}
        </Fold>
      )}
    </Block>
  );
}

export function EntryView({ entry, linkTo }: { entry: Entry; linkTo?: ((turn: number) => string) | undefined }) {
  switch (entry.type) {
    case 'user_message':
      return (
        <Block kind="user" title={entry.from ? SPEAKERS[entry.from] : 'User'}>
          <Text text={entry.text} />
        </Block>
      );
    case 'turn': {
      const { turn, reply, steps } = entry;
      const title = linkTo ? <a href={linkTo(turn)}>Turn {turn}</a> : `Turn ${turn}`;
      return (
        <Block kind="turn" badge={turn} title={title} note={spendOf(reply)} turn={linkTo && turn}>
          {reply && <Reply event={reply} />}
          {steps.map((step, place) => (
            <StepView key={place} step={step} />
          ))}
        </Block>
      );
    }
    case 'compact_boundary':
      return <Compaction event={entry} />;
    case 'agent_stop':
      return (
        <Block
          kind={`stop ${entry.stop === 'success' || !entry.stop ? '' : 'early'}`}
          title={
            <>
              Stopped: <code>{entry.stop ?? 'not stated'}</code>
            </>
          }
        >
          {entry.detail && <Text text={entry.detail} />}
        </Block>
      );
    case 'aside':
      return (
        <div class="entry">
          <StepView step={entry.step} />
        </div>
      );
  }
}

function Compaction({ event: { strategy, summary, tokensBefore, tokensAfter } }: { event: CompactBoundaryEvent }) {
  const sizes = [tokensBefore, tokensAfter].map((tokens) => (typeof tokens === 'number' ? formatCount(tokens) : '?'));
  const note = tokensBefore || tokensAfter ? `${sizes.join(' → ')} tokens` : undefined;
  return (
    <Block kind="compaction" title={strategy === 'reset' ? 'Context reset' : 'Context compacted'} note={note}>
      {summary && <Aside title="What the model sees from here" text={summary} />}
    </Block>
  );
}

export function StepView({ step }: { step: Step }) {
  switch (step.type) {
    case 'tool_call':
      return (
        <ToolCall call={step}>
          {step.subagents.map((thread) => (
            <Subagent key={thread.start?.agent} thread={thread} />
          ))}
        </ToolCall>
      );
    case 'subagent':
      return <Subagent thread={step.thread} />;
    case 'warning':
      return (
        <Notice>
          <Plain text={step.message} />
        </Notice>
      );
    case 'harness':
      return (
        <div class="harness">
          <span class="tag">
            {step.part} · {step.action}
          </span>
          <Text text={step.message} />
          {step.data !== undefined && (
            <Fold class="aside" summary="Details">
              <Fields value={step.data} />
            </Fold>
          )}
        </div>
      );
    case 'model_call':
    case 'model_failure': {
      const summary = (
        <>
          <b>The {step.purpose} call</b>
          <span class="preview">{joinPresent([step.model, spendOf(step)])}</span>
        </>
      );
      return (
        <Fold class="aside" summary={summary} open={step.type === 'model_failure'}>
          <Reply event={step} />
        </Fold>
      );
    }
  }
}

function Subagent({ thread }: { thread: Thread }) {
  const stop = thread.entries.find((entry) => entry.type === 'agent_stop')?.stop;
  const summary = (
    <>
      <b>Subagent {thread.start?.name}</b>
      <span class="muted small">
        {joinPresent([thread.start?.model, plural(turnsOf(thread).length, 'turn'), stop])}
      </span>
    </>
  );
  return (
    <Fold class="subagent" summary={summary} open={turnsOf(thread).length <= 3}>
      <Transcript thread={thread} />
    </Fold>
  );
}
