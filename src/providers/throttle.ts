import type { Release } from '../core/step-context.ts';

/** What one provider's answers have shown about its rate limit. Plain data, so that workers can share it. */
export interface RateState {
  /** How many requests may be in flight. Unlimited until the first rate-limit error. */
  window?: number | undefined;
  /** How many requests have started. Each takes the next number. */
  sent: number;
  /** When the current `retry-after` ends, and the number of the last request that got one. */
  pause?: { untilMs: number; after: number } | undefined;
}

export type Outcome = Parameters<Release>[0];

export function hasRoom({ window = Number.POSITIVE_INFINITY, pause }: RateState, active: number, nowMs: number) {
  return (!pause || pause.untilMs <= nowMs) && active + 1 <= window;
}

/**
 * Congestion control with additive increase and additive decrease: a rate-limit error shrinks the window by one,
 * and it grows by one for every `window` replies that arrive while it is full.
 * `active` includes the request that has ended.
 */
export function adapt(state: RateState, request: { number: number; outcome: Outcome }, active: number, nowMs: number) {
  const { number, outcome } = request;
  const { window, pause } = state;
  if (outcome === 'answered') {
    if (window !== undefined && active + 1 >= window) state.window = window + 1 / window;
    // A request sent after the refused one succeeded, so the provider is accepting requests again.
    if (pause && number > pause.after) state.pause = undefined;
  } else if (outcome) {
    state.window = Math.max(1, Math.min(window ?? active, active) - 1);
    if (outcome.retryAfterMs <= 0) return;
    const untilMs = Math.max(nowMs + outcome.retryAfterMs, pause?.untilMs ?? 0);
    state.pause = { untilMs, after: Math.max(number, pause?.after ?? 0) };
  }
}

/** Limits one process's requests to one provider. A `retry-after` header pauses all of them. */
export class Throttle {
  readonly #waiting: ((release: Release) => void)[] = [];
  readonly #state: RateState = { sent: 0 };
  #active = 0;
  #timer: NodeJS.Timeout | undefined;

  enter(): Release | Promise<Release> {
    if (this.#waiting.length === 0 && this.#hasRoom()) return this.#admit();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #hasRoom(): boolean {
    return hasRoom(this.#state, this.#active, performance.now());
  }

  #admit(): Release {
    const number = ++this.#state.sent;
    this.#active++;
    return (outcome) => {
      adapt(this.#state, { number, outcome }, this.#active--, performance.now());
      this.#admitWaiting();
    };
  }

  #admitWaiting(): void {
    clearTimeout(this.#timer);
    const pauseMs = (this.#state.pause?.untilMs ?? 0) - performance.now();
    if (pauseMs > 0) this.#timer = setTimeout(() => this.#admitWaiting(), Math.ceil(pauseMs));
    while (this.#waiting.length > 0 && this.#hasRoom()) this.#waiting.shift()?.(this.#admit());
  }
}
