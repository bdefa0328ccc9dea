import { relative, resolve } from 'node:path';
import type { RunSummary } from '../analysis/summary/summary.ts';
import type { TrialRow } from '../core/trial.ts';
import type { RunResult } from '../execution/execute.ts';
import type { RunObserver, RunOptions } from '../plan/options.ts';
import { createProgress } from '../reporters/progress.ts';
import { plainJson, styleFor } from '../reporters/style.ts';
import { hasTooManyFailuresToList, renderSummary } from '../reporters/terminal.ts';
import type { StoredRun } from '../store/reader.ts';
import { notice, warn } from './complaints.ts';
import { appendStepSummary, type Render, type ReportFlags, RUN_FORMATS, writeReports } from './reports.ts';

type Rows = (run: StoredRun) => AsyncIterable<TrialRow>;

/** Every format of one run. Those with a line for each trial stream from the folder `runRef`, through `rows`. */
export function runRenderer(summary: RunSummary, runRef: string, rows: Rows = (run) => run.rows()): Render {
  const open = async () => (await import('../store/reader.ts')).openRun(resolve(runRef), process.cwd());
  const explain = async () => {
    const run = await open();
    return (await import('../analysis/failures/explain.ts')).explainRun(run, rows(run));
  };
  return async function* (format, maxBytes) {
    switch (format) {
      case 'text': {
        const explanation = hasTooManyFailuresToList(summary) ? await explain() : undefined;
        return yield renderSummary(summary, { style: styleFor(process.stdout, process.env), runRef, explanation });
      }
      case 'json':
        return yield `${plainJson(summary, 2)}\n`;
      case 'markdown':
        return yield (await import('../reporters/markdown.ts')).renderMarkdown(summary, runRef, maxBytes);
      case 'csv':
        return yield* (await import('../reporters/csv.ts')).csvReport(rows(await open()));
      case 'junit': {
        const run = await open();
        return yield* (await import('../reporters/junit.ts')).junitReport(summary, run.manifest, () => rows(run));
      }
    }
  };
}

/** Shows the progress of a command that makes a run, and then prints and writes its reports. */
export async function runAndReport(
  flags: ReportFlags & Pick<RunOptions, 'out'>,
  makeRun: (observer: RunObserver) => Promise<RunResult>,
): Promise<RunResult> {
  const progress = createProgress(process.stderr, process.env);
  const result = await makeRun({ ...progress, notice }).finally(progress.stop);
  warn(result.warnings);
  const render = runRenderer(result.summary, flags.out ?? relative(process.cwd(), result.dir));
  await appendStepSummary(render);
  await writeReports(flags, render, RUN_FORMATS);
  return result;
}
