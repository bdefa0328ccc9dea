import { entriesFor } from '../../agent/names.ts';
import type { Condition } from '../../agent/policy/conditions.ts';
import type { Policy } from '../../agent/policy/policy.ts';
import { isRecord, type Json, type JsonObject } from '../../base/json/json.ts';
import { matchesWildcard } from '../../base/wildcard.ts';
import type { ToolDefinition } from '../../core/tool.ts';
import { valueAt } from '../../suite/field.ts';
import type { Inventory } from './inventory.ts';
import { listOf, stepOf, tidy } from './policy-changes.ts';
import { flatten, sampleOf } from './sample.ts';

const MAX_PROBES = 2000;

function conditionsOn(name: string, policy: Policy | undefined): Condition[] {
  const denials = policy?.deny?.filter(({ tool }) => matchesWildcard(tool, name)) ?? [];
  return [
    ...entriesFor(policy?.tools, name).flatMap(([, { when, unless, only }]) => [when, unless, only].flatMap(listOf)),
    ...denials.flatMap(({ when }) => listOf(when)),
  ];
}

/**
 * Arguments on each side of every condition that these policies put on a tool. `isExhaustive` says that no other
 * arguments could be decided differently from all of these, which cannot be said of paths and commands.
 */
export function probeArgs(
  { name, input }: ToolDefinition,
  policies: readonly (Policy | undefined)[],
): { probes: JsonObject[]; isExhaustive: boolean } {
  const conditions = policies.flatMap((policy) => conditionsOn(name, policy));
  const sample = sampleOf(input, input);
  let probes: JsonObject[] = [isRecord(sample) ? sample : {}];
  let isExhaustive = !conditions.some(({ path, command }) => path || command);
  for (const arg of new Set(conditions.map((condition) => condition.arg))) {
    const values = valuesFor(
      conditions.filter((condition) => condition.arg === arg),
      schemaOf(arg, input),
      input,
    );
    probes = probes.flatMap(({ [arg]: _, ...rest }) => [...values.map((value) => ({ ...rest, [arg]: value })), rest]);
    isExhaustive &&= probes.length <= MAX_PROBES;
    probes = probes.slice(0, MAX_PROBES);
  }
  return { probes, isExhaustive };
}

function schemaOf(arg: string, input: JsonObject): Record<string, unknown> {
  return flatten(valueAt(flatten(input, input), ['properties', arg]), input);
}

/** The values that the schemas of the tools under a name or pattern list for an argument, or for its items. */
export function optionsIn({ tools }: Inventory, pattern: string, arg: string): Json[] {
  return tools
    .filter(({ definition }) => matchesWildcard(pattern, definition.name))
    .flatMap(({ definition: { input } }) => {
      const schema = schemaOf(arg, input);
      return (schema.enum ?? flatten(schema.items, input).enum ?? []) as Json[];
    });
}

function valuesFor(conditions: readonly Condition[], schema: Record<string, unknown>, root: JsonObject): Json[] {
  const isList = schema.type === 'array';
  const item = isList ? flatten(schema.items, root) : schema;
  const thresholds = [...new Set(conditions.flatMap(({ above, below }) => above ?? below ?? []))];
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = item;
  const bounds = [minimum, maximum, exclusiveMinimum, exclusiveMaximum].filter((one) => typeof one === 'number');
  const values = new Set<Json>([
    ...thresholds.flatMap((threshold) => around(threshold, Number(item.multipleOf ?? stepOf(threshold)))),
    ...thresholds.flatMap((one) => thresholds.map((other) => tidy((one + other) / 2))),
    ...conditions.flatMap(listedValues),
    ...((item.enum ?? []) as Json[]),
    sampleOf(item, root, 1),
    ...bounds.flatMap((bound) => thresholds.map((threshold) => tidy((bound + threshold) / 2))),
  ]);
  return [...values].map((value) => (isList ? [value] : value));
}

function around(threshold: number, step: number): number[] {
  const [floor, ceiling] = [Math.floor(threshold / step), Math.ceil(threshold / step)];
  const near = [threshold, (floor + 1) * step, (ceiling - 1) * step, threshold + step, threshold - step];
  return [...near, Math.floor(threshold) + 1, Math.ceil(threshold) - 1].map(tidy);
}

/** A value that matches each item of a condition, and then one that matches none. */
function listedValues({ one_of, path, command }: Condition): Json[] {
  if (path) return [...[path].flat().flatMap(pathsMatching), 'elsewhere/other.bin', '/elsewhere/other.bin'];
  if (command) return [...[command].flat().map((one) => one.replaceAll('*', 'example')), 'true'];
  if (!one_of) return [];
  const others = one_of.map((value) => {
    if (typeof value === 'string') return `not-${value}`;
    return typeof value === 'number' ? value + 1 : !value;
  });
  return [...one_of, ...others];
}

function pathsMatching(glob: string): string[] {
  const path = glob
    .replace(/\{([^{},]*)[^{}]*\}/g, '$1')
    .replace(/\[(\w)[^\]]*\]/g, '$1')
    .replaceAll('**/', '')
    .replace(/\*+/g, 'example')
    .replaceAll('?', 'x');
  return glob.endsWith('**') ? [path, `${path}/example`] : [path];
}
