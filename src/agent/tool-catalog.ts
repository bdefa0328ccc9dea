import { HarnessError } from '../base/error.ts';
import { shortHash } from '../base/hash.ts';
import { isRecord, stringifyJson } from '../base/json/json.ts';
import { clip, cutToHeadAndTail } from '../base/text.ts';
import type { ToolCall } from '../core/model/message.ts';
import type { ToolDefinition } from '../core/tool.ts';
import { matchesAny } from './names.ts';
import type { Parts } from './parts/schema.ts';
import { type AgentTool, definitionOf, note, type OwnTool, type Scope, TEXT } from './scope.ts';

const HOUSEKEEPING = { effect: 'read', isHousekeeping: true } as const;
const USE_TOOL = 'use_tool';

/**
 * One agent's tools, and what is kept out of its context: definitions until they are loaded, and long outputs.
 * A loaded definition arrives as a result, so the list that heads each request never changes.
 */
export class ToolCatalog {
  readonly definitions: readonly ToolDefinition[];
  readonly #tools = new Map<string, AgentTool>();
  readonly #unloaded = new Set<string>();
  readonly #hasOnDemand: boolean;
  readonly #files: Map<string, string> | undefined;

  constructor(tools: readonly AgentTool[], context: Parts['context']) {
    const onDemand = tools.filter(({ definition }) => matchesAny(context?.on_demand ?? [], definition.name));
    const all = [...tools];
    for (const { definition } of onDemand) this.#unloaded.add(definition.name);
    this.#hasOnDemand = onDemand.length > 0;
    if (this.#hasOnDemand) all.push(this.#loadTools(onDemand.map((tool) => tool.definition)), useTool());
    if (context && context.offload !== false && tools.length > 0) {
      this.#files = new Map();
      all.push(readOutput(this.#files));
    }
    for (const tool of all) {
      const { name } = tool.definition;
      if (this.#tools.has(name)) throw new HarnessError(`two tools are named ${name}; rename yours`);
      this.#tools.set(name, tool);
    }
    this.definitions = all.map((tool) => tool.definition).filter(({ name }) => !this.#unloaded.has(name));
  }

  /** The call that a `use_tool` stands for, so that the gate and the graders see the real tool. */
  unwrap(call: ToolCall): ToolCall {
    if (!this.#hasOnDemand || call.name !== USE_TOOL || !isRecord(call.args)) return call;
    const { name, args = {} } = call.args;
    return typeof name === 'string' ? { id: call.id, name, args } : call;
  }

  /** The tool, or what to tell the model. */
  find(name: string): AgentTool | string {
    if (this.#unloaded.has(name)) return `${name} is not loaded yet. Get its definition from load_tools first.`;
    return (
      this.#tools.get(name) ??
      `There is no tool named ${name}. The tools are: ${[...this.#tools.keys()].join(', ') || 'none'}.`
    );
  }

  shorten(scope: Scope, output: string, callId: string): string {
    const cut = cutToHeadAndTail(output, scope.limits.max_tool_output_chars);
    if (!this.#files) return cut;
    // Named for its content, so that a repeated result still looks repeated.
    const file = `outputs/${shortHash(output).slice(0, 8)}.txt`;
    // Delete first, so that a repeated output becomes the newest entry.
    this.#files.delete(file);
    this.#files.set(file, output);
    note(scope, 'context', 'offload', `${output.length} characters moved to ${file}`, { callId, data: { file } });
    return `${cut}\n[The whole output is in ${file}. Open it with read_output.]`;
  }

  #loadTools(definitions: readonly ToolDefinition[]): OwnTool {
    const listed = definitions.map(
      ({ name, description }) => `- ${name}: ${clip(description.split('\n')[0] ?? '', 100)}`,
    );
    const description = `Gives the definitions of further tools, which you then call through ${USE_TOOL}.\n${listed.join('\n')}`;
    const names = { type: 'array', minItems: 1, items: { enum: definitions.map(({ name }) => name) } };
    return {
      definition: definitionOf('load_tools', description, { names }),
      traits: HOUSEKEEPING,
      isWhole: true,
      answer: (args, caller, callId) => {
        const wanted = args.names as string[];
        for (const name of wanted) this.#unloaded.delete(name);
        note(caller, 'context', 'load_tools', wanted.join(', '), { callId, data: { names: wanted } });
        return { status: 'ok', output: stringifyJson(definitions.filter(({ name }) => wanted.includes(name))) };
      },
    };
  }
}

/** Only a call that could not be unwrapped is answered here. */
function useTool(): OwnTool {
  return {
    definition: definitionOf(USE_TOOL, 'Calls a tool that load_tools has given you.', {
      name: TEXT,
      args: { type: 'object' },
    }),
    traits: HOUSEKEEPING,
    answer: () => ({ status: 'invalid', output: `${USE_TOOL} cannot call itself.` }),
  };
}

function readOutput(files: ReadonlyMap<string, string>): OwnTool {
  const description = 'Reads part of a long tool output that was moved to a file, from a character offset.';
  return {
    definition: definitionOf(
      'read_output',
      description,
      {},
      { file: { ...TEXT, description: 'Default: the latest.' }, offset: { type: 'integer', minimum: 0 } },
    ),
    traits: HOUSEKEEPING,
    isWhole: true,
    answer({ file = [...files.keys()].at(-1) ?? '', offset = 0 }, { limits }) {
      const text = files.get(String(file));
      if (text === undefined) {
        return {
          status: 'failed',
          output: `There is no such file. The files are: ${[...files.keys()].join(', ') || 'none'}.`,
        };
      }
      let end = Number(offset) + Math.max(1, limits.max_tool_output_chars);
      if (/[\udc00-\udfff]/.test(text[end] ?? '')) end++;
      const more = end < text.length ? `\n[${text.length - end} more characters from offset ${end}]` : '';
      return { status: 'ok', output: text.slice(Number(offset), end).toWellFormed() + more };
    },
  };
}
