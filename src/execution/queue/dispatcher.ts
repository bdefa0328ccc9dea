import { randomUUID } from 'node:crypto';
import type { Queue, QueueEvents, QueueEventsListener } from 'bullmq';
import { describeError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import type { CostCap } from '../spend/cost-cap.ts';
import {
  createLimits,
  type LimitsState,
  type RunShare,
  readLimits,
  totalBudget,
  writeRunShare,
} from './limits-state.ts';
import type { PendingTrial, PendingTrials } from './pending-trials.ts';
import { KEYS, type Offer, parseMessage, REPORT, reportSchema, SILENT_POLLS } from './protocol.ts';
import { briefly, ignore, type RedisConnection } from './redis.ts';

/** Time for a worker that the coordinator has not yet heard of to find a new queue. */
const RECONNECT_POLLS = 4;

interface Events extends QueueEventsListener {
  [REPORT]: (args: { text: string }) => void;
}

interface Parts {
  connection: RedisConnection;
  trials: PendingTrials;
  cap: CostCap | undefined;
  maxEvents: number;
  notice(message: string): void;
}

/** One BullMQ queue of a run, from the coordinator's side. When Redis may have lost data, a new one takes over. */
export class Dispatcher {
  readonly queue: Queue<string, string>;
  /** The last copy of each worker's share of the limits, from which a dead worker's is restored. */
  readonly #shares: LimitsState['workers'];
  readonly #parts: Parts;
  readonly #events: QueueEvents;
  readonly #gone = new Set<string>();
  #isOpen: boolean;
  #isClosed = false;
  #polls = 0;
  #timeouts = 0;
  #hadAllReported = false;

  constructor(parts: Parts, previous?: Dispatcher) {
    this.#parts = parts;
    this.#shares = new Map(previous ? previous.#shares : []);
    this.#isOpen = !previous;
    const { connection, trials, maxEvents } = parts;
    const { bull, options } = connection;
    const name = randomUUID();
    this.queue = new bull.Queue<string, string>(name, {
      ...options,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: maxEvents } },
    }).on('error', ignore);
    this.#events = new bull.QueueEvents(name, { ...options, lastEventId: '0' })
      .on('error', ignore)
      .on<Events>(REPORT, ({ text }: { text: string }) => this.#onReport(text))
      .on('progress', ({ jobId }) => this.#onTakenUp(this.#trialOf(jobId)))
      .on('stalled', ({ jobId }) => this.#onWorkerGone(this.#trialOf(jobId)))
      .on('completed', ({ jobId, returnvalue }) => void this.#onResult(this.#trialOf(jobId), String(returnvalue)))
      .on('failed', ({ failedReason }) => trials.end(failedReason));
    for (const pending of trials.byOrder.values()) pending.isQueued = false;
    createLimits(connection.redis, name, this.#share).catch(ignore);
  }

  replace(): Dispatcher {
    void this.close();
    return new Dispatcher(this.#parts, this);
  }

  get offer(): Pick<Offer, 'queue' | 'awaited'> {
    const awaited = this.#isOpen ? Object.keys(this.#parts.trials.attempts.logged) : undefined;
    return { queue: this.queue.name, awaited };
  }

  /** False if Redis has lost the queue, or hangs so long that living workers' locks may expire. */
  async poll(): Promise<boolean> {
    const state = await this.#readLimits();
    this.#timeouts = state ? 0 : this.#timeouts + 1;
    if (!state) return this.#timeouts < 2;
    if (!state.run) return false;
    if (this.#isClosed) return true;
    if (!this.#isOpen) this.#openOnceReported(state);
    this.#writeShare();
    this.addJobs();
    return true;
  }

  addJobs(): void {
    if (!this.#isOpen) return;
    const { trials } = this.#parts;
    const all = [...trials.byOrder.values()];
    const due = all.filter(({ isQueued }) => !isQueued);
    // New trials wait for those that are carried over, or they could fill the places of the workers that hold those.
    const isRecovering = all.some(({ attempt }) => attempt?.isCarriedOver);
    const added = isRecovering ? due.filter(({ attempt }) => attempt) : due;
    if (added.length === 0) return;
    try {
      const jobs = added.map((pending) => {
        pending.isQueued = true;
        return { name: 'trial', data: stringifyJson(trials.jobOf(pending)), opts: { jobId: jobIdOf(pending.trial) } };
      });
      this.queue.addBulk(jobs).catch(() => {
        for (const pending of this.#isOpen ? added : []) pending.isQueued = false;
      });
    } catch (error) {
      trials.end(`Cannot send a trial to the workers: ${describeError(error)}`);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#isOpen = false;
    this.#events.removeAllListeners().on('error', ignore);
    const removals = [
      this.#parts.connection.redis.del(KEYS.limits(this.queue.name)),
      this.queue.obliterate({ force: true }),
    ];
    await briefly(Promise.all([...removals, this.#events.close()]));
    await briefly(this.queue.close());
  }

  /** Waits for each worker that holds a trial to restore its share and send its reports again. */
  #openOnceReported({ workers }: LimitsState): void {
    const held = [...this.#parts.trials.byOrder.values()].filter(({ attempt }) => attempt);
    const missing = held.filter(({ attempt }) => attempt && !workers.has(attempt.worker));
    // One poll after the last share, so that the reports which were sent with it have been read.
    this.#isOpen = ++this.#polls >= (this.#hadAllReported ? RECONNECT_POLLS : SILENT_POLLS);
    this.#hadAllReported = missing.length === 0;
    if (!this.#isOpen) return;
    for (const pending of missing) this.#onWorkerGone(pending);
    for (const { attempt } of held) if (attempt) attempt.isCarriedOver = true;
    this.#writeShare(this.#shares);
  }

  #onReport(text: string): void {
    const report = parseMessage(reportSchema, text);
    if (!report) return;
    const { trials } = this.#parts;
    const saved = trials.log(report, this.#isOpen);
    const pending = trials.byOrder.get(report.order);
    // For the worker that gets the job if it stalls.
    if (saved && pending?.isQueued) this.queue.addJobLog(jobIdOf(report), stringifyJson(saved)).catch(ignore);
    this.#writeShare();
  }

  #onTakenUp(pending: PendingTrial | undefined): void {
    if (pending?.attempt) pending.attempt.isCarriedOver = false;
  }

  #onWorkerGone(pending: PendingTrial | undefined): void {
    if (!pending?.attempt) return;
    const { worker } = pending.attempt;
    if (!this.#gone.has(worker)) this.#parts.notice(`Worker ${worker} is gone; others take its trials.`);
    this.#gone.add(worker);
    this.#parts.trials.abandon(pending);
  }

  async #onResult(pending: PendingTrial | undefined, text: string): Promise<void> {
    const record = pending && this.#parts.trials.finish(pending, text);
    if (!record) return;
    // So that the run sees a spent budget before it hands out another trial.
    if (this.#parts.cap) await this.#readLimits();
    pending.resolve(record);
  }

  async #readLimits(): Promise<LimitsState | undefined> {
    const { connection, cap, notice } = this.#parts;
    const state = await briefly(readLimits(connection.redis, this.queue.name));
    for (const [worker, share] of state?.workers ?? []) {
      if (!this.#shares.has(worker)) notice(`Worker ${worker} has joined.`);
      this.#shares.set(worker, share);
    }
    if (cap) cap.spending.refusal ??= totalBudget(this.#share, this.#shares.values()).spending.refusal;
    return state;
  }

  get #share(): RunShare {
    const { cap, trials } = this.#parts;
    return { isOpen: this.#isOpen, spentUsd: cap?.spending.spentUsd ?? 0, ...trials.attempts };
  }

  #writeShare(restored?: LimitsState['workers']): void {
    writeRunShare(this.#parts.connection.redis, this.queue.name, this.#share, restored).catch(ignore);
  }

  #trialOf(jobId: string): PendingTrial | undefined {
    return this.#parts.trials.byOrder.get(Number(jobId.split('-')[1]));
  }
}

function jobIdOf({ order }: { order: number }): string {
  return `trial-${order}`;
}
