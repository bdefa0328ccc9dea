import type * as z from 'zod';
import { stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { GraderServices } from '../core/grader.ts';
import type { Asked } from '../core/label.ts';
import type { Transcript } from '../core/transcript.ts';
import type { Verdict } from '../core/trial.ts';

/** Reads as "expected SUBJECT to CLAIM; OBSERVED". It is kept in parts so that `not` can turn the claim around. */
export interface Finding {
  verdict: Verdict;
  subject: string;
  claim: string;
  /** What happened, in words that stay true under `not`. */
  observed: string;
  /** Partial credit, from 0 to 1. */
  score?: number | undefined;
  asked?: Asked | undefined;
  /** One more tool call could change the verdict, so it holds only if the transcript shows them all. */
  needsAllCalls?: boolean | undefined;
}

export interface Grader<Spec> {
  schema: z.ZodType<Spec>;
  /**
   * Whatever this throws becomes an `error` grade. The verdict is turned around afterwards where `isNegated`, so a
   * doubtful case must then be called `pass`.
   */
  grade(spec: Spec, transcript: Transcript, services: GraderServices, isNegated: boolean): Finding | Promise<Finding>;
}

/** Ties a grade function to its schema. Schemas transform nothing, so that a stored spec can be parsed again. */
export function grader<Spec>(schema: z.ZodType<Spec>, grade: Grader<Spec>['grade']): Grader<Spec> {
  return { schema, grade };
}

export function passIf(isMet: boolean): Verdict {
  return isMet ? 'pass' : 'fail';
}

export const SHOWN_CHARS = 200;

/** A value as a reason quotes it: as JSON, on one line, and short. */
export function show(value: unknown): string {
  if (typeof value === 'string') return stringifyJson(clip(value, SHOWN_CHARS));
  return clip(stringifyJson(value) ?? 'nothing', SHOWN_CHARS);
}

/** The first few of `items`, and how many were left out. */
export function showList<T>(items: readonly T[], describe: (item: T) => string): string {
  const shown = items.slice(0, 10).map(describe);
  return shown.join(', ') + (items.length > shown.length ? ` and ${items.length - shown.length} more` : '');
}

/** How many of `values` the user wrote; 0 and false count. */
export function countGiven(...values: unknown[]): number {
  return values.filter((value) => value !== undefined).length;
}
