import { limitsOf } from '../agent/config.ts';
import type { TrialEvent } from '../core/event.ts';
import type { TrialError } from '../core/trial.ts';
import { expectsStop } from '../graders/grade.ts';
import type { Cell } from './plan.ts';

/** A wait this many times as long as the trial's slowest reply is no ordinary one. */
const SLOWER = 3;

/**
 * Set when the trial's time ran out because a provider did not answer, which says nothing about the agent. An agent
 * that left its last request too little time has timed out by itself.
 */
export function silentProvider({ agent, task }: Cell, events: readonly TrialEvent[]): TrialError | undefined {
  const last = events.findLast((event) => event.type === 'model_failure');
  if (last?.failure.kind !== 'timeout' || last.model === 'stub') return undefined;
  if (expectsStop(task.expect, 'error_timeout')) return undefined;
  const limitMs = limitsOf(agent).timeout_seconds * 1000;
  const replies = events.flatMap((event) => (event.type === 'model_call' ? event.durationMs : []));
  const unusualMs = replies.length > 0 ? Math.max(limitMs / 10, SLOWER * Math.max(...replies)) : limitMs;
  if (last.durationMs <= Math.min(limitMs / 2, unusualMs)) return undefined;
  const message = `${last.model} had not answered when timeout_seconds (${limitMs / 1000} s) ran out; raise that if the model is only slow`;
  return { kind: 'provider', message };
}
