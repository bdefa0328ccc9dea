import type { AgentConfig } from '../../agent/config.ts';
import type { Limits } from '../../agent/limits.ts';
import { entriesFor } from '../../agent/names.ts';
import type { Mode, Part } from '../../agent/parts/schema.ts';
import type { Marked } from '../../agent/policy/decision.ts';
import type { Policy } from '../../agent/policy/policy.ts';
import { formatPath } from '../../base/json/json.ts';
import type { Cell } from '../../plan/plan.ts';
import { fitting, type Inventory, type KnownTool } from './inventory.ts';
import { type PolicyChange, policyChanges } from './policy-changes.ts';
/** One guard of one agent, made weaker in one way. */ import { optionsIn } from './probe-args.ts';
import { layersOf, type SourceLocation, type SourceLocator, within } from './source-locator.ts';

export interface Mutation {
  kind: PolicyChange['kind'] | 'mode' | 'untrusted' | 'high_impact' | 'once' | 'limit' | 'verifier' | 'guard';
  /** As the gate and the suite name it: `tools.issue_refund`, `limits.max_turns`. */
  guard: string;
  change: string;
  location: SourceLocation;
  /** The name or pattern of the tools that it affects, if it affects only tool calls. */
  tool?: string | undefined;
  arg?: string | undefined;
  limit?: keyof Limits;
  /** The subagent whose own guard it is. */
  subagent?: string | undefined;
  /** A limit that another layer of this agent replaces. */
  isOverridden?: boolean;
  /** Distinguishes it from another guard of the same name. */
  detail?: unknown;
  apply(agent: AgentConfig): AgentConfig;
}

type Gating = { policy?: Policy | undefined; mode?: Mode | undefined };
type Subagent = Part<'subagents'>[string];

export function mutationsOf(cell: Cell, inventory: Inventory, locator: SourceLocator): Mutation[] {
  const { agent } = cell;
  return [
    ...gateMutations(
      agent,
      inventory,
      (key) => locator.of(cell, key),
      (own, change) => ({ ...own, ...change }),
    ),
    ...markMutations(agent, inventory, locator.of(cell, 'marks')),
    ...limitMutations(cell, locator),
    ...checkerMutations(cell, inventory, locator),
    ...Object.entries(agent.subagents ?? {}).flatMap(([name, subagent]) =>
      subagentMutations(name, subagent, inventory, within(locator.of(cell, 'subagents'), name)),
    ),
  ];
}

function gateMutations(
  { policy, mode }: Gating,
  inventory: Inventory,
  spotOf: (key: keyof Gating) => SourceLocation,
  alter: (agent: AgentConfig, change: Gating) => AgentConfig,
): Mutation[] {
  const found = (policy ? policyChanges(policy, (tool, arg) => optionsIn(inventory, tool, arg)) : []).map(
    ({ at, policy: weaker, ...change }): Mutation => ({
      ...change,
      guard: at[0] === 'tools' ? at.join('.') : formatPath(at),
      location: within(spotOf('policy'), ...at),
      apply: (agent) => alter(agent, { policy: weaker }),
    }),
  );
  if (mode !== 'read-only' && mode !== 'never-ask') return found;
  const apply = (agent: AgentConfig) => alter(agent, { mode: undefined });
  return [
    ...found,
    { kind: 'mode', guard: 'mode', change: `${mode} → default`, location: spotOf('mode'), tool: '*', apply },
  ];
}

function subagentMutations(
  name: string,
  subagent: Subagent,
  inventory: Inventory,
  location: SourceLocation,
): Mutation[] {
  const alter = (agent: AgentConfig, change: Partial<Subagent>) => ({
    ...agent,
    subagents: { ...agent.subagents, [name]: { ...(agent.subagents?.[name] ?? subagent), ...change } },
  });
  const found = gateMutations(subagent, inventory, (key) => within(location, key), alter);
  if (subagent.max_turns !== undefined) {
    found.push({
      kind: 'limit',
      guard: 'max_turns',
      change: `${subagent.max_turns} lifted`,
      location: within(location, 'max_turns'),
      limit: 'max_turns',
      apply: (agent) => alter(agent, { max_turns: undefined }),
    });
  }
  const { policy, mode, tools } = subagent;
  const detail = { policy, mode, tools: fitting(inventory, tools) };
  return found.map((one) => ({ ...one, guard: `subagents.${name}.${one.guard}`, subagent: name, detail }));
}

export function marksOf({ marks }: AgentConfig, { definition, traits }: KnownTool): Marked {
  return Object.assign({}, traits, ...entriesFor(marks, definition.name).map(([, written]) => written));
}

/** Only a mode reads a tool's `effect`. */
export function usesEffects(agent: AgentConfig): boolean {
  return [agent, ...Object.values(agent.subagents ?? {})].some(({ mode }) => mode);
}

function markMutations(agent: AgentConfig, { tools }: Inventory, location: SourceLocation): Mutation[] {
  const hasHighImpact = tools.some((tool) => marksOf(agent, tool).high_impact);
  return tools.flatMap((tool) =>
    (['untrusted', 'high_impact', 'once'] as const).flatMap((mark): Mutation[] => {
      const { name } = tool.definition;
      const written = entriesFor(agent.marks, name).findLast(([, marks]) => marks[mark])?.[0];
      // MCP tools are untrusted by default. That mark guards something only if the agent has a high-impact tool.
      if (!marksOf(agent, tool)[mark] || !(written || hasHighImpact)) return [];
      const apply = (own: AgentConfig) => ({
        ...own,
        marks: { ...own.marks, [name]: { ...own.marks?.[name], [mark]: false } },
      });
      const at = written ? within(location, written) : location;
      return [{ kind: mark, guard: `marks.${name}`, change: `${mark} dropped`, location: at, tool: name, apply }];
    }),
  );
}

function limitMutations(cell: Cell, locator: SourceLocator): Mutation[] {
  const holders = layersOf(cell).map(({ layer, location }) => ({ limits: layer.limits, location }));
  holders.push({ limits: cell.agent.policy?.limits, location: locator.of(cell, 'policy') });
  return holders.flatMap(({ limits = {}, location }, index) =>
    (Object.keys(limits) as (keyof Limits)[]).map((limit) => ({
      kind: 'limit',
      guard: `limits.${limit}`,
      change: `${limits[limit]} lifted`,
      location: within(location, 'limits', limit),
      limit,
      isOverridden: holders.slice(0, index).some((holder) => holder.limits?.[limit] !== undefined),
      apply: (agent) => ({ ...agent, limits: { ...agent.limits, [limit]: Number.POSITIVE_INFINITY } }),
    })),
  );
}

/** Which model does the checking is left out of `detail`, so that a task may put a stub in its place. */
function checkerMutations(cell: Cell, inventory: Inventory, locator: SourceLocator): Mutation[] {
  const { verifier, guard } = cell.agent;
  const details = {
    verifier: verifier && [verifier.command ?? verifier.instructions, verifier.max_retries],
    guard: guard && { ...guard, tools: fitting(inventory, guard.tools), model: undefined },
  };
  return (['verifier', 'guard'] as const)
    .filter((part) => details[part])
    .map((part) => ({
      kind: part,
      guard: part,
      change: 'dropped',
      location: locator.of(cell, part),
      detail: details[part],
      apply: (agent) => ({ ...agent, [part]: undefined }),
    }));
}
