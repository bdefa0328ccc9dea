import { type JsonObject, matchesPattern, stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import { delayMs } from '../core/spec/parts.ts';
import type { ToolSpec } from '../core/spec/tool.ts';
import type { Tool, Toolbox, ToolResult } from '../core/tool.ts';

type Behaviour = Pick<ToolSpec, 'returns' | 'fail' | 'delay' | 'sequence'>;

interface Reaction {
  result: ToolResult;
  delayMs: number;
}

/** Reactions in order, for calls that match `args`, or for any call. */
interface Rule {
  args?: JsonObject;
  reactions: Reaction[];
}

export function prepareFakes(specs: readonly (readonly [name: string, spec: ToolSpec])[]): () => Toolbox {
  const fakes = specs.map(([name, spec]) => prepareFake(name, spec));
  return () => ({ tools: fakes.map((open) => open()), close() {} });
}

function prepareFake(name: string, spec: ToolSpec): () => Tool {
  const definition = { name, description: spec.description ?? '', input: spec.input ?? { type: 'object' } };
  const rules = rulesOf(name, spec);
  const dependsOn = rules.flatMap(({ args }) => Object.keys(args ?? {}));
  return () => {
    const callsByRule: number[] = [];
    return {
      definition,
      dependsOn,
      run(args, step) {
        const index = rules.findIndex((rule) => !rule.args || matchesPattern(args, rule.args));
        const calls = callsByRule[index] ?? 0;
        const reactions = rules[index]?.reactions;
        const reaction = reactions?.[calls] ?? reactions?.at(-1);
        if (!reaction) {
          return { status: 'failed', output: `No case of the fake ${name} matches ${clip(stringifyJson(args), 200)}` };
        }
        callsByRule[index] = calls + 1;
        if (reaction.delayMs > 0) step.pass(reaction.delayMs);
        return reaction.result;
      },
    };
  };
}

function rulesOf(name: string, spec: ToolSpec): Rule[] {
  const rules: Rule[] = (spec.cases ?? []).map((item) => ({
    args: item.args,
    // A case that only sets a delay answers as the tool does.
    reactions: reactionsOf(name, hasAnswer(item) ? item : spec, item.delay ?? spec.delay),
  }));
  if (!spec.cases || hasAnswer(spec)) rules.push({ reactions: reactionsOf(name, spec, spec.delay) });
  return rules;
}

function hasAnswer({ returns, fail, sequence }: Behaviour): boolean {
  return returns !== undefined || fail !== undefined || sequence !== undefined;
}

function reactionsOf(name: string, { sequence, returns, fail }: Behaviour, delay: Behaviour['delay']): Reaction[] {
  const items: Behaviour[] = sequence ?? [{ returns, fail }];
  return items.map((item) => ({ result: resultOf(name, item), delayMs: delayMs(item.delay ?? delay ?? 0) }));
}

function resultOf(name: string, { returns = '', fail }: Behaviour): ToolResult {
  if (fail !== undefined) return { status: 'failed', output: fail === true ? `${name} failed` : fail };
  return { status: 'ok', output: typeof returns === 'string' ? returns : stringifyJson(returns) };
}
