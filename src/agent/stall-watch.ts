import { shortHash } from '../base/hash.ts';
import { canonicalJson } from '../base/json/json.ts';
import type { ToolCallEvent } from '../core/event.ts';
import type { FileChange } from '../core/tool.ts';
import type { Ending } from './budget.ts';
import type { Limits } from './limits.ts';

/** Notices an agent that is getting nowhere: one tool keeps failing, or one call keeps giving the same result. */
export class StallWatch {
  readonly #limits: Limits;
  readonly #failuresInARow = new Map<string, { turn: number; failures: number }>();
  readonly #repeats = new Map<string, { output: string; times: number }>();
  readonly #changesSeen = new Set<string>();
  ending: Ending | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  observe({ turn, name, args, status, output, files }: ToolCallEvent): void {
    if (status === 'ok' && files?.length) this.#noteChange(files);
    if (status === 'ok') {
      this.#failuresInARow.delete(name);
    } else if (status !== 'denied' && status !== 'skipped') {
      const last = this.#failuresInARow.get(name);
      // Calls made at once count as one, since the model has seen none of them fail. Turn 0 is a harness's own calls.
      const failures = (last?.failures ?? 0) + (turn > 0 && last?.turn === turn ? 0 : 1);
      this.#failuresInARow.set(name, { turn, failures });
      if (failures >= this.#limits.max_consecutive_failures) {
        this.ending ??= { stop: 'error_repeated_failures', detail: `${name} failed ${failures} times in a row` };
      }
    }

    // Other calls in between do not reset the count, or a loop of two calls would never be caught.
    const call = name + canonicalJson(args);
    const earlier = this.#repeats.get(call);
    const times = earlier?.output === output ? earlier.times + 1 : 1;
    this.#repeats.set(call, { output, times });
    if (times >= this.#limits.max_repeats) {
      this.ending ??= {
        stop: 'error_no_progress',
        detail: `${name} gave the same result for the same arguments ${times} times`,
      };
    }
  }

  /** A test that fails again after an edit is work, not a stall. Going back to an earlier edit is no progress. */
  #noteChange(files: readonly FileChange[]): void {
    const change = shortHash(canonicalJson(files.map(({ path, after }) => [path, after])));
    if (this.#changesSeen.has(change)) return;
    this.#changesSeen.add(change);
    this.#failuresInARow.clear();
    this.#repeats.clear();
  }
}
