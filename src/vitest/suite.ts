import { describe, type TestContext, test } from 'vitest';
import { createSummariser } from '../analysis/summary/summary.ts';
import { Rules, type ThresholdResult } from '../analysis/summary/thresholds.ts';
import { entryOf } from '../base/maps.ts';
import type { RunManifest } from '../core/run.ts';
import type { ThresholdRules } from '../core/spec/thresholds.ts';
import type { TrialRow } from '../core/trial.ts';
import { runTasks, type TaskOptions } from '../execution/baseline/chosen-tasks.ts';
import { DEFAULT_SUITES, isFreeMode, selectionOf } from '../plan/options.ts';
import { command } from '../reporters/commands.ts';
import { checkFinding, checkRule } from '../reporters/score-figures.ts';
import { describeTrials } from '../reporters/test-failure.ts';
import { readManifest } from '../store/locate.ts';
import { loadSource, type SuiteSource } from '../suite/object/load.ts';
import type { Suite, Task } from '../suite/types.ts';

const THRESHOLDS_TEST = 'meets its thresholds';
/** The agent's own limits end a trial. */
const NO_TIMEOUT = { timeout: 0 };

/** One run, which all the chosen tests of a suite share. */
interface SuiteRun {
  manifest: RunManifest;
  rules: Rules;
  rows: TrialRow[];
  rowsByTask: Map<string, TrialRow[]>;
  /** Those of the suite's own thresholds. */
  checks: ThresholdResult[];
}

/** Declares a `describe` for each suite, and a test for each of its tasks. It must be awaited. */
export async function describeSuite(suites: SuiteSource = DEFAULT_SUITES, options: TaskOptions = {}): Promise<void> {
  for (const suite of await loadSource(suites, options.cwd ?? process.cwd(), isFreeMode(options.mode))) {
    describe(suite.name, () => declareTests(suite, options));
  }
}

function declareTests(suite: Suite, options: TaskOptions): void {
  let playing: Promise<SuiteRun> | undefined;
  /** The first test plays the tasks of all that were chosen, side by side. */
  function outcome({ task }: TestContext): Promise<SuiteRun> {
    playing ??= play(suite, chosenTasks(suite, task.suite?.tasks ?? []), options);
    return playing;
  }
  for (const task of suite.tasks) {
    test(task.id, NO_TIMEOUT, async (context) => {
      const again = selectionOf([suite.file], { ...options, filters: [`${suite.name}/${task.id}`] });
      judgeTask(task, await outcome(context), context, suite.functions ? undefined : again);
    });
  }
  if (!suite.thresholds) return;
  test(THRESHOLDS_TEST, NO_TIMEOUT, async (context) => {
    const { checks, rows, manifest } = await outcome(context);
    if (rows.length < manifest.planned_trials) fail(incomplete(manifest));
    const open = rows.find(isUndecided);
    if (open) fail(`Not every trial could be evaluated.\n${describeTrials([open], [open])}`);
    const unmet = checks.filter(isUnmet);
    if (unmet.some(({ gates }) => gates)) fail(describeChecks(unmet));
    if (unmet.length > 0) context.skip(`in a capability suite: ${describeChecks(unmet)}`);
  });
}

/** `tests` are in the order of the tasks. Where only the thresholds' test was chosen, it needs them all. */
function chosenTasks({ tasks }: Suite, tests: readonly { mode: string }[]): Task[] {
  const chosen = tasks.filter((_, index) => tests[index]?.mode !== 'skip');
  return chosen.length > 0 ? chosen : tasks;
}

function play(suite: Suite, tasks: Task[], options: TaskOptions): Promise<SuiteRun> {
  return runTasks(suite, tasks, options, ({ dir }, rows) => {
    const manifest = readManifest(dir, dir);
    const rowsByTask = new Map<string, TrialRow[]>();
    for (const row of rows.toSorted((a, b) => a.trial - b.trial)) entryOf(rowsByTask, row.task, () => []).push(row);
    const checks = checksOf(rows, manifest, suite.thresholds);
    return { manifest, rules: new Rules(manifest.suites), rows, rowsByTask, checks };
  });
}

/** Summarised again for each set of thresholds, since a run's own summary cuts its list of checks short. */
function checksOf(
  rows: readonly TrialRow[],
  manifest: RunManifest,
  thresholds: ThresholdRules['thresholds'],
): ThresholdResult[] {
  if (!thresholds) return [];
  const summariser = createSummariser();
  for (const row of rows) summariser.add(row);
  const suites = manifest.suites.map((suite) => ({
    ...suite,
    gate: { capability: suite.gate?.capability, thresholds },
  }));
  return summariser.summary({ ...manifest, suites }).gate.checks;
}

/** Fails what would fail `evals run`. A failed trial that would not is skipped, unless the task's own threshold is met. */
function judgeTask(task: Task, outcome: SuiteRun, context: TestContext, selection: string[] | undefined): void {
  const { manifest, rules, rowsByTask } = outcome;
  const rows = rowsByTask.get(task.id) ?? [];
  const open = rows.filter(isUndecided);
  const failed = rows.filter(({ status }) => status === 'failed');
  // The command cannot run a suite that was given as an object.
  const advice = selection ? `\n\nTo run it again: ${command(['run', ...selection])}` : '';
  const toRecord = selection ? command(['run', ...selection, '--record']) : "give describeSuite `mode: 'record'`";
  if (open.some(({ error }) => error?.kind === 'drift'))
    fail(`${describeTrials(open, rows)}\n\nTo record it: ${toRecord}`);
  if (open.length > 0) fail(describeTrials(open, rows) + advice);
  if (!manifest.complete) fail(incomplete(manifest));
  if (rows.length === 0) context.skip('no chosen variant plays this task');

  const ownChecks = checksOf(rows, manifest, task.thresholds);
  const behindFailure = outcome.checks.filter(({ variant }) => failed.some((row) => row.variant === variant));
  const unmet = [...ownChecks, ...behindFailure].filter(isUnmet);
  const reasons = [describeChecks(unmet), failed.length > 0 && describeTrials(failed, rows)].filter(Boolean).join('\n');
  const stakes = failed[0] && rules.stakesOf(failed[0]);
  if (stakes === 'single' || stakes === 'critical' || unmet.some(({ gates }) => gates)) fail(reasons + advice);
  const hasOwnRate = ownChecks.some(({ metric }) => metric === 'pass_rate' || metric === 'pass_hat_k');
  if (unmet.length > 0 || (stakes && !hasOwnRate)) context.skip(`failed, which the suite allows: ${reasons}`);
}

function isUndecided({ status, grades }: TrialRow): boolean {
  const isGraded = status === 'passed' || status === 'failed';
  return !isGraded || grades.some(({ verdict }) => verdict === 'unknown' || verdict === 'pending');
}

const isUnmet = ({ result }: ThresholdResult) => result !== 'met';

function describeChecks(checks: readonly ThresholdResult[]): string {
  return checks.map((check) => `${checkRule(check)} [${check.variant}]: ${checkFinding(check)}`).join('\n');
}

function incomplete({ halted }: RunManifest): string {
  return `The run is incomplete: ${halted?.message ?? 'some trials did not run'}`;
}

/** Without a stack, which would only point into this library. */
function fail(message: string): never {
  throw Object.assign(new Error(message), { name: 'TaskFailure', stack: '' });
}
