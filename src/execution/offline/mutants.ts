import type { AgentConfig } from '../../agent/config.ts';
import { shortHash } from '../../base/hash.ts';
import { canonicalJson } from '../../base/json/json.ts';
import { groupBy } from '../../base/maps.ts';
import type { Cell } from '../../plan/plan.ts';
import type { Inventory } from './inventory.ts';
import { type Mutation, marksOf, mutationsOf, usesEffects } from './mutations.ts';
import { locationKey, type SourceLocator } from './source-locator.ts';

/** A mutation in one of the agents that have the guard. */
export interface Site {
  mutation: Mutation;
  agent: AgentConfig;
  inventory: Inventory;
  cells: Cell[];
}

/** One guard weakened in one way, in every agent that shares it. */
export type Mutant = [Site, ...Site[]];

/** Two guards count as one if they come from the same line, or are written alike in equal agents. */
export function findMutants(
  cells: readonly Cell[],
  inventoryOf: (agent: AgentConfig) => Inventory,
  locator: SourceLocator,
): Mutant[] {
  const sites = sitesOf(cells, inventoryOf, locator);
  const joined = new Map<string, string>();
  const rootOf = (key: string): string => (joined.has(key) ? rootOf(joined.get(key) as string) : key);
  for (const { placeKey, alikeKey } of sites) {
    const [place, alike] = [rootOf(placeKey), rootOf(alikeKey ?? placeKey)];
    if (place !== alike) joined.set(alike, place);
  }
  const groups = groupBy(sites, ({ placeKey }) => rootOf(placeKey));
  return [...groups.values()].map((group) => group.map(({ site }) => site) as Mutant);
}

function sitesOf(cells: readonly Cell[], inventoryOf: (agent: AgentConfig) => Inventory, locator: SourceLocator) {
  return [...groupBy(cells, ({ agent }) => agent)].flatMap(([agent, own]) => {
    const inventory = inventoryOf(agent);
    const identity = identityOf(agent, inventory);
    return mutationsOf(own[0] as Cell, inventory, locator).map((mutation) => {
      const { location, guard, change, detail, isOverridden } = mutation;
      return {
        site: { mutation, agent, inventory, cells: own },
        placeKey: `${locationKey(location)} ${guard} ${change}`,
        alikeKey: location.isPolicyFile ? undefined : canonicalJson([identity, guard, change, detail, isOverridden]),
      };
    });
  });
}

/** For comparing agents. Tools' behaviour and the model are left out, since a guard's test replaces both. */
function identityOf(agent: AgentConfig, { tools }: Inventory): string {
  const { system, policy, mode } = agent;
  const effects = tools.map((tool) => [tool.definition.name, usesEffects(agent) && marksOf(agent, tool).effect]);
  return shortHash(canonicalJson({ system, policy, mode, effects: effects.sort() }));
}
