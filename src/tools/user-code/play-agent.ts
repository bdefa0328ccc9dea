import { isRecord, type Json } from '../../base/json/json.ts';
import type { Agent, AgentFunction, AgentTask } from '../../core/runtime/agent.ts';
import { toJson } from './user-tool.ts';

export function isAgent(value: unknown): value is Agent | AgentFunction {
  return typeof value === 'function' || (isRecord(value) && typeof value.play === 'function');
}

/** Plays a user's agent to its end, and gives its answer and events unchecked. */
export async function playAgent(agent: Agent | AgentFunction, task: AgentTask, signal: AbortSignal): Promise<Json> {
  const events: Json[] = [];
  // Copied at once, since the agent may go on to change the arguments that it reported.
  const trial = { task, signal, emit: (event: unknown) => void events.push(toJson(event)) };
  const answer = await (typeof agent === 'function' ? agent(trial) : agent.play(trial));
  return { answer: toJson(answer), events: [...events] };
}
