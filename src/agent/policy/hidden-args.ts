import { HarnessError } from '../../base/error.ts';
import type { Journal } from '../../core/journal.ts';
import { HiddenText, REDACTED } from '../../core/secrets/hidden.ts';

/** Keyed by journal, since that is the one object that all the parts and subagents of a trial share. */
const ofTrial = new WeakMap<Journal, HiddenText>();

export function hiddenTextOf(journal: Journal): HiddenText {
  const hidden = ofTrial.get(journal) ?? new HiddenText();
  ofTrial.set(journal, hidden);
  return hidden;
}

function unknowable(name: string, consequence: string): HarnessError {
  return new HarnessError(
    `an argument of ${name} holds ${REDACTED} in place of a secret, so ${consequence}. ` +
      'If it comes from a recording, run the task with --live; if from a tool result, let the tool find the secret itself',
  );
}

/** To be called before anything real acts on `args`. */
export function requireRealArgs(journal: Journal, name: string, args: unknown): void {
  if (hiddenTextOf(journal).isIn(args)) throw unknowable(name, 'the call cannot be made');
}

/** The decision of `decide`, unless it rests on an argument that is hidden. */
export function decideOnRealArgs<Args, Decision>(
  journal: Journal,
  name: string,
  args: Args,
  decide: (args: Args) => Decision,
): Decision {
  const { result, wasRead } = hiddenTextOf(journal).watch(args, decide);
  if (wasRead()) throw unknowable(name, "the policy's decision cannot be known");
  return result;
}
