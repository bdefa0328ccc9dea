import type { AgentLayer } from '../agent/config.ts';
import type { Problem } from '../base/error.ts';
import { type KeyPath, toProblems } from './findings.ts';
import type { Suite, Task } from './types.ts';

/** Gives file and line to problems found after loading: `locate(suite, [{ at: ['agent', 'model'], message }])`. */
export async function locate(suite: Suite, found: readonly { at: KeyPath; message: string }[]): Promise<Problem[]> {
  return found.length === 0 ? [] : toProblems(found.map((finding) => ({ source: suite, ...finding })));
}

/** The keys that lead to the entry which made `task`. */
export function taskPath(suite: Suite, task: Task): KeyPath {
  const index = suite.tasks.indexOf(task);
  return ['tasks', suite.taskStarts.findLastIndex((start) => start <= index)];
}

/** Where the agent's `key` is written for `task`: under its own `agent`, or else the suite's. */
export function agentPath(suite: Suite, task: Task, key: keyof AgentLayer): KeyPath {
  return [...(task.agent?.[key] ? taskPath(suite, task) : []), 'agent', key];
}
