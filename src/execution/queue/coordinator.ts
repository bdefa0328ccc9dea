import { randomUUID } from 'node:crypto';
import type { Queue } from 'bullmq';
import { stringifyJson } from '../../base/json/json.ts';
import { VERSION } from '../../base/version.ts';
import { isJudgeEvent } from '../../core/transcript-content.ts';
import type { TrialRecord } from '../../core/trial.ts';
import { rivalsOf } from '../../plan/grading-plan.ts';
import { type RunOptions, selectionOf } from '../../plan/options.ts';
import type { Plan, PlannedTrial } from '../../plan/plan.ts';
import type { SpendLog } from '../../store/spend-log.ts';
import { INTERRUPTED, type RunContext } from '../../trial/context.ts';
import type { Rival } from '../../trial/grading/pairwise.ts';
import { inputsOf } from '../../trial/inputs.ts';
import type { Crew } from '../executor.ts';
import type { SharedLimits } from '../spend/shared-limits.ts';
import {
  BEAT_MS,
  type Brief,
  KEYS,
  messageSchema,
  type Offer,
  PREFIX,
  parseMessage,
  SILENT_BEATS,
} from './protocol.ts';
import { Recordings } from './recordings.ts';
import { briefly, ignore, Link } from './redis.ts';
import { Desk } from './rpc-server.ts';

const FLEET_CONCURRENCY = 64;

/** Plays trials through `evals worker` processes. This one needs no key, and runs no tool or grader. */
export async function queueCrew(
  paths: readonly string[],
  { cells }: Plan,
  context: RunContext,
  options: RunOptions,
): Promise<Crew> {
  const offer = {
    retake: VERSION,
    selection: selectionOf(paths, options),
    mode: context.mode,
    inputs: await inputsOf(cells, context),
    isCapped: options.maxCost !== undefined,
    beat: 0,
  };
  return new Coordinator(await Link.open(options.queue ?? ''), offer, context, options);
}

class Coordinator implements Crew {
  readonly concurrency: number;
  failure: string | undefined;
  readonly #session = randomUUID();
  readonly #link: Link;
  readonly #offer: Offer;
  readonly #context: RunContext;
  readonly #notice: (message: string) => void;
  readonly #queue: Queue;
  #open: { desk: Desk; stop(): void } | undefined;
  #refusedBeats = 0;
  #wasUp = true;

  constructor(link: Link, offer: Offer, context: RunContext, { concurrency, observer }: RunOptions) {
    this.concurrency = concurrency ?? FLEET_CONCURRENCY;
    this.#link = link;
    this.#offer = offer;
    this.#context = context;
    this.#notice = (message) => observer?.notice?.(message);
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true };
    this.#queue = new link.bull.Queue(this.#session, { connection: link.redis, prefix: PREFIX, defaultJobOptions });
    this.#queue.on('error', ignore);
  }

  play(trial: PlannedTrial, limits: SharedLimits, spendLog: SpendLog): Promise<TrialRecord | undefined> {
    this.#open ??= this.#start(limits, spendLog);
    const { rivals } = this.#context;
    const playing = this.#send(trial, this.#open.desk);
    if (rivalsOf(trial.cell.task).length === 0) return playing;
    rivals.offer(trial, playing.catch(ignore).then(asRival));
    return playing.finally(() => rivals.release(trial));
  }

  async close(): Promise<void> {
    this.#open?.stop();
    const { redis } = this.#link;
    const removals = [redis.hdel(KEYS.offers, this.#session), this.#queue.obliterate({ force: true })];
    await briefly(Promise.all([...removals, redis.del(KEYS.inbox(this.#session))]));
    await briefly(this.#queue.close());
    redis.disconnect();
  }

  async #send(trial: PlannedTrial, desk: Desk): Promise<TrialRecord | undefined> {
    const rivals: Brief['rivals'] = {};
    for (const variant of rivalsOf(trial.cell.task).filter((name) => name !== trial.id.variant)) {
      const rival = await this.#context.rivals.find({ ...trial.id, variant });
      if (rival) rivals[variant] = { events: rival.events, error: rival.error?.message };
    }
    if (this.failure || this.#context.interrupt.aborted) return undefined;
    return new Promise((resolve, reject) => {
      desk.tickets.set(trial.order, { trial, rivals, resolve, reject });
      this.#enqueue([trial.order]);
    });
  }

  /** Adding a job that is still there does nothing, and a worker asks before it begins one. */
  #enqueue(orders: number[]): void {
    if (!this.#link.isUp || orders.length === 0) return;
    // The id changes now and then, since a dead worker may have left the last job active.
    const era = Math.floor(this.#offer.beat / SILENT_BEATS);
    const jobs = orders.map((order) => ({ name: 'trial', data: order, opts: { jobId: `trial-${order}-${era}` } }));
    this.#queue.addBulk(jobs).catch(ignore);
  }

  #start(limits: SharedLimits, spendLog: SpendLog): { desk: Desk; stop(): void } {
    const desk = new Desk(
      limits,
      spendLog,
      new Recordings(this.#context.cassettes, this.#context.codeIndex),
      this.#notice,
    );
    const stopListening = this.#link.listen(this.#session, (text) => {
      const message = parseMessage(messageSchema, text);
      if (!message) return;
      const { worker, number, request } = message;
      void desk.answer(worker, number, request)?.then((value) => this.#link.post(worker, { number, value }));
    });
    this.#notice(`Offering the trials at ${this.#link.name} to each \`evals worker --queue URL\`.`);
    this.#beat(desk);
    const timer = setInterval(() => this.#beat(desk), BEAT_MS);
    const stop = () => {
      clearInterval(timer);
      stopListening();
    };
    return { desk, stop };
  }

  #beat(desk: Desk): void {
    const { isUp, redis, name } = this.#link;
    if (isUp !== this.#wasUp) this.#notice(isUp ? `Redis at ${name} is back.` : `Redis at ${name} is down; waiting.`);
    this.#wasUp = isUp;
    if (isUp) {
      this.#offer.beat++;
      redis.hset(KEYS.offers, this.#session, stringifyJson(this.#offer)).catch(ignore);
      desk.beat();
      if (desk.workerCount > 0)
        this.#enqueue([...desk.tickets].flatMap(([order, { holder }]) => (holder ? [] : order)));
      const [reason] = desk.refusals.values();
      this.#refusedBeats = reason && desk.workerCount === 0 ? this.#refusedBeats + 1 : 0;
      if (this.#refusedBeats >= SILENT_BEATS) this.failure = `every worker refuses the run: ${reason}`;
    }
    if (!this.failure && !this.#context.interrupt.aborted) return;
    for (const ticket of desk.tickets.values()) ticket.resolve(undefined);
    desk.tickets.clear();
  }
}

function asRival(record: TrialRecord | undefined): Rival {
  if (!record) return { events: [], error: INTERRUPTED };
  const { error } = record.row;
  // A trial that could not be graded can still be compared with.
  return {
    events: record.events.filter((event) => !isJudgeEvent(event)),
    error: error?.kind === 'grader' ? undefined : error,
  };
}
