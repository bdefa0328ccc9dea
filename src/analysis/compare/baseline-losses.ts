import { stringifyJson } from '../../base/json/json.ts';
import { groupBy } from '../../base/maps.ts';
import { plural } from '../../base/text.ts';
import type { RunDigest, TaskDigest } from './digest.ts';
import { gradedMarks } from './evidence.ts';
import { listed } from './pairing.ts';

/** What `older` has and `newer` lacks, a phrase for each kind. Variants count by number, since a new model renames one. */
export function lossesOf(older: RunDigest, newer: RunDigest): string[] {
  const byTask = ({ tasks }: RunDigest) => groupBy(tasks, ({ suite, task }) => stringifyJson([suite, task]));
  const sizes = (variants: readonly TaskDigest[]) =>
    variants.map((task) => gradedMarks(task).length).sort((a, b) => b - a);
  const kept = byTask(newer);
  const lost: string[] = [];
  const thinned: string[] = [];
  for (const [key, variants] of byTask(older)) {
    const { task } = variants[0] as TaskDigest;
    const now = sizes(kept.get(key) ?? []);
    if (now.length === 0) lost.push(task);
    else if (sizes(variants).some((size, index) => size > (now[index] ?? 0))) thinned.push(task);
  }
  const named = (ids: readonly string[]) => `${plural(ids.length, 'task')} (${listed(ids)})`;
  return [...(lost.length > 0 ? [named(lost)] : []), ...(thinned.length > 0 ? [`trials of ${named(thinned)}`] : [])];
}
