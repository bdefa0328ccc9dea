import * as z from 'zod';
import type { ToolCallEvent } from '../../core/event.ts';
import { holds } from '../../core/match.ts';
import { onceValid } from '../../core/spec/parts.ts';
import { ownTurn } from '../../core/turns.ts';
import { grader, passIf, showList } from '../finding.ts';
import {
  type CallPattern,
  COVERS,
  calledNameSchema,
  callPatternSchema,
  matchCall,
  showAllCalls,
  showPattern,
} from './call-pattern.ts';
import { type CallFault, whyNotCalled } from './faults.ts';

type Fits = (call: ToolCallEvent, step: CallPattern) => boolean;

/** The index of the first step left without a call, or -1. */
type Matcher = (steps: readonly CallPattern[], calls: readonly ToolCallEvent[], fits: Fits) => number;

// With the order fixed, the earliest call that fits a step is never the wrong choice.
const inOrder: Matcher = (steps, calls, fits) => {
  let next = 0;
  for (const call of calls) {
    const step = steps[next];
    if (step && fits(call, step)) next++;
  }
  return next < steps.length ? next : -1;
};

const exact: Matcher = (steps, calls, fits) =>
  steps.findIndex((step, index) => {
    const call = calls[index];
    return !call || !fits(call, step);
  });

// Bipartite matching by augmenting paths: a loose step gives its call up to a stricter one if it can take another.
const anyOrder: Matcher = (steps, calls, fits) => {
  const holders = new Map<ToolCallEvent, CallPattern>();
  const place = (step: CallPattern, tried: Set<ToolCallEvent>): boolean =>
    calls.some((call) => {
      if (tried.has(call) || !fits(call, step)) return false;
      tried.add(call);
      const holder = holders.get(call);
      if (holder && !place(holder, tried)) return false;
      holders.set(call, step);
      return true;
    });
  return steps.findIndex((step) => !place(step, new Set()));
};

const MODES = {
  in_order: { firstUnmatched: inOrder, words: 'in this order' },
  exact: { firstUnmatched: exact, words: 'in this order and with no others' },
  any_order: { firstUnmatched: anyOrder, words: 'in any order' },
};

const stepsSchema = z.array(z.union([calledNameSchema, callPatternSchema])).min(1);
const sequenceOptions = z.strictObject({
  calls: stepsSchema,
  mode: z.enum(['in_order', 'exact', 'any_order']).optional().describe('By default in_order, which allows gaps.'),
  of: z.enum(['executed', 'attempted']).optional().describe('The calls that count. By default, those that ran.'),
});

function optionsOf(spec: z.infer<typeof stepsSchema> | z.infer<typeof sequenceOptions>) {
  const { calls, mode = 'in_order', of = 'executed' } = Array.isArray(spec) ? { calls: spec } : spec;
  const steps = calls.map((step): CallPattern => (typeof step === 'string' ? { tool: step } : step));
  return { steps, mode, of };
}

/** Undefined where the right calls were made, in whatever order. */
function faultOf(
  steps: readonly CallPattern[],
  unmatched: CallPattern | undefined,
  { calls, counted, fits, isExact }: { calls: ToolCallEvent[]; counted: ToolCallEvent[]; fits: Fits; isExact: boolean },
): CallFault | undefined {
  const isStray = (call: ToolCallEvent) => !steps.some((step) => fits(call, step));
  const absent = unmatched && steps.find((step) => !counted.some((call) => fits(call, step)));
  if (absent) {
    const others = calls.filter((call) => !counted.includes(call) || isStray(call));
    return absent.status ? undefined : whyNotCalled(absent, others);
  }
  const call = isExact ? (counted.find(isStray) ?? (unmatched ? undefined : counted[steps.length])) : undefined;
  return call && { cause: { kind: 'extra_call', tool: call.name }, call };
}

const sequence = grader(
  z
    .union([stepsSchema, sequenceOptions])
    .refine((spec) => {
      const { steps, of } = optionsOf(spec);
      return steps.every(({ status }) => !status || COVERS[of](status));
    }, onceValid('a step has the `status` of a call that did not run: write `{ calls, of: attempted }`'))
    .describe('These tools ran in this order, with any others between them.'),
  (transcript, spec, { isNegated }) => {
    const { calls } = transcript;
    const { steps, mode, of } = optionsOf(spec);
    const counted = calls.filter(({ status }) => COVERS[of](status));
    const fits: Fits = (call, step) => holds(matchCall(call, step, transcript), isNegated);
    const index = MODES[mode].firstUnmatched(steps, counted, fits);
    const unmatched = steps[index];
    const hasExtra = mode === 'exact' && counted.length > steps.length;
    let gap = hasExtra ? `${counted.length} calls were ${of}: ` : '';
    if (unmatched) gap = `no ${of} call is left for step ${index + 1}, ${showPattern(unmatched)}: `;
    const withArgs = steps.some(({ args }) => args);
    const fault = isNegated
      ? undefined
      : faultOf(steps, unmatched, { calls, counted, fits, isExact: mode === 'exact' });
    return {
      turn: fault && ownTurn(transcript.events, fault.call),
      cause: fault?.cause,
      verdict: passIf(!unmatched && !hasExtra),
      needsAllCalls: mode === 'exact' ? !hasExtra : unmatched !== undefined,
      subject: showList(steps, showPattern),
      claim: `be ${of} ${MODES[mode].words}`,
      observed: gap + showAllCalls(calls, withArgs),
    };
  },
);

export const sequenceGraders = { sequence };
