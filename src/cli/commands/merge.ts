import type { Command } from 'commander';
import type { MergeOptions } from '../../workflows/run/merge.ts';
import { examples } from '../arguments.ts';
import { addReportOptions, checkReports, type ReportFlags } from '../reports.ts';
import { runAndReport } from '../run-reports.ts';

export function define(program: Command): void {
  const command = program
    .command('merge')
    .summary('join the shards of a run')
    .description('Join the shards of a run into one, and hold it against its thresholds and baseline.')
    .argument('<shards...>', 'the folders of all the shards')
    .option('--out <dir>', "the whole run's folder (default: a new one under reports/)")
    .option('--baseline <run>', 'a run or baseline file (default: the one that the shards were given)')
    .addHelpText('after', examples('evals merge shards/* --out reports/nightly'))
    .action(async (shards: string[], flags: MergeOptions & ReportFlags) => {
      checkReports(flags);
      const { mergeRuns } = await import('../../workflows/run/merge.ts');
      process.exitCode = (await runAndReport(flags, () => mergeRuns(shards, flags))).exitCode;
    });
  addReportOptions(command);
}
