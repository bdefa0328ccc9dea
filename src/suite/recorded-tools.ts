import { canonicalJson, type Json } from '../base/json/json.ts';
import { jsonSchemaProblem, schemaMismatch } from '../base/json/schema.ts';
import { groupBy } from '../base/maps.ts';
import type { ToolCallEvent } from '../core/event.ts';
import type { ToolSpec } from '../core/spec/tool.ts';
import type { ToolDefinition } from '../core/tool.ts';
import { argsOf } from '../core/turns.ts';

/** Gives each recorded tool a name that a suite accepts, and no two the same. */
export function createToolNamer(recorded: readonly string[]): (name: string) => string {
  const tidy = (name: string) =>
    name
      .replace(/[^\w-]/g, '_')
      .replace(/^__proto__$/, 'proto')
      .slice(0, 64) || 'tool';
  const names = new Map(recorded.filter((name) => tidy(name) === name).map((name) => [name, name]));
  const taken = new Set(names.keys());
  for (const name of recorded) {
    if (names.has(name)) continue;
    let free = tidy(name);
    for (let copy = 2; taken.has(free); copy++) free = `${tidy(name).slice(0, 58)}_${copy}`;
    names.set(name, free);
    taken.add(free);
  }
  return (name) => names.get(name) ?? name;
}

/** A call that was invalid keeps its arguments, so that it is invalid again. */
export function scriptedArgs(call: ToolCallEvent): Json {
  return call.status === 'invalid' ? call.args : argsOf(call);
}

/** A fake that answers `calls` as they were answered. Other arguments fail, as nothing is known of their results. */
export function fakeOf(definition: ToolDefinition | undefined, calls: readonly ToolCallEvent[]): ToolSpec {
  const given = definition?.input;
  const fits = (call: ToolCallEvent) => call.status === 'invalid' || !schemaMismatch(given ?? true, argsOf(call));
  const isTelling = given && Object.keys(given).some((key) => key !== 'type');
  const input = isTelling && !jsonSchemaProblem(given) && calls.every(fits) ? given : undefined;

  const answered = calls.filter(
    (call) => call.status !== 'denied' && !schemaMismatch(input ?? { type: 'object' }, scriptedArgs(call)),
  );
  const byArgs = groupBy(answered, (call) => canonicalJson(argsOf(call)));
  // A call is answered by the first case that it matches, so the cases with the most arguments go first.
  const cases = [...byArgs]
    .sort(([a], [b]) => b.length - a.length)
    .map(([, same]) => {
      const reactions = same.map(reactionOf);
      const isConstant = new Set(reactions.map(canonicalJson)).size === 1;
      return { args: argsOf(same[0] as ToolCallEvent), ...(isConstant ? reactions[0] : { sequence: reactions }) };
    });
  const answers = cases.length > 0 ? { cases } : { fail: 'No result of this tool was recorded.' };
  return { description: definition?.description || undefined, input, ...answers };
}

function reactionOf({ status, output }: ToolCallEvent): Pick<ToolSpec, 'returns' | 'fail'> {
  if (status === 'ok') return { returns: output };
  return { fail: output || (status === 'skipped' ? 'No result was recorded.' : '') };
}
