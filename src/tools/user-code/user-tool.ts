import { inspect } from 'node:util';
import type { core } from 'zod';
import { describeError } from '../../base/error.ts';
import {
  firstDifference,
  formatPath,
  isRecord,
  type Json,
  type JsonObject,
  parseJson,
  stringifyJson,
} from '../../base/json/json.ts';
import { jsonSchemaProblem } from '../../base/json/schema.ts';
import type { ToolDefinition } from '../../core/tool.ts';
import type { ToolContext, UserTool } from '../define.ts';
import { ownZod } from './load-module.ts';
import type { ToolAnswer } from './protocol.ts';
import { returnedParts } from './returned-parts.ts';

export type AnyTool = UserTool<unknown, unknown>;
type Standard = core.$ZodType['~standard'] & Partial<Pick<core.ZodStandardSchemaWithJSON<core.$ZodType>, 'jsonSchema'>>;

export function isTool(value: unknown): value is AnyTool {
  return isRecord(value) && typeof value.run === 'function';
}

export function describeTool(name: string, tool: AnyTool): ToolDefinition {
  const { description = '' } = tool;
  if (typeof description !== 'string') throw new Error(`the \`description\` of ${name} must be text`);
  try {
    return { name, description, input: inputSchemaOf(tool) };
  } catch (cause) {
    throw new Error(`the \`input\` of ${name} cannot be shown to a model`, { cause });
  }
}

function inputSchemaOf(tool: AnyTool): JsonObject {
  const { input = { type: 'object' } } = tool;
  const standard = standardOf(tool);
  if (!standard && (!isRecord(input) || Object.values(input).some((part) => isRecord(part) && '~standard' in part))) {
    throw new Error('write z.object({ … }) or a JSON Schema');
  }
  const { $schema: _dialect, ...schema } = toJson(standard ? convert(input, standard) : input) as JsonObject;
  if ((schema.type ?? 'object') !== 'object') throw new Error('the arguments must be an object');
  const problem = jsonSchemaProblem(schema);
  if (problem) throw new Error(problem);
  return schema;
}

function convert(schema: object, standard: Standard): unknown {
  if (standard.jsonSchema) return standard.jsonSchema.input({ target: 'draft-2020-12' });
  if ('_zod' in schema) return ownZod().toJSONSchema(schema as core.$ZodType, { io: 'input' });
  throw new Error("it needs zod 4, which `import { z } from 'retake-evals'` gives");
}

function standardOf({ input }: AnyTool): Standard | undefined {
  return input?.['~standard'] as Standard | undefined;
}

export async function runTool(tool: AnyTool, args: JsonObject, context: ToolContext<unknown>): Promise<ToolAnswer> {
  try {
    const parsed = (await standardOf(tool)?.validate(args)) ?? { value: args };
    if (parsed.issues) {
      const reasons = parsed.issues.map(({ path = [], message }) => {
        const place = formatPath(path.map((part) => (typeof part === 'object' ? part.key : part)));
        return place ? `${place}: ${message}` : message;
      });
      return { status: 'invalid', output: `Invalid arguments: ${reasons.join('; ')}` };
    }
    const value = await tool.run(parsed.value, context);
    return returnedParts(value, asText) ?? { status: 'ok', output: asText(value) };
  } catch (error) {
    return {
      status: 'failed',
      output: isRecord(error) && !(error instanceof Error) ? inspect(error) : describeError(error),
    };
  }
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : (toJsonText(value) ?? '');
}

/** The tools' starting states merged by key, or undefined when none has one. */
export function initialState(tools: ReadonlyMap<string, AnyTool>): Record<string, unknown> | undefined {
  const state: Record<string, unknown> = {};
  const owners = new Map<string, string>();
  const seen = new Set<unknown>();
  for (const [name, tool] of tools) {
    if (tool.state === undefined || seen.has(tool.state)) continue;
    seen.add(tool.state);
    const part = typeof tool.state === 'function' ? tool.state() : undefined;
    if (!isRecord(part) || Object.getPrototypeOf(part) !== Object.prototype) {
      throw new Error(`the \`state\` of ${name} must be a function that returns a plain object`);
    }
    // A copy, or data that the module holds would carry one trial's changes into the next.
    for (const [key, value] of Object.entries(structuredClone(part))) {
      if (owners.has(key) && firstDifference(toJson(state[key]), toJson(value))) {
        throw new Error(`${owners.get(key)} and ${name} start \`state.${key}\` with different values`);
      }
      owners.set(key, name);
      state[key] = value;
    }
  }
  return seen.size > 0 ? state : undefined;
}

export function toJson(value: unknown): Json {
  return parseJson(toJsonText(value) ?? 'null');
}

/** Plain JSON would turn a Map or a Set into `{}` without a word. */
function toJsonText(value: unknown): string | undefined {
  return stringifyJson(value, (_key, item: unknown) => {
    if (item instanceof Map) return Object.fromEntries(item);
    if (item instanceof Set) return [...item];
    return item;
  });
}
