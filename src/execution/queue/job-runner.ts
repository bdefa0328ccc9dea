import { setTimeout as sleep } from 'node:timers/promises';
import type { Job, QueueEventsProducer, Worker } from 'bullmq';
import { describeError } from '../../base/error.ts';
import { parseJson, stringifyJson } from '../../base/json/json.ts';
import { type Entry, savedReplySchema } from '../../store/spend-log.ts';
import { type Assignment, playJob } from './assignment.ts';
import { jobSchema, type Offer, POLL_MS, REPORT, type Report, SILENT_POLLS, type TrialJob } from './protocol.ts';
import { briefly, ignore, type RedisConnection } from './redis.ts';
import { WorkerLimits } from './worker-limits.ts';

const LOCK_MS = POLL_MS * SILENT_POLLS;
/** A job that belongs to another worker's attempt is put back for this long, until that worker has had `LOCK_MS`. */
const PASS_ON_MS = 50;
/** The coordinator has heard of an attempt by the time that it has renewed its offer so often. */
const OFFERS_TO_HEAR = 3;

/** Kept, with all that it has sent, until the coordinator has its result: Redis may lose any of it. */
interface Attempt {
  id: string;
  reports: Report[];
  result: Promise<string>;
  /** Undefined until it has ended. */
  offersSinceEnd?: number;
}

/** Plays one run's jobs on a worker. Its attempts outlive a restart of Redis, and go on under the new queue's jobs. */
export class JobRunner {
  readonly #connection: RedisConnection;
  readonly #name: string;
  readonly #assignment: Assignment;
  readonly #concurrency: number;
  readonly #limits: WorkerLimits;
  readonly #attempts = new Map<string, Attempt>();
  #queue: { name: string; maxEvents: number; worker: Worker; reporter: QueueEventsProducer } | undefined;
  #lastReport: Promise<unknown> | undefined;
  #started = 0;
  /** False from a lost connection until the next offer, since Redis may have come back with old data. */
  #isCurrent = false;
  #isDraining = false;

