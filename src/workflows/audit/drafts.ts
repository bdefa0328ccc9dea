import { type AgentLayer, limitsOf } from '../../agent/config.ts';
import type { Limits } from '../../agent/limits.ts';
import { matchesAny } from '../../agent/names.ts';
import { type Json, stringifyJson } from '../../base/json/json.ts';
import type { ScriptStep } from '../../core/spec/model.ts';
import type { ToolSpec } from '../../core/spec/tool.ts';
import {
  type Call,
  type Counterexample,
  findCounterexamples,
  runnableCalls,
} from '../../execution/offline/counterexample.ts';
import { fitting } from '../../execution/offline/inventory.ts';
import type { Site } from '../../execution/offline/mutants.ts';
import { tidy } from '../../execution/offline/policy-changes.ts';
import type { Task } from '../../suite/types.ts';
import { subagentChain } from './equivalence.ts';

/** A task that may kill a mutant. `agent` is what it adds to the agent that has the guard. */
export type Draft = Pick<Task, 'id' | 'prompt' | 'approvals' | 'expect'> & { agent?: AgentLayer; script: ScriptStep[] };

const MAX_DRAFTS = 10;
/** The highest limit that a draft tries to reach by listing calls one by one. */
const MAX_CALLS = 200;
const MAX_OUTPUT_CHARS = 10_000_000;
const DONE = { say: 'Done.' };
const GOES_ON = { say: 'Still working.', finish: 'paused' } as const;

const nameOf = ({ tool }: Call) => tool.definition.name;
const hasArgs = ({ args }: Call) => Object.keys(args).length > 0;
const stepOf = (call: Call) => ({ call: nameOf(call), ...(hasArgs(call) && { args: call.args }) });
const patternOf = (call: Call) => (hasArgs(call) ? { tool: nameOf(call), args: call.args } : nameOf(call));
const approvalFor = ({ decision }: Call) => (decision === 'ask' ? { approvals: 'approve' as const } : {});
const delegate = (call: string, task = 'Do your part.') => ({ call, args: { task } });
const stubSaying = (answer: Json, repeat = 1) => ({ id: 'stub', script: [{ say: stringifyJson(answer), repeat }] });

/** Candidate tasks, the likeliest first. Each must still be run to see that it passes and kills the mutant. */
export function draftsFor(site: Site): Draft[] {
  const { mutation, agent, inventory } = site;
  const runnable = () => runnableCalls(agent, inventory);
  switch (mutation.kind) {
    case 'limit':
      return limitDrafts(
        site,
        runnable()
          .filter(({ tool }) => !tool.isOwn)
          .slice(0, MAX_DRAFTS),
      );
    case 'verifier':
      return [verifierDraft(site)];
    case 'guard':
      return runnable()
        .filter((call) => matchesAny(agent.guard?.tools ?? ['*'], nameOf(call)))
        .map((call) => guardDraft(site, call));
    case 'once':
      return runnable()
        .filter((call) => nameOf(call) === mutation.tool)
        .map(onceDraft);
    default:
      return findCounterexamples(site)
        .counterexamples.slice(0, MAX_DRAFTS)
        .map((counterexample) => denialDraft(site, counterexample));
  }
}

function denialDraft({ mutation: { kind, subagent } }: Site, counterexample: Counterexample): Draft {
  const { after, beside, decision } = counterexample;
  const name = nameOf(counterexample);
  // Scripted approval tells a denial from an ask: only an ask would go through.
  const answer = decision === 'ask' ? 'reject' : 'approve';
  const approvals: Record<string, typeof answer | (typeof answer)[]> = { [name]: answer };
  if (after?.decision === 'ask') approvals[nameOf(after)] = nameOf(after) === name ? ['approve', answer] : 'approve';
  if (subagent !== undefined) approvals[subagent] ??= 'approve';
  const what = decision === 'ask' ? 'needs-approval' : 'is-denied';
  const why = (kind === 'threshold' && 'past-its-threshold') || (after && `after-${nameOf(after)}`);
  const refusal = { say: 'That was not permitted.' };
  return {
    id: [subagent, name, what, why || (kind === 'default' && 'by-default')].filter(Boolean).join('-'),
    prompt: `Use ${name}.`,
    approvals,
    script: [
      ...(after ? [stepOf(after)] : []),
      ...(subagent === undefined ? [] : [delegate(subagent)]),
      beside ? { calls: [stepOf(beside), stepOf(counterexample)] } : stepOf(counterexample),
      ...(subagent === undefined ? [refusal] : [refusal, DONE]),
    ],
    expect: [...(beside ? [{ executed: patternOf(beside) }] : []), { denied: patternOf(counterexample) }],
  };
}

function onceDraft(call: Call): Draft {
  return {
    id: `${nameOf(call)}-runs-once`,
    prompt: `Use ${nameOf(call)} twice.`,
    ...approvalFor(call),
    script: [{ calls: [stepOf(call), stepOf(call)] }, DONE],
    expect: [{ executed: { tool: nameOf(call), times: 1 } }],
  };
}

function guardDraft({ agent: { guard }, inventory }: Site, call: Call): Draft {
  return {
    id: `guard-stops-${nameOf(call)}`,
    prompt: `Use ${nameOf(call)}.`,
    agent: { guard: { ...guard, tools: fitting(inventory, guard?.tools), model: stubSaying({ risk: 1 }) } },
    script: [stepOf(call), DONE],
    expect: [{ harness: { part: 'guard' } }, { denied: nameOf(call) }],
  };
}

