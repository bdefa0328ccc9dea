import type { Ending } from '../../agent/budget.ts';
import type { SandboxProcess } from '../../core/runtime/sandbox.ts';

const MAX_ANSWER_CHARS = 16_000_000;
const TAIL_CHARS = 2000;

/** How the harnesses say that a cap of their own has stopped them. */
const OWN_CAPS: [RegExp, Ending][] = [
  [
    /Reached max(imum number of)? turns|error_max_turns|MaxTurnsExceededError|GraphRecursionError|ModelCallLimitMiddlewareError/,
    { stop: 'error_max_turns', detail: "reached the harness's own cap on turns" },
  ],
  [
    /Exceeded USD budget|Reached maximum budget|error_max_budget_usd/,
    { stop: 'error_max_budget_usd', detail: "reached the harness's own cap on cost" },
  ],
];

/** What a program has printed. */
export class Output {
  stdout = '';
  #recent = '';

  constructor({ stdout, stderr }: SandboxProcess) {
    stdout.setEncoding('utf8').on('data', (text: string) => {
      if (!this.isTooLong) this.stdout += text;
    });
    for (const stream of [stdout, stderr.setEncoding('utf8')]) {
      stream.on('data', (text: string) => (this.#recent = (this.#recent + text).slice(-32 * TAIL_CHARS)));
    }
  }

  get isTooLong(): boolean {
    return this.stdout.length > MAX_ANSWER_CHARS;
  }

  get ownCap(): Ending | undefined {
    return OWN_CAPS.find(([pattern]) => pattern.test(this.#recent))?.[1];
  }

  /** Ends a sentence about the program. `clean` comes before the cut, which could split a secret. */
  tail(clean: (text: string) => string): string {
    const tail = clean(this.#recent).trim().slice(-TAIL_CHARS).toWellFormed();
    return tail ? `; its output ends:\n${tail}` : ', and printed nothing';
  }
}
