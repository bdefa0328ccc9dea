import { appendFileSync, existsSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError, describeError } from '../base/error.ts';
import { readLines } from '../base/lines.ts';
import type { TrialRow } from '../core/trial.ts';
import { headOf, RUN_FILES, transcriptHead } from './layout.ts';
import type { LineLocation } from './line-file.ts';
import type { StoredRun } from './reader.ts';

/** The lines of a stopped run that `--resume` keeps. */
export interface KeptLines {
  trials: LineLocation[];
  transcripts: LineLocation[];
}

/**
 * Reads a stopped run under its lock. `keep` gives a row's place in the plan, or undefined for one to leave out.
 * A row that has lost its transcript is offered with `isWhole` false.
 */
export async function chooseLines(
  run: StoredRun,
  keep: (row: TrialRow, isWhole: boolean) => number | undefined,
): Promise<KeptLines> {
  const transcripts = new Map<string | undefined, Omit<LineLocation, 'order'>>();
  for await (const { bytes, offset, isEnded } of readLines(join(run.dir, RUN_FILES.transcripts))) {
    if (isEnded) transcripts.set(headOf(bytes), { offset, bytes: bytes.length + 1 });
  }
  const kept: KeptLines = { trials: [], transcripts: [] };
  const path = join(run.dir, RUN_FILES.trials);
  const rows = run.rows();
  for await (const { bytes, offset, isEnded } of readLines(path)) {
    if (bytes.length < 8 && !bytes.toString().trim()) continue;
    const { value: row, done } = await rows.next();
    if (done) break;
    const transcript = transcripts.get(transcriptHead(row));
    const order = keep(row, transcript !== undefined);
    if (order === undefined || !transcript) continue;
    kept.trials.push({ order, offset, bytes: bytes.length + 1 });
    kept.transcripts.push({ order, ...transcript });
    if (!isEnded) appendFileSync(path, '\n');
  }
  await rows.return(undefined);
  return kept;
}

/** Before a run is resumed, removes a torn last line of spans, temporary files and the outdated baseline verdict. */
export async function tidyRun({ dir, ref }: StoredRun): Promise<void> {
  const traces = join(dir, RUN_FILES.traces);
  try {
    rmSync(join(dir, RUN_FILES.verdict), { force: true });
    for (const name of readdirSync(dir).filter(isDraft)) rmSync(join(dir, name));
    if (!existsSync(traces)) return;
    for await (const { offset, isEnded } of readLines(traces)) if (!isEnded) truncateSync(traces, offset);
  } catch (error) {
    throw new ConfigError(`Cannot write to ${ref}: ${describeError(error)}`);
  }
}

function isDraft(name: string): boolean {
  return Object.values<string>(RUN_FILES).includes(/^(.+)\.\d+\.tmp$/.exec(name)?.[1] ?? '');
}
