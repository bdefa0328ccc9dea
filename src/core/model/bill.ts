import type { Usage } from './usage.ts';

/** What a provider reported for one attempt at a model call. */
export interface Bill {
  usage: Usage | null;
  listCostUsd: number | null;
}

/** A model step's link to the run's money. */
export interface Billing {
  /** Set where what is left of `--max-cost` pays for a shorter reply than the request allows. */
  readonly maxOutputTokens: number | undefined;
  /** For an attempt that gave no usable reply, but was billed. */
  charge(bill: Bill): void;
}

/** Thrown by a model call that `--max-cost` did not allow, or cut short. It says nothing of the agent. */
export class BudgetSpent extends Error {
  override readonly name = 'BudgetSpent';
}
