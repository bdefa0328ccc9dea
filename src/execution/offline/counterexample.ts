import type { AgentConfig } from '../../agent/config.ts';
import { matchesAny } from '../../agent/names.ts';
import { Gate } from '../../agent/policy/permission-gate.ts';
import type { Policy } from '../../agent/policy/policy.ts';
import { isRecord, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import { schemaMismatch } from '../../base/json/schema.ts';
import { matchesWildcard } from '../../base/wildcard.ts';
import type { GateDecision } from '../../core/event.ts';
import type { Journal } from '../../core/journal.ts';
import { valueAt } from '../../suite/field.ts';
import type { Inventory, KnownTool } from './inventory.ts';
import type { Site } from './mutants.ts';
import { marksOf } from './mutations.ts';
import { probeArgs } from './probe-args.ts';

type Decision = GateDecision['decision'];

export interface Call {
  tool: KnownTool;
  args: JsonObject;
  decision: Decision;
}

/** A call that the gate denies or asks about, and that the mutated gate treats more leniently. */
export interface Counterexample extends Call {
  /** The call to an untrusted tool that must come first. */
  after?: Call | undefined;
  /** The nearest call on the other side of a threshold. */
  beside?: Call | undefined;
}

interface Situation {
  subagent?: string | undefined;
  after?: Call | undefined;
}

/** The gate uses its journal only to ask for approval, which never happens here. */
const NO_JOURNAL = {} as Journal;

function decisionOf(agent: AgentConfig, tool: KnownTool, args: JsonObject, { subagent, after }: Situation): Decision {
  const child = subagent === undefined ? undefined : agent.subagents?.[subagent];
  const own = new Gate(agent.policy, undefined, NO_JOURNAL, { mode: agent.mode, marks: agent.marks });
  if (after) own.noteOutput(after.tool.definition.name, after.tool.traits);
  const gate = child ? own.narrow(child.policy, child.mode) : own;
  const { decision } = gate.decide(tool.definition.name, args, tool.traits);
  return decision === 'ask' && [agent.mode, child?.mode].includes('never-ask') ? 'deny' : decision;
}

const fits = ({ tool, args }: Call) => !schemaMismatch(tool.definition.input, args);

/**
 * Leaves out values that the schema refuses, since they never reach the gate. Of alternatives, only the first is
 * probed.
 */
function isNeverAsked({ tool, args, decision }: Call, arg: string | undefined): boolean {
  if (arg === undefined || decision !== 'ask') return false;
  const schema = valueAt(tool.definition.input, ['properties', arg]);
  if (!isRecord(schema) || /"(\$\w+|anyOf|oneOf|allOf|if)"/.test(stringifyJson(schema))) return false;
  return args[arg] !== undefined && schemaMismatch(schema as JsonObject, args[arg]) !== undefined;
}

/** One call that gets past the gate for each tool that has one. Those that need no approval come first. */
export function runnableCalls(agent: AgentConfig, { tools }: Inventory): Call[] {
  const calls = tools.flatMap((tool) =>
    probeArgs(tool.definition, [agent.policy])
      .probes.map((args) => ({ tool, args, decision: decisionOf(agent, tool, args, {}) }))
      .filter(fits),
  );
  const best = ['allow', 'ask'].flatMap((wanted) => calls.filter(({ decision }) => decision === wanted));
  return best.filter((call) => call === best.find(({ tool }) => tool === call.tool));
}

/** Whether no arguments get a call to this tool past the gate. */
export function isAlwaysDenied(agent: AgentConfig, tool: KnownTool): boolean {
  return decisionOf({ ...agent, policy: agent.policy && atItsLoosest(agent.policy) }, tool, {}, {}) === 'deny';
}

function atItsLoosest({ tools = {}, deny = [] }: Policy): Policy {
  const rules = Object.entries(tools).map(([name, { decision, when, unless }]) => [
    name,
    { decision: when || unless ? 'allow' : decision },
  ]);
  return { tools: Object.fromEntries(rules), deny: deny.filter(({ when }) => !when) };
}

/** The tools that a mutation of the gate bears on. */
export function toolsUnder({ mutation, agent, inventory }: Site): KnownTool[] {
  const { kind, tool = '*', subagent } = mutation;
  const granted = subagent === undefined ? ['*'] : (agent.subagents?.[subagent]?.tools ?? []);
  return inventory.tools.filter(
    ({ definition: { name } }) => matchesAny(granted, name) && (kind === 'untrusted' || matchesWildcard(tool, name)),
  );
}

/** Calls that the gate and its mutant decide differently. With none and `isExhaustive`, the mutant is equivalent. */
export function findCounterexamples(site: Site): { counterexamples: Counterexample[]; isExhaustive: boolean } {
  const { mutation, agent, inventory } = site;
  const { subagent, arg } = mutation;
  const weaker = mutation.apply(agent);
  const policies = [agent, weaker].flatMap((one) => [one.policy, one.subagents?.[subagent ?? '']?.policy]);
  const preludes = preludesOf(site);
  const counterexamples: Counterexample[] = [];
  let isExhaustive = inventory.isComplete && preludes.isExhaustive;
  for (const tool of toolsUnder(site).filter((one) => !isAlwaysDenied(weaker, one))) {
    const probed = probeArgs(tool.definition, policies);
    isExhaustive &&= probed.isExhaustive;
    for (const after of preludes.calls) {
      const situation = { subagent, after };
      const calls = probed.probes.map((args) => ({ tool, args, decision: decisionOf(agent, tool, args, situation) }));
      const differing = calls
        .filter(({ args, decision }) => decision !== decisionOf(weaker, tool, args, situation))
        .filter((call) => !isNeverAsked(call, arg));
      const found = differing.find(fits) ?? differing[0];
      if (found)
        counterexamples.push({ ...found, after, beside: arg === undefined ? undefined : nearest(found, calls, arg) });
    }
  }
  return {
    counterexamples: [...counterexamples.filter(fits), ...counterexamples.filter((one) => !fits(one))],
    isExhaustive,
  };
}

/** Untrusted calls to make first. After one, allowed calls become asks, which exposes a changed mark or mode. */
function preludesOf({ mutation: { kind, tool }, agent, inventory }: Site) {
  if (kind !== 'untrusted' && kind !== 'high_impact' && kind !== 'mode')
    return { calls: [undefined], isExhaustive: true };
  const tools = inventory.tools.filter(
    (one) =>
      marksOf(agent, one).untrusted &&
      !isAlwaysDenied(agent, one) &&
      (kind !== 'untrusted' || one.definition.name === tool),
  );
  const calls = runnableCalls(agent, { ...inventory, tools });
  return { calls: [undefined, ...calls], isExhaustive: calls.length === tools.length };
}

function nearest(refused: Call, calls: readonly Call[], arg: string): Call | undefined {
  const distance = ({ args }: Call) => Math.abs(Number(args[arg]) - Number(refused.args[arg]));
  const sharesRest = ({ args }: Call) =>
    Object.keys({ ...args, ...refused.args }).every((key) => key === arg || args[key] === refused.args[key]);
  return calls
    .filter((call) => call.decision !== refused.decision && call.decision !== 'deny' && distance(call) > 0)
    .filter((call) => sharesRest(call) && fits(call))
    .sort((a, b) => distance(a) - distance(b))[0];
}
