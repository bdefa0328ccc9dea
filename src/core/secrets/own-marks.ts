import type { StepContext } from '../step-context.ts';
import { holdsMark } from './hidden.ts';

// A masking tool writes `[redacted]` itself. Such a mark is ordinary text, and must stand for no other word on replay.

const stepsWithOurMarks = new WeakSet<AbortSignal>();
const answersWithOwnMarks = new WeakSet<object>();

/** For a tool that is scrubbed before its step ends, whose marks would otherwise look like its own. */
export function noteEarlyScrub(step: StepContext, given: unknown, scrubbed: unknown): void {
  if (scrubbed !== given && !holdsMark(given)) stepsWithOurMarks.add(step.signal);
}

/** `given` is the answer before scrubbing. A mark that came in with the step's input may only have been repeated. */
export function noteOwnMarks(step: StepContext, input: unknown, given: unknown, scrubbed: object): void {
  if (holdsMark(given) && !holdsMark(input) && !stepsWithOurMarks.has(step.signal)) answersWithOwnMarks.add(scrubbed);
}

export const hasOwnMarks = (answer: object): boolean => answersWithOwnMarks.has(answer);
