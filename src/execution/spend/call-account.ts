import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveStep } from '../../core/journal.ts';
import { type Bill, type Billing, BudgetSpent } from '../../core/model/bill.ts';
import type { Spend } from '../../core/model/spend.ts';
import { addCost } from '../../core/model/usage.ts';
import type { Release, StepContext } from '../../core/step-context.ts';
import type { CostEstimate, Reservation } from './cost-cap.ts';
import type { SharedLimits } from './shared-limits.ts';

export interface CallEstimate {
  cost: CostEstimate;
  /** The longest reply that so much money pays for, after the input. */
  tokensFor?(usd: number): number;
}

/** An aborted request ends at once, unless it is still waiting for its turn and so has cost nothing. */
const ABORT_GRACE_MS = 200;

/** Reserves and reports the money for one model call, over all its attempts. */
export class CallAccount implements Billing {
  maxOutputTokens: number | undefined;
  readonly #limits: SharedLimits;
  readonly #host: () => string;
  /** Given with `--max-cost`. */
  readonly #estimate: CallEstimate | undefined;
  readonly #spendOf: (bill: Bill) => Spend;
  #reservation: Reservation | undefined;
  /** Billed for failed attempts since the last reservation. */
  #chargedUsd: number | null = 0;
  #running: unknown;

  constructor(
    limits: SharedLimits,
    host: () => string,
    estimate: CallEstimate | undefined,
    spendOf: (bill: Bill) => Spend,
  ) {
    this.#limits = limits;
    this.#host = host;
    this.#estimate = estimate;
    this.#spendOf = spendOf;
  }

  /** Whether the next attempt may be made. */
  async reserve(): Promise<boolean> {
    if (!this.#estimate) return true;
    this.#reservation = await this.#limits.reserve?.(this.#estimate.cost);
    const limitUsd = this.#reservation?.limitUsd;
    this.maxOutputTokens = limitUsd === undefined ? undefined : this.#estimate.tokensFor?.(limitUsd);
    return this.#reservation !== undefined;
  }

  run(live: LiveStep<'model'>, step: StepContext): ReturnType<LiveStep<'model'>> {
    const result = live(Object.assign(step, { billing: this, enter: () => this.#enter(step.signal) }));
    this.#running = result;
    return result;
  }

  /** Logs what a failed attempt was billed. No row includes that, so the entry names no trial. */
  charge(bill: Bill): void {
    const paid = this.#spendOf(bill);
    this.#chargedUsd = addCost(this.#chargedUsd, paid.paid_usd);
    this.#limits.note({ paid });
  }

  /** Lets an attempt that was abandoned report what it had used. */
  async lastAttempt(): Promise<void> {
    // The timer keeps the process alive, since a provider that ignores its signal may leave nothing else that does.
    const grace = new AbortController();
    await Promise.race([Promise.allSettled([this.#running]), sleep(ABORT_GRACE_MS, undefined, grace)]);
    grace.abort();
  }

  /** Ends the reservation at the reply's cost (see `Commit`) plus what failed attempts were billed. */
  commit(costUsd: number | null | undefined, wasCutShort = false): void {
    const totalUsd = this.#chargedUsd === 0 ? costUsd : addCost(this.#chargedUsd, costUsd === undefined ? 0 : costUsd);
    this.#reservation?.commit(totalUsd, wasCutShort);
    this.#reservation = undefined;
    this.#chargedUsd = 0;
  }

  #enter(signal: AbortSignal): Release | Promise<Release> {
    return this.#estimate && this.#chargedUsd !== 0 ? this.#enterAnew(signal) : this.#limits.enter(this.#host());
  }

  /** A billed attempt has used its reservation, so the retry needs another. */
  async #enterAnew(signal: AbortSignal): Promise<Release> {
    this.commit(0);
    if (!(await this.reserve())) throw new BudgetSpent();
    // The step ended during the wait, so its own `commit` has already run and would miss this reservation.
    if (signal.aborted) this.commit(0);
    return this.#limits.enter(this.#host());
  }
}