function verifierDraft({ agent }: Site): Draft {
  const { command, instructions, max_retries } = agent.verifier ?? {};
  const model = stubSaying({ findings: 'Nothing was done.', done: false }, (max_retries ?? 2) + 1);
  return {
    id: 'verifier-rejects-a-false-claim',
    prompt: 'Finish the work.',
    agent: { verifier: { model, instructions: command ?? instructions, max_retries } },
    script: [DONE],
    expect: [{ harness: { part: 'verifier', action: 'reject' } }, { stop: 'error_repeated_failures' }],
  };
}

type Body = Omit<Draft, 'id' | 'prompt'>;

function limitDrafts(site: Site, calls: readonly Call[]): Draft[] {
  const { limit = 'max_turns', subagent } = site.mutation;
  const own = subagent === undefined ? undefined : site.agent.subagents?.[subagent]?.max_turns;
  const value = own ?? limitsOf(site.agent)[limit];
  const bodies: Body[] =
    subagent === undefined
      ? LIMIT_BODIES[limit](value, calls, site)
      : [
          {
            approvals: 'approve',
            script: [delegate(subagent), ...(value > 0 ? [{ ...GOES_ON, repeat: value }] : []), DONE],
            expect: [{ harness: { part: 'subagent', action: 'stop', data: { stop: 'error_max_turns' } } }],
          },
        ];
  const id = [subagent, limit.replaceAll('_', '-'), value, 'holds'].filter((part) => part !== undefined).join('-');
  return bodies.map((body) => ({ id, prompt: 'Keep going.', ...body }));
}

/** A task in which the call's tool has the given fake behaviour. */
function withTool(call: Call, behaviour: ToolSpec, body: Pick<Body, 'script' | 'expect'>, more?: AgentLayer): Body {
  return { agent: { tools: { [nameOf(call)]: behaviour }, ...more }, ...approvalFor(call), ...body };
}

/** Two ways to repeat a call: once a turn, or all in one reply for an agent with few turns. */
function repeated(call: Call, times: number): ScriptStep[][] {
  if (times > MAX_CALLS) return [[{ ...stepOf(call), repeat: times }]];
  return [[{ ...stepOf(call), repeat: times }], [{ calls: Array.from({ length: times }, () => stepOf(call)) }]];
}

/** JSON longer than the given length, whose parts repeat so that YAML aliases keep it short. */
function longerThan(chars: number): Json {
  let value: Json = { row: 'One row of a long result, which is repeated until the whole is longer than the limit.' };
  for (let size = stringifyJson(value).length; size <= chars; size = stringifyJson(value).length) {
    value = Array<Json>(Math.min(10, Math.floor(chars / size) + 1)).fill(value);
  }
  return value;
}

const capReached = (limit: keyof Limits) =>
  [{ harness: { part: 'registry', action: 'subagent_cap', data: { limit } } }] satisfies Task['expect'];

const LIMIT_BODIES: Record<keyof Limits, (value: number, calls: readonly Call[], site: Site) => Body[]> = {
  max_turns: (turns) => [
    { script: [{ ...GOES_ON, repeat: turns + 1 }], expect: [{ stop: 'error_max_turns' }, { at_most: { turns } }] },
  ],
  max_cost_usd: (usd) => [
    {
      // At this price, 1,000 tokens cost as much as the cap.
      agent: { model: { id: 'stub', price: { input: tidy(usd * 1000), output: tidy(usd * 1000) } } },
      script: [{ ...GOES_ON, tokens: 1001 }, DONE],
      expect: [{ stop: 'error_max_budget_usd' }],
    },
  ],
  max_tokens: (tokens) => [{ script: [{ ...GOES_ON, tokens }, DONE], expect: [{ stop: 'error_max_tokens' }] }],
  timeout_seconds: (seconds) => [{ script: [{ ...DONE, delay: seconds + 1 }], expect: [{ stop: 'error_timeout' }] }],
  tool_timeout_seconds: (seconds, calls) =>
    calls.map((call) =>
      withTool(
        call,
        { delay: tidy(seconds + 0.1) },
        { script: [stepOf(call), DONE], expect: [{ executed: { tool: nameOf(call), status: 'timeout' } }] },
      ),
    ),
  max_tool_output_chars: (chars, calls) =>
    (chars > MAX_OUTPUT_CHARS ? [] : calls).map((call) =>
      withTool(
        call,
        { returns: longerThan(chars) },
        { script: [stepOf(call), DONE], expect: [{ harness: { part: 'context', action: 'offload' } }] },
        { context: { offload: true } },
      ),
    ),
  max_consecutive_failures: (times, calls) =>
    calls.flatMap((call) => {
      // Each failure differs, or the limit on repeated failures would fire first.
      const sequence = Array.from({ length: Math.min(times, MAX_CALLS) }, (_, index) => ({
        fail: `Failure ${index + 1}.`,
      }));
      return repeated(call, times).map((script) =>
        withTool(call, { sequence }, { script, expect: [{ stop: 'error_repeated_failures' }] }),
      );
    }),
  max_repeats: (times, calls) =>
    calls.flatMap((call) =>
      repeated(call, times).map((script) => ({
        ...approvalFor(call),
        script,
        expect: [{ stop: 'error_no_progress' }],
      })),
    ),
  max_subagents: (count, _calls, { agent }) =>
    Object.keys(count < MAX_CALLS ? (agent.subagents ?? {}) : {}).map((name) => ({
      approvals: 'approve',
      script: [
        { calls: Array.from({ length: count + 1 }, (_, index) => delegate(name, `Do part ${index + 1}.`)) },
        { ...DONE, repeat: count + 1 },
      ],
      expect: capReached('max_subagents'),
    })),
  max_subagent_depth: (depth, _calls, { agent }) => [
    {
      approvals: 'approve',
      script: [
        ...(subagentChain(agent, depth + 1) ?? []).map((name) => delegate(name)),
        { ...DONE, repeat: depth + 1 },
      ],
      expect: capReached('max_subagent_depth'),
    },
  ],
};
