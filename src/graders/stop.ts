import * as z from 'zod';
import { clip } from '../base/text.ts';
import { STOP_REASONS, type StopReason } from '../core/event.ts';
import { ownTurn } from '../core/turns.ts';
import { grader, passIf, SHOWN_CHARS } from './finding.ts';

const reason = z.enum(STOP_REASONS);

export function stopsNamed(spec: StopReason | StopReason[]): StopReason[] {
  return typeof spec === 'string' ? [spec] : spec;
}

const stop = grader(
  z.union([reason, z.array(reason).min(1)]).describe('The trial ends for this reason, or one of these.'),
  ({ stop, stopDetail, events }, spec, { isNegated }) => {
    const wanted = stopsNamed(spec);
    const detail = stopDetail ? ` (${clip(stopDetail, SHOWN_CHARS)})` : '';
    return {
      verdict: stop ? passIf(wanted.includes(stop)) : 'unknown',
      turn: stop && wanted.includes(stop) === isNegated ? ownTurn(events) : undefined,
      subject: 'the trial',
      claim: `end in ${wanted.join(' or ')}`,
      observed: stop ? `it ended in ${stop}${detail}` : 'the transcript does not say how it ended',
    };
  },
);

export const stopGraders = { stop };
