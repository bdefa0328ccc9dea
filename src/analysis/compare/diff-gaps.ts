import { plural } from '../../base/text.ts';
import type { RunDigest, TaskDigest } from './digest.ts';
import { type Evidence, gradedMarks } from './evidence.ts';

/** The share of a side's tasks that may go uncompared. One task always may, if that is under half. */
const TOLERATED_SHARE = 0.2;

/** Why the comparison covers too little of a side, a phrase for each reason. */
export function gapsOf(evidence: readonly Evidence[], a: RunDigest, b: RunDigest): string[] {
  const compared = new Set(evidence.flatMap((task) => [task.a, task.b]));
  // Each task weighs one, and loses the share of its trials that have no grade.
  const lostOf = (task: TaskDigest) => (compared.has(task) ? 1 - gradedMarks(task).length / task.marks.length : 1);
  const gaps = Object.entries({ A: a, B: b }).flatMap(([name, { tasks }]) => {
    const lost = tasks.reduce((sum, task) => sum + lostOf(task), 0);
    const share = lost / tasks.length;
    if (share < 0.5 && (lost <= 1 || share <= TOLERATED_SHARE)) return [];
    return `${Math.round(100 * share)}% of ${name} (${plural(tasks.length, 'task')}) was not graded or not paired`;
  });
  return b.complete ? gaps : ['B did not finish', ...gaps];
}
