import { type AgentConfig, mergeAgent } from '../agent/config.ts';
import { ConfigError } from '../base/error.ts';
import { checkModelFlag } from '../core/spec/model.ts';
import { agentFor } from '../suite/agent-for.ts';
import type { Suite, Task } from '../suite/types.ts';
import type { RunOptions } from './options.ts';

export interface Variant {
  name: string;
  /** Without any task's own keys. */
  config: AgentConfig;
  /** Equal agents are the same object. Undefined for a task that an ablation leaves out. */
  agentOf(task: Task): AgentConfig | undefined;
  /** For an ablation, the name of the variant that has the part. */
  cutFrom?: string;
}

/** Refuses a `--variant` that no suite has, which would otherwise narrow the run in silence. */
export function checkVariantNames(suites: readonly Suite[], { variants = [] }: RunOptions): void {
  const known = new Set(suites.flatMap((suite) => Object.keys(suite.variants ?? {})));
  const unknown = variants.find((name) => !known.has(name));
  if (unknown === undefined) return;
  const choices = known.size > 0 ? `the suites have: ${[...known].join(', ')}` : 'no suite has `variants`';
  throw new ConfigError(`--variant ${unknown}: there is no such variant; ${choices}`);
}

/**
 * Each named variant with each `--model`. A variant with a model of its own keeps it, so `--model` leaves it out
 * unless `--variant` asks for it: naming one model never spends money on another.
 */
export function variantsOf(suite: Suite, { models = [], variants: chosen = [] }: RunOptions): Variant[] {
  for (const id of models) checkModelFlag('--model', id);
  const hasModel = (name: string | undefined) => name !== undefined && suite.variants?.[name]?.model !== undefined;
  const written = Object.keys(suite.variants ?? {});
  let names: (string | undefined)[] = written.filter((name) => models.length === 0 || !hasModel(name));
  if (chosen.length > 0) names = [...new Set(chosen)].filter((name) => written.includes(name));
  else if (names.length === 0) names = [undefined];
  return names.flatMap((name) =>
    models.length === 0 || hasModel(name)
      ? createVariant(suite, name, undefined)
      : [...new Set(models)].map((id) => createVariant(suite, name, id)),
  );
}

/** Naming the suite's own model changes nothing, not even the name, so the recordings are shared. */
function createVariant(suite: Suite, name: string | undefined, modelId: string | undefined): Variant {
  const own = mergeAgent(suite.agent).model.id;
  const model = modelId === undefined || modelId === own ? undefined : { model: { id: modelId } };
  const layerOf = (task?: Task) => (name === undefined ? undefined : (task?.suiteVariants ?? suite.variants)?.[name]);
  return {
    name: name === undefined ? (modelId ?? own) : model ? `${name}@${modelId}` : name,
    config: mergeAgent(suite.agent, layerOf(), model),
    agentOf: (task) => agentFor(suite, task, layerOf(task), model),
  };
}
