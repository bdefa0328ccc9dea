import type { Json } from '../base/json/json.ts';
import type { Content } from './content.ts';
import type { ModelReply, ModelRequest } from './model/model.ts';
import type { ModelSpec } from './spec/model.ts';
import type { Transcript } from './transcript.ts';
import type { WorkspaceServices } from './workspace-services.ts';

export interface CodeVerdict {
  verdict: 'pass' | 'fail' | 'unknown';
  reason: string;
  /** Partial credit, from 0 to 1. */
  score?: number | undefined;
}

export interface CodeResult extends CodeVerdict {
  /** Whether the grader looked at the calls or at their totals. Set only when the transcript may lack calls. */
  hasReadCalls?: boolean | undefined;
}

/** All that one judge is sent for one grade, except the transcript. A hash of these fields names its cassette. */
export interface JudgeRequest extends Pick<ModelRequest, 'system' | 'output'> {
  model: ModelSpec;
  /** Tells apart the members of a panel, and the two orders of a comparison. */
  place: number;
  isSwapped: boolean;
  versus: string | undefined;
}

export type AskJudge = (content: Content) => Promise<ModelReply>;

/** What graders need from the outside world. Each rejects, with a message for the user, when it cannot answer. */
export interface GraderServices {
  /** Runs a user's `defineGrader` export under a deadline. `module` is absolute, with an optional `#export`. */
  runCode(module: string, transcript: Transcript, options: Json | undefined): Promise<CodeResult>;
  /** Runs `talk` against the judge or its recording. Nothing is recorded if it rejects. */
  consult<T>(request: JudgeRequest, talk: (ask: AskJudge) => Promise<T>): Promise<T>;
  /** The same task and trial under another variant. */
  rival(variant: string): Promise<Transcript>;
  /** The transcript as it will be stored, without its secrets. */
  scrub(transcript: Transcript): Transcript;
  /** The suite's judge. */
  judge?: ModelSpec | undefined;
  workspace: WorkspaceServices;
  /** The task's reference answer. */
  reference?: string | undefined;
}
