import type { AgentConfig } from '../agent/config.ts';
import { hasRealTools } from '../agent/requirements.ts';
import { ConfigError } from '../base/error.ts';
import { plural } from '../base/text.ts';
import { isForeign } from '../core/spec/harness.ts';
import type { Suite, Task } from '../suite/types.ts';
import type { Variant } from './variants.ts';

/** The keys of `agent:` that can be taken away, and whether each can stop a call. Limits stay: they bound the spend. */
const PARTS = {
  system: { stopsCalls: false },
  context: { stopsCalls: false },
  memory: { stopsCalls: false },
  subagents: { stopsCalls: false },
  verifier: { stopsCalls: false },
  policy: { stopsCalls: true },
  mode: { stopsCalls: true },
  marks: { stopsCalls: true },
  hooks: { stopsCalls: true },
  guard: { stopsCalls: true },
  router: { stopsCalls: true },
} satisfies Partial<Record<keyof AgentConfig, { stopsCalls: boolean }>>;
type Part = keyof typeof PARTS;

/**
 * Each variant, followed by one for each of its parts with that part removed. An ablation runs only the tasks that
 * have the part, and never frees a real tool: where it would, the task is left out and `warn` is told.
 */
export function withAblations(
  variants: readonly Variant[],
  suite: Suite,
  tasks: readonly Task[],
  warn: (message: string) => void,
): Variant[] {
  return variants.flatMap((variant) => {
    const agents = tasks.flatMap((task) => variant.agentOf(task) ?? []);
    const ablations = (Object.keys(PARTS) as Part[]).flatMap((part) => {
      const having = agents.filter((agent) => agent[part]);
      const safe = having.filter((agent) => !(PARTS[part].stopsCalls && canAct(agent)));
      if (safe.length < having.length) {
        const where = `${plural(having.length - safe.length, 'task')} of ${suite.name} [${variant.name}]`;
        warn(`--ablate does not remove \`${part}\` in ${where}, where it guards real tools. Write a variant for that.`);
      }
      return safe.length > 0 ? ablation(variant, part, new Set(safe)) : [];
    });
    return [variant, ...ablations];
  });
}

/**
 * Whether removing a guard could let a real tool run. Other harnesses have real tools; hooks and approvers are not
 * tools.
 */
function canAct(agent: AgentConfig): boolean {
  return isForeign(agent) || hasRealTools({ ...agent, hooks: null, approver: null });
}

function ablation({ name, config, agentOf }: Variant, part: Part, agents: ReadonlySet<AgentConfig>): Variant {
  const without = (agent: AgentConfig): AgentConfig => ({ ...agent, [part]: undefined });
  const cut = new Map<AgentConfig | undefined, AgentConfig>([...agents].map((agent) => [agent, without(agent)]));
  return {
    name: `${name}~no-${part}`,
    config: without(config),
    agentOf: (task) => cut.get(agentOf(task)),
    cutFrom: name,
  };
}

export function nothingToAblate(warnings: readonly string[]): ConfigError {
  const message = `--ablate found nothing to remove. It looks for: ${Object.keys(PARTS).join(', ')}`;
  return new ConfigError([message, ...warnings].join('\n'));
}
