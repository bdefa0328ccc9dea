import { relative } from 'node:path';
import { DriftError, HarnessError } from '../base/error.ts';
import type { TrialEvent } from '../core/event.ts';
import { endsTheRun } from '../core/model/model.ts';
import { readTranscript } from '../core/transcript.ts';
import { buildRow, type TrialError, type TrialRecord, type TrialRow } from '../core/trial.ts';
import { expectsStop } from '../graders/grade.ts';
import { taskHash } from '../plan/hashes.ts';
import type { PlannedTrial } from '../plan/plan.ts';
import { type Cassette, cassettePath, readCassette, writeCassette } from '../replay/cassette-file.ts';
import { ClockedJournal, type StepRequest, type StepSource } from '../replay/journal.ts';
import { Player } from '../replay/player.ts';
import { type RecordedStep, recordedSteps } from '../replay/recorded-steps.ts';
import { Recorder } from '../replay/recorder.ts';
import { cannotBeRepeated, Reuse } from '../replay/reuse.ts';
import { INTERRUPTED, type TrialContext } from './context.ts';
import { gradeRecord } from './grading/grade.ts';
import type { PreparedAgent } from './prepare.ts';
import { isFaked } from './recorded-code.ts';
import { SilenceWatch } from './silent-provider.ts';

/** One pass through the agent, before grading. */
interface Take {
  events: TrialEvent[];
  source: TrialRow['source'];
  error?: TrialError | undefined;
  recording?: string;
  replayedUsd?: number;
}

/** Plays one trial, from its recording or for real as the mode says, and grades it. Throws only for our own bugs. */
export async function runTrial(trial: PlannedTrial, agent: PreparedAgent, context: TrialContext): Promise<TrialRecord> {
  const startedAt = performance.timeOrigin + performance.now();
  const taking = chooseTake(trial, agent, context);
  context.rivals.offer(trial, taking);
  const { events, source, error, recording, replayedUsd } = await taking;
  const transcript = readTranscript(events);
  const row = buildRow(trial.id, transcript, { grades: [], source, error });
  row.recording = recording;
  if (replayedUsd) row.replayed_usd = replayedUsd;
  row.task_hash = taskHash(trial.cell, context.pathMask);
  return Object.assign(await gradeRecord(trial, row, transcript, context), { startedAt });
}

async function chooseTake(trial: PlannedTrial, agent: PreparedAgent, context: TrialContext): Promise<Take> {
  const { mode } = context;
  // With a stub and fakes, nothing outside the suite answers, so there is nothing to record.
  if (mode === 'live' || !agent.isRecordable) return take(trial, agent, context.live);

  const path = cassettePath(context.cassettes, trial.id);
  if (mode === 'record-all') return record(trial, agent, context);
  const result = await playRecording(trial, agent, context, path).catch((error) => failed([], 'replay', error));
  if (result.error?.kind === 'drift') result.error.cassette = relative(context.cwd, path);
  return result;
}

async function playRecording(
  trial: PlannedTrial,
  agent: PreparedAgent,
  context: TrialContext,
  path: string,
): Promise<Take> {
  if (context.mode === 'record') return bringUpToDate(trial, agent, context, path);
  const cassette = readCassette(path);
  if (!cassette && !agent.costsMoney) return take(trial, agent, context.live);
  if (!cassette) throw new DriftError('there is no recording');
  // `--verify` runs today's code, and so speaks for it whatever was recorded.
  const changed = context.mode === 'replay' && agent.code.driftOf(trial.id, cassette, context.codeIndex);
  if (changed) throw changed;
  return replay(trial, agent, context, cassette);
}

/** Replays a recording that still holds. Any other is run again, and keeps the replies that still fit. */
async function bringUpToDate(
  trial: PlannedTrial,
  agent: PreparedAgent,
  context: TrialContext,
  path: string,
): Promise<Take> {
  const { cassette, steps } = soundRecording(path) ?? {};
  if (!cassette || !steps) return record(trial, agent, context);
  const replayed = await replay(trial, agent, context, cassette);
  const hasDrifted = replayed.error?.kind === 'drift';
  if (!hasDrifted && (replayed.error || !agent.code.driftOf(trial.id, cassette, context.codeIndex))) return replayed;

  // A hosted session cannot be taken up in the middle.
  const isReusable = !hasDrifted || !steps.some(({ kind }) => kind === 'session');
  const reuse = new Reuse(isReusable ? steps : [], agent.normalise, context.live);
  const recorder = new Recorder();
  const result = await take(trial, agent, recorder.wrap(reuse.source));
  if (result.source === 'live' && !reuse.wentLive) result.source = 'replay';
  if (result.source === 'live') result.replayedUsd = reuse.keptUsd(result.events);
  if (hasDrifted || result.error || !reuse.isUnchanged) return save(result, recorder, trial, agent, context);
  const code = agent.code.stampOf(cassette.lines);
  if (code) context.codeIndex.add(trial.id, { id: cassette.id, code });
  return replayed;
}

