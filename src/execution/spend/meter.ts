import { limitsOf } from '../../agent/config.ts';
import { modelsOf } from '../../agent/requirements.ts';
import { shortHash } from '../../base/hash.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { StepKind, Steps } from '../../core/journal.ts';
import { type Bill, BudgetSpent } from '../../core/model/bill.ts';
import { addOutlay, NO_OUTLAY, type Outlay } from '../../core/model/spend.ts';
import { costAt, NO_USAGE } from '../../core/model/usage.ts';
import { isScrubbed } from '../../core/secrets/hidden.ts';
import { isStub, type ModelSpec } from '../../core/spec/model.ts';
import { type TrialRecord, trialKey } from '../../core/trial.ts';
import { judgesOf } from '../../plan/grading-plan.ts';
import type { Cell, PlannedTrial } from '../../plan/plan.ts';
import { endpointOf } from '../../providers/endpoint.ts';
import type { StepAnswer, StepRequest, StepSource } from '../../replay/journal.ts';
import type { SavedReply } from '../../store/spend-log.ts';
import type { RunContext } from '../../trial/context.ts';
import type { PreparedAgent } from '../../trial/prepare.ts';
import type { Play } from '../../trial/reference-agent.ts';
import { runTrial } from '../../trial/trial.ts';
import { CallAccount, type Estimate } from './call-account.ts';
import type { Settle } from './cost-cap.ts';
import type { Purse } from './shared-limits.ts';

type Call = Steps['model']['input'];

export interface Metering {
  purse: Purse;
  /** Replies that an earlier attempt at this trial paid for. */
  saved: SavedReply[];
  /** Given with `--max-cost`. */
  quote?: ((spec: ModelSpec, call: Call) => Estimate) | undefined;
}

/** `runTrial`, with each live model call paced, held against the cap, and noted in the ledger. */
export function runMetered(
  trial: PlannedTrial,
  agent: PreparedAgent,
  context: RunContext,
  metering: Metering,
): Promise<TrialRecord> {
  const meter = new Meter(trial, context, metering);
  return meter.over((metered) => runTrial(trial, { ...agent, play: meter.watch(agent.play) }, metered));
}

/** One trial's live calls. */
export class Meter {
  #wasRefused = false;
  readonly #key: string;
  readonly #cell: Cell;
  readonly #context: RunContext;
  readonly #metering: Metering;
  readonly #hosts = new Map<ModelSpec, string>();
  /** A hosted agent's calls are made out of reach, so its session counts as one call. */
  #session: { settle: Settle | undefined; outlay: Outlay } | undefined;

  constructor({ id, cell }: PlannedTrial, context: RunContext, metering: Metering) {
    this.#key = trialKey(id);
    this.#cell = cell;
    this.#context = context;
    this.#metering = metering;
  }

