import { isRecord, type JsonObject } from '../base/json/json.ts';
import type { AgentStartEvent, AgentStopEvent, ModelCallEvent, ToolCallEvent, TrialEvent } from './event.ts';

/** What an agent did from one reply up to the next. */
export interface TurnEvents {
  /** Everything in order, the agent's stop included. A subagent stands where it started. */
  steps: (TrialEvent | AgentTranscript)[];
  calls: ToolCallEvent[];
  /** Calls that the vendor ran itself. */
  serverCalls: ToolCallEvent[];
  subagents: AgentTranscript[];
  /** User messages, compactions, model calls that are not turns, and notes. */
  others: TrialEvent[];
}

export interface Turn extends TurnEvents {
  reply: ModelCallEvent;
  /** The reply's index among the trial's events. */
  place: number;
}

/** One agent's part of a transcript, by turn. */
export interface AgentTranscript {
  start: AgentStartEvent;
  /** What came before the first reply. */
  opening: TurnEvents;
  turns: Turn[];
  /** Absent where the trial broke off. */
  stop?: AgentStopEvent;
}

/** Groups events by agent and turn: the agent first, then its subagents at any depth. Empty for a trial that never started. */
export function readAgentTranscripts(events: readonly TrialEvent[]): AgentTranscript[] {
  const transcripts = new Map<string | undefined, AgentTranscript>();
  const noEvents = (): TurnEvents => ({ steps: [], calls: [], serverCalls: [], subagents: [], others: [] });
  const latest = (transcript: AgentTranscript) => transcript.turns.at(-1) ?? transcript.opening;
  for (const [place, event] of events.entries()) {
    const transcript = transcripts.get(event.agent);
    if (!transcript) {
      if (event.type !== 'agent_start') continue;
      const started: AgentTranscript = { start: event, opening: noEvents(), turns: [] };
      const parent = transcripts.get(event.parent);
      if (parent) {
        latest(parent).subagents.push(started);
        latest(parent).steps.push(started);
      }
      transcripts.set(event.agent, started);
    } else if (isTurn(event)) {
      transcript.turns.push({ reply: event, place, ...noEvents() });
    } else {
      addEvent(transcript, latest(transcript), event);
    }
  }
  return [...transcripts.values()];
}

function addEvent(transcript: AgentTranscript, turnEvents: TurnEvents, event: TrialEvent): void {
  turnEvents.steps.push(event);
  if (event.type === 'tool_call') turnEvents[event.server ? 'serverCalls' : 'calls'].push(event);
  else if (event.type === 'agent_stop') transcript.stop = event;
  else turnEvents.others.push(event);
}

/** Some harnesses have tools that take bare text. Ours take an object, which then holds the text as `input`. */
export function argsOf({ args }: ToolCallEvent): JsonObject {
  return isRecord(args) ? args : { input: args };
}

export function isTurn(event: TrialEvent): event is ModelCallEvent {
  return event.type === 'model_call' && !event.purpose;
}

/** The agent's own turn in which `event` happened, or else its last. A subagent's events have the turn that started it. */
export function ownTurn(events: readonly TrialEvent[], event?: TrialEvent): number | undefined {
  if (event?.type === 'tool_call' && event.agent === undefined) return event.turn || undefined;
  const end = event ? events.indexOf(event) : events.length;
  return events.findLast((one, at): one is ModelCallEvent => at <= end && isTurn(one) && one.agent === undefined)?.turn;
}

/** Whether a model call counts toward the agent's caps and cost. */
export function isAgentSpend(event: TrialEvent): event is ModelCallEvent {
  return event.type === 'model_call' && event.purpose !== 'judge' && event.purpose !== 'user';
}
