import { type Json, stringifyJson } from '../base/json/json.ts';
import type { StopReason, TrialEvent } from './event.ts';
import type { ForkOrigin } from './fork.ts';
import type { Asked, Label } from './label.ts';
import type { Usage } from './model/usage.ts';
import type { CallStatus } from './tool.ts';
import type { Transcript } from './transcript.ts';

export const VERDICTS = ['pass', 'fail', 'unknown', 'pending', 'error'] as const;
export type Verdict = (typeof VERDICTS)[number];

export interface Grade {
  /** The grader's key in the suite: `contains`, `not`. */
  grader: string;
  verdict: Verdict;
  /** Shows the expected and the observed value. */
  reason: string;
  /** The rubric's criterion that this grades, and its score from 0 to 1. */
  criterion?: string | undefined;
  score?: number | undefined;
  /** The turn that the reason is about, where the grader names one. */
  turn?: number | undefined;
  /** The criterion's weight and floor, and on the `rubric` grade the score that passes: a later label needs them. */
  weight?: number | undefined;
  floor?: number | true | undefined;
  pass_score?: number | undefined;
  asked?: Asked | undefined;
  labels?: Label[] | undefined;
}

export const TRIAL_STATUSES = ['passed', 'failed', 'error', 'pending', 'ungraded'] as const;
export type TrialStatus = (typeof TRIAL_STATUSES)[number];

export interface TrialId {
  suite: string;
  task: string;
  variant: string;
  /** Counted from 1. */
  trial: number;
}

/** Why a trial could not be evaluated. */
export interface TrialError {
  kind: 'provider' | 'drift' | 'grader' | 'harness' | 'interrupted' | 'budget';
  /** Names no task, so that trials with one cause can be reported together. */
  message: string;
  /** For drift: where it showed, the two values, and the recording. */
  turn?: number;
  diff?: string;
  cassette?: string;
}

/** One line of `trials.jsonl`. It holds no date or path of this machine, so two replays give the same bytes. */
export interface TrialRow extends TrialId {
  status: TrialStatus;
  stop: StopReason | null;
  answer: string | null;
  model_calls: number | null;
  tool_calls: { name: string; args: Json; status: CallStatus }[] | null;
  usage: Usage | null;
  cost_usd: number | null;
  grades: Grade[];
  /** From 0 to 1, where a rubric gives partial credit. */
  score?: number | null | undefined;
  apart?: Transcript['apart'];
  model: string | null;
  /** The other real models that had a part in the trial, such as a guard or a simulated user. No judge is one. */
  other_models?: string[] | undefined;
  /** On the trial's clock: a replay reports the recorded time, and backoff is left out. */
  duration_ms: number | null;
  /** Where the model's replies came from. Only `live` was paid for in this run. */
  source: 'stub' | 'live' | 'replay' | 'import';
  /** Played beyond the plan, because a baseline left its task unresolved. */
  extra?: true | undefined;
  /** Identifies the cassette that was written or played. Rows that share it are one sample. */
  recording?: string | undefined;
  /** Likewise the judges' cassettes. Absent where no real judge was asked, or it was not recorded. */
  judge_recording?: string | undefined;
  /** Change when the task's definition does, and when its graders do. */
  task_hash?: string | undefined;
  grader_hash?: string | undefined;
  /** What labels are tied to. Only on rows with a grade that people can label. */
  transcript_hash?: string | undefined;
  /** What judges were paid in this run, whatever `source` is; null if unknown. Absent when none was called live. */
  judge_paid_usd?: number | null | undefined;
  /** The part of a live trial's cost, its simulated user's included, that was kept from its earlier recording. */
  replayed_usd?: number | undefined;
  /** A fork's parent, and the part of `cost_usd` that was not replayed from it. */
  fork?: (ForkOrigin & { paid_usd: number | null }) | undefined;
  stop_detail?: string | undefined;
  warnings?: string[] | undefined;
  error?: TrialError | undefined;
}

/** A finished trial, as it is stored, traced and reported. */
export interface TrialRecord {
  row: TrialRow;
  events: readonly TrialEvent[];
  /** Wall time, as epoch milliseconds. Spans need it; rows never hold it. */
  startedAt: number;
}

/** The same for one trial in every run. */
export function trialKey({ suite, task, variant, trial }: TrialId): string {
  return stringifyJson([suite, task, variant, trial]);
}

/** A grader that broke outweighs everything; after that, one failure decides, whatever is still open. */
export function statusOf(grades: readonly Grade[]): TrialStatus {
  const has = (verdict: Verdict) => grades.some((grade) => grade.verdict === verdict);
  if (grades.length === 0) return 'ungraded';
  if (has('error')) return 'error';
  if (has('fail')) return 'failed';
  if (has('unknown')) return 'error';
  return has('pending') ? 'pending' : 'passed';
}

/** Names the grade that keeps a trial from being evaluated. */
export function undecidedError(grades: readonly Grade[]): TrialError | undefined {
  const undecided =
    grades.find(({ verdict }) => verdict === 'error') ?? grades.find(({ verdict }) => verdict === 'unknown');
  return undecided && { kind: 'grader', message: `${undecided.grader}: ${undecided.reason}` };
}

export function buildRow(
  id: TrialId,
  transcript: Transcript,
  { grades, source, error }: Pick<TrialRow, 'grades' | 'source' | 'error'>,
): TrialRow {
  const status = error ? 'error' : statusOf(grades);
  const warnings = transcript.events.filter((event) => event.type === 'warning').map((event) => event.message);
  const model = transcript.events.find((event) => event.type === 'agent_start')?.model ?? null;
  const others: string[] = [];
  for (const event of transcript.events) {
    if (event.type !== 'model_call' || event.purpose === 'judge') continue;
    if (event.model && event.model !== model && event.model !== 'stub') others.push(event.model);
  }
  return {
    suite: id.suite,
    task: id.task,
    variant: id.variant,
    trial: id.trial,
    status,
    stop: transcript.stop,
    answer: transcript.answer,
    model_calls: transcript.modelCalls,
    tool_calls:
      transcript.stated?.toolCalls === null
        ? null
        : transcript.calls.map(({ name, args, status }) => ({ name, args, status })),
    usage: transcript.usage,
    cost_usd: transcript.costUsd,
    grades,
    apart: transcript.apart,
    model,
    other_models: others.length > 0 ? [...new Set(others)] : undefined,
    duration_ms: transcript.durationMs,
    source,
    // Set later. On Node 20, a key that is added to a copy gives each row a hidden class of its own, which is slow.
    score: undefined,
    recording: undefined,
    task_hash: undefined,
    grader_hash: undefined,
    stop_detail: transcript.stopDetail,
    warnings: warnings.length > 0 ? [...new Set(warnings)] : undefined,
    error: error ?? (status === 'error' ? undecidedError(grades) : undefined),
  };
}
