import { relative } from 'node:path';
import { HarnessError } from '../base/error.ts';
import { shellWord } from '../base/text.ts';
import type { RunManifest } from '../core/run.ts';
import { type TrialRow, trialKey } from '../core/trial.ts';
import type { RunOptions } from '../plan/options.ts';
import type { PlannedTrial } from '../plan/plan.ts';
import type { RunTracer } from '../telemetry/tracer.ts';
import { INTERRUPTED, type LiveSteps, type Project, type Scrubbers } from '../trial/context.ts';
import { runEndingFailure } from '../trial/trial.ts';
import type { Crew, Sitting } from './executor.ts';
import { schedule } from './schedule.ts';
import { CostCap } from './spend/cost-cap.ts';
import { createSharedLimits } from './spend/shared-limits.ts';

interface Stage extends Sitting {
  crew: Crew;
  concurrency: number;
  context: Project & Scrubbers & LiveSteps;
  options: RunOptions;
  tracer: RunTracer | undefined;
  count(row: TrialRow, order: number): void;
}

type Batches = Iterable<IterableIterator<PlannedTrial>>;

/** Plays and saves the trials that have no row yet, and finishes the run's folder. Returns warnings. */
export async function playBatches(batches: Batches, stage: Stage): Promise<string[]> {
  try {
    return await playAll(batches, stage);
  } catch (error) {
    if (!(error instanceof HarnessError)) throw error;
    const folder = stage.options.out ?? relative(stage.context.cwd, stage.writer.dir);
    throw new HarnessError(
      `${error.message}\nThe run is incomplete. To go on: evals run --resume ${shellWord(folder)}`,
    );
  }
}

async function playAll(batches: Batches, stage: Stage): Promise<string[]> {
  const { writer, spendLog, kept, crew, tracer, options, context } = stage;
  const cap = options.maxCost === undefined ? undefined : new CostCap(options.maxCost, stage.spentUsd);
  const limits = createSharedLimits(spendLog, cap);
  let providerFailure: string | undefined;
  let hasErrors = false;

  function halt(): RunManifest['halted'] {
    if (context.interrupt.aborted) return INTERRUPTED;
    const message = providerFailure ?? crew.failure;
    if (message) return { kind: 'provider', message };
    return cap?.halted;
  }

  async function work(trial: PlannedTrial): Promise<void> {
    if (kept.size > 0 && kept.has(trialKey(trial.id))) return;
    const record = await crew.play(trial, limits, spendLog);
    if (!record) return;
    const { row, events } = record;
    if (trial.isExtra) {
      // Nobody planned this trial, so a missing recording is no drift. Its task stays unresolved.
      if (row.error?.kind === 'drift') return;
      row.extra = true;
    }
    try {
      // First, so that the spans reach the disk with their row.
      tracer?.trace(record);
    } finally {
      writer.add(record, trial.order);
    }
    spendLog.close(row);
    stage.count(row, trial.order);
    options.observer?.add?.(row);
    hasErrors ||= row.status === 'error';
    providerFailure ??= row.error && runEndingFailure(events);
    spendLog.check();
    await tracer?.drained();
  }

  let warnings: string[];
  try {
    for (const batch of batches) await schedule(batch, stage.concurrency, work, () => halt() !== undefined);
  } finally {
    limits.close();
    warnings = context.redactor.value((await tracer?.close()) ?? []);
    spendLog.dropOpen();
    writer.finish(halt(), spendLog.retried);
  }
  if (writer.manifest.complete && !hasErrors) spendLog.compact();
  return warnings;
}
