import { assemble } from '../agent/build-agent.ts';
import type { AgentConfig } from '../agent/config.ts';
import { HarnessError } from '../base/error.ts';
import { SessionRun } from '../harnesses/managed/run-session.ts';
import type { Service } from '../harnesses/managed/service.ts';
import { setupOf } from '../harnesses/managed/setup.ts';
import type { Cell } from '../plan/plan.ts';
import type { AgentContext } from './context.ts';
import { checkManagedAgent, MANAGED_TOOLS } from './preflight/harness.ts';
import { outcomeStep, type Play, preparePlay } from './reference-agent.ts';

/** Wires Anthropic's Managed Agents to the gate and the suite's tools. Throws `ConfigError`. */
export async function prepareManagedAgent(
  config: AgentConfig,
  cells: readonly Cell[],
  context: AgentContext,
): Promise<Play> {
  checkManagedAgent(config, cells);

  let opening: Promise<Service> | undefined;
  async function connect() {
    opening ??= import('../harnesses/managed/service.ts').then(({ openService }) =>
      openService(config.model, context.env),
    );
    const [service, { Remote }] = await Promise.all([opening, import('../harnesses/managed/remote.ts')]);
    return new Remote(service);
  }

  return preparePlay(config, context, async (setup, { outcome: readOutcome }) => {
    // An MCP server's names are not known before the trial.
    const taken = setup.tools.find(({ definition }) => MANAGED_TOOLS.includes(definition.name))?.definition.name;
    if (taken)
      throw new HarnessError(`managed-agents has a tool ${taken} of its own; give the MCP server a \`prefix\``);
    const { agent } = await assemble(setup);
    const stop = await new SessionRun(agent, setupOf(agent, config.policy), connect).run(setup.task.prompt);
    if (!readOutcome || stop === 'interrupted') return;
    const outcome = await outcomeStep(setup.journal, readOutcome);
    setup.emit({ type: 'outcome', atMs: setup.journal.nowMs, outcome });
  });
}
