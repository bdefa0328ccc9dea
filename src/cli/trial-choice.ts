import type { Command } from 'commander';
import { ConfigError } from '../base/error.ts';
import { stringifyJson } from '../base/json/json.ts';
import type { TrialRow } from '../core/trial.ts';
import { openRun, type StoredTrial } from '../store/reader.ts';
import { positiveInteger, RUN_HELP } from './arguments.ts';
import { filtersOf, matchingRows, noMatch, type TrialChoice } from './row-filter.ts';

/** The arguments of a command that starts from one stored trial. */
export function addTrialChoice(command: Command): Command {
  return command
    .argument('<run>', RUN_HELP)
    .argument('<task>', 'a task id')
    .option('--trial <n>', 'which trial (default: the first that failed, or else the first)', positiveInteger)
    .option('--variant <name>', 'which variant, where the run has several')
    .option('--suite <name>', 'which suite, where several have the task');
}

/** One trial of one task under one variant: the one named, or else the first that failed, or else the first. */
export async function pickTrial(ref: string, choice: TrialChoice): Promise<StoredTrial> {
  const run = await openRun(ref, process.cwd());
  const filters = filtersOf(choice);
  let picked: TrialRow | undefined;
  for await (const row of matchingRows(run, filters)) {
    for (const field of ['suite', 'variant'] as const) {
      if (!picked || picked[field] === row[field]) continue;
      const both = `${stringifyJson(picked[field])} and ${stringifyJson(row[field])}`;
      throw new ConfigError(
        `${run.ref} has this task in more than one ${field}, such as ${both}. Choose with --${field}.`,
      );
    }
    if (!picked || (row.status === 'failed' && picked.status !== 'failed')) picked = row;
  }
  if (!picked) throw await noMatch(run, filters);
  return { run, row: picked, events: await run.events(picked) };
}