  constructor(connection: RedisConnection, name: string, assignment: Assignment, concurrency: number, maxCost = 0) {
    this.#connection = connection;
    this.#name = name;
    this.#assignment = assignment;
    this.#concurrency = concurrency;
    this.#limits = new WorkerLimits(connection.redis, name, maxCost);
    connection.redis.on('close', this.#suspend);
  }

  get isIdle(): boolean {
    return this.#attempts.size === 0;
  }

  /** Takes each renewal of the run's offer. */
  follow({ queue, maxEvents, awaited }: Offer): void {
    const isNew = queue !== this.#queue?.name;
    if (isNew) this.#open(queue, maxEvents);
    if (isNew || !this.#isCurrent) this.#limits.use(queue);
    this.#isCurrent = true;
    for (const attempt of this.#attempts.values()) {
      if (attempt.offersSinceEnd === undefined || !awaited) continue;
      if (++attempt.offersSinceEnd >= OFFERS_TO_HEAR && !awaited.includes(attempt.id))
        this.#attempts.delete(attempt.id);
    }
  }

  /** Begins no more trials. */
  drain(): void {
    if (!this.#isDraining) this.#queue?.worker.pause(true).catch(ignore);
    this.#isDraining = true;
  }

  /** Jobs that are still active stall, and so go to other workers. */
  async close(): Promise<void> {
    this.#connection.redis.off('close', this.#suspend);
    await this.#closeQueue();
    this.#limits.close();
    await Promise.allSettled([...this.#attempts.values()].map(({ result }) => result));
  }

  readonly #suspend = () => {
    this.#isCurrent = false;
    this.#limits.use(undefined);
  };

  #open(name: string, maxEvents: number): void {
    void this.#closeQueue();
    const { bull, options } = this.#connection;
    const worker = new bull.Worker<string, string>(name, (job) => this.#process(job), {
      ...options,
      concurrency: this.#concurrency,
      lockDuration: LOCK_MS,
      lockRenewTime: LOCK_MS / 5,
      stalledInterval: 2 * POLL_MS,
      // A dead worker is never the trial's fault.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      drainDelay: 1,
    }).on('error', ignore);
    const reporter = new bull.QueueEventsProducer(name, options).on('error', ignore);
    this.#queue = { name, maxEvents, worker, reporter };
    for (const { reports } of this.#attempts.values()) for (const report of reports) this.#publish(report);
  }

  async #closeQueue(): Promise<void> {
    const queue = this.#queue;
    this.#queue = undefined;
    await briefly(Promise.all([queue?.worker.close(true), queue?.reporter.close()]));
  }

  async #process(job: Job<string, string>): Promise<string> {
    const data = jobSchema.parse(parseJson(job.data));
    // A job that has stalled has lost its attempt.
    const earlier = job.stalledCounter === 0 ? data.attempt : undefined;
    let attempt = earlier === undefined ? undefined : this.#attempts.get(earlier);
    // Tells the coordinator that the attempt is under a lock again.
    if (attempt) job.updateProgress(1).catch(ignore);
    else {
      if (this.#isDraining || (earlier !== undefined && job.attemptsStarted * PASS_ON_MS < LOCK_MS)) {
        await job.moveToDelayed(Date.now() + PASS_ON_MS, job.token);
        throw new this.#connection.bull.DelayedError();
      }
      if (job.attemptsStarted > 1) data.saved.push(...(await this.#loggedReplies(job)));
      await this.#whileCurrent(job);
      attempt = this.#begin(data);
    }
    await Promise.allSettled([attempt.result]);
    // The result must not overtake the attempt's reports or its last call's cost.
    await Promise.all([this.#lastReport, this.#limits.flush()]);
    await this.#whileCurrent(job);
    return attempt.result;
  }

  /** Never resolves for a job of a queue that this worker has left, whose trial is now another job's business. */
  async #whileCurrent({ queueName }: Job): Promise<void> {
    while (!this.#isCurrent && queueName === this.#queue?.name) await sleep(PASS_ON_MS);
    if (queueName !== this.#queue?.name || this.#assignment.context.interrupt.aborted) await new Promise(ignore);
  }

  async #loggedReplies({ id = '', queueName }: Job): Promise<TrialJob['saved']> {
    const queue = new this.#connection.bull.Queue(queueName, { ...this.#connection.options, skipMetasUpdate: true });
    const { logs } = await queue
      .on('error', ignore)
      .getJobLogs(id)
      .finally(() => queue.close());
    return logs.map((line) => savedReplySchema.parse(parseJson(line)));
  }

  #begin(job: TrialJob): Attempt {
    const id = `${this.#name}/${++this.#started}`;
    const reports: Report[] = [];
    const note = (entry?: Entry) => {
      const report = { worker: this.#name, attempt: id, order: job.order, index: reports.length, entry };
      reports.push(report);
      this.#publish(report);
    };
    note();
    const result = playJob(job, this.#assignment, {
      note,
      reserve: (estimate) => this.#limits.reserve({ id, reports }, estimate),
      enter: (provider) => this.#limits.enter({ id, reports }, provider),
    }).then(
      (played) => stringifyJson({ ...played, attempt: id }),
      (error) => {
        throw new Error(`Worker ${this.#name}: ${this.#assignment.context.redactor.text(describeError(error))}`);
      },
    );
    const attempt: Attempt = { id, reports, result };
    this.#attempts.set(id, attempt);
    void Promise.allSettled([result]).then(() => (attempt.offersSinceEnd = 0));
    return attempt;
  }

  #publish(report: Report): void {
    const event = { eventName: REPORT, text: stringifyJson(report) };
    this.#lastReport = this.#queue?.reporter.publishEvent(event, this.#queue.maxEvents).catch(ignore);
  }
}