/** A damaged recording is as good as none. */
function soundRecording(path: string): { cassette: Cassette; steps: RecordedStep[] } | undefined {
  try {
    const cassette = readCassette(path);
    return cassette && { cassette, steps: [...recordedSteps(cassette)] };
  } catch (error) {
    if (error instanceof DriftError) return undefined;
    throw error;
  }
}

async function replay(
  trial: PlannedTrial,
  agent: PreparedAgent,
  context: TrialContext,
  cassette: Cassette,
): Promise<Take> {
  const events: TrialEvent[] = [];
  try {
    const player = new Player(cassette, agent.normalise);
    const runsAgain = (step: StepRequest) =>
      context.mode === 'verify' ? isVerified(step) : isFaked(trial.cell.agent, step);
    const journal = new ClockedJournal(player.checking(context.live, runsAgain));
    await agent.play(trial, journal, (event) => events.push(event));
    if (!journal.interrupted) player.finish();
    return { events, source: 'replay', error: errorOf(trial, events), recording: cassette.id };
  } catch (error) {
    return failed(events, 'replay', error);
  }
}

function isVerified(step: StepRequest): boolean {
  return !['model', 'session', 'wait'].includes(step.kind) && !cannotBeRepeated(step);
}

async function record(trial: PlannedTrial, agent: PreparedAgent, context: TrialContext): Promise<Take> {
  const recorder = new Recorder();
  return save(await take(trial, agent, recorder.wrap(context.live)), recorder, trial, agent, context);
}

/** A trial that ends in an error never replaces a recording. */
function save(
  result: Take,
  recorder: Recorder,
  { id }: PlannedTrial,
  agent: PreparedAgent,
  context: TrialContext,
): Take {
  if (result.error) return result;
  try {
    const path = cassettePath(context.cassettes, id);
    const code = agent.code.stampOf(recorder.lines);
    return { ...result, recording: writeCassette(path, id, recorder.serialise(context.redactor), code) };
  } catch (error) {
    return failed(result.events, result.source, error);
  }
}

async function take(trial: PlannedTrial, agent: PreparedAgent, steps: StepSource): Promise<Take> {
  const events: TrialEvent[] = [];
  const source = agent.costsMoney ? 'live' : 'stub';
  const silence = new SilenceWatch(trial.cell);
  try {
    await agent.play(trial, new ClockedJournal(silence.wrap(steps)), (event) => events.push(event));
    return { events, source, error: errorOf(trial, events) ?? silence.error };
  } catch (error) {
    return failed(events, source, error);
  }
}

function failed(events: TrialEvent[], source: Take['source'], error: unknown): Take {
  if (error instanceof HarnessError) return { events, source, error: { kind: 'harness', message: error.message } };
  if (!(error instanceof DriftError)) throw error;
  return { events, source, error: { kind: 'drift', message: error.message, turn: error.turn, diff: error.diff } };
}

/** An ending that says nothing about the agent. */
function errorOf({ cell }: PlannedTrial, events: readonly TrialEvent[]): TrialError | undefined {
  const ending = events.findLast((event) => event.type === 'agent_stop');
  if (ending?.stop === 'interrupted') return INTERRUPTED;
  if (ending?.stop !== 'error_during_execution') return undefined;
  if (expectsStop(cell.task.expect, ending.stop) && !runEndingFailure(events)) return undefined;
  return { kind: 'provider', message: ending.detail ?? 'the provider failed' };
}

/** The message of a failure that every later trial would meet too. */
export function runEndingFailure(events: readonly TrialEvent[]): string | undefined {
  for (const event of events) {
    if (event.type === 'model_failure' && endsTheRun(event.failure)) return event.failure.message;
  }
  return undefined;
}
