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

/** `--max-cost`. Money is set aside for each call before it is made, so calls thin out as the cap comes near. */
export class CostCap {
  /** Why no more calls are allowed, once that is so. */
  #refusal: string | undefined;
  readonly #capUsd: number;
  readonly #waiting: { estimate: CostEstimate; resolve(reservation: Reservation | undefined): void }[] = [];
  /** By kind: the most that a call has cost beyond its estimated input. */
  readonly #highestExtraUsd = new Map<string, number>();
  #spentUsd: number;
  #heldUsd = 0;
  #inFlight = 0;

  constructor(capUsd: number, spentUsd: number) {
    this.#capUsd = capUsd;
    this.#spentUsd = spentUsd;
  }

  get halted(): RunManifest['halted'] {
    return this.#refusal === undefined ? undefined : { kind: 'budget', message: this.#refusal };
  }

  /** Undefined when the call may not be made. */
  reserve(estimate: CostEstimate): Promise<Reservation | undefined> {
    return new Promise((resolve) => {
      this.#waiting.push({ estimate, resolve });
      this.#serve();
    });
  }

  #serve(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const { kind, inputUsd, ceilingUsd } = next.estimate;
      const extraUsd = this.#highestExtraUsd.get(kind);
      const expectedUsd = roundUsd(inputUsd + (extraUsd ?? 0));
      const leftUsd = roundUsd(this.#capUsd - this.#spentUsd);
      // Nothing predicts the first paid call of a kind, so it reserves all that is left and runs alone.
      const holdUsd = extraUsd === undefined && ceilingUsd > 0 ? leftUsd : Math.max(ceilingUsd, 2 * expectedUsd);
      if (this.#inFlight > 0 && !this.#refusal && this.#heldUsd + holdUsd > leftUsd) return;
      if (expectedUsd > leftUsd || leftUsd <= 0) this.#refuse('the next call would not fit');
      this.#waiting.shift();
      const limitUsd = ceilingUsd > leftUsd ? leftUsd : undefined;
      next.resolve(this.#refusal ? undefined : { commit: this.#hold(next.estimate, holdUsd, expectedUsd), limitUsd });
    }
  }

  #refuse(why: string): void {
    this.#refusal ??= `$${this.#spentUsd} of --max-cost $${this.#capUsd} is spent, and ${why}`;
  }

  #hold({ kind, inputUsd }: CostEstimate, holdUsd: number, expectedUsd: number): Commit {
    this.#heldUsd += holdUsd;
    this.#inFlight++;
    return (costUsd, wasCutShort) => {
      this.#heldUsd = --this.#inFlight > 0 ? this.#heldUsd - holdUsd : 0;
      this.#spentUsd = roundUsd(this.#spentUsd + (costUsd ?? expectedUsd));
      if (wasCutShort) this.#refuse('what was left did not pay for a whole reply');
      if (this.#spentUsd > this.#capUsd) this.#refuse('a call cost more than was set aside for it');
      if (costUsd === null) this.#refusal ??= `--max-cost cannot be enforced, because a reply reported no usage`;
      if (costUsd) this.#highestExtraUsd.set(kind, Math.max(costUsd - inputUsd, this.#highestExtraUsd.get(kind) ?? 0));
      this.#serve();
    };
  }
}
