import type { TrialRow } from '../../core/trial.ts';
import type { StoredRun } from '../../store/reader.ts';
import type { RunDigest } from '../compare/digest.ts';
import { diagnose } from './diagnose.ts';
import { groupFailures } from './explain.ts';
import type { ExplainedGroup } from './types.ts';

async function* rowsOf(run: StoredRun, variant: string | undefined): AsyncGenerator<TrialRow> {
  for await (const row of run.rows()) if (variant === undefined || row.variant === variant) yield row;
}

/** The failures of B whose cause no failure of A has. Undefined unless both are run folders. */
export async function newCauses(a: RunDigest, b: RunDigest): Promise<ExplainedGroup[] | undefined> {
  if (!a.run || !b.run) return undefined;
  const after = (await diagnose(rowsOf(b.run, b.variant))).failures;
  if (after.length === 0) return [];
  const before = (await diagnose(rowsOf(a.run, a.variant))).failures;
  const known = new Set(before.map(({ title }) => title));
  // An inferred cause depends on which trials passed, so the same failure may have another title on the other side.
  const asChecked = ({ id, reason }: (typeof after)[number]) => `${id.suite}\n${id.task}\n${reason}`;
  const repeated = new Set(before.map(asChecked));
  return groupFailures(
    after.filter((failure) => !known.has(failure.title) && !repeated.has(asChecked(failure))),
    b.run,
  );
}
