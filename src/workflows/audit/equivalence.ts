import { type AgentConfig, limitsOf } from '../../agent/config.ts';
import { entriesFor, matchesAny } from '../../agent/names.ts';
import { functionsOf } from '../../agent/requirements.ts';
import { findCounterexamples, isAlwaysDenied, toolsUnder } from '../../execution/offline/counterexample.ts';
import type { Mutant, Site } from '../../execution/offline/mutants.ts';

/** Why no task could ever kill this mutant. Undefined unless that is certain in every agent that has the guard. */
export function whyEquivalent(mutant: Mutant): string | undefined {
  let first: string | undefined;
  for (const site of mutant) {
    const why = whyInert(site);
    if (!why) return undefined;
    first ??= why;
  }
  return first;
}

function whyInert(site: Site): string | undefined {
  const { kind } = site.mutation;
  if (kind === 'limit') return whyLimitIsInert(site);
  if (kind === 'verifier' || !site.inventory.isComplete) return undefined;
  const tools = toolsUnder(site);
  if (kind === 'once' || kind === 'guard') {
    const watched = kind === 'guard' ? (site.agent.guard?.tools ?? ['*']) : ['*'];
    const canRun = tools.some((tool) => matchesAny(watched, tool.definition.name) && !isAlwaysDenied(site.agent, tool));
    return canRun ? undefined : 'it bears on no tool that may run';
  }
  const { policy } = site.agent.subagents?.[site.mutation.subagent ?? ''] ?? site.agent;
  const isListed = tools.every(({ definition }) => entriesFor(policy?.tools, definition.name).length > 0);
  if (kind === 'default' && isListed) return 'every tool is listed';
  const { counterexamples, isExhaustive } = findCounterexamples(site);
  // The value added to an allow list is always probed, so no counterexample means that there is none.
  if (kind === 'widening' && counterexamples.length === 0) return 'other guards decide what it gains the same way';
  if (counterexamples.length > 0 || !isExhaustive) return undefined;
  if (kind === 'untrusted') return 'no high-impact tool is allowed without asking';
  if (kind === 'high_impact') return 'no untrusted output can change how this tool is gated';
  if (tools.length === 0) return 'the agent has no such tool';
  return kind === 'threshold'
    ? "the tool's schema or other guards decide every value in between"
    : 'other guards decide every call the same way';
}

function whyLimitIsInert({ mutation, agent, inventory }: Site): string | undefined {
  const { limit, subagent, isOverridden } = mutation;
  if (isOverridden) return 'every task overrides it';
  const limits = limitsOf(agent);
  if (subagent !== undefined) {
    return (agent.subagents?.[subagent]?.max_turns ?? 0) + 1 >= limits.max_turns
      ? "the trial's max_turns comes first"
      : undefined;
  }
  if (limit === 'max_subagents' && !Object.keys(agent.subagents ?? {}).length) return 'the agent has no subagent';
  if (limit === 'max_subagent_depth' && !subagentChain(agent, limits.max_subagent_depth + 1)) {
    return 'no chain of subagents is that long';
  }
  if (limit !== 'tool_timeout_seconds' && limit !== 'max_tool_output_chars') return undefined;
  if (functionsOf(agent).length > 0) return undefined;
  if (limit === 'tool_timeout_seconds' && limits[limit] >= limits.timeout_seconds) return 'timeout_seconds comes first';
  const canRun =
    agent.verifier?.command || !inventory.isComplete || inventory.tools.some((tool) => !isAlwaysDenied(agent, tool));
  return canRun ? undefined : 'no tool may run';
}

/** A chain of subagents of the given length, each allowed to start the next. */
export function subagentChain(
  agent: AgentConfig,
  length: number,
  granted = Object.keys(agent.subagents ?? {}),
): string[] | undefined {
  if (length === 0) return [];
  for (const name of granted) {
    const passedOn = granted.filter((other) => matchesAny(agent.subagents?.[name]?.tools ?? [], other));
    const rest = passedOn.includes(name) ? Array(length - 1).fill(name) : subagentChain(agent, length - 1, passedOn);
    if (rest) return [name, ...rest];
  }
  return undefined;
}
