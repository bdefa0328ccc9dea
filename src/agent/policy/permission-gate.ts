import type { JsonObject } from '../../base/json/json.ts';
import type { GateDecision } from '../../core/event.ts';
import type { Approval, Journal, Steps } from '../../core/journal.ts';
import type { StepContext } from '../../core/step-context.ts';
import { entriesFor } from '../names.ts';
import type { Mode, Parts } from '../parts/schema.ts';
import { mayHold } from './conditions.ts';
import { applyMode, covers, decide, type Marked, pathConditions, stricter } from './decision.ts';
import { decideOnRealArgs, requireRealArgs } from './hidden-args.ts';
import type { Approvals, Policy } from './policy.ts';

/** Answers the asks that the task leaves open. */
export interface Approver {
  source: 'module' | 'terminal';
  timeoutMs?: number;
  answer(ask: Steps['approval']['input'], step: StepContext): Promise<Approval>;
}

export interface GateOptions extends Pick<Parts, 'mode' | 'marks'> {
  approver?: Approver | undefined;
}

/** The approver named in an ask that no policy rule made. */
export const DEFAULT_APPROVER = 'user';
const UNANSWERED: Approval = { approved: false, by: 'nobody' };

/** One agent's permission gate. A call goes through it by `resolveAsk(name, args, decide(name, args, traits))`. */
export class Gate {
  readonly #policy: Policy | undefined;
  readonly #approvals: Approvals | undefined;
  readonly #journal: Journal;
  readonly #options: GateOptions;
  #parent: Gate | undefined;
  /** Shared with the gates of subagents. */
  #trial: { answersUsed?: Map<unknown, number>; untrustedSource?: string } = {};

  constructor(
    policy: Policy | undefined,
    approvals: Approvals | undefined,
    journal: Journal,
    options: GateOptions = {},
  ) {
    this.#policy = policy;
    this.#approvals = approvals;
    this.#journal = journal;
    this.#options = options;
  }

  /** A gate that permits only what this one does too. */
  narrow(policy: Policy | undefined, mode: Mode | undefined): Gate {
    const gate = new Gate(policy, this.#approvals, this.#journal, { ...this.#options, mode });
    gate.#parent = this;
    gate.#trial = this.#trial;
    return gate;
  }

  marksOf(name: string, traits: Marked = {}): Marked {
    if (!this.#options.marks) return traits;
    return Object.assign({}, traits, ...entriesFor(this.#options.marks, name).map(([, marks]) => marks));
  }

  /** Tells the gate that the model has been given this tool's output. */
  noteOutput(name: string, traits?: Marked): void {
    if (this.marksOf(name, traits).untrusted) this.#trial.untrustedSource ??= name;
  }

  /** What the policy, the mode and the marks say, before anyone is asked. */
  decide(name: string, args: JsonObject, traits?: Marked): GateDecision {
    const tool = this.marksOf(name, traits);
    const inherited = this.#parent?.decide(name, args, traits);
    const written =
      (!this.#policy && inherited) ||
      decideOnRealArgs(this.#journal, name, args, (real) => decide(this.#policy, name, real, tool));
    const own = applyMode(this.#options.mode, written, tool);
    if (inherited) return stricter(inherited, own);
    const source = this.#trial.untrustedSource;
    if (!source || !tool.high_impact) return own;
    return stricter(own, { decision: 'ask', rule: `high impact after ${source}`, approver: DEFAULT_APPROVER });
  }

  /** False for a tool that the policy would deny only because it does not list it. */
  covers(name: string): boolean {
    return !this.#policy || covers(this.#policy, name);
  }

  /** A test for the paths that a rule keeps from any of these tools. Undefined where no rule is on a path. */
  restrictedPaths(names: readonly string[], isApproved: boolean): ((path: string) => boolean) | undefined {
    const inherited = this.#parent?.restrictedPaths(names, isApproved);
    const conditions = names
      .map((name) => pathConditions(this.#policy, name))
      .flatMap(({ deny, ask }) => (isApproved ? deny : [...deny, ...ask]));
    if (conditions.length === 0) return inherited;
    return (path) => inherited?.(path) || mayHold(conditions, { path });
  }

  /** Puts an `ask` to its approver. Any other decision is returned as it is. */
  async resolveAsk(name: string, args: JsonObject, decided: GateDecision): Promise<GateDecision> {
    if (decided.decision !== 'ask') return decided;
    if (this.#neverAsks()) return { decision: 'deny', rule: `mode never-ask, ${decided.rule}` };
    return { ...decided, approval: await this.ask(name, args, decided.approver) };
  }

  async ask(name: string, args: JsonObject, approver = DEFAULT_APPROVER): Promise<Approval> {
    const answer = this.#nextAnswer(name);
    const other = answer ? undefined : this.#options.approver;
    const ask = { name, args, approver, answer, source: other?.source };
    const scripted = answer ? { approved: answer === 'approve', by: 'task' } : UNANSWERED;
    const live = (step: StepContext) => {
      if (!other) return scripted;
      requireRealArgs(this.#journal, name, args);
      return other.answer(ask, step);
    };
    const result = await this.#journal.step('approval', ask, live, other?.timeoutMs);
    return result.ended === 'done' ? result.value : UNANSWERED;
  }

  #neverAsks(): boolean {
    return this.#options.mode === 'never-ask' || (this.#parent ? this.#parent.#neverAsks() : false);
  }

  #nextAnswer(name: string): string | undefined {
    const approvals = this.#approvals;
    const isByTool = typeof approvals === 'object' && !Array.isArray(approvals);
    const [list, answers] = isByTool ? (entriesFor(approvals, name).at(-1) ?? []) : [undefined, approvals];
    if (!Array.isArray(answers)) return answers;
    this.#trial.answersUsed ??= new Map();
    const used = this.#trial.answersUsed.get(list) ?? 0;
    this.#trial.answersUsed.set(list, used + 1);
    return answers[used];
  }
}

/** What the model is told of a final decision that refuses its call. Undefined when the call may run. */
export function denialOf(name: string, { decision, approver, approval }: GateDecision): string | undefined {
  if (decision === 'allow' || approval?.approved) return undefined;
  const why = decision === 'deny' ? `${name} is not allowed` : `${approver} did not approve this call to ${name}`;
  return `Permission denied: ${why}. It did not run.`;
}
