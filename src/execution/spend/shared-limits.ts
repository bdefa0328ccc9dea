import { entryOf } from '../../base/maps.ts';
import type { Leave } from '../../core/step-context.ts';
import { Throttle } from '../../providers/throttle.ts';
import type { Entry, Ledger } from '../../store/spend-log.ts';
import type { CostCap, Quote, Reservation } from './cost-cap.ts';

/** What all the model calls of a run share, on however many machines they are made. */
export interface Purse {
  /** Absent without `--max-cost`. */
  reserve?: ((quote: Quote) => Promise<Reservation | undefined>) | undefined;
  enter(provider: string): Leave | Promise<Leave>;
  note(entry: Entry): void;
}

export function createPurse(ledger: Pick<Ledger, 'add'>, cap: CostCap | undefined): Purse & { close(): void } {
  const throttles = new Map<string, Throttle>();
  return {
    reserve: cap && ((quote) => cap.reserve(quote)),
    enter: (provider) => entryOf(throttles, provider, () => new Throttle()).enter(),
    note: (entry) => ledger.add(entry),
    close() {
      for (const throttle of throttles.values()) throttle.close();
    },
  };
}
