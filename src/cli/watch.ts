import { existsSync, rmSync } from 'node:fs';
import { relative } from 'node:path';
import { plural } from '../base/text.ts';
import { EXIT, type ExitCode } from '../core/run.ts';
import type { RunResult } from '../execution/execute.ts';
import { DEFAULT_CASSETTES, type RunOptions, suitePaths } from '../plan/options.ts';
import { hasMatch, taskFilter } from '../plan/plan.ts';
import { plainLine, styleFor } from '../reporters/style.ts';
import { REPORTS_DIR } from '../store/layout.ts';
import type { Attempt } from '../suite/load.ts';
import { pinBaseline } from '../workflows/run/run.ts';
import { SuiteWatcher } from '../workflows/run/watcher.ts';
import { reportError } from './complaints.ts';
import type { ReportFlags } from './reports.ts';
import { say } from './terminal.ts';

const KEPT_RUNS = 5;

type Options = RunOptions & ReportFlags;
type Run = (paths: readonly string[], options: Options) => Promise<RunResult>;

/** Runs the suites, and then those that each save affects, until the signal fires. */
export async function watch(named: readonly string[], given: Options, run: Run): Promise<ExitCode> {
  const cwd = process.cwd();
  const options = { ...given, ...(await pinBaseline(given, cwd)) };
  const { signal, cassettes = DEFAULT_CASSETTES, report = [], filters = [] } = options;
  const paths = suitePaths(named);
  const watcher = new SuiteWatcher(paths, cwd, [REPORTS_DIR, cassettes, ...report]);
  const play = player(run, options);
  const isChosen = taskFilter(filters);
  const hasWork = ({ suite }: Attempt) => suite?.tasks.some((task) => isChosen(suite, task));
  const filesOf = (suites: readonly Attempt[]) => suites.map(({ source }) => source.file);
  /** Suites whose joint run was refused. The fault may be in only one, so all are tried again. */
  let heldUp: string[] = [];
  const latest = new Map<string, Attempt['suite']>();
  /** A run refuses a filter that matches nothing, so those meant for suites that are not run now are left out. */
  function filtersFor(files: readonly string[]): string[] {
    return filters.filter((filter) => {
      const homes = [...latest].filter(([, suite]) => suite && hasMatch(suite, filter));
      return homes.length === 0 || homes.some(([file]) => files.includes(file));
    });
  }

  for (let isFirst = true; !signal?.aborted; isFirst = false) {
    const { saved, affected } = await watcher.read();
    for (const { source, suite } of affected) latest.set(source.file, suite);
    const broken = filesOf(affected.filter(({ findings }) => findings.length > 0));
    let sound = filesOf(affected.filter((suite) => suite.findings.length === 0 && hasWork(suite)));
    const isIdle = broken.length + sound.length === 0;
    if (!isFirst && !isIdle) announce(`Changed: ${describeFiles(saved, cwd)}`);
    heldUp = heldUp.filter((file) => existsSync(file) && !broken.includes(file));
    if (sound.some((file) => heldUp.includes(file))) [sound, heldUp] = [[...new Set([...heldUp, ...sound])], []];
    if (sound.length > 0 && !(await play(sound, filtersFor(sound)))) heldUp = sound;
    // These two only print why nothing can run.
    if (broken.length > 0) await play(broken);
    if (isFirst && isIdle) await play(paths);
    if ((isFirst || !isIdle) && !signal?.aborted) announce('Watching for changes. Ctrl-C stops.');
    await watcher.nextChange(signal);
  }
  return EXIT.interrupted;
}

/** Says whether the suites ran. Of its own runs that cost nothing, it keeps only the newest. */
function player(run: Run, options: Options) {
  const freeRuns: string[] = [];
  return async (paths: readonly string[], filters = options.filters ?? []): Promise<boolean> => {
    try {
      const { dir, summary } = await run(paths, { ...options, filters });
      if (summary.paid_usd === 0 && !summary.sources.live) freeRuns.unshift(dir);
      for (const old of freeRuns.splice(KEPT_RUNS)) rmSync(old, { recursive: true, force: true });
      return true;
    } catch (error) {
      reportError(error);
      return false;
    }
  };
}

function describeFiles([first = '', ...others]: readonly string[], cwd: string): string {
  return plainLine(relative(cwd, first)) + (others.length > 0 ? ` and ${plural(others.length, 'other file')}` : '');
}

function announce(line: string): void {
  say(`\n${styleFor(process.stderr, process.env).cyan(line)}`, process.stderr);
}
