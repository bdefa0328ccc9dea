import { exitCodeOf } from '../analysis/summary/exit-code.ts';
import { writeVerdict } from '../analysis/summary/stored-verdict.ts';
import { createSummariser, type RunSummary } from '../analysis/summary/summary.ts';
import { VERSION } from '../base/version.ts';
import type { Env, ExitCode, RunManifest } from '../core/run.ts';
import type { Redactor } from '../core/secrets/redact.ts';
import type { TrialRecord, TrialRow } from '../core/trial.ts';
import type { RunOptions } from '../plan/options.ts';
import { SpendLog } from '../store/spend-log.ts';
import { createRun, type NewManifest, type RunWriter } from '../store/writer.ts';
import type { RunTracer } from '../telemetry/tracer.ts';

export interface RunResult {
  /** The run's folder. */
  dir: string;
  summary: RunSummary;
  exitCode: ExitCode;
  /** Trouble that changed no result, such as a collector that was down. */
  warnings: string[];
}

/** One process's share of a run: all of it, or what was left for `--resume`. */
export interface RunAttempt {
  writer: RunWriter;
  spendLog: SpendLog;
  /** By earlier attempts, as `--max-cost` counts it. */
  spentUsd: number;
  /** The keys of the trials that earlier attempts finished. */
  kept: ReadonlySet<string>;
}

export interface OpenRun extends RunAttempt {
  /** `record` is already scrubbed, and `order` is its position in the plan. Waits while the span exporter is behind. */
  save(record: TrialRecord, order: number): Promise<void>;
  /** Set by whoever stops before the last trial. */
  halted?: RunManifest['halted'];
}

type OnRow = (row: TrialRow, order: number) => void;

export interface RunSetup extends Pick<RunOptions, 'out' | 'traces' | 'observer'> {
  cwd: string;
  env: Env;
  redactor: Redactor;
  manifest: NewManifest;
  /** Opens a stopped run in place of a new folder, and reports the rows that it keeps. */
  reopen?: ((onKept: OnRow) => Promise<RunAttempt>) | undefined;
  /** Hears of every row, kept or new. */
  onRow?: OnRow;
  /** Compares a complete run with its baseline. */
  compare?: ((dir: string) => Promise<RunSummary['baseline']>) | undefined;
  /** For a run that is free to make again: a failure leaves no folder. */
  discardsOnError?: boolean;
}

/**
 * The one way in which a run folder is written: `fill` saves the trials, and this does the spans, the spend log, the
 * summary and the verdict. Throws `ConfigError` for bad settings before any folder is made.
 */
export async function writeRun(setup: RunSetup, fill: (run: OpenRun) => Promise<void>): Promise<RunResult> {
  const { env, redactor, observer } = setup;
  // With `traces: false`, OpenTelemetry is never loaded.
  const tracing = setup.traces === false ? undefined : await import('../telemetry/tracer.ts');
  await tracing?.checkTracerSettings(env);
  const summariser = createSummariser();
  const count: OnRow = (row, order) => {
    summariser.add(row, order);
    setup.onRow?.(row, order);
  };
  const attempt = (await setup.reopen?.(count)) ?? firstAttempt(setup);
  const { writer, spendLog } = attempt;
  let tracer: RunTracer | undefined;
  let hasErrors = false;

  async function save(record: TrialRecord, order: number): Promise<void> {
    const { row } = record;
    try {
      // Spans first, so that a row is never on disk without them.
      tracer?.trace(record);
    } finally {
      writer.add(record, order);
    }
    spendLog.close(row);
    count(row, order);
    observer?.add?.(row);
    hasErrors ||= row.status === 'error';
    spendLog.check();
    await tracer?.drained();
  }

  const run: OpenRun = { ...attempt, save };
  let warnings: string[];
  let isFilled = false;
  try {
    tracer = await tracing?.openTracer({ write: writer.addTrace, env, runId: writer.manifest.id, version: VERSION });
    await fill(run);
    isFilled = true;
  } finally {
    warnings = redactor.value((await tracer?.close()) ?? []);
    spendLog.dropOpen();
    if (setup.discardsOnError && !isFilled) writer.discard();
    else finish(run, setup);
  }
  // `--resume` retries errors, and needs their saved replies.
  if (writer.manifest.complete && !hasErrors) spendLog.compact();

  const summary = summariser.summary(writer.manifest);
  if (setup.compare && summary.complete) {
    summary.baseline = await setup.compare(writer.dir);
    writeVerdict(writer.dir, summary);
  }
  return { dir: writer.dir, summary, exitCode: exitCodeOf(summary), warnings };
}

function firstAttempt({ cwd, out, redactor, manifest }: RunSetup): RunAttempt {
  const writer = createRun({ cwd, out, redactor, manifest });
  return { writer, spendLog: new SpendLog(writer.dir), spentUsd: 0, kept: new Set() };
}

function finish({ writer, spendLog, halted }: OpenRun, { discardsOnError }: RunSetup): void {
  try {
    writer.finish(halted, spendLog.retried);
  } catch (error) {
    if (discardsOnError) writer.discard();
    throw error;
  }
}
