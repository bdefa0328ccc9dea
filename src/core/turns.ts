import { isRecord, type JsonObject } from '../base/json/json.ts';
import type { AgentStartEvent, AgentStopEvent, ModelCallEvent, ToolCallEvent, TrialEvent } from './event.ts';

/** What an agent did from one reply up to the next. */
export interface Stretch {
  /** Everything in order, the agent's stop included. A subagent stands where it started. */
  steps: (TrialEvent | Tape)[];
  calls: ToolCallEvent[];
  /** Calls that the vendor ran itself. */
  serverCalls: ToolCallEvent[];
  subagents: Tape[];
  /** User messages, compactions, model calls that are not turns, and notes. */
  others: TrialEvent[];
}

export interface Turn extends Stretch {
  reply: ModelCallEvent;
  /** The reply's index among the trial's events. */
  place: number;
}

/** One agent's part of a transcript, by turn. */
export interface Tape {
  start: AgentStartEvent;
  /** What came before the first reply. */
  opening: Stretch;
  turns: Turn[];
  /** Absent where the trial broke off. */
  stop?: AgentStopEvent;
}

/** Groups events by agent and turn: the agent first, then its subagents at any depth. Empty for a trial that never started. */
export function readTapes(events: readonly TrialEvent[]): Tape[] {
  const tapes = new Map<string | undefined, Tape>();
  const emptyStretch = (): Stretch => ({ steps: [], calls: [], serverCalls: [], subagents: [], others: [] });
  const latest = (tape: Tape) => tape.turns.at(-1) ?? tape.opening;
  for (const [place, event] of events.entries()) {
    const tape = tapes.get(event.agent);
    if (!tape) {
      if (event.type !== 'agent_start') continue;
      const started: Tape = { start: event, opening: emptyStretch(), turns: [] };
      const parent = tapes.get(event.parent);
      if (parent) {
        latest(parent).subagents.push(started);
        latest(parent).steps.push(started);
      }
      tapes.set(event.agent, started);
    } else if (isTurn(event)) {
      tape.turns.push({ reply: event, place, ...emptyStretch() });
    } else {
      addEvent(tape, latest(tape), event);
    }
  }
  return [...tapes.values()];
}

function addEvent(tape: Tape, stretch: Stretch, event: TrialEvent): void {
  stretch.steps.push(event);
  if (event.type === 'tool_call') stretch[event.server ? 'serverCalls' : 'calls'].push(event);
  else if (event.type === 'agent_stop') tape.stop = event;
  else stretch.others.push(event);
}

/** Some harnesses have tools that take bare text. Ours take an object, which then holds the text as `input`. */
export function argsOf({ args }: ToolCallEvent): JsonObject {
  return isRecord(args) ? args : { input: args };
}

export function isTurn(event: TrialEvent): event is ModelCallEvent {
  return event.type === 'model_call' && !event.purpose;
}

/** Whether a model call counts toward the agent's caps and cost. */
export function isAgentSpend(event: TrialEvent): event is ModelCallEvent {
  return event.type === 'model_call' && event.purpose !== 'judge' && event.purpose !== 'user';
}
