import type { Billing } from './model/bill.ts';

/** What the live side of a step may do with time. */
export interface StepContext {
  /** Until the signal fires for the deadline, where there is one. */
  readonly remainingMs?: number;
  /** Fires at the step's deadline and on an interrupt. The journal moves on without waiting. */
  readonly signal: AbortSignal;
  /** Lets time pass on the trial's clock alone. */
  pass(ms: number): void;
  /** Forgets the time spent so far, and starts the clock afresh when `wait` settles: for backoff, queues and people. */
  offClock<T>(wait: Promise<T>): Promise<T>;
  /** In a model step of a run: asks for a place among the provider's requests in flight. */
  enter?(): Leave | Promise<Leave>;
  /** In a model step of a run. */
  billing?: Billing;
}

/** A provider said that it is getting too many requests. */
export interface Strain {
  retryAfterMs: number;
}

/** Gives the place back, with how the request went if that says anything about the provider's load. */
export type Leave = (outcome?: 'answered' | Strain) => void;

/** setTimeout fires at once for anything longer. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
