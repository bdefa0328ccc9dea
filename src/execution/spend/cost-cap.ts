import { roundUsd } from '../../core/model/usage.ts';
import type { RunManifest } from '../../core/run.ts';

/** What is known of a call before it is made. */
export interface CostEstimate {
  /** The model and its role. Earlier calls of the same kind predict this one's cost. */
  kind: string;
  inputUsd: number;
  /** The most that the call can cost: its input plus the longest reply that the request allows. */
  ceilingUsd: number;
}

/**
 * Replaces a reservation with the call's real cost: null if the reply reported no usage, and undefined if no reply came,
 * which may still be billed and so counts at the expected cost. `wasCutShort`: the reply ran into `limitUsd`.
 */
export type Commit = (costUsd: number | null | undefined, wasCutShort?: boolean) => void;

/** Money that is set aside for one attempt at a call. */
export interface Reservation {
  commit: Commit;
  /** Set when less than the call's ceiling is left: the reply must be limited to this amount. */
  limitUsd: number | undefined;
}

/** What has been spent so far, and what that teaches about further calls. */
export interface Spending {
  spentUsd: number;
  /** By kind: the most that a call has cost beyond its estimated input. */
  highestExtraUsd: Record<string, number>;
  /** Why no more calls are allowed, once that is so. */
  refusal?: string | undefined;
}

/** The money that is set aside for a call in flight. */
export interface Hold {
  kind: string;
  inputUsd: number;
  heldUsd: number;
  expectedUsd: number;
}

/** Decides whether a call may start beside those in `holds`. A refusal is final, and is noted in `spending`. */
export function admit(
  capUsd: number,
  spending: Spending,
  holds: readonly Hold[],
  { kind, inputUsd, ceilingUsd }: CostEstimate,
): { hold: Hold; limitUsd: number | undefined } | 'wait' | 'refused' {
  if (spending.refusal) return 'refused';
  const extraUsd = spending.highestExtraUsd[kind];
  const expectedUsd = roundUsd(inputUsd + (extraUsd ?? 0));
  const leftUsd = roundUsd(capUsd - spending.spentUsd);
  // Nothing predicts the first paid call of a kind, so it reserves all that is left and runs alone.
  const heldUsd = extraUsd === undefined && ceilingUsd > 0 ? leftUsd : Math.max(ceilingUsd, 2 * expectedUsd);
  if (holds.length > 0 && holds.reduce((sum, hold) => sum + hold.heldUsd, heldUsd) > leftUsd) return 'wait';
  if (expectedUsd > leftUsd || leftUsd <= 0) {
    refuse(capUsd, spending, 'the next call would not fit');
    return 'refused';
  }
  return { hold: { kind, inputUsd, heldUsd, expectedUsd }, limitUsd: ceilingUsd > leftUsd ? leftUsd : undefined };
}

/** Adds the cost of a call that has ended to `spending`. */
export function charge(capUsd: number, spending: Spending, hold: Hold, ...[costUsd, wasCutShort]: Parameters<Commit>) {
  const { highestExtraUsd } = spending;
  spending.spentUsd = roundUsd(spending.spentUsd + (costUsd ?? hold.expectedUsd));
  if (wasCutShort) refuse(capUsd, spending, 'what was left did not pay for a whole reply');
  if (spending.spentUsd > capUsd) refuse(capUsd, spending, 'a call cost more than was set aside for it');
  if (costUsd === null) spending.refusal ??= '--max-cost cannot be enforced, because a reply reported no usage';
  if (costUsd) highestExtraUsd[hold.kind] = Math.max(costUsd - hold.inputUsd, highestExtraUsd[hold.kind] ?? 0);
}

function refuse(capUsd: number, spending: Spending, why: string): void {
  spending.refusal ??= `$${spending.spentUsd} of --max-cost $${capUsd} is spent, and ${why}`;
}

/** `--max-cost` within one process. Calls are admitted in order, so fewer overlap as the cap comes near. */
export class CostCap {
  readonly capUsd: number;
  readonly spending: Spending;
  readonly #waiting: { estimate: CostEstimate; resolve(reservation: Reservation | undefined): void }[] = [];
  #holds: Hold[] = [];

  constructor(capUsd: number, spentUsd: number) {
    this.capUsd = capUsd;
    this.spending = { spentUsd, highestExtraUsd: {} };
  }

  get halted(): RunManifest['halted'] {
    const { refusal } = this.spending;
    return refusal === undefined ? undefined : { kind: 'budget', message: refusal };
  }

  /** Undefined when the call may not be made. */
  reserve(estimate: CostEstimate): Promise<Reservation | undefined> {
    return new Promise((resolve) => {
      this.#waiting.push({ estimate, resolve });
      this.#admitWaiting();
    });
  }

  #admitWaiting(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const answer = admit(this.capUsd, this.spending, this.#holds, next.estimate);
      if (answer === 'wait') return;
      this.#waiting.shift();
      next.resolve(answer === 'refused' ? undefined : { commit: this.#hold(answer.hold), limitUsd: answer.limitUsd });
    }
  }

  #hold(hold: Hold): Commit {
    this.#holds.push(hold);
    return (costUsd, wasCutShort) => {
      this.#holds = this.#holds.filter((other) => other !== hold);
      charge(this.capUsd, this.spending, hold, costUsd, wasCutShort);
      this.#admitWaiting();
    };
  }
}
