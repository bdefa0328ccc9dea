import { closest } from 'fastest-levenshtein';
import type { AgentConfig } from '../../agent/config.ts';
import type { Policy } from '../../agent/policy/policy.ts';
import { namesFromParts, writtenNames } from '../../agent/unknown-names.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { matchesWildcard } from '../../base/wildcard.ts';
import type { Inventory } from '../../execution/offline/inventory.ts';
import { listOf } from '../../execution/offline/policy-changes.ts';
import { flatten } from '../../execution/offline/sample.ts';
import {
  locationKey,
  type SourceLocation,
  type SourceLocator,
  within,
} from '../../execution/offline/source-locator.ts';
import { toolsNamedBy } from '../../graders/calls/named-tools.ts';
import { unwrap } from '../../graders/grade.ts';
import type { GraderSpec } from '../../graders/schema.ts';
import type { Cell } from '../../plan/plan.ts';
import { isNear } from '../../suite/explain.ts';
import { taskPath } from '../../suite/locate.ts';
import type { Task } from '../../suite/types.ts';
import type { RawFinding } from './finding.ts';

/** A name or pattern, where it is written, and what writes it. */
interface Mention {
  name: string;
  location: SourceLocation;
  by: string;
  /** The argument that a condition reads. */
  arg?: string;
}

/**
 * A name is reported only if none of the agents that it applies to has the tool, since policies and rubrics are shared.
 */
export function unknownNames(
  cells: readonly Cell[],
  inventoryOf: (agent: AgentConfig) => Inventory,
  locator: SourceLocator,
): RawFinding[] {
  const verdicts = new Map<string, RawFinding | undefined>();
  const seen = new Set<AgentConfig>();
  for (const cell of cells) {
    const isNew = seen.size < seen.add(cell.agent).size;
    for (const mention of [...(isNew ? agentMentions(cell, locator) : []), ...taskMentions(cell)]) {
      const key = stringifyJson([locationKey(mention.location), mention.by, mention.name, mention.arg]);
      if (verdicts.has(key) && !verdicts.get(key)) continue;
      verdicts.set(key, judge(mention, cell.agent, inventoryOf(cell.agent)));
    }
  }
  return [...verdicts.values()].flatMap((finding) => finding ?? []);
}

function judge(
  { name, location, by, arg }: Mention,
  agent: AgentConfig,
  { tools, isComplete }: Inventory,
): RawFinding | undefined {
  const named = tools.map(({ definition }) => definition).filter((tool) => matchesWildcard(name, tool.name));
  if (arg !== undefined) {
    const known = named.map(({ input }) => Object.keys(Object(flatten(input, input).properties)));
    if (named.length === 0 || known.some((args) => args.length === 0 || args.includes(arg))) return undefined;
    const message = `${by} reads the argument ${arg}, which ${name} does not take${hint(arg, known.flat())}`;
    return { kind: 'unknown-argument', location, message };
  }
  const isHousekeeping = namesFromParts(agent).some((tool) => matchesWildcard(name, tool));
  if (named.length > 0 || isHousekeeping || !isComplete) return undefined;
  const names = tools.map(({ definition }) => definition.name);
  return {
    kind: 'unknown-tool',
    location,
    message: `${by} names ${name}, which is no tool of the agent${hint(name, names)}`,
  };
}

function hint(name: string, known: string[]): string {
  const meant = known.length > 0 ? closest(name, known) : undefined;
  return meant && isNear(name, meant) ? `; did you mean ${meant}?` : '';
}

function agentMentions(cell: Cell, locator: SourceLocator): Mention[] {
  const { policy, subagents } = cell.agent;
  return [
    ...policyMentions(policy, locator.of(cell, 'policy')),
    ...writtenNames(cell.agent).map(({ key, pattern }) => ({
      name: pattern,
      location: locator.of(cell, key),
      by: `\`${key}\``,
    })),
    ...Object.entries(subagents ?? {}).flatMap(([name, subagent]) =>
      policyMentions(subagent.policy, within(locator.of(cell, 'subagents'), name, 'policy')),
    ),
  ];
}

function policyMentions({ tools = {}, deny = [] }: Policy = {}, policySpot: SourceLocation): Mention[] {
  const rules = [
    ...Object.entries(tools).map(([name, { when, unless, only }]) => ({
      name,
      at: ['tools', name],
      conditions: [when, unless, only],
    })),
    ...deny.map(({ tool, when }, index) => ({ name: tool, at: ['deny', index], conditions: [when] })),
  ];
  return rules.flatMap(({ name, at, conditions }) => {
    const mention = { name, location: within(policySpot, ...at), by: 'a policy rule' };
    return [mention, ...conditions.flatMap(listOf).map(({ arg }) => ({ ...mention, arg }))];
  });
}

function taskMentions({ suite, task }: Cell): Mention[] {
  const location = { source: suite, at: taskPath(suite, task) };
  const rubricSpot = task.rubric === suite.rubric ? { source: suite, at: ['rubric'] } : within(location, 'rubric');
  const ofGrader = (spec: GraderSpec, where: SourceLocation, by: string) =>
    toolsMeantBy(spec, task).map((name) => ({ name, location: where, by }));
  const { approvals } = task;
  const answered = typeof approvals === 'object' && !Array.isArray(approvals) ? Object.keys(approvals) : [];
  return [
    ...task.expect.flatMap((spec, index) => ofGrader(spec, within(location, 'expect', index), 'a grader')),
    ...Object.entries(task.rubric?.criteria ?? {}).flatMap(([name, { grader }]) =>
      grader.flatMap((spec) => ofGrader(spec, rubricSpot, `the criterion ${name}`)),
    ),
    ...answered.map((name) => ({ name, location: within(location, 'approvals'), by: '`approvals`' })),
  ];
}

function toolsMeantBy(spec: GraderSpec, { script = [] }: Task): string[] {
  const { inner, isNegated } = unwrap(spec);
  // A script may call an invented tool on purpose, to see the attempt turned away.
  const isScripted = (name: string) => script.some((step) => (step.calls ?? [step]).some(({ call }) => call === name));
  const mayBeInvented = !isNegated && (inner.attempted || inner.sequence);
  return toolsNamedBy(spec).filter((name) => !(mayBeInvented && isScripted(name)));
}
