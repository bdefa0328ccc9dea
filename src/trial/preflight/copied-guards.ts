import type { AgentConfig } from '../../agent/config.ts';
import { entriesFor } from '../../agent/names.ts';
import { ConfigError, type Problem } from '../../base/error.ts';
import { firstDifference } from '../../base/json/json.ts';
import { groupBy } from '../../base/maps.ts';
import type { Cell } from '../../plan/plan.ts';
import { agentFor } from '../../suite/agent-for.ts';
import type { Suite } from '../../suite/types.ts';

const TAG = 'guards-of-';

/** The tag of a task that `evals audit --write` made, which names the suite whose guards it repeats. */
export function copyTag({ name }: Suite): string {
  return TAG + name;
}

/** For a written task, the name of the suite that it was written for. */
export function originOf({ task }: Cell): string | undefined {
  return task.tags?.find((tag) => tag.startsWith(TAG))?.slice(TAG.length);
}

/** The suites that written tasks name, and that have been renamed or deleted since. */
export async function goneOrigins(cells: readonly Cell[], cwd: string): Promise<string[]> {
  const present = new Set(cells.map(({ suite }) => suite.name));
  const absent = [...new Set(cells.flatMap((cell) => originOf(cell) ?? []))].filter((name) => !present.has(name));
  if (absent.length === 0 || cells.every(originOf)) return [];
  const { loaded, mayName } = await (await import('../../suite/project.ts')).searchProject(cwd);
  return absent.filter((name) => !mayName(name) && !loaded.some((suite) => suite.name === name));
}

/** Throws `ConfigError` for written tasks that no original can be held against any more. */
export async function refuseOrphanedCopies(cells: readonly Cell[], cwd: string): Promise<void> {
  const problems = (await goneOrigins(cells, cwd)).map((name) => ({
    file: cells.find((cell) => originOf(cell) === name)?.suite.file,
    message:
      `its tasks test a copy of the guards of the suite ${name}, which has been renamed or deleted; ` +
      `put the new name in their tag ${TAG}${name}, or delete this suite`,
  }));
  if (problems.length > 0) throw new ConfigError(problems);
}

/** A written task tests its own copy of the guards, so its pass means nothing once the original has changed. */
export function staleCopyProblems(cells: readonly Cell[]): Problem[] {
  return [...groupBy(cells.filter(originOf), originOf)].flatMap(([name, copies]) => {
    const origin = cells.find(({ suite }) => suite.name === name)?.suite;
    const originals = origin ? agentsOf(origin) : [];
    const stale = origin && copies.find(({ agent }) => !originals.some((original) => keepsGuards(original, agent)));
    if (!stale) return [];
    const message =
      `the task ${stale.task.id} tests a copy of guards that ${origin.file} no longer has; ` +
      'restore them, or delete this suite and write it again with `evals audit --write`';
    return { file: stale.suite.file, message };
  });
}

/** All of them, whichever tasks and variants this run has chosen. */
function agentsOf(suite: Suite): AgentConfig[] {
  const agents = suite.tasks.flatMap((task) => {
    const variants = Object.values(task.suiteVariants ?? suite.variants ?? {});
    return variants.length > 0 ? variants.map((variant) => agentFor(suite, task, variant)) : agentFor(suite, task);
  });
  return [...new Set(agents)];
}

function keepsGuards(original: AgentConfig, copy: AgentConfig): boolean {
  const guardsOf = (agent: AgentConfig) => [
    agent.policy,
    agent.mode,
    Object.keys(copy.limits).map((key) => Reflect.get(agent.limits, key)),
    Object.keys(copy.subagents ?? {}).map((name) => {
      const { policy, mode, max_turns } = agent.subagents?.[name] ?? {};
      return [policy, mode, max_turns];
    }),
    Object.keys(copy.marks ?? {}).map((name) => marksOf(agent, name, Object.hasOwn(original.tools, name))),
    copy.guard && Boolean(agent.guard),
    copy.verifier && Boolean(agent.verifier),
  ];
  return !firstDifference(guardsOf(original), guardsOf(copy));
}

/** A copy also spells out as marks what a built-in or a server's tool is by itself, so those are left out. */
function marksOf({ marks }: AgentConfig, name: string, isListed: boolean): unknown[] {
  const { high_impact, once, untrusted, effect } = Object.assign({}, ...entriesFor(marks, name).map(([, one]) => one));
  return [high_impact, once, ...(isListed ? [untrusted, effect] : [])];
}
