import type { Verdict } from '../../core/trial.ts';
import { passIf } from '../finding.ts';
import type { JudgeReply } from './reply.ts';
import type { JudgeOptions } from './schema.ts';

/** What one judge, or a panel, made of a trial. */
export interface Opinion {
  verdict: Verdict;
  score?: number | undefined;
  said: string;
}

export function passMark({ scale = {}, pass_at }: JudgeOptions): number {
  return pass_at ?? Math.max(...Object.keys(scale).map(Number));
}

export function opinionOf({ verdict, reason }: JudgeReply, options: JudgeOptions): Opinion {
  if (verdict === 'unknown') return { verdict, said: `could not decide: ${reason}` };
  if (!options.scale) return { verdict: passIf(verdict === 'pass'), said: `gave ${verdict}: ${reason}` };
  const points = Object.keys(options.scale).map(Number);
  const [point, lowest, highest] = [Number(verdict), Math.min(...points), Math.max(...points)];
  return {
    verdict: passIf(point >= passMark(options)),
    score: (point - lowest) / (highest - lowest),
    said: `gave ${point} of ${highest}: ${reason}`,
  };
}

const CREDIT = { worse: 0, level: 0.5, better: 1 };

/** `asFirst` had this trial in first place, and `asSecond` in second. */
export function opinionOfPair(asFirst: JudgeReply, asSecond: JudgeReply): Opinion {
  const standing = ({ verdict }: JudgeReply, place: string): keyof typeof CREDIT | undefined => {
    if (verdict === 'unknown') return undefined;
    if (verdict === 'tie') return 'level';
    return verdict === place ? 'better' : 'worse';
  };
  const [one, other] = [standing(asFirst, 'first'), standing(asSecond, 'second')];
  const said =
    `found it ${one ?? 'undecidable'} when shown first (${asFirst.reason}) ` +
    `and ${other ?? 'undecidable'} when shown second (${asSecond.reason})`;
  if (!one || !other) return { verdict: 'unknown', said };
  const score = (CREDIT[one] + CREDIT[other]) / 2;
  // Position bias: the judge chose the same position in both orders, which says nothing about the trial.
  if (score === 0.5 && one !== other) return { verdict: 'unknown', said: `${said}, so the order decided` };
  return { verdict: passIf(score >= 0.5), score, said };
}

/** A majority is of the whole panel, undecided judges included, so one judge cannot decide alone. */
export function tally(opinions: readonly Opinion[], vote: JudgeOptions['vote']): Omit<Opinion, 'said'> {
  const share = (wanted: Verdict) => opinions.filter(({ verdict }) => verdict === wanted).length / opinions.length;
  const passes = vote === 'unanimous' ? share('pass') === 1 : share('pass') > 0.5;
  const fails = share('fail') > (vote === 'unanimous' ? 0 : 0.5);
  if (!passes && !fails) return { verdict: 'unknown' };
  const scores = opinions.flatMap(({ score }) => score ?? []);
  const score = scores.length > 0 ? scores.reduce((sum, one) => sum + one) / scores.length : undefined;
  return { verdict: passIf(passes), score };
}
