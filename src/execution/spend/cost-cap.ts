import { roundUsd } from '../../core/model/usage.ts';
import type { RunManifest } from '../../core/run.ts';

/** What is known of a call before it is made. */
export interface Quote {
  /** Calls of one kind are taken to cost alike. */
  kind: string;
  inputUsd: number;
  /** With the longest reply that the request allows. */
  ceilingUsd: number;
}

/** Takes the call's cost: null if the reply did not say, and undefined if it never came and may still be billed. */
export type Settle = (costUsd: number | null | undefined, wasCutShort?: boolean) => void;

/** Money that is set aside for one attempt at a call. */
export interface Reservation {
  settle: Settle;
  /** All that is left, where that is less than the quote's ceiling. */
  limitUsd: number | undefined;
}

/** `--max-cost`. Money is set aside for each call before it is made, so calls thin out as the cap comes near. */
export class CostCap {
  /** Why no more calls are allowed, once that is so. */
  #refusal: string | undefined;
  readonly #capUsd: number;
  readonly #waiting: { quote: Quote; resolve(reservation: Reservation | undefined): void }[] = [];
  /** By kind: the most that a call has cost beyond its quoted input. */
  readonly #dearestExtraUsd = new Map<string, number>();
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
  reserve(quote: Quote): Promise<Reservation | undefined> {
    return new Promise((resolve) => {
      this.#waiting.push({ quote, resolve });
      this.#serve();
    });
  }

  #serve(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const { kind, inputUsd, ceilingUsd } = next.quote;
      const extraUsd = this.#dearestExtraUsd.get(kind);
      const expectedUsd = roundUsd(inputUsd + (extraUsd ?? 0));
      const leftUsd = roundUsd(this.#capUsd - this.#spentUsd);
      // The first call of a kind is made alone, unless its model is free.
      const holdUsd = extraUsd === undefined && ceilingUsd > 0 ? leftUsd : Math.max(ceilingUsd, 2 * expectedUsd);
      if (this.#inFlight > 0 && !this.#refusal && this.#heldUsd + holdUsd > leftUsd) return;
      if (expectedUsd > leftUsd || leftUsd <= 0) this.#refuse('the next call would not fit');
      this.#waiting.shift();
      const limitUsd = ceilingUsd > leftUsd ? leftUsd : undefined;
      next.resolve(this.#refusal ? undefined : { settle: this.#hold(next.quote, holdUsd, expectedUsd), limitUsd });
    }
  }

  #refuse(why: string): void {
    this.#refusal ??= `$${this.#spentUsd} of --max-cost $${this.#capUsd} is spent, and ${why}`;
  }

  #hold({ kind, inputUsd }: Quote, holdUsd: number, expectedUsd: number): Settle {
    this.#heldUsd += holdUsd;
    this.#inFlight++;
    return (costUsd, wasCutShort) => {
      this.#heldUsd = --this.#inFlight > 0 ? this.#heldUsd - holdUsd : 0;
      this.#spentUsd = roundUsd(this.#spentUsd + (costUsd ?? expectedUsd));
      if (wasCutShort) this.#refuse('what was left did not pay for a whole reply');
      if (this.#spentUsd > this.#capUsd) this.#refuse('a call cost more than was set aside for it');
      if (costUsd === null) this.#refusal ??= `--max-cost cannot be enforced, because a reply reported no usage`;
      if (costUsd) this.#dearestExtraUsd.set(kind, Math.max(costUsd - inputUsd, this.#dearestExtraUsd.get(kind) ?? 0));
      this.#serve();
    };
  }
}
