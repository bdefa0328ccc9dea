import type { Leave, Strain } from '../core/step-context.ts';

/**
 * How many requests one provider gets at once. There is no limit until it pushes back; then each refusal takes a
 * place away, and each windowful of replies gives one back. `retry-after` holds every caller back.
 */
export class Throttle {
  readonly #waiting: ((leave: Leave) => void)[] = [];
  #window = Number.POSITIVE_INFINITY;
  #active = 0;
  #sent = 0;
  #pause: { untilMs: number; after: number; timer: NodeJS.Timeout } | undefined;

  enter(): Leave | Promise<Leave> {
    return this.#hasRoom() ? this.#admit() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  close(): void {
    this.#unpause();
  }

  #hasRoom(): boolean {
    return !this.#pause && this.#active + 1 <= this.#window;
  }

  #admit(): Leave {
    const number = ++this.#sent;
    this.#active++;
    return (outcome) => {
      if (outcome === 'answered') this.#widen(number);
      else if (outcome) this.#narrow(number, outcome);
      this.#active--;
      this.#release();
    };
  }

  #widen(number: number): void {
    if (this.#active + 1 >= this.#window) this.#window += 1 / this.#window;
    // A later request got through, so the refusal was not meant for all.
    if (this.#pause && number > this.#pause.after) this.#unpause();
  }

  #narrow(number: number, { retryAfterMs }: Strain): void {
    this.#window = Math.max(1, Math.min(this.#window, this.#active) - 1);
    if (retryAfterMs <= 0) return;
    const untilMs = Math.max(performance.now() + retryAfterMs, this.#pause?.untilMs ?? 0);
    const after = Math.max(number, this.#pause?.after ?? 0);
    this.#unpause();
    const timer = setTimeout(() => {
      this.#unpause();
      this.#release();
    }, untilMs - performance.now());
    this.#pause = { untilMs, after, timer };
  }

  #unpause(): void {
    clearTimeout(this.#pause?.timer);
    this.#pause = undefined;
  }

  #release(): void {
    while (this.#waiting.length > 0 && this.#hasRoom()) this.#waiting.shift()?.(this.#admit());
  }
}
