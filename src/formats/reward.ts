import { stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { Log } from '../core/importer.ts';
import type { Grade } from '../core/trial.ts';

/** Rewards are sums and products of floats; tau-bench allows the same tolerance. */
const TOLERANCE = 1e-6;
const WORDS = new Map([
  ['true', 1],
  ['false', 0],
]);

/** A number as JSON or a spreadsheet writes it, or NaN. */
export function numberOf(value: unknown): number {
  if (typeof value !== 'string') return typeof value === 'number' || typeof value === 'boolean' ? +value : Number.NaN;
  const text = value.trim().toLowerCase().replace(/^'/, '').replace('−', '-');
  const [, digits, percent] = /^([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(%?)$/.exec(text) ?? [];
  return digits ? Number(digits.replace(',', '.')) / (percent ? 100 : 1) : (WORDS.get(text) ?? Number.NaN);
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** 1 is a pass, and anything less a failure. */
export function scoreGrade(grader: string, score: number, shown = String(score)): Grade {
  const verdict = score >= 1 - TOLERANCE ? 'pass' : 'fail';
  const partial = verdict === 'fail' && score > 0 ? score : undefined;
  return {
    grader,
    verdict,
    reason: `expected a ${grader === 'reward' ? grader : 'score'} of 1; got ${shown}`,
    score: partial,
  };
}

export function isOnScale(score: number): boolean {
  return Number.isFinite(score) && score <= 1 + TOLERANCE;
}

/** No reward gives no grade. One on another scale is refused, since nothing says what would pass. */
export function rewardGrades(reward: unknown, log: Log, line: number | undefined): Grade[] {
  if (isBlank(reward)) return [];
  const score = numberOf(reward);
  if (isOnScale(score)) return [scoreGrade('reward', score)];
  throw log.refuse(
    `\`reward\` is ${clip(stringifyJson(reward), 60)}; it must be a number up to 1, where 1 is a pass`,
    line,
  );
}
