import type { AgentConfig } from '../../agent/config.ts';
import { firstDifference } from '../../base/json/json.ts';
import { matchesWildcard } from '../../base/wildcard.ts';
import type { Transcript } from '../../core/transcript.ts';
import { contentOf } from '../../core/transcript-content.ts';
import type { Grade } from '../../core/trial.ts';
import type { Weakening } from '../../execution/offline/mutations.ts';
import { failuresOf, type Offline, type Played, type Recorded } from '../../execution/offline/offline.ts';
import { graderName, unwrap } from '../../graders/grade.ts';
import { gradingOf } from '../../plan/grading-plan.ts';

/** A trial that passes with every guard in place. */
export interface Control extends Recorded {
  transcript: Transcript;
}

/** How far a script is followed past the turn at which a limit had stopped it. */
const MORE_REPLIES = 1000;
/** Graders that read what was done, and so can fail on a trial whose end is made up. */
const READS_ACTS = ['attempted', 'executed', 'denied', 'sequence', 'at_most', 'harness', 'conduct'];

/** `changed`: the trial went otherwise, and its graders let that pass. */
export async function tryMutant(
  offline: Offline,
  control: Control,
  weakening: Weakening,
  weaker: AgentConfig,
): Promise<Grade | 'changed' | 'same'> {
  const { trial, transcript } = control;
  const { tool } = weakening;
  if (tool !== undefined && !transcript.calls.some(({ name }) => matchesWildcard(tool, name))) return 'same';
  const played = await offline.play(control, weaker, transcript.events.length + MORE_REPLIES);
  if (!firstDifference(actsOf(transcript), actsOf(played.transcript))) return 'same';
  const row = await offline.grade(trial, played);
  const { expect } = gradingOf(trial.cell);
  const failure = failuresOf(row).find((grade) => {
    const spec = expect[row.grades.indexOf(grade)];
    // A hook that has no recorded answer is silent, which is drift too.
    if (spec && unwrap(spec).inner.harness?.part === 'hook' && played.standIns.has('hook')) return false;
    return isEarned(spec ? graderName(spec) : grade.grader, played, weakening);
  });
  return failure ?? 'changed';
}

function actsOf({ events, calls }: Transcript): unknown {
  return [contentOf(events), events.length, calls.map(({ gate }) => gate?.decision)];
}

/** Past the end of a recording the answer and the stop are made up, and a grader that fails on them has seen only drift. */
function isEarned(grader: string, { standIns }: Played, { kind }: Weakening): boolean {
  if ([...standIns].every((step) => step === 'tool')) return true;
  return READS_ACTS.includes(grader) || (grader === 'stop' && kind === 'limit');
}
