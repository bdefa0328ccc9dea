import { ConfigError, formatProblem, type Problem } from '../../base/error.ts';
import type { Toolbox, ToolDefinition } from '../../core/tool.ts';
import type { ToolRef } from './protocol.ts';
import type { Session } from './session.ts';
import type { UserCode } from './user-code.ts';

interface ModuleToolSpec extends ToolRef {
  description: string | undefined;
}

export async function prepareModuleTools(
  specs: readonly ModuleToolSpec[],
  userCode: UserCode,
): Promise<(session: Session) => Toolbox> {
  const refs = specs.map(({ name, module }) => ({ name, module }));
  const definitions = await describeTools(specs, userCode);
  const start = await userCode.startingState(refs);
  if ('problem' in start) throw new ConfigError([start.problem]);

  return (session) => {
    session.useTools(refs, start.value);
    return {
      tools: definitions.map((definition) => ({
        definition,
        run: (args, step, call) => session.runTool(definition.name, args, step, call),
      })),
      outcome: () => session.outcome(),
      close: () => session.close(),
    };
  };
}

async function describeTools(specs: readonly ModuleToolSpec[], userCode: UserCode): Promise<ToolDefinition[]> {
  const definitions: ToolDefinition[] = [];
  // By their text, since the tools of one broken file share its problem.
  const problems = new Map<string, Problem>();
  for (const { name, module, description } of specs) {
    const reply = await userCode.inspect('describeTool', { name, module });
    if ('problem' in reply) problems.set(formatProblem(reply.problem), reply.problem);
    else definitions.push({ ...reply.value, description: description ?? reply.value.description });
  }
  if (problems.size > 0) throw new ConfigError([...problems.values()]);
  return definitions;
}
