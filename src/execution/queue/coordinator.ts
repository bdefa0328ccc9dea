import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringifyJson } from '../../base/json/json.ts';
import { VERSION } from '../../base/version.ts';
import { isJudgeEvent } from '../../core/transcript-content.ts';
import type { TrialRecord } from '../../core/trial.ts';
import { opponentsOf } from '../../plan/grading-plan.ts';
import { type RunOptions, selectionOf } from '../../plan/options.ts';
import type { Plan, PlannedTrial } from '../../plan/plan.ts';
import type { SpendLog } from '../../store/spend-log.ts';
import { INTERRUPTED, type TrialContext } from '../../trial/context.ts';
import type { Opponent } from '../../trial/grading/pairwise.ts';
import { inputsOf } from '../../trial/inputs.ts';
import type { TrialExecutor } from '../executor.ts';
import type { SharedLimits } from '../spend/shared-limits.ts';
import { Dispatcher } from './dispatcher.ts';
import { type PendingTrial, PendingTrials } from './pending-trials.ts';
import { KEYS, type Offer, POLL_MS, parseMessage, refusalSchema, SILENT_POLLS } from './protocol.ts';
import { Recordings } from './recordings.ts';
import { briefly, ignore, RedisConnection } from './redis.ts';

const FLEET_CONCURRENCY = 64;
const REFUSALS_PER_POLL = 1000;

type RunOffer = Omit<Offer, 'queue' | 'maxEvents' | 'awaited'>;

interface Run {
  trials: PendingTrials;
  dispatcher: Dispatcher;
}

/** Plays trials through `evals worker` processes. This one needs no key, and runs no tool or grader. */
export async function queueExecutor(
  paths: readonly string[],
  { cells }: Plan,
  context: TrialContext,
  options: RunOptions,
): Promise<TrialExecutor> {
  const offer = {
    retake: VERSION,
    selection: selectionOf(paths, options),
    mode: context.mode,
    inputs: await inputsOf(cells, context),
    maxCost: options.maxCost,
    heartbeat: 0,
  };
  return new Coordinator(await RedisConnection.open(options.queue ?? ''), offer, context, options);
}

/** Keeps the run on offer, and starts a new queue whenever Redis may have lost the last. */
class Coordinator implements TrialExecutor {
  readonly concurrency: number;
  failure: string | undefined;
  readonly #offerId = randomUUID();
  readonly #connection: RedisConnection;
  readonly #offer: RunOffer;
  readonly #context: TrialContext;
  readonly #notice: (message: string) => void;
  readonly #refusals = new Map<string, string>();
  #run: Run | undefined;
  #refusedPolls = 0;
  #mayHaveLostData = false;
  #wasUp = true;
  #isClosed = false;

  constructor(
    connection: RedisConnection,
    offer: RunOffer,
    context: TrialContext,
    { concurrency, observer }: RunOptions,
  ) {
    this.concurrency = concurrency ?? FLEET_CONCURRENCY;
    this.#connection = connection;
    this.#offer = offer;
    this.#context = context;
    this.#notice = (message) => observer?.notice?.(message);
    connection.redis.on('close', () => (this.#mayHaveLostData = true));
  }

  play(trial: PlannedTrial, limits: SharedLimits, spendLog: SpendLog): Promise<TrialRecord | undefined> {
    this.#run ??= this.#start(limits, spendLog);
    const { opponents } = this.#context;
    const playing = this.#send(trial, this.#run);
    if (opponentsOf(trial.cell.task).length === 0) return playing;
    opponents.offer(trial, playing.catch(ignore).then(asOpponent));
    return playing.finally(() => opponents.release(trial));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const { redis } = this.#connection;
    const withdrawal = redis.multi().hdel(KEYS.offers, this.#offerId).del(KEYS.refusals(this.#offerId)).exec();
    await Promise.all([briefly(withdrawal), this.#run?.dispatcher.close()]);
    redis.disconnect();
  }

  async #send(trial: PlannedTrial, run: Run): Promise<TrialRecord | undefined> {
    const opponents: PendingTrial['opponents'] = {};
    for (const variant of opponentsOf(trial.cell.task).filter((name) => name !== trial.id.variant)) {
      const opponent = await this.#context.opponents.find({ ...trial.id, variant });
      if (opponent) opponents[variant] = { events: opponent.events, error: opponent.error?.message };
    }
    if (this.failure || this.#context.interrupt.aborted) return undefined;
    return new Promise((resolve, reject) => {
      run.trials.byOrder.set(trial.order, { trial, opponents, resolve, reject });
      run.dispatcher.addJobs();
    });
  }

  #start({ cap }: SharedLimits, spendLog: SpendLog): Run {
    const trials = new PendingTrials(spendLog, new Recordings(this.#context.cassettes, this.#context.codeIndex));
    // Far more events than the jobs in progress can send while this process reads the last ones.
    const maxEvents = 2000 + 20 * this.concurrency;
    const parts = { connection: this.#connection, trials, cap, maxEvents, notice: this.#notice };
    const run = { trials, dispatcher: new Dispatcher(parts) };
    this.#notice(`Offering the trials at ${this.#connection.name} to each \`evals worker --queue URL\`.`);
    void this.#pollUntilClosed(run, maxEvents);
    return run;
  }

  async #pollUntilClosed(run: Run, maxEvents: number): Promise<void> {
    for (; !this.#isClosed; await sleep(POLL_MS, undefined, { ref: false })) {
      const { isUp, name } = this.#connection;
      if (isUp !== this.#wasUp) this.#notice(isUp ? `Redis at ${name} is back.` : `Redis at ${name} is down; waiting.`);
      this.#wasUp = isUp;
      if (isUp) await this.#renewOffer(run, maxEvents);
      if (isUp) await briefly(this.#readRefusals(run.dispatcher));
      if (this.failure || this.#context.interrupt.aborted) run.trials.end();
    }
  }

  async #renewOffer(run: Run, maxEvents: number): Promise<void> {
    const isIntact = await run.dispatcher.poll();
    if (this.#isClosed || !this.#connection.isUp) return;
    if (!isIntact || this.#mayHaveLostData) run.dispatcher = run.dispatcher.replace();
    this.#mayHaveLostData = false;
    this.#offer.heartbeat++;
    const offer: Offer = { ...this.#offer, ...run.dispatcher.offer, maxEvents };
    this.#connection.redis.hset(KEYS.offers, this.#offerId, stringifyJson(offer)).catch(ignore);
  }

  async #readRefusals({ queue }: Dispatcher): Promise<void> {
    for (const text of (await this.#connection.redis.lpop(KEYS.refusals(this.#offerId), REFUSALS_PER_POLL)) ?? []) {
      const refusal = parseMessage(refusalSchema, text);
      if (!refusal || this.#refusals.has(refusal.worker)) continue;
      this.#notice(`Worker ${refusal.worker} refuses the run: ${refusal.request.reason}`);
      this.#refusals.set(refusal.worker, refusal.request.reason);
    }
    const [reason] = this.#refusals.values();
    this.#refusedPolls = reason && (await queue.getWorkersCount()) === 0 ? this.#refusedPolls + 1 : 0;
    if (this.#refusedPolls >= SILENT_POLLS) this.failure = `every worker refuses the run: ${reason}`;
  }
}

function asOpponent(record: TrialRecord | undefined): Opponent {
  if (!record) return { events: [], error: INTERRUPTED };
  const { error } = record.row;
  // A trial that could not be graded can still be compared with.
  return {
    events: record.events.filter((event) => !isJudgeEvent(event)),
    error: error?.kind === 'grader' ? undefined : error,
  };
}
