import { type AgentConfig, type AgentLayer, mergeAgent } from '../agent/config.ts';
import type { Suite, Task } from './types.ts';

interface Merged {
  config?: AgentConfig;
  next?: WeakMap<AgentLayer, Merged>;
}

const NO_LAYER: AgentLayer = {};
const merged: Merged = {};

/** The same suite, variant and task settings give the same object, so callers may cache by identity. */
export function agentFor(suite: Suite, task: Task, variant?: AgentLayer, model?: AgentLayer): AgentConfig {
  const layers = [task.suiteAgent ?? suite.agent, variant ?? NO_LAYER, model ?? NO_LAYER, task.agent ?? NO_LAYER];
  let node = merged;
  for (const layer of layers) {
    node.next ??= new WeakMap();
    let next = node.next.get(layer);
    if (!next) {
      next = {};
      node.next.set(layer, next);
    }
    node = next;
  }
  node.config ??= mergeAgent(...layers);
  return node.config;
}
