import * as z from 'zod';
import { addCost, addUsage, NO_USAGE } from './usage.ts';

const count = z.number();
const usd = z.number().nullable();

export const spendSchema = z.object({
  /** `usage` and `cost_usd` count the agent's calls only, as in a row. */
  usage: z.object({ input: count, output: count, cache_read: count, cache_write: count }),
  cost_usd: usd,
  /** Real money, judges and simulated users included. */
  paid_usd: usd,
});
export type Spend = z.infer<typeof spendSchema>;

export const NO_SPEND: Readonly<Spend> = { usage: NO_USAGE, cost_usd: 0, paid_usd: 0 };

export function addSpend(a: Spend, b: Spend, sign: 1 | -1 = 1): Spend {
  const { input, output, cache_read, cache_write } = b.usage;
  return {
    usage: addUsage(a.usage, {
      input: sign * input,
      output: sign * output,
      cache_read: sign * cache_read,
      cache_write: sign * cache_write,
    }),
    cost_usd: addCost(a.cost_usd, b.cost_usd && sign * b.cost_usd),
    paid_usd: addCost(a.paid_usd, b.paid_usd && sign * b.paid_usd),
  };
}
