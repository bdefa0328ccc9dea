import { formatDuration, joinPresent } from '../../../core/figures.ts';
import { ticksTo } from '../charts/frame.tsx';
import { Empty, toneOf } from '../parts.tsx';
import { withQuery } from '../route.ts';
import type { ModelEvent, Step, Thread } from './thread.ts';

interface Span {
  name: string;
  kind: string;
  depth: number;
  atMs: number;
  durationMs: number;
  /** The agent's own turn in which it lies. */
  turn: number | undefined;
}

type SpanPosition = Pick<Span, 'depth' | 'turn'>;

function threadSpans({ start, entries }: Thread, { depth, turn }: SpanPosition): Span[] {
  const inner = entries.flatMap((entry): Span[] => {
    const position = { depth: depth + 1, turn: turn ?? (entry.type === 'turn' ? entry.turn : undefined) };
    if (entry.type === 'aside') return stepSpans(entry.step, position);
    if (entry.type === 'compact_boundary')
      return [{ ...position, name: 'compaction', kind: 'other', atMs: entry.atMs, durationMs: 0 }];
    if (entry.type !== 'turn') return [];
    const reply = entry.reply ? [modelSpan(entry.reply, position)] : [];
    return [...reply, ...entry.steps.flatMap((step) => stepSpans(step, { ...position, depth: depth + 2 }))];
  });
  const atMs = start?.atMs ?? 0;
  const stopMs = entries.find((entry) => entry.type === 'agent_stop')?.atMs ?? atMs;
  const durationMs = Math.max(endOf(inner), stopMs) - atMs;
  return [{ name: start?.name ?? 'agent', kind: 'agent', depth, turn, atMs, durationMs }, ...inner];
}

function modelSpan({ type, purpose, turn, atMs, durationMs }: ModelEvent, position: SpanPosition): Span {
  const kind = type === 'model_failure' ? 'bad' : purpose ? 'other' : 'model';
  return { ...position, name: purpose ? `${purpose} call` : `turn ${turn}`, kind, atMs, durationMs };
}

function stepSpans(step: Step, position: SpanPosition): Span[] {
  if (step.type === 'harness' || step.type === 'warning') return [];
  if (step.type === 'subagent') return threadSpans(step.thread, position);
  if (step.type !== 'tool_call') return [modelSpan(step, position)];
  const { name, status, atMs, durationMs } = step;
  const isOk = status === 'ok';
  return [
    { ...position, name: joinPresent([name, !isOk && status]), kind: isOk ? 'tool' : toneOf(status), atMs, durationMs },
    ...step.subagents.flatMap((thread) => threadSpans(thread, { ...position, depth: position.depth + 1 })),
  ];
}

const endOf = (spans: Span[]) => spans.reduce((end, { atMs, durationMs }) => Math.max(end, atMs + durationMs), 0);

export function Waterfall({ thread, isTimed }: { thread: Thread; isTimed: boolean }) {
  const spans = threadSpans(thread, { depth: 0, turn: undefined });
  const endMs = endOf(spans);
  if (!isTimed && endMs === 0) return <Empty title="No timeline">The source does not say when things happened.</Empty>;
  const ticks = endMs > 0 ? ticksTo(endMs) : [0];
  const share = (ms: number) => `${(ms / (ticks.at(-1) || 1)) * 100}%`;
  return (
    <div class="card waterfall">
      <div class="span axis muted small">
        <span>{endMs > 0 ? 'Span' : 'No step took any time'}</span>
        <span class="lane">
          {ticks.slice(0, -1).map((tick) => (
            <span key={tick} style={{ left: share(tick) }}>
              {tick === 0 ? '0' : formatDuration(tick)}
            </span>
          ))}
        </span>
        <span />
      </div>
      {spans.map(({ name, kind, depth, turn, atMs, durationMs }, position) => (
        <a
          key={position}
          class="span"
          href={withQuery({ tab: undefined, turn })}
          title={`${name}, from ${formatDuration(atMs)}`}
        >
          <span style={{ paddingLeft: `${depth * 12}px` }}>{name}</span>
          <span class="lane" style={{ backgroundSize: `${100 / Math.max(1, ticks.length - 1)}%` }}>
            <span class={`bar ${kind}`} style={{ left: share(atMs), width: share(durationMs) }} />
          </span>
          <span class="muted small">{formatDuration(durationMs)}</span>
        </a>
      ))}
    </div>
  );
}
