import { limitsOf } from '../agent/config.ts';
import { msSinceOutput } from '../core/last-output.ts';
import type { TrialError } from '../core/trial.ts';
import { expectsStop } from '../graders/grade.ts';
import type { Cell } from '../plan/plan.ts';
import type { StepSource } from '../replay/journal.ts';
import { isModelStep } from '../replay/step-kinds.ts';

/** A silence this many times as long as the trial's slowest reply is no ordinary wait. */
const SLOWER = 3;

/**
 * Tells a trial whose time ran out on a silent provider, which says nothing about the agent, from one whose model was
 * still writing or whose last request had too little time left.
 */
export class SilenceWatch {
  error: TrialError | undefined;
  readonly #cell: Cell;
  #slowestMs: number | undefined;

  constructor(cell: Cell) {
    this.#cell = cell;
  }

  wrap(source: StepSource): StepSource {
    return (request) => {
      if (!isModelStep(request) || request.input.model === 'stub') return source(request);
      const { model } = request.input;
      let signal: AbortSignal | undefined;
      const answer = source({
        ...request,
        live(step) {
          signal = step.signal;
          return request.live(step);
        },
      });
      return Promise.resolve(answer).then((result) => {
        if (result.ended === 'done') this.#slowestMs = Math.max(this.#slowestMs ?? 0, result.durationMs);
        if (result.ended === 'timeout' && signal)
          this.#judge(model, Math.min(result.durationMs, msSinceOutput(signal)));
        return result;
      });
    };
  }

  #judge(model: string, silentMs: number): void {
    const { agent, task } = this.#cell;
    const seconds = limitsOf(agent).timeout_seconds;
    const limitMs = seconds * 1000;
    const unusualMs = Math.max(limitMs / 10, SLOWER * (this.#slowestMs ?? limitMs));
    if (silentMs <= Math.min(limitMs / 2, unusualMs) || expectsStop(task.expect, 'error_timeout')) return;
    const message = `${model} was silent until timeout_seconds (${seconds} s) ran out; raise that if the model is only slow`;
    this.error = { kind: 'provider', message };
  }
}
