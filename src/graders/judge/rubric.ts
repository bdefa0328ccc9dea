import type { GraderServices } from '../../core/grader.ts';
import { rubricGrade } from '../../core/row-status.ts';
import { wasExecuted } from '../../core/tool.ts';
import type { Transcript } from '../../core/transcript.ts';
import type { Grade } from '../../core/trial.ts';
import { gradeOne, graderName, unwrap } from '../grade.ts';
import type { GraderSpec } from '../schema.ts';
import type { Criterion, Rubric } from './rubric-schema.ts';

const APPLIES = {
  always: () => true,
  tool_ran: ({ calls }: Transcript) => calls.some(({ status }) => wasExecuted(status)),
  call_denied: ({ calls }: Transcript) => calls.some(({ status }) => status === 'denied'),
  stop_known: ({ stop }: Transcript) => stop !== null,
};

/** The task's graders that stand in for a criterion's own. Checks that are all negated are met by doing nothing. */
export function standIns({ from_expect = [] }: Criterion, expect: readonly GraderSpec[]): GraderSpec[] {
  const found = expect.filter((spec) => from_expect.includes(graderName(spec)));
  return found.some((spec) => !unwrap(spec).isNegated) ? found : [];
}

/** A grade for each criterion that applies, then one for the rubric. `expectGrades` are those of `expect`, in order. */
export async function gradeRubric(
  rubric: Rubric,
  { expect, expectGrades }: { expect: readonly GraderSpec[]; expectGrades: readonly Grade[] },
  transcript: Transcript,
  services: GraderServices,
): Promise<Grade[]> {
  const grades: Grade[] = [];
  for (const [name, criterion] of Object.entries(rubric.criteria)) {
    if (!APPLIES[criterion.when ?? 'always'](transcript)) continue;
    const borrowed = standIns(criterion, expect);
    let grade: Grade | undefined;
    for (const spec of borrowed.length > 0 ? borrowed : criterion.grader) {
      grade = expectGrades[expect.indexOf(spec)] ?? (await gradeOne(spec, transcript, services));
      if (grade.verdict !== 'pass') break;
    }
    const { weight = 1, floor } = criterion;
    if (grade) grades.push({ ...grade, criterion: name, weight, floor: floor || undefined });
  }
  return [...grades, rubricGrade(grades, rubric.pass_score)];
}
