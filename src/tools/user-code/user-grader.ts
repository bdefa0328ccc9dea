import { inspect } from 'node:util';
import { isRecord, type Json } from '../../base/json/json.ts';
import { clip } from '../../base/text.ts';
import type { CodeResult, Grader, GraderContext, GraderResult, JudgeQuestion } from '../../core/grader.ts';
import { HiddenText, REDACTED } from '../../core/secrets/hidden.ts';
import type { Transcript } from '../../core/transcript.ts';
import type { GraderStep } from './protocol.ts';
import { watchCalls } from './watch-calls.ts';

/** One call of a user's grader, as a coroutine: it pauses at each question for the judge, which the runner answers. */
export class GraderCall {
  readonly #questions: { question: JudgeQuestion; answer(result: GraderResult): void }[] = [];
  readonly #result: Promise<CodeResult>;
  #onQuestion = () => {};

  constructor(grader: Grader, transcript: Transcript, options: Json | undefined) {
    const judge = (question: JudgeQuestion) =>
      new Promise<GraderResult>((answer) => {
        this.#questions.push({ question, answer });
        this.#onQuestion();
      });
    this.#result = runGrader(grader, transcript, options, { judge });
    // `next` reports it, which may be only after the judge has answered.
    this.#result.catch(() => {});
  }

  /** Hands over the answer to the last question, if there was one, and runs until the next question or the result. */
  async next(answer?: GraderResult): Promise<GraderStep> {
    if (answer) this.#questions.shift()?.answer(answer);
    if (this.#questions.length === 0) {
      await Promise.race([this.#result, new Promise<void>((resolve) => (this.#onQuestion = resolve))]);
    }
    const [waiting] = this.#questions;
    return waiting ? { question: waiting.question } : { result: await this.#result };
  }
}

async function runGrader(
  grader: Grader,
  transcript: Transcript,
  options: Json | undefined,
  context: GraderContext,
): Promise<CodeResult> {
  let hasReadCalls = false;
  const noteRead = () => {
    hasReadCalls = true;
  };
  const { result, wasRead } = HiddenText.of(transcript).watch(transcript, (watched) =>
    grader(transcript.stated?.mayLackCalls ? watchCalls(watched, noteRead) : watched, options, context),
  );
  const found = resultOf(await result);
  if (!wasRead()) return { ...found, hasReadCalls };
  return { verdict: 'unknown', reason: `it read text in which ${REDACTED} hides a secret, and gave ${found.verdict}` };
}

/** Only `true` or a `pass` verdict passes, and no other truthy value. */
function resultOf(answer: unknown): GraderResult {
  if (typeof answer === 'boolean') return { verdict: answer ? 'pass' : 'fail', reason: '' };
  if (isRecord(answer)) {
    const { verdict, reason = '', score, turn } = answer;
    const isVerdict = verdict === 'pass' || verdict === 'fail' || verdict === 'unknown';
    const isScore = score === undefined || (typeof score === 'number' && score >= 0 && score <= 1);
    const isTurn = turn === undefined || (typeof turn === 'number' && Number.isInteger(turn) && turn >= 0);
    if (isVerdict && isScore && isTurn && typeof reason === 'string') return { verdict, reason, score, turn };
  }
  const seen = clip(inspect(answer, { breakLength: Number.POSITIVE_INFINITY }), 200);
  throw new Error(
    `a grader returns true, false or { verdict: 'pass' | 'fail' | 'unknown', reason, score: 0 to 1, turn }, not ${seen}`,
  );
}
