import type { Transcript } from '../core/transcript.ts';
import type { Grade } from '../core/trial.ts';
import type { GraderName } from './families.ts';

/** These may depend on any part of a transcript, and do not say which. */
const READS_ALL: readonly GraderName[] = ['at_most', 'judge', 'code'];
const READS_WHAT_RAN: readonly GraderName[] = ['attempted', 'executed', 'sequence'];

/** The transcript to grade. Where it does not say whether some calls ran or failed, others follow in which they did. */
export function readingsOf(name: GraderName, transcript: Transcript): Transcript[] {
  const { stated, calls } = transcript;
  const lacksCalls = stated?.mayLackBlockedCalls && name !== 'executed';
  const known: Transcript = lacksCalls ? { ...transcript, stated: { ...stated, mayLackCalls: true } } : transcript;
  if (!READS_WHAT_RAN.includes(name) || !calls.some((call) => call.mayHaveRun || call.mayHaveFailed)) return [known];
  const hadTheyRun = calls.map((call) => (call.mayHaveRun ? { ...call, status: 'ok' as const } : call));
  const hadTheyFailed = calls.map((call) =>
    call.mayHaveRun || call.mayHaveFailed ? { ...call, status: 'failed' as const } : call,
  );
  return [known, { ...known, calls: hadTheyRun }, { ...known, calls: hadTheyFailed }];
}

/** One grade from those of the readings: `unknown` where it rests on something that the transcript does not show. */
export function allowForGaps(name: GraderName, { stated }: Transcript, grades: readonly Grade[]): Grade {
  const given = grades[0] as Grade;
  const unknown = (why: string): Grade => ({
    ...given,
    verdict: 'unknown',
    score: undefined,
    reason: `${given.reason}; but ${why}`,
  });
  if (stated?.mayLackReplies && given.verdict === 'pass' && READS_ALL.includes(name)) {
    return unknown('part of the log could not be read');
  }
  if ((stated?.mayLackCalls || stated?.mayLackBlockedCalls) && given.verdict === 'pass' && name === 'judge') {
    return unknown('the agent may have made calls that the judge was not shown');
  }
  return grades.every(({ verdict }) => verdict === given.verdict)
    ? given
    : unknown('the log does not say whether a call ran, or how it ended');
}
