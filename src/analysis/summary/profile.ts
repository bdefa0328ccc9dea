import { entryOf } from '../../base/maps.ts';
import { STOP_REASONS, type StopReason } from '../../core/event.ts';
import { scoreOf } from '../../core/row-status.ts';
import type { TrialRow } from '../../core/trial.ts';
import { type CostPerPass, costPerPass } from './costs.ts';
import { isGraded } from './scores.ts';
import { sortedObject, type TaskCount } from './tallies.ts';

/** Every grade of the criterion is in one of the three counts. */
export interface CriterionSummary {
  passed: number;
  failed: number;
  /** Unknown, pending or an error. */
  open: number;
  mean_score: number | null;
}

/** How a variant behaves. Means and percentiles cover the trials that report the figure and did not end in an error. */
export interface Profile {
  mean_score: number | null;
  criteria: Record<string, CriterionSummary>;
  stops: Partial<Record<StopReason, number>>;
  /** Denied tool calls. */
  denials: number | null;
  mean_turns: number | null;
  mean_tokens: number | null;
  latency_ms: { p50: number; p95: number } | null;
  cost_per_pass_usd: CostPerPass | null;
}

/** Sums whole billionths, so that the result does not depend on the order of the values. */
class Mean {
  #units = 0;
  #billionths = 0;
  #count = 0;

  add(value: number | null | undefined): void {
    if (typeof value !== 'number') return;
    this.#units += Math.trunc(value);
    this.#billionths += Math.round((value % 1) * 1e9);
    this.#count++;
  }

  get value(): number | null {
    return this.#count === 0 ? null : (this.#units + this.#billionths / 1e9) / this.#count;
  }
}

/** Keeps one number for each trial, its duration. */
export class Profiler {
  readonly #score = new Mean();
  readonly #turns = new Mean();
  readonly #tokens = new Mean();
  readonly #durations: number[] = [];
  readonly #stops = new Map<StopReason | null, number>();
  readonly #criteria = new Map<string, Omit<CriterionSummary, 'mean_score'> & { score: Mean }>();
  #denials: number | null = null;

  add(row: TrialRow): void {
    this.#stops.set(row.stop, (this.#stops.get(row.stop) ?? 0) + 1);
    if (row.tool_calls) {
      this.#denials = row.tool_calls.reduce((sum, call) => sum + Number(call.status === 'denied'), this.#denials ?? 0);
    }
    for (const grade of row.grades) {
      const { criterion, verdict } = grade;
      if (criterion === undefined) continue;
      const counts = entryOf(this.#criteria, criterion, () => ({ passed: 0, failed: 0, open: 0, score: new Mean() }));
      const count = verdict === 'pass' ? 'passed' : verdict === 'fail' ? 'failed' : 'open';
      counts[count]++;
      counts.score.add(scoreOf(grade));
    }
    if (isGraded(row)) this.#score.add(row.score);
    // A trial that an outage cut short would make its variant look fast and cheap.
    if (row.status === 'error') return;
    this.#turns.add(row.model_calls);
    this.#tokens.add(row.usage && row.usage.input + row.usage.output);
    if (row.duration_ms !== null) this.#durations.push(row.duration_ms);
  }

  profile(tasks: readonly TaskCount[]): Profile {
    const ascending = Float64Array.from(this.#durations).sort();
    // Nearest-rank percentiles, so each is a duration that some trial had.
    const percentile = (percent: number) => ascending[Math.ceil((percent * ascending.length) / 100) - 1] as number;
    const criteria = [...this.#criteria].map(
      ([name, { score, ...counts }]) => [name, { ...counts, mean_score: score.value }] as const,
    );
    return {
      mean_score: this.#score.value,
      criteria: sortedObject(new Map(criteria)),
      stops: countsByStop(this.#stops),
      denials: this.#denials,
      mean_turns: this.#turns.value,
      mean_tokens: this.#tokens.value,
      latency_ms: ascending.length > 0 ? { p50: percentile(50), p95: percentile(95) } : null,
      cost_per_pass_usd: costPerPass(tasks),
    };
  }
}

export function countsByStop(stops: ReadonlyMap<StopReason | null, number>): Partial<Record<StopReason, number>> {
  return Object.fromEntries(STOP_REASONS.filter((stop) => stops.has(stop)).map((stop) => [stop, stops.get(stop)]));
}
