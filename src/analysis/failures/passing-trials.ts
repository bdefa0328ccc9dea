import { shortHash } from '../../base/hash.ts';
import { canonicalJson, isRecord } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { Cause, TrialRow } from '../../core/trial.ts';
import { KIND_OF_STATUS } from '../../graders/calls/faults.ts';

const MAX_VALUE_CHARS = 64;
/** A call or an argument is no evidence if passing trials disagree on it in more than this share of the tasks. */
const MAX_DISAGREEMENT = 0.1;

/** How a trial used one tool. */
interface ToolUse {
  /** Indexes into the trial's calls. */
  first: number;
  last: number;
  /** Set where the last call did not succeed. */
  trouble: Cause['kind'] | undefined;
  /** The arguments of the last call, as short texts. */
  args: Map<string, string>;
}
export type ToolUses = Map<string, ToolUse>;

/** A cause that was inferred from a trial's calls. `call` is an index into them. */
export interface Inference {
  cause: Cause;
  call?: number | undefined;
}

export function toolUses({ tool_calls }: TrialRow): ToolUses {
  const uses: ToolUses = new Map();
  for (const [last, { name, args, status }] of (tool_calls ?? []).entries()) {
    const values = new Map<string, string>();
    for (const [field, value] of Object.entries(isRecord(args) ? args : {})) {
      const text = canonicalJson(value);
      values.set(field, text.length > MAX_VALUE_CHARS ? shortHash(text) : text);
    }
    uses.set(name, { first: uses.get(name)?.first ?? last, last, trouble: KIND_OF_STATUS[status], args: values });
  }
  return uses;
}

interface TaskHabits {
  trials: number;
  /** `args` holds the values that all the callers share, and null for an argument that varies. */
  tools: Map<string, { callers: number; troubled: number; args: Map<string, string | null> }>;
}

const argumentKey = (tool: string, field: string) => `${tool}\n${field}`;

/** What the passing trials of each task do, to hold a failed trial against. Add every trial before asking. */
export class PassingTrials {
  readonly #tasks = new Map<string, TaskHabits>();
  readonly #totals = { passed: 0, failed: 0 };
  readonly #troubled = new Map<string, { passed: number; failed: number }>();
  #varying: Set<string> | undefined;

  add(task: string, status: 'passed' | 'failed', uses: ToolUses): void {
    this.#totals[status]++;
    for (const [tool, { trouble }] of uses) {
      if (trouble) entryOf(this.#troubled, tool, () => ({ passed: 0, failed: 0 }))[status]++;
    }
    if (status === 'failed') return;
    const habits = entryOf(this.#tasks, task, () => ({ trials: 0, tools: new Map() }));
    habits.trials++;
    for (const [tool, { trouble, args }] of uses) {
      const habit = entryOf(habits.tools, tool, () => ({ callers: 0, troubled: 0, args }));
      habit.callers++;
      if (trouble) habit.troubled++;
      for (const [field, value] of habit.args) if (args.get(field) !== value) habit.args.set(field, null);
    }
  }

  /** The first tool that never got past an error or a denial, unless passing trials meet the same. */
  trouble(task: string, uses: ToolUses): Inference | undefined {
    const habits = this.#tasks.get(task);
    for (const [tool, { trouble, last }] of uses) {
      if (!trouble) continue;
      const isHarmless = habits ? habits.tools.get(tool)?.troubled : this.#isCommonInPasses(tool);
      if (!isHarmless) return { cause: { kind: trouble, tool }, call: last };
    }
    return undefined;
  }

  /** Where a trial leaves what all the passing trials of its task do. */
  departure(task: string, uses: ToolUses): Inference | undefined {
    const habits = this.#tasks.get(task);
    if (!habits) return undefined;
    this.#varying ??= this.#findVarying();
    const varying = this.#varying;
    for (const [tool, { callers }] of habits.tools) {
      if (callers === habits.trials && !uses.has(tool) && !varying.has(tool)) {
        return { cause: { kind: 'missing_call', tool } };
      }
    }
    for (const [tool, { first, last, args }] of uses) {
      const habit = habits.tools.get(tool);
      if (!habit && !varying.has(tool)) return { cause: { kind: 'extra_call', tool }, call: first };
      // One trial cannot show that an argument, which may be free text, has only one right value.
      if (!habit || habit.callers < 2) continue;
      for (const [field, value] of habit.args) {
        if (value === null || value === args.get(field) || varying.has(argumentKey(tool, field))) continue;
        return { cause: { kind: 'wrong_argument', tool, field }, call: last };
      }
    }
    return undefined;
  }

  /** At least half as common as in failed trials. */
  #isCommonInPasses(tool: string): boolean {
    const { passed = 0, failed = 0 } = this.#troubled.get(tool) ?? {};
    return passed > 0 && passed / this.#totals.passed >= failed / this.#totals.failed / 2;
  }

  #findVarying(): Set<string> {
    const tallies = new Map<string, { tasks: number; split: number }>();
    const count = (key: string, isSplit: boolean) => {
      const tally = entryOf(tallies, key, () => ({ tasks: 0, split: 0 }));
      tally.tasks++;
      if (isSplit) tally.split++;
    };
    for (const { trials, tools } of this.#tasks.values()) {
      for (const [tool, { callers, args }] of tools) {
        if (trials > 1) count(tool, callers < trials);
        if (callers > 1) for (const [field, value] of args) count(argumentKey(tool, field), value === null);
      }
    }
    return new Set([...tallies].flatMap(([key, { tasks, split }]) => (split / tasks > MAX_DISAGREEMENT ? key : [])));
  }
}
