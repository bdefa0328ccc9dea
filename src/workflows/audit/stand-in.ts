import type { AgentLayer } from '../../agent/config.ts';
import type { Marks } from '../../agent/parts/schema.ts';
import { canonicalJson } from '../../base/json/json.ts';
import { fitting } from '../../execution/offline/inventory.ts';
import type { Site } from '../../execution/offline/mutants.ts';
import { marksOf, usesEffects } from '../../execution/offline/mutations.ts';
import { layersOf } from '../../execution/offline/source-locator.ts';

const ANY_OBJECT = canonicalJson({ type: 'object' });

/** An agent with the same guards, in which every tool is a fake and every model the stub. */
export function standInFor(site: Site): AgentLayer {
  const { agent, inventory, cells } = site;
  const { system, policy, mode, memory } = agent;
  const tools = inventory.tools
    .filter(({ isOwn }) => !isOwn)
    .map(({ definition: { name, description, input } }) => [
      name,
      {
        description: description || undefined,
        input: canonicalJson(input) === ANY_OBJECT ? undefined : input,
        returns: 'done',
      },
    ]);
  const subagents = Object.entries(agent.subagents ?? {}).map(([name, { model: _, ...rest }]) => [
    name,
    { ...rest, tools: fitting(inventory, rest.tools) },
  ]);
  const layers = cells.slice(0, 1).flatMap(layersOf).reverse();
  const parts = {
    limits: Object.assign({}, ...layers.map(({ layer }) => layer.limits)),
    marks: marksFor(site),
    subagents: Object.fromEntries(subagents),
    tools: Object.fromEntries(tools),
  };
  const filled = Object.entries(parts).filter(([, part]) => Object.keys(part).length > 0);
  return { system, policy, mode, memory, ...Object.fromEntries(filled) };
}

/** A fake has none of a built-in tool's traits, so those that the gate would use are written as marks. */
function marksFor({ agent, inventory }: Site): Record<string, Marks> {
  const { tools } = inventory;
  const kept = fitting(inventory, Object.keys(agent.marks ?? {}));
  const marks = Object.fromEntries(Object.entries(agent.marks ?? {}).filter(([name]) => kept?.includes(name)));
  const usesTrust = tools.some((tool) => marksOf(agent, tool).high_impact);
  for (const tool of tools.filter(({ isOwn, traits }) => traits && !isOwn)) {
    const { name } = tool.definition;
    const { effect, untrusted } = marksOf(agent, tool);
    const used = { ...(usesEffects(agent) && effect && { effect }), ...(usesTrust && untrusted && { untrusted }) };
    if (Object.keys(used).length > 0) marks[name] = { ...marks[name], ...used };
  }
  return marks;
}
