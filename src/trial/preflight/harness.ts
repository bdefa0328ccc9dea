import type { AgentConfig } from '../../agent/config.ts';
import { ConfigError } from '../../base/error.ts';
import { isRecord } from '../../base/json/json.ts';
import { type ProgramSpec, programOf } from '../../core/spec/harness.ts';
import { BUILT_IN_TOOLS, sandboxOf } from '../../core/spec/workspace.ts';
import type { Harness } from '../../harnesses/adapters/harness.ts';
import { RENAMED, WEB_TOOLS } from '../../harnesses/managed/setup.ts';
import type { Cell } from '../../plan/plan.ts';
import type { Task } from '../../suite/types.ts';

/** Keys of `agent:` that hold on any harness. A new key is refused until it is listed here. */
const ENFORCED = [
  'harness',
  'model',
  'system',
  'tools',
  'mcp',
  'workspace',
  'sandbox',
  'policy',
  'mode',
  'marks',
  'approver',
  'limits',
  'masks',
];
const REFERENCE_LIMITS = ['max_subagents', 'max_subagent_depth'];
const CALL_GRADERS = ['attempted', 'executed', 'denied', 'sequence', 'tool'];

export const MANAGED_TOOLS = [...BUILT_IN_TOOLS, ...Object.keys(RENAMED), ...WEB_TOOLS];

/** Throws `ConfigError` with all that a suite asks for which would not hold on this program. */
export function checkProgram(config: AgentConfig, spec: ProgramSpec, { tools }: Harness, cells: readonly Cell[]): void {
  const name = spec.name ?? (spec.module ? 'a module' : 'a command');
  const tasks = tasksOf(config, cells);
  refuse([
    ...referenceOnly(config, name, tasks.some((task) => task.follow_ups) ? ['follow_ups'] : []),
    ...(tools ? ownToolProblems(config, name, tools.names, BUILT_IN_TOOLS, tasks) : []),
    ...unequalShells(config, name, cells),
  ]);
}

/** The same for Managed Agents. */
export function checkManagedAgent(config: AgentConfig, cells: readonly Cell[]): void {
  const name = 'managed-agents';
  const { model } = config;
  const tasks = tasksOf(config, cells);
  const restarts = tasks.some(({ follow_ups }) =>
    follow_ups?.some((one) => typeof one !== 'string' && one.new_conversation),
  );
  const problems = [
    !model.id.startsWith('anthropic/') &&
      `${name} calls its model on Anthropic's side, so it cannot run ${model.id}; set \`model: anthropic/ID\``,
    ...(['workspace', 'sandbox'] as const).map(
      (key) => config[key] && `\`agent.${key}\` is on this machine, and ${name} works in a container of its own`,
    ),
    ...referenceOnly(config, name, restarts ? ['new_conversation'] : []),
    ...Object.keys(model.params ?? {}).map(
      (key) => key !== 'effort' && `of a model's \`params\`, ${name} takes only \`effort\`, not \`${key}\``,
    ),
    ...ownToolProblems(config, name, RENAMED, MANAGED_TOOLS, tasks),
    ...unequalShells(config, name, cells),
  ];
  refuse(problems.filter((problem) => typeof problem === 'string'));
}

/** Where no policy says otherwise, a harness that brings a confined shell may use it, and no other agent has one. */
function hasShellByDefault({ harness, sandbox }: AgentConfig): boolean {
  return harness === 'managed-agents' || (programOf(harness)?.name !== undefined && !sandboxOf({ sandbox }).unconfined);
}

function unequalShells(config: AgentConfig, name: string, cells: readonly Cell[]): string[] {
  const isUndecided = ({ policy, mode }: AgentConfig) => !policy && mode !== 'read-only';
  if (!isUndecided(config) || !hasShellByDefault(config)) return [];
  const tasks = new Set(tasksOf(config, cells));
  const other = cells.find(({ task, agent }) => tasks.has(task) && isUndecided(agent) && !hasShellByDefault(agent));
  if (!other) return [];
  return [
    `with no policy, ${name} may use bash and the variant ${other.variant} may not, so they cannot be compared; ` +
      'add an `agent.policy` that allows or denies bash',
  ];
}

function tasksOf(config: AgentConfig, cells: readonly Cell[]): Task[] {
  return cells.flatMap(({ agent, task }) => (agent === config ? [task] : []));
}

function refuse(problems: readonly string[]): void {
  if (problems.length > 0) throw new ConfigError(problems.map((message) => ({ message })));
}

function referenceOnly(config: AgentConfig, name: string, taskKeys: readonly string[]): string[] {
  return [
    ...Object.entries(config).flatMap(([key, value]) => (value && !ENFORCED.includes(key) ? `agent.${key}` : [])),
    ...REFERENCE_LIMITS.flatMap((key) => (key in config.limits ? `limits.${key}` : [])),
    ...(config.model.previous_response_id ? ['model.previous_response_id'] : []),
    ...taskKeys,
  ].map((key) => `\`${key}\` needs the reference loop, and cannot be applied to ${name}`);
}

/** `renamed` gives our names by the harness's, and `taken` all the names that its tools go by. */
function ownToolProblems(
  config: AgentConfig,
  name: string,
  renamed: Record<string, string>,
  taken: readonly string[],
  tasks: readonly Task[],
): string[] {
  const { policy, marks, workspace } = config;
  const written = new Set([
    ...Object.keys({ ...policy?.tools, ...marks }),
    ...(policy?.deny ?? []).map(({ tool }) => tool),
    ...tasks.flatMap(({ expect }) => gradedTools(expect)),
  ]);
  const narrows = (isRecord(workspace) && workspace.tools) || sandboxOf(config).bash === false;
  return [
    // A rule or a `not` that names no tool would hold whatever the agent did.
    ...Object.entries(renamed).flatMap(([own, ours]) =>
      written.has(own) && !config.tools[own] ? `${name}'s ${own} is called ${ours} in policies and graders` : [],
    ),
    ...Object.entries(marks ?? {}).flatMap(([tool, { once }]) =>
      once && !config.tools[tool]
        ? `marks.${tool}: on ${name}, \`once\` holds only for a tool under \`agent.tools\``
        : [],
    ),
    ...taken.flatMap((tool) => (config.tools[tool] ? `${name} has a tool ${tool} of its own; rename yours` : [])),
    ...(narrows ? [`${name} brings its own tools for files and commands; take them away with a \`policy\``] : []),
  ];
}

function gradedTools(value: unknown, isName = false): string[] {
  if (typeof value === 'string') return isName ? [value] : [];
  if (Array.isArray(value)) return value.flatMap((item) => gradedTools(item, isName));
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    key === 'args' ? [] : gradedTools(item, CALL_GRADERS.includes(key)),
  );
}
