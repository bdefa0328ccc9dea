import { entryOf } from '../../base/maps.ts';
import type { Release } from '../../core/step-context.ts';
import { Throttle } from '../../providers/throttle.ts';
import type { Entry, SpendLog } from '../../store/spend-log.ts';
import type { CostCap, CostEstimate, Reservation } from './cost-cap.ts';

/** What all the model calls of a run share, on however many machines they are made. */
export interface SharedLimits {
  /** In the run's own process, with `--max-cost`. */
  cap?: CostCap | undefined;
  /** Absent without `--max-cost`. */
  reserve?: ((estimate: CostEstimate) => Promise<Reservation | undefined>) | undefined;
  /** Waits for a place under the provider's rate limit. */
  enter(provider: string): Release | Promise<Release>;
  /** Appends to the spend log. */
  note(entry: Entry): void;
}

export function createSharedLimits(
  spendLog: Pick<SpendLog, 'add'>,
  cap: CostCap | undefined,
): SharedLimits & { close(): void } {
  const throttles = new Map<string, Throttle>();
  return {
    cap,
    reserve: cap && ((estimate) => cap.reserve(estimate)),
    enter: (provider) => entryOf(throttles, provider, () => new Throttle()).enter(),
    note: (entry) => spendLog.add(entry),
    close() {
      for (const throttle of throttles.values()) throttle.close();
    },
  };
}
