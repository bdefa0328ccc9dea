import type { Condition } from '../../agent/policy/conditions.ts';
import type { Policy, PolicyRule } from '../../agent/policy/policy.ts';
import { type Json, stringifyJson } from '../../base/json/json.ts';
import type { KeyPath } from '../../suite/findings.ts';
import { additionsTo } from './widenings.ts';

type Conditions = PolicyRule['when'];
/** The values that the schemas of these tools list for an argument. */
export type OptionsOf = (tool: string, arg: string) => Json[];

/** One way to weaken a policy. */
export interface PolicyChange {
  kind: 'default' | 'deny' | 'ask' | 'threshold' | 'condition' | 'widening';
  /** The rule, within the policy. */
  at: KeyPath;
  change: string;
  /** The name or pattern of the tools that it bears on. */
  tool: string;
  /** For a threshold, its argument. */
  arg?: string | undefined;
  policy: Policy;
}

type ConditionChange = Pick<PolicyChange, 'kind' | 'change' | 'arg'> & { conditions: Conditions };

export const listOf = (conditions: Conditions): Condition[] => [conditions ?? []].flat();

/** Rounds away floating-point error. */
export const tidy = (value: number) => Number(value.toPrecision(15));

/** 1 for a whole number, and otherwise one in its last decimal place. */
export function stepOf(value: number): number {
  let step = 1;
  while (step > 1e-12 && !Number.isInteger(tidy(value / step))) step /= 10;
  return step;
}

export function policyChanges(policy: Policy, optionsOf: OptionsOf): PolicyChange[] {
  const { tools = {}, deny = [] } = policy;
  // A rule for `*` gives way to every other, as the default does.
  const open: Policy = { ...policy, tools: { ...tools, '*': tools['*'] ?? { decision: 'allow' } } };
  return [
    { kind: 'default', at: ['default'], change: 'deny → allow', tool: '*', policy: open },
    ...Object.entries(tools).flatMap(([tool, rule]) =>
      ruleChanges(rule, (arg) => optionsOf(tool, arg)).map(({ rule: weaker, ...change }) => ({
        ...change,
        at: ['tools', tool],
        tool,
        policy: { ...policy, tools: { ...tools, [tool]: weaker } },
      })),
    ),
    ...deny.flatMap(({ tool, when }, index): PolicyChange[] => [
      {
        kind: 'deny',
        at: ['deny', index],
        change: `denial of ${tool} dropped`,
        tool,
        // Renamed and not removed, so that later denials keep their numbers.
        policy: { ...policy, deny: deny.with(index, { tool: '' }) },
      },
      ...narrowed(listOf(when)).map(({ conditions, ...change }) => ({
        ...change,
        at: ['deny', index],
        tool,
        policy: { ...policy, deny: deny.with(index, { tool, when: conditions }) },
      })),
    ]),
  ];
}

function ruleChanges(
  rule: PolicyRule,
  optionsOf: (arg: string) => Json[],
): (Omit<ConditionChange, 'conditions'> & { rule: PolicyRule })[] {
  const { decision, only } = rule;
  const under = (key: 'when' | 'unless' | 'only', changes: ConditionChange[]) =>
    changes.map(({ conditions, change, ...rest }) => ({
      ...rest,
      change: `${key} ${change}`,
      rule: { ...rule, [key]: conditions },
    }));
  return [
    ...(decision === 'allow'
      ? []
      : [{ kind: decision, change: `${decision} → allow`, rule: { decision: 'allow', only } as const }]),
    ...under('when', narrowed(listOf(rule.when))),
    // Without its last condition, an `unless` always holds, which is the change from ask to allow.
    ...under(
      'unless',
      widened(listOf(rule.unless), optionsOf).filter(({ conditions }) => conditions),
    ),
    ...under('only', widened(listOf(only), optionsOf)),
  ];
}

/** Mutates conditions of which any one restricts a call, so that each matches fewer calls. */
function narrowed(all: Condition[]): ConditionChange[] {
  return all.flatMap((condition, index): ConditionChange[] => {
    const listed = listedBy(condition);
    if (!listed) return [moved(all, index, 1)];
    const { key, label, items } = listed;
    return items.flatMap((item, place) => {
      const rest = items.toSpliced(place, 1);
      const conditions = rest.length > 0 ? all.with(index, { ...condition, [key]: rest }) : all.toSpliced(index, 1);
      const change = `${label} loses ${stringifyJson(item)}`;
      return conditions.length > 0 ? { kind: 'condition', change, conditions } : [];
    });
  });
}

/** Mutates conditions that must all hold to permit a call, so that each permits more. */
function widened(all: Condition[], optionsOf: (arg: string) => Json[]): ConditionChange[] {
  return all.flatMap((condition, index): ConditionChange[] => {
    const listed = listedBy(condition);
    if (!listed) return [moved(all, index, -1)];
    const { key, label, items } = listed;
    const rest = all.length > 1 ? all.toSpliced(index, 1) : undefined;
    return [
      { kind: 'condition', change: `${label} ${stringifyJson(items)} dropped`, conditions: rest },
      ...additionsTo(condition, optionsOf(condition.arg)).map((item) => ({
        kind: 'widening' as const,
        change: `${label} gains ${stringifyJson(item)}`,
        conditions: all.with(index, { ...condition, [key]: [...items, item] }),
      })),
    ];
  });
}

function listedBy(condition: Condition) {
  const key = (['one_of', 'path', 'command'] as const).find((name) => condition[name] !== undefined);
  return key && { key, label: key === condition.arg ? key : `${condition.arg} ${key}`, items: [condition[key]].flat() };
}

/** Moves a threshold by a tenth, or by one step where that is more. `inward` is 1 to make the condition hold less often. */
function moved(all: Condition[], index: number, inward: 1 | -1): ConditionChange {
  const condition = all[index] as Condition;
  const key = condition.above === undefined ? 'below' : 'above';
  const from = condition[key] ?? 0;
  const distance = stepOf(from) * Math.max(1, Math.round(Math.abs(from) / 10 / stepOf(from)));
  const to = tidy(from + distance * (key === 'above' ? inward : -inward));
  const { arg } = condition;
  const conditions = all.with(index, { ...condition, [key]: to });
  return { kind: 'threshold', change: `${arg} ${key} ${from} → ${to}`, arg, conditions };
}
