import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveStep } from '../../core/journal.ts';
import { type Bill, type Billing, BudgetSpent } from '../../core/model/bill.ts';
import type { Outlay } from '../../core/model/spend.ts';
import { addCost } from '../../core/model/usage.ts';
import type { Leave, StepContext } from '../../core/step-context.ts';
import type { Quote, Reservation } from './cost-cap.ts';
import type { Purse } from './shared-limits.ts';

export interface Estimate {
  quote: Quote;
  /** The longest reply that so much money pays for, after the input. */
  tokensFor?(usd: number): number;
}

/** An aborted request ends at once, unless it is still waiting for its turn and so has cost nothing. */
const ABORT_GRACE_MS = 200;

/** The money of one model call, over all its attempts. */
export class CallAccount implements Billing {
  maxOutputTokens: number | undefined;
  readonly #purse: Purse;
  readonly #host: () => string;
  /** Given with `--max-cost`. */
  readonly #estimate: Estimate | undefined;
  readonly #outlayOf: (bill: Bill) => Outlay;
  #reservation: Reservation | undefined;
  /** Since the last reservation. */
  #chargedUsd: number | null = 0;
  #running: unknown;

  constructor(purse: Purse, host: () => string, estimate: Estimate | undefined, outlayOf: (bill: Bill) => Outlay) {
    this.#purse = purse;
    this.#host = host;
    this.#estimate = estimate;
    this.#outlayOf = outlayOf;
  }

  /** Whether the next attempt may be made. */
  async reserve(): Promise<boolean> {
    if (!this.#estimate) return true;
    this.#reservation = await this.#purse.reserve?.(this.#estimate.quote);
    const limitUsd = this.#reservation?.limitUsd;
    this.maxOutputTokens = limitUsd === undefined ? undefined : this.#estimate.tokensFor?.(limitUsd);
    return this.#reservation !== undefined;
  }

  run(live: LiveStep<'model'>, step: StepContext): ReturnType<LiveStep<'model'>> {
    const result = live(Object.assign(step, { billing: this, enter: () => this.#enter(step.signal) }));
    this.#running = result;
    return result;
  }

  /** No row will hold it, so it is noted for no trial. */
  charge(bill: Bill): void {
    const paid = this.#outlayOf(bill);
    this.#chargedUsd = addCost(this.#chargedUsd, paid.paid_usd);
    this.#purse.note({ paid });
  }

  /** Lets an attempt that was abandoned report what it had used. */
  async lastAttempt(): Promise<void> {
    await Promise.race([Promise.allSettled([this.#running]), sleep(ABORT_GRACE_MS, undefined, { ref: false })]);
  }

  /** `costUsd` is that of the reply, as `Settle` takes it. */
  settle(costUsd: number | null | undefined, wasCutShort = false): void {
    const totalUsd = this.#chargedUsd === 0 ? costUsd : addCost(this.#chargedUsd, costUsd === undefined ? 0 : costUsd);
    this.#reservation?.settle(totalUsd, wasCutShort);
    this.#reservation = undefined;
    this.#chargedUsd = 0;
  }

  #enter(signal: AbortSignal): Leave | Promise<Leave> {
    return this.#estimate && this.#chargedUsd !== 0 ? this.#enterAnew(signal) : this.#purse.enter(this.#host());
  }

  /** A billed attempt has used its reservation, so the retry needs another. */
  async #enterAnew(signal: AbortSignal): Promise<Leave> {
    this.settle(0);
    if (!(await this.reserve())) throw new BudgetSpent();
    // The step has ended meanwhile, and nobody else will give the money back.
    if (signal.aborted) this.settle(0);
    return this.#purse.enter(this.#host());
  }
}
