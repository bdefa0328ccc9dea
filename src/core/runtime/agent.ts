import type { Json } from '../../base/json/json.ts';
import type { Usage } from '../model/usage.ts';

/**
 * Plays a task's conversation and emits what happens as events. A user's agent returns its last answer. The built-in
 * ones are handed more, the journal above all, and emit whole `TrialEvent`s up to their own `agent_stop`.
 */
export interface Agent<Trial extends Conversation<never> = AgentTrial, Answer = string> {
  play(trial: Trial): Answer | Promise<Answer>;
}

/** An agent that is only its `play`. */
export type AgentFunction = Agent['play'];

/** What every agent is handed. */
export interface Conversation<Event> {
  task: { prompt: string };
  emit(event: Event): void;
}

/** What a user's agent is handed. */
export interface AgentTrial extends Conversation<AgentEvent> {
  task: AgentTask;
  /** Fires at `timeout_seconds`, and when the run is interrupted. */
  signal: AbortSignal;
}

/** A change to any of these is drift. */
export type AgentTask = {
  prompt: string;
  /** The user's later messages. Emit each as a `user_message` when the agent takes it up. */
  followUps: string[];
  system: string | null;
  /** The suite's model id, or null where it names none. */
  model: string | null;
};

/** What a user's agent tells of its work. Retake adds turns, ids and times. */
export type AgentEvent =
  | { type: 'user_message'; text: string }
  | { type: 'model_call'; text: string; model?: string; usage?: Pick<Usage, 'input' | 'output'>; costUsd?: number }
  | { type: 'tool_call'; name: string; args: Json; status: 'ok' | 'failed' | 'denied'; output: string };
