import { type Json, stringifyJson } from '../base/json/json.ts';
import type { GateDecision, StopReason } from '../core/event.ts';
import { addCost } from '../core/model/usage.ts';
import type { TrialId } from '../core/trial.ts';

/** A call that the policy denies or asks about, or that it allows where the recording did not. */
export interface DecidedCall extends GateDecision {
  subagent?: string | undefined;
  turn: number;
  tool: string;
  args: Json;
  was: GateDecision['decision'];
  changed: boolean;
  /** It comes after the trial's first changed decision, or after the cap that stops it. */
  hypothetical: boolean;
}

/** Null where the transcript does not say. */
export interface Saving {
  turns: number | null;
  tokens: number | null;
  cost_usd: number | null;
}

export interface CapStop {
  stop: StopReason | null;
  detail: string | undefined;
  /** The turns taken by then, those of subagents included. */
  after_turn: number;
  saved: Saving;
  hypothetical: boolean;
}

export interface TrialReplay extends TrialId {
  status: 'unchanged' | 'changed' | 'drift' | 'no_transcript';
  turns: number;
  tool_calls: number;
  drift?: { message: string; diff: string } | undefined;
  decisions: DecidedCall[];
  stopped?: CapStop | undefined;
  /** By limit, the calls that went past it. */
  over_limit: Record<string, number>;
  /** The caps whose measure the transcript does not give in full. */
  unchecked: string[];
}

export interface RuleCount extends Pick<DecidedCall, 'decision' | 'tool' | 'rule'> {
  calls: number;
  changed: number;
  hypothetical: number;
  trials: number;
}

/** The sums over a replayed run. Its size depends on the number of tools and rules, not of trials. */
export class ReplayTotals {
  trials = 0;
  unchanged = 0;
  changed = 0;
  drift = 0;
  no_transcript = 0;
  turns = 0;
  tool_calls = 0;
  denied = 0;
  asked = 0;
  newly_allowed = 0;
  hypothetical = 0;
  readonly rules: RuleCount[] = [];
  stopped = 0;
  readonly saved: Saving = { turns: 0, tokens: 0, cost_usd: 0 };
  readonly over_limit: Record<string, number> = {};
  /** By cap, the trials whose transcripts lack the figures to check it. */
  readonly unchecked: Record<string, number> = {};
  readonly #byRule = new Map<string, RuleCount>();

  add(trial: TrialReplay): void {
    this.trials++;
    this[trial.status]++;
    this.turns += trial.turns;
    this.tool_calls += trial.tool_calls;
    for (const count of new Set(trial.decisions.map((call) => this.#count(call)))) count.trials++;
    for (const [limit, calls] of Object.entries(trial.over_limit))
      this.over_limit[limit] = (this.over_limit[limit] ?? 0) + calls;
    for (const cap of trial.unchecked) this.unchecked[cap] = (this.unchecked[cap] ?? 0) + 1;
    if (!trial.stopped) return;
    this.stopped++;
    for (const measure of ['turns', 'tokens', 'cost_usd'] as const)
      this.saved[measure] = addCost(this.saved[measure], trial.stopped.saved[measure]);
  }

  #count({ decision, tool, rule, changed, hypothetical }: DecidedCall): RuleCount {
    const key = stringifyJson([decision, tool, rule]);
    let count = this.#byRule.get(key);
    if (!count) {
      count = { decision, tool, rule, calls: 0, changed: 0, hypothetical: 0, trials: 0 };
      this.#byRule.set(key, count);
      this.rules.push(count);
    }
    count.calls++;
    count.changed += Number(changed);
    count.hypothetical += Number(hypothetical);
    this[({ deny: 'denied', ask: 'asked', allow: 'newly_allowed' } as const)[decision]]++;
    this.hypothetical += Number(hypothetical);
    return count;
  }
}
