import { entryOf } from '../../../base/maps.ts';
import type {
  AgentStartEvent,
  AgentStopEvent,
  CompactBoundaryEvent,
  HarnessEvent,
  ModelCallEvent,
  ModelFailureEvent,
  ToolCallEvent,
  TrialEvent,
  UserMessageEvent,
  WarningEvent,
} from '../../../core/event.ts';

export type ModelEvent = ModelCallEvent | ModelFailureEvent;

/** What happens inside a turn. A model event here is one with a `purpose`. */
export type Step =
  | (ToolCallEvent & { subagents: Thread[] })
  | { type: 'subagent'; thread: Thread }
  | HarnessEvent
  | WarningEvent
  | ModelEvent;

export interface Turn {
  type: 'turn';
  turn: number;
  /** An imported log may have calls with no reply before them. */
  reply: ModelEvent | undefined;
  steps: Step[];
}

export type Entry = Turn | UserMessageEvent | CompactBoundaryEvent | AgentStopEvent | { type: 'aside'; step: Step };

/** One agent's part of a trial. */
export interface Thread {
  start: AgentStartEvent | undefined;
  entries: Entry[];
}

export const isJudgeCall = (event: TrialEvent): event is ModelEvent & { purpose: 'judge' } =>
  (event.type === 'model_call' || event.type === 'model_failure') && event.purpose === 'judge';

/** Groups events by turn, with each subagent under the call that started it. Judges and the outcome are left out. */
export function threadOf(events: readonly TrialEvent[]): Thread {
  const threads = new Map<string | undefined, Thread>();
  const threadFor = (agent: string | undefined) => entryOf(threads, agent, () => ({ start: undefined, entries: [] }));
  for (const event of events) {
    if (event.type === 'outcome' || isJudgeCall(event)) continue;
    const thread = threadFor(event.agent);
    if (event.type === 'agent_start') {
      thread.start = event;
      if (event.agent !== undefined) addStep(threadFor(event.parent), { type: 'subagent', thread });
    } else if (event.type === 'tool_call') {
      addCall(thread, event);
    } else if ((event.type === 'model_call' || event.type === 'model_failure') && !event.purpose) {
      thread.entries.push({ type: 'turn', turn: event.turn, reply: event, steps: [] });
    } else if (event.type === 'user_message' || event.type === 'compact_boundary' || event.type === 'agent_stop') {
      thread.entries.push(event);
    } else {
      addStep(thread, event);
    }
  }
  return threadFor(undefined);
}

function addStep({ entries }: Thread, step: Step): void {
  const last = entries.at(-1);
  if (last?.type === 'turn') last.steps.push(step);
  else entries.push({ type: 'aside', step });
}

function addCall({ entries }: Thread, call: ToolCallEvent): void {
  let turn = entries.findLast((entry) => entry.type === 'turn');
  if (turn?.turn !== call.turn) {
    turn = { type: 'turn', turn: call.turn, reply: undefined, steps: [] };
    entries.push(turn);
  }
  const subagents = turn.steps.flatMap((step) =>
    step.type === 'subagent' && step.thread.start?.callId === call.callId ? [step.thread] : [],
  );
  turn.steps = turn.steps.filter((step) => step.type !== 'subagent' || !subagents.includes(step.thread));
  turn.steps.push({ ...call, subagents });
}

export const turnsOf = ({ entries }: Thread) => entries.filter((entry) => entry.type === 'turn');
