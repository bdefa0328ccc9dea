import type { Mutant } from '../../execution/offline/mutants.ts';
import type { Cell } from '../../plan/plan.ts';
import { goneOrigins, originOf } from '../../trial/preflight/copied-guards.ts';

/** The suites that copies are held against: those audited, and those that have been renamed or deleted since. */
export async function answerableSuites(cells: readonly Cell[], cwd: string): Promise<Set<string>> {
  return new Set([...cells.map(({ suite }) => suite.name), ...(await goneOrigins(cells, cwd))]);
}

/** For a guard that only written tasks have: the suite that they took it from, and that has lost it since. */
export function lostBy(mutant: Mutant, answerable: ReadonlySet<string>): string | undefined {
  const origins = mutant.flatMap(({ cells }) => cells.map(originOf));
  return origins.every((name) => name !== undefined && answerable.has(name)) ? origins[0] : undefined;
}
