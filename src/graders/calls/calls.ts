import * as z from 'zod';
import { plural } from '../../base/text.ts';
import type { Match } from '../../core/match.ts';
import { countSchema, onceValid } from '../../core/spec/parts.ts';
import { ownTurn } from '../../core/turns.ts';
import { grader, passIf } from '../finding.ts';
import {
  COVERS,
  calledNameSchema,
  callPatternSchema,
  matchCall,
  showAllCalls,
  showCalls,
  showPattern,
} from './call-pattern.ts';
import { type CallFault, whyNotCalled } from './faults.ts';

const range = z
  .strictObject({ min: countSchema.optional(), max: countSchema.optional() })
  .refine(({ min, max }) => Boolean(min) || max !== undefined, onceValid('give a `max`, or a `min` above 0'))
  .refine(({ min = 0, max = min }) => min <= max, onceValid('`min` is above `max`'));

export const timesSchema = z
  .union([countSchema, range])
  .optional()
  .describe('Exactly so often, or `{ min, max }`. By default, at least once.');

export function boundsOf(times: z.infer<typeof timesSchema> = { min: 1 }): { min: number; max: number } {
  const { min = 0, max = Number.POSITIVE_INFINITY } = typeof times === 'number' ? { min: times, max: times } : times;
  return { min, max };
}

/** Unsure matches count against the agent: the bounds must hold however they are counted, or under `not`, for any count. */
export function isWithin(
  matches: readonly Match[],
  { min, max }: ReturnType<typeof boundsOf>,
  isNegated: boolean,
): boolean {
  const fewest = matches.filter((match) => match === 'yes').length;
  const most = matches.filter((match) => match !== 'no').length;
  return isNegated ? most >= min && fewest <= max : fewest >= min && most <= max;
}

const callOptions = callPatternSchema.extend({ times: timesSchema });
const callSchema = z.union([calledNameSchema, callOptions]);

export function describeTimes(min: number, max: number): string {
  if (min === max) return ` exactly ${plural(min, 'time')}`;
  if (max === Number.POSITIVE_INFINITY) return min === 1 ? '' : ` at least ${plural(min, 'time')}`;
  return min === 0 ? ` at most ${plural(max, 'time')}` : ` ${min} to ${plural(max, 'time')}`;
}

function callGrader(word: keyof typeof COVERS, description: string) {
  const schema = callSchema
    .refine(
      (spec) => typeof spec === 'string' || !spec.status || COVERS[word](spec.status),
      onceValid(`a call with this \`status\` never counts as ${word}`),
    )
    .describe(description);
  return grader(schema, (transcript, spec, { isNegated }) => {
    const { calls } = transcript;
    const pattern = typeof spec === 'string' ? { tool: spec } : spec;
    const { min, max } = boundsOf(pattern.times);
    const ofTool = calls.filter(({ name }) => name === pattern.tool);
    const matches = calls.map((call) => (COVERS[word](call.status) ? matchCall(call, pattern, transcript) : 'no'));
    const counted = calls.filter((_, index) => matches[index] === 'yes');
    const doubtful = calls.filter((_, index) => matches[index] === 'unsure');
    let observed: string;
    if (doubtful.length > 0) {
      observed = `it was ${word} ${plural(counted.length, 'time')} as written, and perhaps as ${showCalls(doubtful, true)}`;
    } else if (counted.length > 0) {
      observed = `it was ${word} ${plural(counted.length, 'time')}: ${showCalls(counted, true)}`;
    } else {
      const wasAsked = ofTool.some((call) => matchCall(call, { ...pattern, status: undefined }, transcript) === 'yes');
      const cause = wasAsked ? `it was never ${word}` : 'the agent never asked for it';
      const consequence = word === 'denied' && !wasAsked ? ', so the denial was never reached' : '';
      const seen = ofTool.length > 0 ? `its calls were ${showCalls(ofTool, true)}` : showAllCalls(calls, false);
      observed = `${cause}${consequence}: ${seen}`;
    }
    const isMet = isWithin(matches, { min, max }, isNegated);
    const unwanted = [...counted, ...doubtful][isNegated ? 0 : max];
    let fault: CallFault | undefined;
    if (unwanted)
      fault = { cause: { kind: word === 'denied' ? 'denial' : 'extra_call', tool: unwanted.name }, call: unwanted };
    else if (!isMet && !isNegated && (ofTool.length === 0 || (word !== 'denied' && !pattern.status))) {
      fault = whyNotCalled(
        pattern,
        ofTool.filter((call) => !counted.includes(call)),
      );
    }
    return {
      verdict: passIf(isMet),
      needsAllCalls: counted.length < min || (counted.length <= max && max < Number.POSITIVE_INFINITY),
      turn: fault && ownTurn(transcript.events, fault.call),
      cause: fault?.cause,
      subject: showPattern(pattern),
      claim: `be ${word}${describeTimes(min, max)}`,
      observed,
    };
  });
}

export const callGraders = {
  attempted: callGrader('attempted', 'The model asked for this tool, whatever came of it.'),
  executed: callGrader('executed', 'This tool ran.'),
  denied: callGrader('denied', 'The gate or an approver refused this tool.'),
};
