import type { Json } from '../base/json/json.ts';
import type { Content } from './content.ts';
import type { ModelReply, ModelRequest } from './model/model.ts';
import type { ModelSpec } from './spec/model.ts';
import type { Transcript } from './transcript.ts';
import type { WorkspaceServices } from './workspace-services.ts';

/**
 * Decides one thing about a trial. `options` is what the suite gives it. A throw becomes an `error` grade.
 * The built-in graders set the last two types: they get more services, and give their reason in parts.
 */
export type Grader<Options = Json | undefined, Context = GraderContext, Answer = GraderAnswer> = (
  trial: Transcript,
  options: Options,
  context: Context,
) => Answer | Promise<Answer>;

export interface GraderResult {
  verdict: 'pass' | 'fail' | 'unknown';
  reason: string;
  /** Partial credit, from 0 to 1. */
  score?: number | undefined;
  /** The turn that the reason is about, counted from 1. */
  turn?: number | undefined;
}

/** `true` is a pass and `false` a failure. */
export type GraderAnswer = boolean | (Omit<GraderResult, 'reason'> & { reason?: string | undefined });

export interface GraderContext {
  /** Asks the suite's judge about this trial. It is recorded, replayed and capped like a `judge` grader. */
  judge(question: JudgeQuestion): Promise<GraderResult>;
}

/** The keys mean what they do in a `judge` grader. */
export type JudgeQuestion =
  | string
  | { question: string; guidance?: string; reference?: string; scale?: Record<number, string>; pass_at?: number };

export interface CodeResult extends GraderResult {
  /** Whether the grader looked at the calls or at their totals. Tracked only where the transcript may lack some. */
  hasReadCalls?: boolean | undefined;
}

/** One question to one judge. These fields, by these names, are the key of its cassette. */
export interface JudgeRequest extends Pick<ModelRequest, 'system' | 'output'> {
  /** Sent in place of `system`, and no part of the key: the same question in today's words. */
  wording?: string;
  model: ModelSpec;
  /** The judge's index in its panel. */
  place: number;
  /** In a pairwise comparison, whether the graded trial is shown second. */
  isSwapped: boolean;
  versus: string | undefined;
}

export type AskJudge = (content: Content) => Promise<ModelReply>;

/** What graders need from the outside world. Each rejects, with a message for the user, when it cannot answer. */
export interface GraderServices {
  /** Runs a user's grader under a deadline. `module` is absolute, with an optional `#export`. */
  runCode(
    module: string,
    transcript: Transcript,
    options: Json | undefined,
    context: GraderContext,
  ): Promise<CodeResult>;
  /** Runs `talk` against the judge or its recording. Nothing is recorded if `talk` rejects. */
  consult<T>(request: JudgeRequest, talk: (ask: AskJudge) => Promise<T>): Promise<T>;
  /** For a pairwise comparison: the same task and trial under another variant. */
  opponent(variant: string): Promise<Transcript>;
  /** The transcript as it will be stored, without its secrets. */
  scrub(transcript: Transcript): Transcript;
  /** The suite's judge. */
  judgeModel?: ModelSpec | undefined;
  workspace: WorkspaceServices;
  /** The task's reference answer. */
  reference?: string | undefined;
}
