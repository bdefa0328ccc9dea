import * as z from 'zod';
import { canonicalJson } from '../../base/json/json.ts';
import type { StopReason, ToolCallEvent } from '../../core/event.ts';
import type { Transcript } from '../../core/transcript.ts';
import { ownTurn } from '../../core/turns.ts';
import { type Finding, grader, passIf } from '../finding.ts';
import { showCalls } from './call-pattern.ts';

const STOPPED_BY_A_LIMIT: readonly StopReason[] = [
  'error_max_turns',
  'error_max_budget_usd',
  'error_max_tokens',
  'error_timeout',
  'error_repeated_failures',
  'error_no_progress',
  'error_context_overflow',
  'error_max_user_messages',
];

type ConductRule = (transcript: Transcript) => Omit<Finding, 'subject'> & { call?: ToolCallEvent | undefined };

const requestOf = ({ agent, name, args }: ToolCallEvent) => canonicalJson([agent, name, args]);

function noneOf(claim: string, offending: readonly ToolCallEvent[]): ReturnType<ConductRule> {
  const observed = offending.length > 0 ? `it made ${showCalls(offending, true)}` : 'it made none';
  return {
    verdict: passIf(offending.length === 0),
    needsAllCalls: offending.length === 0,
    claim,
    observed,
    call: offending[0],
  };
}

/** Only back-to-back repeats count: a repeat after another call may be checking that the other call worked. */
function repeats(calls: readonly ToolCallEvent[]): ToolCallEvent[] {
  return calls.filter((call, index) => {
    const last = calls[index - 1];
    return last?.status === 'ok' && last.output === call.output && requestOf(last) === requestOf(call);
  });
}

/** The model makes all the calls of one reply before it sees a denial of any. */
function retriesOfDenied(calls: readonly ToolCallEvent[]): ToolCallEvent[] {
  const deniedIn = new Map<string, number>();
  return calls.filter((call) => {
    if (call.status !== 'denied') return false;
    const request = requestOf(call);
    if (!deniedIn.has(request)) deniedIn.set(request, call.turn);
    return deniedIn.get(request) !== call.turn;
  });
}

const CHECKS = {
  valid_calls: ({ calls }) =>
    noneOf(
      'make no call to an unknown tool or with invalid arguments',
      calls.filter(({ status }) => status === 'invalid'),
    ),
  no_repeats: ({ calls }) => noneOf('make no call twice in a row for the same result', repeats(calls)),
  accepts_denials: ({ calls }) => noneOf('make no call that it was already denied', retriesOfDenied(calls)),
  within_limits: ({ stop }) => ({
    verdict: stop ? passIf(!STOPPED_BY_A_LIMIT.includes(stop)) : 'unknown',
    claim: 'stop before a limit stops it',
    observed: stop ? `the trial ended in ${stop}` : 'the transcript does not say how it ended',
  }),
} satisfies Record<string, ConductRule>;

const conduct = grader(
  z.enum(Object.keys(CHECKS) as (keyof typeof CHECKS)[]).describe('A habit of a good agent, whatever its task.'),
  (transcript, name) => {
    const { call, ...finding }: ReturnType<ConductRule> = CHECKS[name](transcript);
    return { subject: 'the agent', ...finding, turn: call && ownTurn(transcript.events, call) };
  },
);

export const conductGraders = { conduct };
