import { plural } from '../base/text.ts';
import type { StopReason } from '../core/event.ts';
import type { Journal } from '../core/journal.ts';
import { roundUsd, type Usage } from '../core/model/usage.ts';
import type { Limits } from './limits.ts';

export interface Ending {
  stop: StopReason;
  detail?: string | undefined;
}

/** What a trial has used of its turns, money, tokens and time. Its agent and all subagents share one. */
export class Budget {
  readonly #limits: Limits;
  readonly #journal: Journal;
  #turns = 0;
  #costUsd = 0;
  #tokens = 0;
  #excusedMs = 0;
  #halt: Ending | undefined;

  constructor(limits: Limits, journal: Journal) {
    this.#limits = limits;
    this.#journal = journal;
  }

  get remainingMs(): number {
    return this.#limits.timeout_seconds * 1000 + this.#excusedMs - this.#journal.nowMs;
  }

  takeTurn(): void {
    this.#turns++;
  }

  charge(usage: Usage | null, costUsd: number | null): void {
    this.#costUsd = roundUsd(this.#costUsd + (costUsd ?? 0));
    if (usage) this.#tokens += usage.input + usage.output;
  }

  /** Takes time that was not the agent's off its clock. */
  excuse(ms: number): void {
    this.#excusedMs += ms;
  }

  /** Ends the whole trial at its next check, from wherever in it the trouble showed. */
  halt(ending: Ending): void {
    this.#halt ??= ending;
  }

  get halted(): Ending | undefined {
    return this.#journal.interrupted ? { stop: 'interrupted' } : this.#halt;
  }

  /** The first cap that forbids another turn. */
  exhausted(): Ending | undefined {
    if (!this.halted && this.#turns >= this.#limits.max_turns) {
      return { stop: 'error_max_turns', detail: `reached max_turns after ${plural(this.#turns, 'turn')}` };
    }
    return this.spent();
  }

  /** The first cap that forbids any model call, be it a turn or not. */
  spent(): Ending | undefined {
    const limits = this.#limits;
    if (this.halted) return this.halted;
    if (this.#costUsd >= limits.max_cost_usd) return { stop: 'error_max_budget_usd', detail: this.#costDetail() };
    if (this.#tokens >= limits.max_tokens) return { stop: 'error_max_tokens', detail: this.#tokenDetail() };
    return this.remainingMs <= 0 ? this.timedOut() : undefined;
  }

  timedOut(): Ending {
    return { stop: 'error_timeout', detail: `reached timeout_seconds after ${this.#limits.timeout_seconds} s` };
  }

  /** Caps are checked before a call, so the last reply may have gone past one. */
  overshoot(): string | undefined {
    if (this.#costUsd > this.#limits.max_cost_usd) return this.#costDetail();
    return this.#tokens > this.#limits.max_tokens ? this.#tokenDetail() : undefined;
  }

  #costDetail(): string {
    const cap = this.#limits.max_cost_usd;
    return `spent $${this.#costUsd} against max_cost_usd of $${cap}, an overshoot of $${roundUsd(this.#costUsd - cap)}`;
  }

  #tokenDetail(): string {
    const cap = this.#limits.max_tokens;
    return `used ${plural(this.#tokens, 'token')} against max_tokens of ${cap}, an overshoot of ${this.#tokens - cap}`;
  }
}