  readonly #source: StepSource = <K extends StepKind>(request: StepRequest<K>) => {
    if (request.kind === 'session') return this.#inSession(request);
    const spec = request.kind === 'model' && this.#specOf(request.input as Call);
    if (!spec || (isStub(spec) && !(spec.price && this.#metering.quote))) return this.#context.live(request);
    return this.#call(spec, request as StepRequest<'model'>) as Promise<StepAnswer<K>>;
  };

  /** `work` gets a context whose live calls are metered. */
  async over<T extends Pick<TrialRecord, 'row'>>(work: (metered: RunContext) => Promise<T>): Promise<T> {
    const record = await work({ ...this.#context, live: this.#source });
    if (!this.#wasRefused) return record;
    const error = { kind: 'budget', message: 'the trial was cut off by --max-cost' } as const;
    return { ...record, row: { ...record.row, status: 'error', error } };
  }

  watch(play: Play): Play {
    return (trial, journal, emit) =>
      play(trial, journal, (event) => {
        if (this.#session && event.type === 'model_call') {
          const paid = { usage: event.usage ?? NO_USAGE, cost_usd: event.costUsd, paid_usd: event.costUsd };
          this.#session.outlay = addOutlay(this.#session.outlay, paid);
          this.#metering.purse.note({ key: this.#key, paid });
        }
        emit(event);
      }).finally(() => this.#endSession());
  }

  async #inSession<K extends StepKind>(request: StepRequest<K>): Promise<StepAnswer<K>> {
    const { purse, quote } = this.#metering;
    if (!this.#session) {
      const { agent } = this.#cell;
      const whole = { kind: `${agent.model.id} session`, inputUsd: 0, ceilingUsd: limitsOf(agent).max_cost_usd };
      const settle = quote && (await purse.reserve?.(whole))?.settle;
      if (quote && !settle) return this.#refuse();
      this.#session = { settle, outlay: NO_OUTLAY };
    }
    return this.#context.live(request);
  }

  #endSession(): void {
    this.#session?.settle?.(this.#session.outlay.paid_usd);
    this.#session = undefined;
  }

  #refuse(): { ended: 'interrupted'; durationMs: number } {
    this.#wasRefused = true;
    return { ended: 'interrupted', durationMs: 0 };
  }

  #specOf({ model, thread }: Call): ModelSpec | undefined {
    const { agent } = this.#cell;
    const user = thread === 'user' && agent.user?.model ? [agent.user.model] : [];
    return (thread === 'judge' ? judgesOf(this.#cell) : [...user, ...modelsOf(agent)]).find(({ id }) => id === model);
  }

  async #call(spec: ModelSpec, request: StepRequest<'model'>): Promise<StepAnswer<'model'>> {
    const { purse, saved, quote } = this.#metering;
    const { input: call } = request;
    // The money that a session holds would keep this call waiting for ever.
    this.#endSession();
    const { redactor } = this.#context;
    // A password could be guessed from a hash of the real request.
    const hash = shortHash(stringifyJson(redactor.value(call)));
    const at = saved.findIndex((one) => one.request === hash && !isScrubbed(one.reply.message));
    const [earlier] = at < 0 ? [] : saved.splice(at, 1);
    if (earlier) {
      purse.note({ key: this.#key, reused: outlayOf(spec, call, earlier.reply) });
      return { ended: 'done', value: earlier.reply, durationMs: earlier.durationMs };
    }
    const host = () => entryOf(this.#hosts, spec, () => new URL(endpointOf(spec, this.#context.env).url).host);
    const account = new CallAccount(purse, host, quote?.(spec, call), (bill) => outlayOf(spec, call, bill));
    // Before the step begins, so the wait is not on the agent's clock.
    if (!(await account.reserve())) return this.#refuse();
    let costUsd: number | null | undefined;
    let wasCutShort = false;
    try {
      const result = await this.#context.live({ ...request, live: (step) => account.run(request.live, step) });
      if (result.ended !== 'done') {
        await account.lastAttempt();
        return result;
      }
      const { value: reply, durationMs } = result;
      costUsd = 'failure' in reply ? 0 : costOf(spec, reply);
      if ('failure' in reply || isStub(spec)) return result;
      const isJudge = call.thread === 'judge';
      purse.note({
        key: this.#key,
        paid: outlayOf(spec, call, reply),
        saved: { request: hash, isJudge, durationMs, reply: redactor.value(reply) },
      });
      return result;
    } catch (error) {
      if (!(error instanceof BudgetSpent)) throw error;
      [costUsd, wasCutShort] = [0, true];
      return this.#refuse();
    } finally {
      account.settle(costUsd, wasCutShort);
    }
  }
}

function costOf({ price }: ModelSpec, { usage, listCostUsd }: Bill): number | null {
  return price ? usage && costAt(price, usage) : listCostUsd;
}

function outlayOf(spec: ModelSpec, { thread }: Call, reply: Bill): Outlay {
  const paid_usd = costOf(spec, reply);
  const isApart = thread === 'judge' || thread === 'user';
  return isApart
    ? { usage: NO_USAGE, cost_usd: 0, paid_usd }
    : { usage: reply.usage ?? NO_USAGE, cost_usd: paid_usd, paid_usd };
}
