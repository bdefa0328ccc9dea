import type { Transcript } from '../core/transcript.ts';
import type { Grade } from '../core/trial.ts';
import type { GraderName } from './families.ts';

/** These may weigh any part of a transcript, and do not say which. */
const READS_ALL: readonly GraderName[] = ['at_most', 'judge', 'code'];
const READS_WHAT_RAN: readonly GraderName[] = ['executed', 'sequence'];

/** What `grade` gives, or `unknown` where it rests on something that the transcript is known not to show. */
export async function gradeDespiteGaps(
  name: GraderName,
  transcript: Transcript,
  grade: (transcript: Transcript) => Promise<Grade>,
): Promise<Grade> {
  const { stated, calls } = transcript;
  const lacksCalls = stated?.mayLackBlockedCalls && name !== 'executed';
  const known: Transcript = lacksCalls ? { ...transcript, stated: { ...stated, mayLackCalls: true } } : transcript;
  const given = await grade(known);
  const unknown = (why: string): Grade => ({
    ...given,
    verdict: 'unknown',
    score: undefined,
    reason: `${given.reason}; but ${why}`,
  });
  if (stated?.mayLackReplies && given.verdict === 'pass' && READS_ALL.includes(name)) {
    return unknown('part of the log could not be read');
  }
  if (known.stated?.mayLackCalls && given.verdict === 'pass' && name === 'judge') {
    return unknown('the agent may have made calls that the judge was not shown');
  }
  if (!READS_WHAT_RAN.includes(name) || !calls.some((call) => call.mayHaveRun)) return given;
  const hadTheyRun = calls.map((call) => (call.mayHaveRun ? { ...call, status: 'ok' as const } : call));
  const { verdict } = await grade({ ...known, calls: hadTheyRun });
  return verdict === given.verdict ? given : unknown('the log does not say whether a call ran');
}
