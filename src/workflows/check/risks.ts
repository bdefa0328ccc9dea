import type { AgentConfig } from '../../agent/config.ts';
import { entriesFor, matchesAny } from '../../agent/names.ts';
import { sandboxOf } from '../../core/spec/workspace.ts';
import { isAlwaysDenied, runnableCalls } from '../../execution/offline/counterexample.ts';
import type { Inventory, KnownTool } from '../../execution/offline/inventory.ts';
import { marksOf } from '../../execution/offline/mutations.ts';
import type { SourceLocator } from '../../execution/offline/source-locator.ts';
import type { Cell } from '../../plan/plan.ts';
import type { RawFinding } from './finding.ts';

/** Words that, in a tool's name, say that it spends, sends, destroys or runs something. */
const HIGH_IMPACT = new Set(
  'bash buy cancel charge delete deploy destroy drop erase exec execute grant pay post publish purchase push refund remove revoke send shell transfer upload wire'.split(
    ' ',
  ),
);

export function risksOf(cell: Cell, inventory: Inventory, locator: SourceLocator): RawFinding[] {
  const { agent } = cell;
  const risks: RawFinding[] = [];
  const add = (key: keyof AgentConfig, message: string) =>
    risks.push({ kind: 'risky-setup', location: locator.of(cell, key), message });

  const untrusted = inventory.tools.find((tool) => marksOf(agent, tool).untrusted && !isAlwaysDenied(agent, tool));
  const source = untrusted?.definition.name ?? (!inventory.isComplete && agent.mcp && agent.policy && 'an MCP server');
  const exposed = (source ? runnableCalls(agent, inventory) : [])
    .filter(({ tool, decision }) => decision === 'allow' && isUngated(agent, tool))
    .map(({ tool }) => tool.definition.name);
  if (exposed.length > 0) {
    add(
      agent.marks ? 'marks' : 'tools',
      `${source} brings in untrusted content, and ${exposed.join(', ')} may then run without approval; ` +
        'mark it `high_impact: true` (or `false`, if it is harmless), or make its rule an `ask`',
    );
  }
  if (agent.mcp && agent.policy?.tools?.['*']?.decision === 'allow') {
    add('policy', 'the rule for `*` allows whatever tools an MCP server offers, now or later; list the ones you need');
  }
  const { module, unconfined } = sandboxOf(agent);
  if (module)
    add(
      'sandbox',
      "`module` runs the agent's commands in a sandbox that Retake cannot check, so they may have all of your rights",
    );
  else if (unconfined) add('sandbox', "`unconfined` runs the agent's commands with all of your rights");
  return risks;
}

/** Whether a tool's name suggests high impact, and no mark, condition or guard restricts it. */
function isUngated(agent: AgentConfig, tool: KnownTool): boolean {
  const { name } = tool.definition;
  const { high_impact, effect } = marksOf(agent, tool);
  const words = name.split(/[_-]|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  if (high_impact !== undefined || effect === 'read' || !words.some((word) => HIGH_IMPACT.has(word))) return false;
  // A shell with no hosts reaches nothing but its own workspace.
  if (name === 'bash' && tool.traits && !tool.traits.untrusted) return false;
  const isConditional = entriesFor(agent.policy?.tools, name).some(([, rule]) => rule.decision === 'ask' || rule.only);
  return !isConditional && !(agent.guard && matchesAny(agent.guard.tools ?? ['*'], name));
}
