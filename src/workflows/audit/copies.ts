import type { Mutant } from '../../execution/offline/mutants.ts';
import type { Cell } from '../../plan/plan.ts';
import { goneOrigins, originOf } from '../../trial/preflight/copied-guards.ts';

/** The suites that copied guards are compared with: those audited, and those since renamed or deleted. */
export async function answerableSuites(cells: readonly Cell[], cwd: string): Promise<Set<string>> {
  return new Set([...cells.map(({ suite }) => suite.name), ...(await goneOrigins(cells, cwd))]);
}

/** The suite from which `--write` copied this guard, if that suite no longer has it. */
export function lostBy(mutant: Mutant, answerable: ReadonlySet<string>): string | undefined {
  const origins = mutant.flatMap(({ cells }) => cells.map(originOf));
  return origins.every((name) => name !== undefined && answerable.has(name)) ? origins[0] : undefined;
}
