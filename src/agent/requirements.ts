import { isAppsOwn } from '../core/spec/app.ts';
import { isFunctionRef } from '../core/spec/function-ref.ts';
import { agentModuleOf } from '../core/spec/harness.ts';
import { isStub, type ModelSpec } from '../core/spec/model.ts';
import { workspaceOf } from '../core/spec/workspace.ts';
import type { AgentConfig } from './config.ts';

/** Every model that the suite names for an agent. An app may ask for others. */
export function modelsOf(agent: AgentConfig): ModelSpec[] {
  const roles = [agent.guard, agent.router, agent.context, agent.verifier, agent.user];
  const mapped = isStub(agent.model) ? [] : Object.values(agent.app?.models ?? {});
  const actors = actorsOf(agent).filter((spec) => !isAppsOwn(spec));
  return [...actors, ...mapped, ...roles.flatMap((role) => role?.model ?? [])];
}

/** The models that take turns. */
export function actorsOf({ model, router, subagents }: AgentConfig): ModelSpec[] {
  const others = [...Object.values(router?.routes ?? {}), ...Object.values(subagents ?? {})];
  return [model, ...others.flatMap((other) => other.model ?? [])];
}

/** The user's functions that the harness itself calls. */
export function functionsOf({ hooks, approver }: AgentConfig): string[] {
  return [...Object.values(hooks ?? {}), typeof approver === 'object' && approver?.module].flatMap((ref) => ref || []);
}

/** Each of the user's modules that may answer a step, after its role. */
export function modulesOf({ harness, tools, hooks, approver }: AgentConfig): [role: string, module: string][] {
  const roles = [
    ...Object.entries(tools).map(([name, { module }]) => [`the tool ${name}`, module]),
    ...Object.entries(hooks ?? {}).map(([point, module]) => [`the ${point} hook`, module]),
    ['the agent', agentModuleOf(harness)],
    ['the approver', typeof approver === 'object' ? approver?.module : undefined],
  ];
  return roles.filter((role): role is [string, string] => Boolean(role[1]) && !isFunctionRef(role[1]));
}

/** Whether a tool is a function of a suite that was given as an object. */
export function hasFunctionTools({ tools }: AgentConfig): boolean {
  return Object.values(tools).some(({ module }) => isFunctionRef(module));
}

/** An agent from a module calls whatever models it likes, so it counts as paid. */
export function costsMoney(agent: AgentConfig): boolean {
  return isAppsOwn(agent.model) || !modelsOf(agent).every(isStub) || agentModuleOf(agent.harness) !== undefined;
}

/** Whether anything but the suite itself answers the agent's calls. */
export function hasRealTools(agent: AgentConfig): boolean {
  return (
    modulesOf(agent).length > 0 ||
    workspaceOf(agent) !== undefined ||
    agent.mcp !== undefined ||
    agent.app !== undefined ||
    agent.approver === 'terminal' ||
    functionsOf(agent).length > 0
  );
}
