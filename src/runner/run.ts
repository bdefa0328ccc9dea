import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError, describeError } from '../core/error.ts';
import { stringifyJson } from '../core/json.ts';
import { replaceFile } from '../core/replace-file.ts';
import type { ExitCode, RunManifest } from '../core/run.ts';
import type { TrialRow } from '../core/trial.ts';
import { VERSION } from '../core/version.ts';
import { exitCodeOf } from '../results/exit-code.ts';
import { DEFAULT_BASELINE, RUN_FILES } from '../results/layout.ts';
import { Ledger } from '../results/ledger.ts';
import { writeVerdict } from '../results/stored-verdict.ts';
import { createSummariser, type RunSummary } from '../results/summary.ts';
import { createRun, type NewManifest } from '../results/writer.ts';
import { loadSuites } from '../suite/load.ts';
import type { BaselineGate } from './baseline.ts';
import { createContext, type RunContext } from './context.ts';
import { refuseOrphanedCopies } from './copied-guards.ts';
import { endpointHashes } from './endpoints.ts';
import { inputsOf } from './inputs.ts';
import { localCrew } from './local-crew.ts';
import { checkOptions, type RunOptions, selectionOf, suitePaths } from './options.ts';
import { type Plan, plannedTrials, planRun } from './plan.ts';
import { playBatches } from './play-batches.ts';
import { storedAddress } from './queue/address.ts';
import type { Resumption } from './resume.ts';
import { shardTrials } from './shard.ts';
import type { Crew, Sitting } from './sitting.ts';
import { checkTracing, tracerFor } from './tracing.ts';

export interface RunResult {
  /** The run's folder. */
  dir: string;
  summary: RunSummary;
  exitCode: ExitCode;
  /** Trouble that changed no result, such as a collector that was down. */
  warnings: string[];
}

interface Job {
  selection: string[];
  plan: Plan;
  context: RunContext;
  options: RunOptions;
  resumption?: Resumption | undefined;
  /** Set for the run of `evals fork`, which cannot be resumed. */
  fork?: RunManifest['fork'];
}

/** Runs suite files, folders or globs into a run folder. Throws `ConfigError`, before anything runs, for bad input. */
export async function runSuite(suites: string | readonly string[] = [], given: RunOptions = {}): Promise<RunResult> {
  checkOptions(given);
  const cwd = given.cwd ?? process.cwd();
  const named = typeof suites === 'string' ? [suites] : suites;
  const resumption =
    given.resume === undefined
      ? undefined
      : await (await import('./resume.ts')).Resumption.open(given.resume, named, given, cwd);
  let context: RunContext | undefined;
  let crew: Crew | undefined;
  let unlockRecordings: (() => void) | undefined;
  try {
    const { paths, options } = resumption ?? { paths: named, options: await pinBaseline(given, cwd) };
    const plan = planRun(await loadSuites(suitePaths(paths), cwd), options);
    await refuseOrphanedCopies(plan.cells, cwd);
    context = createContext(plan.cells, options);
    resumption?.check(await inputsOf(plan.cells, context), endpointHashes(plan.cells, context, options));
    if (context.mode === 'record' || context.mode === 'record-all') {
      const { lockRecordings } = await import('./recording-lock.ts');
      unlockRecordings = await lockRecordings(plan.cells, context, options.shard);
    }
    crew =
      options.queue === undefined
        ? await localCrew(plan, context, options)
        : await (await import('./queue/coordinator.ts')).queueCrew(paths, plan, context, options);
    return await execute({ selection: selectionOf(paths, options), plan, context, options, resumption }, crew);
  } finally {
    await crew?.close?.();
    context?.close();
    unlockRecordings?.();
    resumption?.lock.release();
  }
}

/** Once this run has begun, `latest` would mean itself. */
export async function pinBaseline(options: RunOptions, cwd: string): Promise<RunOptions> {
  const [, variant] = /^latest(@.*|)$/.exec(options.baseline ?? '') ?? [];
  if (variant === undefined) return options;
  const { locateRun } = await import('../results/locate.ts');
  return { ...options, baseline: locateRun('latest', cwd) + variant };
}

