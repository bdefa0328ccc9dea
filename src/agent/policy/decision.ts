import type { JsonObject } from '../../base/json/json.ts';
import { matchesWildcard } from '../../base/wildcard.ts';
import type { GateDecision } from '../../core/event.ts';
import { entriesFor } from '../names.ts';
import type { Marks, Mode } from '../parts/schema.ts';
import { type Condition, mayHold, surelyHold } from './conditions.ts';
import type { Policy, PolicyRule } from './policy.ts';

/** A tool's own traits, with the suite's marks laid over them. */
export interface Marked extends Marks {
  needsPolicy?: boolean | undefined;
  /** Shows the model only what the harness already holds for it, so a policy need not list it. */
  isHousekeeping?: boolean | undefined;
}

const STRICTNESS = { allow: 0, ask: 1, deny: 2 };

/** The stricter of two decisions. The first wins a tie. */
export function stricter(first: GateDecision, second: GateDecision): GateDecision {
  return STRICTNESS[second.decision] > STRICTNESS[first.decision] ? second : first;
}

/** What the policy says of a call, before anyone is asked. */
export function decide(policy: Policy | undefined, name: string, args: JsonObject, tool: Marked = {}): GateDecision {
  if (!policy) return { decision: tool.needsPolicy ? 'deny' : 'allow', rule: 'no policy' };
  const denial = policy.deny?.findIndex(
    (rule) => matchesWildcard(rule.tool, name) && (!rule.when || mayHold(rule.when, args)),
  );
  if (denial !== undefined && denial >= 0) return { decision: 'deny', rule: `deny[${denial}]` };

  const rules = rulesFor(policy, name);
  if (rules.length === 0) return { decision: tool.isHousekeeping ? 'allow' : 'deny', rule: 'default' };
  return rules.map(([key, rule]) => applyRule(`tools.${key}`, rule, args)).reduce(stricter);
}

/** Whether a rule decides every call to this tool, so that none is left to the policy's default. */
export function covers(policy: Policy, name: string): boolean {
  const isDenied = policy.deny?.some(({ tool, when }) => !when && matchesWildcard(tool, name));
  return isDenied || rulesFor(policy, name).length > 0;
}

/** The conditions on `path` under which a call to this tool is denied, and those under which someone is asked. */
export function pathConditions(policy: Policy | undefined, name: string): Record<'deny' | 'ask', Condition[]> {
  const onPath = (rules: { when?: PolicyRule['when'] }[] = []) =>
    rules.flatMap(({ when }) => when ?? []).filter(({ arg }) => arg === 'path');
  return {
    deny: onPath(policy?.deny?.filter(({ tool }) => matchesWildcard(tool, name))),
    ask: onPath(rulesFor(policy, name).map(([, rule]) => rule)),
  };
}

/** A rule that names the tool overrides a wildcard pattern's, unless the pattern denies. */
function rulesFor(policy: Policy | undefined, name: string): [string, PolicyRule][] {
  const rules = entriesFor(policy?.tools, name);
  const isNamed = rules.at(-1)?.[0] === name;
  return rules.filter(([key, rule]) => !isNamed || key === name || rule.decision === 'deny');
}

function applyRule(
  rule: string,
  { decision, approver, when, unless, only }: PolicyRule,
  args: JsonObject,
): GateDecision {
  if (only && !surelyHold(only, args)) return { decision: 'deny', rule: `${rule}.only` };
  if (decision !== 'ask') return { decision, rule };
  if (when && !mayHold(when, args)) return { decision: 'allow', rule: `${rule}.when` };
  if (unless && surelyHold(unless, args)) return { decision: 'allow', rule: `${rule}.unless` };
  return { decision, rule, approver };
}

/** `never-ask` is not here: it also covers the asks that come after the policy's. */
export function applyMode(mode: Mode | undefined, decided: GateDecision, { effect }: Marked): GateDecision {
  const rule = `mode ${mode}`;
  if (mode === 'read-only' && effect !== 'read') return stricter(decided, { decision: 'deny', rule });
  if (mode === 'accept-edits' && effect === 'edit' && decided.decision === 'ask') return { decision: 'allow', rule };
  return decided;
}
