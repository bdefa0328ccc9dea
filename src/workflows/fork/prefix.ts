import { ConfigError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { ModelCallEvent, ToolCallEvent, TrialEvent } from '../../core/event.ts';
import type { ForkChange } from '../../core/fork.ts';
import { withoutRaw } from '../../core/model/server-calls.ts';
import { wasExecuted } from '../../core/tool.ts';
import { type AgentTranscript, isTurn, type Turn } from '../../core/turns.ts';

/** The part of a transcript that a fork replays. */
export interface Prefix {
  events: TrialEvent[];
  /** The calls whose asks are answered from the transcript. */
  asks: ToolCallEvent[];
  /** The call whose result or approval is changed. */
  target?: ToolCallEvent;
}

/**
 * A fork parts from its parent within `turn`, at the thing that is changed: after the calls for a tool result,
 * before them for an approval, and otherwise before the reply. Throws `ConfigError` where there is no such place.
 */
export function cutPrefix(
  events: readonly TrialEvent[],
  { turns }: AgentTranscript,
  number: number,
  change: ForkChange,
): Prefix {
  const turn = turns[number - 1];
  const asksIn = (part: readonly TrialEvent[]) =>
    part.filter((event): event is ToolCallEvent => event.type === 'tool_call' && event.gate?.approval !== undefined);
  const upTo = (end: number) => ({ events: events.slice(0, end), asks: asksIn(events.slice(0, end)) });
  const isAboutCall = change.tool_result !== undefined || change.approval !== undefined;
  // The turn after the last can be played too, where a cap or a provider ended the trial.
  const last = turns.at(-1);
  const wantedMore = !last || last.calls.length > 0 || last.others.some(({ type }) => type === 'user_message');
  if (!turn && (isAboutCall || number > turns.length + Number(wantedMore))) {
    throw new ConfigError(`there is no turn ${number}: the trial has ${plural(turns.length, 'turn')}`);
  }
  if (!turn) return upTo(events.length);
  if (!isAboutCall) return upTo(turn.place);

  const target = chooseCall(turn, number, change);
  if (change.approval === undefined) return { ...upTo(events.indexOf(turn.calls.at(-1) ?? target) + 1), target };
  const before = upTo(turn.place + 1);
  const guards = turn.others.filter((event) => event.type === 'model_call' && event.purpose === 'guard');
  return { events: [...before.events, ...guards], asks: [...before.asks, ...asksIn(turn.calls)], target };
}

function chooseCall({ calls }: Turn, turn: number, { approval, call }: ForkChange): ToolCallEvent {
  const fitting = calls.filter(({ gate, status }) => (approval ? gate?.approval : wasExecuted(status)));
  const kind = approval ? 'that was sent for approval' : 'that ran';
  const [chosen, other] = fitting.filter((one) => call === undefined || one === calls[call - 1]);
  if (chosen && !other) return chosen;
  if (fitting.length === 0) throw new ConfigError(`turn ${turn} has no call ${kind}`);
  const choices = fitting.map((one) => `${calls.indexOf(one) + 1} (${one.name})`).join(', ');
  throw new ConfigError(`choose with --call a call of turn ${turn} ${kind}: ${choices}`);
}

/**
 * A reply that any model accepts after any history: without the vendor's own blocks, where signed reasoning lives,
 * and with fresh call ids. Nine letters and digits is the strictest form of id that a vendor asks for.
 */
export function portableReplies(replies: readonly ModelCallEvent[]): ModelCallEvent[] {
  let count = 0;
  return replies.map((reply) => {
    const message = withoutRaw(reply.message);
    const calls = message.calls.map((call) => ({ ...call, id: `fork${String(++count).padStart(5, '0')}` }));
    return { ...reply, message: { ...message, calls } };
  });
}

/** What the agent said and got back, which a replayed prefix must repeat. */
export function deedsOf(events: readonly TrialEvent[]): { turn: number; deed: object }[] {
  return events.flatMap((event) => {
    if (isTurn(event)) return { turn: event.turn, deed: { reply: event.message.text } as object };
    if (event.type !== 'tool_call') return [];
    const { turn, name, status, output } = event;
    return { turn, deed: { call: name, status, result: output } };
  });
}

/** What the agent was told. Signed reasoning holds only while this stays as it was. */
export function briefingOf(events: readonly TrialEvent[]): unknown[] {
  return events.flatMap((event): unknown => {
    if (event.type === 'agent_start') return { system: event.system, tools: event.tools };
    return event.type === 'user_message' ? { user: event.text } : [];
  });
}
