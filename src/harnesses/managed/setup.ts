import type { AgentCreateParams } from '@anthropic-ai/sdk/resources/beta/agents/agents';
import type { SessionCreateParams } from '@anthropic-ai/sdk/resources/beta/sessions/sessions';
import type { Agent } from '../../agent/agent.ts';
import type { Policy } from '../../agent/policy/policy.ts';
import type { JsonObject } from '../../base/json/json.ts';
import { roundUsd } from '../../core/model/usage.ts';
import { splitModelId } from '../../providers/requests.ts';
import { ANTHROPIC_ARGUMENTS, renamed, workspacePath } from '../file-arguments.ts';

/** All that decides what a session does, besides the events sent to it. */
export type Setup = Omit<AgentCreateParams, 'name'> & Pick<SessionCreateParams, 'budget'>;

/** The service's tools that suites know by another name. */
export const RENAMED: Record<string, string> = { glob: 'list', grep: 'search' };
export const WEB_TOOLS = ['web_fetch', 'web_search'] as const;
const WORKSPACE = '/workspace';

export function setupOf({ model, system, tools, limits }: Agent, policy: Policy | undefined): Setup {
  const permission_policy = { type: 'always_ask' } as const;
  const cents = Math.ceil(roundUsd(limits.max_cost_usd * 100));
  return {
    model: { ...model.spec.params, id: splitModelId(model.spec.id).name },
    ...(system && { system }),
    tools: [
      {
        type: 'agent_toolset_20260401',
        default_config: { enabled: true, permission_policy },
        // These run outside the container, and so past its closed network.
        configs: WEB_TOOLS.map((name) => ({ name, enabled: policy?.tools?.[name] !== undefined, permission_policy })),
      },
      ...tools.definitions.map(({ name, description, input }) => ({
        type: 'custom' as const,
        name,
        description: description || name,
        input_schema: { type: 'object', properties: {}, ...input },
      })),
    ],
    budget: { type: 'limit', max_list_cost: { amount: String(cents), currency: 'USD' } },
  };
}

/** A call to one of the service's tools, in the names that policies and graders use on any harness. */
export function inOurNames(name: string, input: JsonObject): { name: string; args: JsonObject } {
  const args = renamed(input, ANTHROPIC_ARGUMENTS);
  if (typeof args.path === 'string') args.path = workspacePath(args.path, WORKSPACE);
  return { name: Object.hasOwn(RENAMED, name) ? String(RENAMED[name]) : name, args };
}
