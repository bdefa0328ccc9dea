import type { Agent } from '../agent.ts';
import { Conversation } from '../conversation.ts';
import { runAgent } from '../loop.ts';
import { matchesAny } from '../names.ts';
import { type AgentTool, definitionOf, note, type OwnResult, type OwnTool, TEXT } from '../scope.ts';
import { ToolCatalog } from '../tool-catalog.ts';
import type { Part } from './schema.ts';

/** What an agent may use, and so the most that it can pass down. */
export interface Grant {
  tools: readonly AgentTool[];
  subagents: readonly [name: string, config: Part<'subagents'>[string]][];
  depth: number;
}

export function narrowGrant({ tools, subagents, depth }: Grant, patterns: readonly string[]): Grant {
  return {
    tools: tools.filter(({ definition }) => matchesAny(patterns, definition.name)),
    subagents: subagents.filter(([name]) => matchesAny(patterns, name)),
    depth,
  };
}

/** Makes `base` an agent, with a conversation of its own, the granted tools, and a tool for each granted subagent. */
export function equip(base: Omit<Agent, 'tools' | 'conversation'>, grant: Grant): Agent {
  const delegates = grant.subagents.map(
    (subagent): OwnTool => ({
      definition: definitionOf(subagent[0], subagent[1].description, {
        task: { ...TEXT, description: 'All that it needs to know: it sees nothing of this conversation.' },
      }),
      // Starting a subagent needs no rule, since each of its own calls meets the gate.
      traits: { effect: 'read' },
      answer: ({ task }, _caller, callId) => delegate(agent, grant, subagent, String(task), callId),
    }),
  );
  const tools = new ToolCatalog([...grant.tools, ...delegates], base.parts.context);
  const agent: Agent = Object.assign(base, { tools, conversation: new Conversation() });
  return agent;
}

async function delegate(
  parent: Agent,
  grant: Grant,
  [name, config]: Grant['subagents'][number],
  task: string,
  callId: string,
): Promise<OwnResult> {
  const { limits, trial, budget } = parent;
  const cap =
    grant.depth >= limits.max_subagent_depth
      ? 'max_subagent_depth'
      : trial.subagentsStarted >= limits.max_subagents && 'max_subagents';
  if (cap) {
    const why = `${cap} is ${limits[cap]}`;
    note(parent, 'registry', 'subagent_cap', `${name} was not started: ${why}`, { callId, data: { limit: cap } });
    return { status: 'denied', output: `Permission denied: ${why}. Do the work yourself.` };
  }
  const id = `${name}#${++trial.subagentsStarted}`;
  const child = equip(
    {
      ...parent,
      id,
      name,
      turn: 0,
      system: config.system,
      model: config.model ? parent.world.model(config.model) : parent.model,
      gate: parent.gate.narrow(config.policy, config.mode),
      origin: { callId, parent: parent.id },
      maxTurns: config.max_turns,
      goesOn: undefined,
      emit: (event) => parent.emit({ ...event, agent: event.agent ?? id }),
    },
    { ...narrowGrant(grant, config.tools ?? []), depth: grant.depth + 1 },
  );
  const { stop, detail, answer } = await runAgent(child, task);
  if (stop === 'success') return { status: 'ok', output: answer ?? '' };
  // A provider's outage ends the trial; as a tool result, the parent would work around it.
  if (stop === 'error_during_execution') budget.halt({ stop, detail });
  return { status: 'failed', output: `${name} stopped with ${stop}${detail ? `: ${detail}` : ''}` };
}
