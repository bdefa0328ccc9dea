import { originOf } from '../runner/copied-guards.ts';
import type { Cell } from '../runner/plan.ts';
import type { Mutant } from './mutants.ts';
import { searchProject } from './project.ts';

/** The suites that copies are held against: those audited, and those that have been renamed or deleted since. */
export async function answerableSuites(cells: readonly Cell[], cwd: string): Promise<Set<string>> {
  const audited = new Set(cells.map(({ suite }) => suite.name));
  const absent = [...new Set(cells.flatMap((cell) => originOf(cell) ?? []))].filter((name) => !audited.has(name));
  if (absent.length === 0 || cells.every(originOf)) return audited;
  const { loaded, mayName } = await searchProject(cwd);
  const gone = absent.filter((name) => !mayName(name) && !loaded.some((suite) => suite.name === name));
  return new Set([...audited, ...gone]);
}

/** For a guard that only written tasks have: the suite that they took it from, and that has lost it since. */
export function lostBy(mutant: Mutant, answerable: ReadonlySet<string>): string | undefined {
  const origins = mutant.flatMap(({ cells }) => cells.map(originOf));
  return origins.every((name) => name !== undefined && answerable.has(name)) ? origins[0] : undefined;
}
