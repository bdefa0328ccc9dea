import type { SuiteSnapshot } from '../../core/run.ts';
import { thresholdsOf } from '../../plan/thresholds.ts';
import type { Suite, Task } from '../../suite/types.ts';

/** The tasks of one stored suite, by their stored ids, and today's suite that grades them. */
export interface Regraded {
  suite: Suite;
  tasks: Map<string, Task>;
  mostTrials: number;
}

/** The stored suites under today's thresholds. One that is graded without a suite file keeps its own. */
export function withTodaysThresholds(
  stored: readonly SuiteSnapshot[],
  regraded: ReadonlyMap<string, Regraded>,
): SuiteSnapshot[] {
  const snapshots = new Map(stored.map((snapshot) => [snapshot.name, snapshot]));
  for (const [name, { suite, tasks, mostTrials }] of regraded) {
    if (!suite.file) continue;
    const old = snapshots.get(name);
    const named = [...tasks].map(([id, task]) => ({ ...task, id }));
    const rules = thresholdsOf(suite, named, [], () => mostTrials);
    const ablations = old?.gate?.ablations;
    const gate = ablations ? { ...rules, ablations } : rules;
    // An imported run has no suites of its own.
    if (old || gate) snapshots.set(name, { name, file: suite.file, variants: {}, ...old, gate });
  }
  return [...snapshots.values()];
}
