import { stringifyJson } from '../../base/json/json.ts';
import { entryOf, groupBy } from '../../base/maps.ts';
import { type Comparison, compareTasks, type PairedTask } from '../../stats/verdict.ts';
import type { Interval } from '../../stats/wilson.ts';
import type { Section } from './tallies.ts';
import type { Rules } from './thresholds.ts';

/** One variant against another, over the tasks that both have graded. */
export interface VariantComparison {
  variant: string;
  against: string;
  /** `mixed`: really worse on some task, and better on others. `same`: a gap of five points is ruled out. */
  finding: 'better' | 'worse' | 'mixed' | 'same' | 'unclear';
  /** `variant` minus `against`, and its 95% interval, which is not corrected for the other comparisons. */
  delta: number | null;
  interval: Interval | null;
  /** Of the whole suite: two-sided, and corrected for the number of comparisons. Null where no sample was tested. */
  p_value: number | null;
  tasks: number;
  /** Tasks whose own change is real. */
  worse_tasks: number;
  better_tasks: number;
}

/**
 * Compares each variant with the first of its suite, and an ablation with the variant that it was cut from. By
 * Bonferroni's correction over both directions of every comparison, equal variants show any real difference in at
 * most one run of twenty. `sections` are in plan order.
 *
 * The tests do not allow for trials that were chosen by their results, so an adaptive run's samples go untested.
 */
export function compareVariants(sections: readonly Section[], rules: Rules, isAdaptive = false): VariantComparison[] {
  const bySuite = groupBy(sections, ({ suite }) => suite);
  const pairings = new Map<string, { variant: string; against: string; tasks: PairedTask[] }>();
  for (const section of sections) {
    const siblings = bySuite.get(section.suite) ?? [];
    const cutFrom = rules.cutFrom(section);
    const reference = cutFrom === undefined ? siblings[0] : siblings.find(({ variant }) => variant === cutFrom);
    if (!reference || reference === section) continue;
    const names = { variant: section.variant, against: reference.variant };
    const { tasks } = entryOf(pairings, stringifyJson(names), () => ({ ...names, tasks: [] }));
    for (const [id, after] of section.tasks) {
      const before = reference.tasks.get(id);
      if (before?.trials && after.trials) tasks.push({ before, after, isExact: before.isExact && after.isExact });
    }
  }
  const tests = 2 * [...pairings.values()].filter(({ tasks }) => tasks.some(({ isExact }) => !isExact)).length;
  return [...pairings.values()].map(({ variant, against, tasks }) => {
    const result = compareTasks(tasks, { tests: Math.max(1, tests) });
    const { delta, interval, pValue, pImproved } = result;
    if (isAdaptive && pValue !== null) {
      const untested = { interval: null, p_value: null, worse_tasks: 0, better_tasks: 0 };
      return { variant, against, finding: 'unclear', delta, tasks: tasks.length, ...untested };
    }
    return {
      variant,
      against,
      finding: findingOf(result),
      delta,
      interval,
      p_value: pValue === null ? null : Math.min(1, tests * Math.min(pValue, pImproved ?? 1)),
      tasks: tasks.length,
      worse_tasks: result.regressed.length,
      better_tasks: result.improved.length,
    };
  });
}

function findingOf({ verdict, improved, delta }: Comparison<PairedTask>): VariantComparison['finding'] {
  if (verdict === 'regressed') return improved.length > 0 || (delta ?? 0) > 0 ? 'mixed' : 'worse';
  if (verdict === 'improved') return (delta ?? 0) < 0 ? 'mixed' : 'better';
  return verdict === 'unchanged' ? 'same' : 'unclear';
}
