import { relative } from 'node:path';
import type { Command } from 'commander';
import { EXIT, type ExitCode } from '../../core/run.ts';
import { FORMATS } from '../../formats/registry.ts';
import { plainLine } from '../../reporters/style.ts';
import { type ImportOptions, importLogs } from '../../workflows/import/import.ts';
import { examples } from '../arguments.ts';
import { warn } from '../complaints.ts';
import { listenForInterrupt } from '../interrupt.ts';
import { print } from '../reports.ts';
import { runRenderer } from '../run-reports.ts';

type ImportFlags = Pick<ImportOptions, 'format' | 'out' | 'suite' | 'variant' | 'traces'> & { json?: boolean };

export function define(program: Command): void {
  program
    .command('import')
    .description("make a run from other tools' logs or scores")
    .argument('<files...>', 'files, folders or globs')
    .option(
      '--format <name>',
      `${FORMATS.join(', ')}, or your importer's module (default: recognised from the content)`,
    )
    .option('--out <dir>', "the run's folder (default: a new one under reports/)")
    .option('--suite <name>', "the trials' suite (default: the log's own, or imported)")
    .option('--variant <name>', "the trials' variant (default: the model, or imported)")
    .option('--no-traces', 'make no spans')
    .option('--json', 'print the summary as JSON')
    .addHelpText(
      'after',
      examples('evals import logs/', 'evals import --format scores results.csv --out reports/theirs'),
    )
    .action(async (files: string[], flags: ImportFlags) => {
      process.exitCode = await run(files, flags);
    });
}

async function run(files: string[], flags: ImportFlags): Promise<ExitCode> {
  const signal = listenForInterrupt();
  const [cwd, env] = [process.cwd(), process.env];
  try {
    const { dir, summary, warnings } = await importLogs(files, { ...flags, cwd, env, signal });
    warn(warnings, plainLine);
    const render = runRenderer(summary, flags.out ?? relative(cwd, dir));
    await print(render(flags.json ? 'json' : 'text'), !flags.json);
    return EXIT.passed;
  } catch (error) {
    if (!signal.aborted) throw error;
    process.stderr.write('Interrupted; nothing was imported.\n');
    return EXIT.interrupted;
  }
}
