import { distance } from 'fastest-levenshtein';
import { ConfigError } from '../base/error.ts';
import type { TrialRow } from '../core/trial.ts';
import { plainLine } from '../reporters/style.ts';
import type { StoredRun } from '../store/reader.ts';

const FIELDS = ['suite', 'task', 'variant', 'trial'] as const;
const MAX_CHOICES = 5;

export type TrialChoice = { [Field in (typeof FIELDS)[number]]?: TrialRow[Field] | undefined };
export type Filter = { field: (typeof FIELDS)[number]; wanted: string };

export function filtersOf(chosen: TrialChoice): Filter[] {
  return FIELDS.flatMap((field) => (chosen[field] === undefined ? [] : { field, wanted: `${chosen[field]}` }));
}

/** A name with control characters is also found as it is printed, so that printed commands work. */
export function matches(row: TrialRow, filters: readonly Filter[]): boolean {
  return filters.every(({ field, wanted }) => `${row[field]}` === wanted || plainLine(`${row[field]}`) === wanted);
}

export async function* matchingRows(run: StoredRun, filters: readonly Filter[]): AsyncGenerator<TrialRow> {
  for await (const row of run.rows()) if (matches(row, filters)) yield row;
}

/** Names the first filter that leaves nothing, with the nearest values that would have matched. */
export async function noMatch(run: StoredRun, filters: readonly Filter[]): Promise<ConfigError> {
  for (const [index, { field, wanted }] of filters.entries()) {
    const earlier = filters.slice(0, index);
    const values = new Set<string>();
    for await (const row of matchingRows(run, earlier)) values.add(plainLine(`${row[field]}`));
    if (values.size === 0) break;
    if (values.has(plainLine(wanted))) continue;
    const nearest = [...values]
      .map((value) => ({ value, gap: value.includes(wanted) ? 0 : distance(value, wanted) }))
      .sort((a, b) => a.gap - b.gap)
      .slice(0, MAX_CHOICES)
      .map(({ value }) => value);
    const within = earlier.map((filter) => ` for ${filter.field} "${plainLine(filter.wanted)}"`).join(',');
    const choices = `${values.size > MAX_CHOICES ? 'The nearest are' : 'It has'}: ${nearest.join(', ')}`;
    return new ConfigError(`${run.ref} has no ${field} "${plainLine(wanted)}"${within}. ${choices}`);
  }
  return new ConfigError(`${run.ref} holds no trials.`);
}
