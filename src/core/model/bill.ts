import { costAt, type Price, type Usage } from './usage.ts';

/** What a provider reported for one attempt at a model call. */
export interface Bill {
  usage: Usage | null;
  listCostUsd: number | null;
}

/** What a call cost: by the user's own `price` where the model has one, else by the list price. Null is unknown. */
export function costOf({ price }: { price?: Price | undefined }, { usage, listCostUsd }: Bill): number | null {
  return price ? usage && costAt(price, usage) : listCostUsd;
}

/** Connects a model step to the run's cost cap. */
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