export async function execute(job: Job, crew: Crew): Promise<RunResult> {
  const { plan, context, options, resumption } = job;
  const { shard, observer } = options;
  const { baseline, warning } = await baselineOf(job);
  await checkTracing(options, context.env);
  const places = shard && Array.from(shardTrials(plan.cells, shard), ({ order }) => order);
  const manifest = { ...(await manifestOf(job, places?.length)), ...baseline?.manifest };
  const summariser = createSummariser();
  const count = (row: TrialRow, order: number) => {
    summariser.add(row, order);
    baseline?.add(row);
    if (row.extra) places?.push(order);
  };
  const sitting = (await resumption?.reopen(plan, manifest, context, count)) ?? begin(job, manifest);
  const { writer } = sitting;
  const tracer = await tracerFor(writer, options, context.env);

  observer?.start?.(Math.max(0, manifest.planned_trials - sitting.kept.size));
  function* batches() {
    yield* baseline?.batches ?? [shard ? shardTrials(plan.cells, shard) : plannedTrials(plan.cells)];
    yield* baseline?.extraBatches ?? [];
  }
  const concurrency = Math.min(crew.concurrency, plan.trialCount);
  const warnings = await playBatches(batches(), { ...sitting, crew, concurrency, context, options, tracer, count });
  if (warning) warnings.push(warning);
  if (places) writePlaces(writer.dir, places);
  const summary = summariser.summary(writer.manifest);
  // A shard holds too little for a verdict, which `evals merge` gives.
  if (baseline && options.baseline !== undefined && summary.complete && !shard) {
    summary.baseline = await baseline.compare(writer.dir);
    writeVerdict(writer.dir, summary);
  }
  return { dir: writer.dir, summary, exitCode: exitCodeOf(summary), warnings: [...plan.warnings, ...warnings] };
}

/**
 * A run that records uses the project's baseline even unasked, so that the recordings hold the extra trials which a
 * replay against that baseline will need. That baseline decides nothing.
 */
async function baselineOf({
  plan,
  context,
  options,
  fork,
}: Job): Promise<{ baseline?: BaselineGate; warning?: string }> {
  const { cwd, mode } = context;
  const open = async (chosen: RunOptions) => (await import('./baseline.ts')).openBaselineGate(plan, chosen, cwd);
  if (options.baseline !== undefined || options.adaptive) return { baseline: await open(options) };
  const isRecording = mode === 'record' || mode === 'record-all';
  if (fork || !isRecording || !existsSync(join(cwd, DEFAULT_BASELINE))) return {};
  try {
    return { baseline: await open({ ...options, baseline: DEFAULT_BASELINE }) };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { warning: `no task was checked against the project's baseline: ${error.message}` };
  }
}

async function manifestOf(
  { selection, fork, plan, context, options }: Job,
  shardSize: number | undefined,
): Promise<NewManifest> {
  return {
    mode: context.mode,
    retake: VERSION,
    planned_trials: shardSize ?? plan.trialCount,
    selection,
    fork,
    shard: options.shard,
    settings: {
      concurrency: options.concurrency,
      max_cost_usd: options.maxCost,
      traces: options.traces ?? true,
      queue: options.queue === undefined ? undefined : storedAddress(options.queue),
      endpoints: endpointHashes(plan.cells, context, options),
    },
    inputs: fork ? undefined : await inputsOf(plan.cells, context),
    suites: plan.snapshots.map(({ gate, ...suite }) => ({ ...context.pathMask.hide(suite), gate })),
  };
}

function begin({ context: { cwd, redactor }, options }: Job, manifest: NewManifest): Sitting {
  const writer = createRun({ cwd, out: options.out, redactor, manifest });
  return { writer, ledger: new Ledger(writer.dir), spentUsd: 0, kept: new Set() };
}

/** Lets `evals merge` put the rows in order on a machine that does not have the suites. */
function writePlaces(dir: string, places: readonly number[]): void {
  const file = join(dir, RUN_FILES.places);
  try {
    replaceFile(file, [`${stringifyJson(places.toSorted((a, b) => a - b))}\n`]);
  } catch (error) {
    throw new ConfigError(`Cannot write ${file}: ${describeError(error)}`);
  }
}
