import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { exitCodeOf } from '../analysis/summary/exit-code.ts';
import { writeVerdict } from '../analysis/summary/stored-verdict.ts';
import { createSummariser, type RunSummary } from '../analysis/summary/summary.ts';
import { ConfigError, describeError } from '../base/error.ts';
import { stringifyJson } from '../base/json/json.ts';
import { replaceFile } from '../base/replace-file.ts';
import { VERSION } from '../base/version.ts';
import type { ExitCode, RunManifest } from '../core/run.ts';
import type { TrialRow } from '../core/trial.ts';
import type { RunOptions } from '../plan/options.ts';
import { type Plan, plannedTrials } from '../plan/plan.ts';
import { shardTrials } from '../plan/shard.ts';
import { DEFAULT_BASELINE, RUN_FILES } from '../store/layout.ts';
import { SpendLog } from '../store/spend-log.ts';
import { createRun, type NewManifest } from '../store/writer.ts';
import type { RunContext } from '../trial/context.ts';
import { inputsOf } from '../trial/inputs.ts';
import type { BaselineGate } from './baseline/baseline.ts';
import { endpointHashes } from './endpoints.ts';
import type { Crew, Sitting } from './executor.ts';
import { storedAddress } from './queue/address.ts';
import type { Resumption } from './resume.ts';
import { playBatches } from './run-pipeline.ts';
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
  const open = async (chosen: RunOptions) =>
    (await import('./baseline/baseline.ts')).openBaselineGate(plan, chosen, cwd);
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
  return { writer, spendLog: new SpendLog(writer.dir), spentUsd: 0, kept: new Set() };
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
