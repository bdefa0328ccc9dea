import type { StepResult } from '../core/journal.ts';
import { noteOwnMarks } from '../core/secrets/own-marks.ts';
import type { Redactor } from '../core/secrets/redact.ts';
import { LONGEST_TIMER_MS, type StepContext } from '../core/step-context.ts';
import type { StepSource } from './journal.ts';
import { markLiteral, scrubAnswer } from './scrub-answer.ts';

/** Does each step for real, under its deadline. */
export function liveSource(interrupt: AbortSignal, redactor: Redactor): StepSource {
  return (request) => {
    const { live, timeoutMs } = request;
    if (interrupt.aborted) return { ended: 'interrupted', durationMs: 0 };
    const step = new RunningStep(timeoutMs);
    const value = live(step);
    const accept = <T extends object>(given: T, scrubbed: T) => {
      if (request.kind === 'tool' || request.kind === 'hook') noteOwnMarks(step, request.input, given, scrubbed);
      return markLiteral(request, scrubbed, redactor);
    };
    if (value instanceof Promise) {
      const scrubbed = value.then((answer) => accept(answer, scrubAnswer(request, answer, redactor)));
      return step.race(scrubbed, interrupt);
    }
    return step.passedMs > timeoutMs
      ? { ended: 'timeout', durationMs: timeoutMs }
      : { ended: 'done', value: accept(value, value), durationMs: step.passedMs };
  };
}

class RunningStep implements StepContext {
  readonly #timeoutMs: number;
  #startedAt = performance.now();
  #controller: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #onDeadline: (() => void) | undefined;
  #waits = 0;
  passedMs = 0;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get remainingMs(): number {
    return Math.max(0, this.#timeoutMs - this.#elapsedMs());
  }

  pass(ms: number): void {
    this.passedMs += ms;
    this.#arm();
  }

  async offClock<T>(wait: Promise<T>): Promise<T> {
    this.#waits++;
    this.#arm();
    try {
      return await wait;
    } finally {
      this.#waits--;
      this.#startedAt = performance.now();
      this.#arm();
    }
  }

  /** Ends when the work does, or at the deadline or the interrupt even if the work ignores its signal. */
  race<T>(work: Promise<T>, interrupt: AbortSignal): Promise<StepResult<T>> {
    const elapsedMs = () => Math.min(this.#timeoutMs, Math.round(this.#elapsedMs()));
    return new Promise((resolve, reject) => {
      const disarm = () => {
        this.#onDeadline = undefined;
        clearTimeout(this.#timer);
        interrupt.removeEventListener('abort', onInterrupt);
      };
      const abandon = (ended: 'timeout' | 'interrupted', durationMs: number) => {
        disarm();
        resolve({ ended, durationMs });
        this.#controller ??= new AbortController();
        this.#controller.abort();
      };
      const onInterrupt = () => abandon('interrupted', elapsedMs());
      interrupt.addEventListener('abort', onInterrupt);
      this.#onDeadline = () => abandon('timeout', this.#timeoutMs);
      this.#arm();
      work.finally(disarm).then((value) => {
        if (this.passedMs > this.#timeoutMs) resolve({ ended: 'timeout', durationMs: this.#timeoutMs });
        else resolve({ ended: 'done', value, durationMs: elapsedMs() });
      }, reject);
    });
  }

  #elapsedMs(): number {
    return this.passedMs + performance.now() - this.#startedAt;
  }

  #arm(): void {
    if (!this.#onDeadline) return;
    clearTimeout(this.#timer);
    if (this.#waits > 0) return;
    this.#timer = setTimeout(this.#onDeadline, Math.min(this.remainingMs, LONGEST_TIMER_MS));
  }
}
